"""Builds the programs that the benchmarks time."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def build(gpu: bool = False) -> dict[str, str]:
    """The path of each binary and example, by name."""
    cargo = "cargo build --release --workspace --bins --examples --message-format json"
    cargo += " --features gpu" if gpu else ""
    lines = subprocess.check_output(cargo.split(), cwd=ROOT, text=True).splitlines()
    artifacts = map(json.loads, lines)
    return {a["target"]["name"]: a["executable"] for a in artifacts if a.get("executable")}
