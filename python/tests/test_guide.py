import re

from conftest import CHECKOUT


def test_the_guides_examples_run_in_turn():
    blocks = re.findall(
        r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text("utf-8"), re.S
    )
    names = {}
    for block in blocks:
        exec(block, names)
    assert names["scores"]["mig"] > 0.5 and names["images"].shape == (8, 32, 32, 1)
