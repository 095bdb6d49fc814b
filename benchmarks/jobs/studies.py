"""Jobs that have no peer: whole runs with their reports, sweeps and comparisons."""

from pathlib import Path

import unbraid

from . import inputs
from .job import Job, Jobs


def default_on_records(scale: int) -> Job:
    people = inputs.applicants(5000 * scale)
    return Job(
        "`train`, by default, with its report: **5,000** records",
        "train people.csv --factors hired,sex --out out/run",
        lambda: unbraid.train(people, ["hired", "sex"], out="out/run", quiet=True),
    )


def brief_run(count: int) -> unbraid.Run:
    images = inputs.pictures(count, 32)
    corners = {"red": images[:, 0, 0, 0] // 64, "blue": images[:, -1, -1, 2] // 64}
    return unbraid.train(images, corners, steps=100, out="run", report=False, quiet=True)


def report(scale: int) -> Job:
    run = brief_run(500 * scale)
    return Job("`report`: **500** pictures", "report run", lambda: run.report(quiet=True))


def export(scale: int) -> Job:
    rows = inputs.mixed_sources(200, 200 * scale, 12)
    run = unbraid.train(rows, method="beta-vae", steps=5, out="run", report=False, quiet=True)
    command = "export run --out out/model.onnx"
    return Job(
        "`export`: a model of **200** columns", command, lambda: run.export("out/model.onnx")
    )


def write_sweep(seeds: int) -> None:
    inputs.codes_and_factors(1000, 16, [3, 5])
    base = 'data = "codes.npy"\nfactors = "factors.npy"\nmethod = "beta-vae"\nsteps = 100'
    Path("study.toml").write_text(
        f'seeds = {seeds}\nmetrics = ["mig"]\n[base]\n{base}\n[grid]\nbeta = [1, 4]\n'
    )


def sweep(scale: int) -> Job:
    write_sweep(2 * scale)
    return Job(
        "`sweep`: **4** short runs",
        "sweep study.toml --out out/study",
        lambda: unbraid.sweep("study.toml", out="out/study", quiet=True),
    )


def compare(scale: int) -> Job:
    write_sweep(3 * scale)
    study = unbraid.sweep("study.toml", out="study", quiet=True)
    return Job("`compare`: **6** runs", "compare study", lambda: unbraid.compare(study, quiet=True))


JOBS: Jobs = {
    "train": default_on_records,
    "report": report,
    "export": export,
    "sweep": sweep,
    "compare": compare,
}
