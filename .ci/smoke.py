"""Trains and scores with an installed wheel, in an empty folder and with NumPy alone."""

import json
import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import unbraid

start = os.getcwd()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    run = unbraid.train("soft-discs", steps=300, report=False, out="run")
    scores = run.score(metrics="mig,mcc", resamples=0)
    print(scores)
    program = Path(sysconfig.get_path("scripts"), "unbraid")
    flags = ["--metrics", "mig,mcc", "--resamples", "0", "--json"]
    printed = subprocess.run([program, "score", "run", *flags], capture_output=True, check=True)
    os.chdir(start)
assert json.loads(printed.stdout) == scores.to_dict()
assert (scores["mcc_spearman"] or 0) > 0.3
