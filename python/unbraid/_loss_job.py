"""Trains a sweep's run whose custom regulariser is a Python function.

The sweep starts `python -m unbraid._loss_job REQUEST` for each such run, where REQUEST is JSON.
"""

import json
import os
import signal
import sys

from . import _native
from ._call import Call
from ._custom import term
from ._train import deferred_interrupt
from ._variant import load_function


def main() -> None:
    request = json.loads(sys.argv.pop())
    function = load_function(request["function"])
    regulariser = term(function, getattr(function, "check_gradient", True))
    call = Call(int(os.environ["OMP_NUM_THREADS"]), quiet=True, device=request["device"])
    options = {
        "preset": None,
        "config": None,
        "settings": [tuple(pair) for pair in request["settings"]],
        "out": request["out"],
        "report": True,
        "show_rows": False,
        "metrics": request["metrics"],
        "or_resume": True,
    }
    # The sweep stops its runs with SIGTERM, which should save a checkpoint as Ctrl-C does.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with deferred_interrupt(regulariser, call):
        _native.train(call, options, regulariser)


if __name__ == "__main__":
    main()
