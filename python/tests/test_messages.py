"""What Python says beside a result."""

import logging

import numpy as np
import pandas as pd
import pytest
import unbraid
from unbraid._messages import for_python


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("choose --method beta-tcvae", 'choose method="beta-tcvae"'),
        ("--set fit=stretch keeps all", 'fit="stretch" keeps all'),
        ("anew with --set latents=24, or a higher beta", "anew with latents=24, or a higher beta"),
        ("--steps or --budget sets another length", "steps= or budget= sets another length"),
        ("--image-size 64 learns more; --exact too", "image_size=64 learns more; exact=True too"),
        ("go on with: unbraid train --resume runs/a", 'go on with: unbraid.resume("runs/a")'),
        ("the run's column '--out x' is empty", "the run's column '--out x' is empty"),
        (
            "or: unbraid train --config c --steps 9; --exact",
            "or: unbraid train --config c --steps 9; exact=True",
        ),
        ("or: unbraid train --resume a --factors FILE", 'or: unbraid.resume("a", factors=FILE)'),
        ("`unbraid audit --cases much-noise` shows", 'unbraid.audit(cases="much-noise") shows'),
        ("name it in --sensitive", "name it in sensitive_features="),
        (
            "run: unbraid train DATA --factors FILE --resume a",
            'run: unbraid.resume("a", data=DATA, factors=FILE)',
        ),
        ("give --set axes=...", "give axes=..."),
        ("write --reg labels:factors=A+B", 'write reg="labels:factors=A+B"'),
        ("sbatch refused --gres", "sbatch refused --gres"),
    ],
)
def test_a_message_names_the_arguments_of_python(message, expected):
    assert for_python(message) == expected


def test_errors_and_notes_name_no_flags_and_routine_notes_are_logged(capsys, caplog):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=["a", "b", "c"])
    with pytest.raises(unbraid.SettingError, match='method="beta-tcvae"'):
        unbraid.train(frame, method="did")
    capsys.readouterr()
    with caplog.at_level(logging.INFO, "unbraid"):
        unbraid.train(frame, report=False)
    printed = capsys.readouterr().err
    assert "latents=N" in printed and "--" not in printed and "numeric columns" not in printed
    assert "numeric columns: a, b, c" in caplog.text
