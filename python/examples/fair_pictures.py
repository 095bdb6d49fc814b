"""The fair latent space on a frozen, pretrained autoencoder, as in Joo et al. (2025).

It draws digits whose colour mostly agrees with their class, encodes them with Stable Diffusion's
autoencoder, and fits on those codes. It prints how a plain and a fair classifier treat the colours,
and draws counterfactuals through the autoencoder's decoder. It needs `diffusers`, `torch`,
`pandas`, `pillow` and `scikit-learn`, and downloads the model (335 MB).
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import unbraid
from diffusers import AutoencoderKL
from numpy.typing import NDArray
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from unbraid.sklearn import FairTransformer

Array = NDArray[Any]
SHOWN = 8


class Autoencoder:
    """Turns 8-bit colour pictures into flat codes at one size, and codes into pictures."""

    def __init__(self, size: int) -> None:
        self.model = AutoencoderKL.from_pretrained("stabilityai/sd-vae-ft-mse").eval()
        self.size = size

    def encode(self, pictures: Array) -> Array:
        pixels = torch.from_numpy(pictures).permute(0, 3, 1, 2) / 127.5 - 1
        pixels = torch.nn.functional.interpolate(pixels, self.size, mode="bilinear", antialias=True)
        with torch.inference_mode():
            codes = [self.model.encode(batch).latent_dist.mean for batch in pixels.split(64)]
        return np.asarray(torch.cat(codes).flatten(1))

    def decode(self, codes: Array) -> Array:
        side = self.size // 8
        with torch.inference_mode():
            pixels = self.model.decode(torch.tensor(codes).float().view(-1, 4, side, side)).sample
        return np.asarray(((pixels + 1) * 127.5).clamp(0, 255).byte().permute(0, 2, 3, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000, help="pictures to fit on")
    parser.add_argument("--test-rows", type=int, default=300)
    parser.add_argument("--size", type=int, default=32, help="of a picture; a multiple of 8")
    parser.add_argument("--out", type=Path, default=Path("runs/fair-pictures"))
    args = parser.parse_args()
    sample = f"fair sample digits --rows {args.rows} --test-rows {args.test_rows} --label-noise 0.1"
    subprocess.check_output([sys.executable, "-m", "unbraid", *sample.split(), "--out", args.out])
    autoencoder = Autoencoder(args.size)
    X, X_test = (autoencoder.encode(np.load(args.out / f"{n}.npy")) for n in ("train", "test"))
    train, test = (pd.read_csv(args.out / f"{name}.csv") for name in ("train", "test"))

    plain = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(X, train.digit)
    fair = FairTransformer("fair-latent").fit(X, train.digit, sensitive_features=train.colour)
    scores = {}
    for name, model in {"plain": plain, "fair": fair}.items():
        check = unbraid.fair.check(test.digit, model.predict(X_test), test.colour)
        scores[name] = {key: check[key] for key in ("accuracy", "eo_mean", "wga")}
    print(pd.DataFrame(scores).round(3))
    (args.out / "scores.json").write_text(json.dumps(scores))

    # The upper row has the decoded originals. The lower one is moved until the decision changes.
    moved = fair.counterfactuals(X_test[:SHOWN], decoder=autoencoder.decode)
    rows = [autoencoder.decode(X_test[:SHOWN]), moved.decoded]
    path = args.out / "counterfactuals.png"
    Image.fromarray(np.vstack([np.hstack(list(row)) for row in rows])).save(path)
    print(f"wrote {path}")


if __name__ == "__main__":
    main()
