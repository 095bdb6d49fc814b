"""The `unbraid` command."""

import os
import signal
import sys
import sysconfig
from pathlib import Path

from . import _native


def program() -> Path:
    """The command's script, which a scheduler's tasks call."""
    script = Path(sysconfig.get_path("scripts"), "unbraid")
    return script if script.exists() else Path("unbraid")


def main() -> int:
    # The command handles Ctrl-C itself, and Python would raise it again afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A sweep's Python functions run in the environment that this command is installed in.
    os.environ.setdefault("UNBRAID_PYTHON", sys.executable)
    return _native.main(["unbraid", *sys.argv[1:]], program())


if __name__ == "__main__":
    sys.exit(main())
