"""Signals, threads and forks."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import pytest
import unbraid
from conftest import PROGRAM, TINY

posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and fork")

ENDLESS = """
import sys, time, unbraid
slowly = (lambda mean: (time.sleep(0.02) or 0, 0 * mean)) if sys.argv[1:] else None
try:
    unbraid.train("soft-discs", method="beta-vae", steps=10**9, out="run", custom=slowly)
except KeyboardInterrupt:
    raise SystemExit(130)
"""


@posix
@pytest.mark.parametrize(
    "line",
    [
        [sys.executable, "-c", ENDLESS],
        [sys.executable, "-c", ENDLESS, "slowly"],
        [PROGRAM, "train", "soft-discs", "--method=beta-vae", "--steps=1e9", "--out=run"],
    ],
)
def test_ctrl_c_saves_a_checkpoint(folder, line):
    def heed():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            log, deadline = folder / "run" / "log.jsonl", time.monotonic() + 120
            while not (log.exists() and log.stat().st_size) and time.monotonic() < deadline:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert process.returncode == 130 and "Traceback" not in errors
    assert f"saved at step {unbraid.load('run').step}" in errors


def test_other_threads_run_during_a_call(folder):
    log, sizes = folder / "run" / "log.jsonl", set()

    def watch():
        while not done.is_set():
            sizes.add(log.exists() and log.stat().st_size)
            time.sleep(0.001)

    done = threading.Event()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        unbraid.train("soft-discs", **TINY, steps=500, out="run")
    finally:
        done.set()
        watcher.join()
    assert len(sizes) > 4


def work(out):
    run = unbraid.train("soft-discs", **TINY, steps=10, out=out)
    return run.score(metrics="mig", resamples=2)["mig"]


@posix
def test_a_forked_child_gets_the_same_answer():
    expected = work("parent")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(work, ["a", "b"]).get(timeout=120) == [expected] * 2


def test_progress_is_shown_in_a_notebook_unless_quiet(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    monkeypatch.setattr("unbraid._call._PATIENCE", 0)

    def slowly(mean):
        time.sleep(0.05)
        return 0, 0 * mean

    unbraid.train("soft-discs", **TINY, steps=8, custom=slowly)
    assert "\rtraining " in capsys.readouterr().err
    unbraid.train("soft-discs", **TINY, steps=8, custom=slowly, quiet=True)
    assert capsys.readouterr().err == ""


ON_GPU = """
import unbraid
run = unbraid.train("soft-discs", network="mlp", hidden=8, steps=2, report=False)
print(unbraid.resume(run, steps=4, device="gpu", report=False).summary["kernels"])
"""


@pytest.mark.gpu
def test_a_run_goes_on_on_a_gpu():
    # In a process of its own, since the LLVM that Mesa loads crashes a later import of Triton.
    assert subprocess.check_output([sys.executable, "-c", ON_GPU], text=True).strip() == "gpu"
    with pytest.raises(unbraid.SettingError, match="cpu, or gpu"):
        unbraid.train("soft-discs", device="cuda")
