"""Every kind of report, in Chromium. Set UNBRAID_SCREENSHOTS to a folder to look at them."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import command
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.browser

MARKUP = "<img/src=x/onerror=alert(1)><b>&amp;"
TINY = "--set hidden=32 --set latents=4 --set batch_size=16 --set lr=5e-3 --steps 200 --out run"
IMAGES = f"images.npy --factors labels.csv {TINY}"
VAE = "--method beta-vae --set beta=1"
FAIR = f"--target left --sensitive top{MARKUP}"
RUN = "run/report.html"

# The commands, the page that they make, and whether it names the factors.
KINDS = {
    "score": (["score codes.npy labels.csv --report page.html"], "page.html", True),
    "audit": (
        ["audit --like labels.csv --metrics mig,3charm --report page.html"],
        "page.html",
        False,
    ),
    "images": ([f"train {IMAGES} {VAE} --set width=0.25"], RUN, True),
    "table": ([f"train labels.csv {TINY} {VAE}"], RUN, True),
    "flows": ([f"train {IMAGES} --preset exact --set potential_width=8"], RUN, True),
    "generator": ([f"train {IMAGES} --method did --set network=mlp --set lr=1e-3"], RUN, True),
    "comparison": (
        ["sweep s.toml --out s", "compare s --rank --report page.html"],
        "page.html",
        False,
    ),
    "fair": (
        [f"fair fit codes.npy labels.csv {FAIR} --set steps=50 --out run"],
        RUN,
        True,
    ),
}
SWEEP = """
seeds = 3
metrics = ["mig"]
base = { data = "images.npy", factors = "labels.csv", network = "mlp", steps = 100 }
variants.plain = { method = "beta-vae", beta = 1 }
variants.heavy = { method = "beta-vae", beta = 2 }
"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_works_offline_at_any_width(kind, browser, squares, folder):
    images, factors = squares
    y, x = factors.T
    np.save("images.npy", images)
    np.save("codes.npy", np.random.default_rng(0).normal(np.c_[y, x, x + y], 0.5))
    labels = {f"y{MARKUP}": y, "x": x}
    if kind in ("fair", "table"):
        labels |= {"left": x < 6, f"top{MARKUP}": np.where(y < 6, f"up{MARKUP}", "down")}
    pd.DataFrame(labels).to_csv("labels.csv", index=False)
    Path("s.toml").write_text(SWEEP)
    commands, name, has_names = KINDS[kind]
    for line in commands:
        command(line)

    address = (folder / name).as_uri()
    for width in (1280, 380):
        page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
        complaints, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what, seen=complaints: seen.append(what))
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        if pictures := os.environ.get("UNBRAID_SCREENSHOTS"):
            page.screenshot(path=Path(pictures, f"{kind}-{width}.png"), full_page=True)

        assert complaints == []
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert MARKUP in page.inner_text("body") or not has_names
        if kind == "images":
            # The player shows itself only if its script runs to the end.
            assert page.locator(".player").first.is_visible()
        page.close()
