"""Jobs that need no model: scores, joins and the gap."""

from functools import partial

import metrics_peer
import numpy as np
import polars as pl
import unbraid
from scipy.linalg import eigvalsh

from . import inputs
from .job import Job, Jobs, Peer

VALUES_ALONE = "--resamples 0 --no-directions"
values_alone = partial(unbraid.score, resamples=0, directions=False, quiet=True)


def load_both() -> object:
    return np.load("codes.npy"), np.load("factors.npy")


def metric(name: str, rows: int, latents: int, sizes: list[int], scale: int) -> Job:
    codes, factors = inputs.codes_and_factors(rows * scale, latents, sizes)
    return Job(
        f"`score`, `{name}`: **{rows:,}** × {latents}",
        f"score codes.npy factors.npy --metrics {name} --exact {VALUES_ALONE}",
        lambda: values_alone(codes, factors, metrics=name, exact=True),
        Peer("scikit-learn", lambda: metrics_peer.PEERS[name](codes, factors), load_both),
    )


def default_scores(scale: int) -> Job:
    codes, factors = inputs.codes_and_factors(1000 * scale, 12, [3, 5, 8])
    return Job(
        "`score`, by default, with its page: **1,000** × 12",
        "score codes.npy factors.npy --report out/scores.html",
        lambda: unbraid.score(codes, factors, quiet=True).write_page("out/scores.html"),
    )


def gaussian_scores(scale: int) -> Job:
    codes, factors = inputs.codes_and_factors(10_000, 500 * scale, [3])
    keys = "gaussian_total_correlation,gaussian_wasserstein_correlation"

    def peer() -> object:
        covariance = np.cov(codes.T)
        variances = covariance.diagonal()
        pivots = np.linalg.cholesky(covariance).diagonal()
        roots = np.sqrt(eigvalsh(covariance * np.sqrt(np.outer(variances, variances))))
        return np.log(variances).sum() / 2 - np.log(pivots).sum(), variances.sum() - roots.sum()

    return Job(
        "`score`, Gaussian scores: 10,000 × **500**",
        f"score codes.npy factors.npy --metrics {keys} --exact {VALUES_ALONE}",
        lambda: values_alone(codes, factors, metrics=keys, exact=True),
        Peer("NumPy", peer, load_both),
        growth=100,
    )


def join(scale: int) -> Job:
    codes, factors = inputs.codes_and_factors(100_000 * scale, 2, [4, 9])
    ids = pl.select(id="patient-" + pl.int_range(len(codes)).hash().cast(str))
    left = pl.DataFrame(codes.round(4), ["z0", "z1"]).hstack(ids)
    right = pl.DataFrame(factors, ["a", "b"]).hstack(ids).sample(fraction=1, shuffle=True, seed=0)
    left.write_csv("codes.csv")
    right.write_csv("factors.csv")

    def peer() -> object:
        both = left.join(right, on="id", validate="1:1")
        return metrics_peer.mig(both["z0", "z1"].to_numpy(), both["a", "b"].to_numpy())

    return Job(
        "`score`, `mig` after a join: **100,000** text ids",
        f"score codes.csv factors.csv --metrics mig --exact {VALUES_ALONE}",
        lambda: values_alone(left, right, metrics="mig", exact=True),
        Peer(
            "Polars, scikit-learn",
            peer,
            lambda: (pl.read_csv("codes.csv"), pl.read_csv("factors.csv")),
        ),
    )


def gap(scale: int) -> Job:
    import ot

    x = inputs.mixed_sources(200 * scale, 500, 12).astype("f8")
    y = np.tanh(x[:, :10] / x.std())
    np.save("y.npy", y)

    def peer() -> object:
        a, b = (
            1 - unit @ unit.T for unit in (z / np.linalg.norm(z, axis=1)[:, None] for z in (x, y))
        )
        # POT's Sinkhorn is given twice the linearised cost. Its tolerance is an L2 norm, which is
        # that of our L1 norm divided by the rows.
        epsilon, tolerance = 2 * 0.1 * a.mean() * b.mean(), 1e-4 / len(x)
        return ot.gromov.entropic_gromov_wasserstein(
            a, b, symmetric=True, epsilon=epsilon, tol=tolerance, max_iter=200
        )

    return Job(
        "`gap`: **200** × 500",
        "gap rows.npy y.npy",
        lambda: unbraid.gap(x, y, quiet=True),
        Peer("POT", peer, lambda: (np.load("rows.npy"), np.load("y.npy"))),
        growth=100,
    )


def audit(scale: int) -> Job:
    rows, metrics = 2000 * scale, "mig,sap,mcc"
    return Job(
        "`audit` of three metrics: **2,000** rows",
        f"audit --metrics {metrics} --rows {rows}",
        lambda: unbraid.audit(metrics=metrics, rows=rows, quiet=True),
    )


JOBS: Jobs = {
    "mig": partial(metric, "mig", 20_000, 12, [3, 7, 20]),
    "sap": partial(metric, "sap_discrete", 5000, 12, [3, 7, 20]),
    "dci": partial(metric, "dci", 600, 12, [3, 4]),
    "mcc": partial(metric, "mcc", 10_000, 64, [3, 7, 20]),
    "irs": partial(metric, "irs", 20_000, 12, [3, 7, 20]),
    "explicitness": partial(metric, "explicitness", 10_000, 12, [3, 7, 20]),
    "infomec": partial(metric, "infomec", 2000, 12, [3, 7, 20]),
    "score": default_scores,
    "gaussian": gaussian_scores,
    "join": join,
    "gap": gap,
    "audit": audit,
}
