"""Frames keep their types and indexes, and give what the same table gives as a file."""

import datetime
import io
import json
import uuid
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import unbraid
from conftest import CHECKOUT, command
from PIL import Image
from unbraid.sklearn import FairTransformer

POINT = {"resamples": 0, "quiet": True}
BRIEF = {"steps": 2, "hidden": 8, "report": False, "quiet": True}

AWKWARD = [
    ["0389", "389", "12"],
    ["3.1", "3.10", "2"],
    ["1234567890123456788", "1234567890123456789", "5"],
    ["+ve", "-ve", "@home", "+/-"],
    ["a,b", 'say "hi"', "x;y", "# 1"],
    ["café", "東京", "naïve"],
    ["None", "-", "some"],
]
IDS = [
    lambda row: f"p{row:03}",
    lambda row: 1000 + 7 * row,
    lambda row: str(uuid.UUID(int=(row + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128)),
    lambda row: f"@user {row}",
    lambda row: datetime.datetime(2020, 1, 1) + datetime.timedelta(days=row),
]


def values(scores):
    return {key: found["value"] for key, found in scores["metrics"].items()}


@pytest.mark.parametrize("seed", range(10))
def test_one_table_scores_alike_in_every_form(seed):
    rng, rows = np.random.default_rng(seed), 150
    pools = [AWKWARD[(seed + at) % len(AWKWARD)] for at in (0, 3)]
    classes = [rng.integers(len(pool), size=rows) for pool in pools]
    size = rng.normal(size=rows).round(6)
    z = (np.stack([*classes, size], axis=1) + rng.normal(0, 0.2, (rows, 3))).round(6)
    ids = [IDS[seed % len(IDS)](row) for row in range(rows)]
    codes = pd.DataFrame(z).add_prefix("z").assign(id=ids)
    named = {f"k{at}": np.array(pool)[classes[at]] for at, pool in enumerate(pools)}
    labels = pd.DataFrame({"id": ids, **named, "size": size}).sample(frac=1, random_state=seed)

    metrics = "mig,sap,dci"
    # The classes as places among their sorted labels, which no reader can mistake.
    plain = {
        name: [f"c{k}" for k in np.unique(cells, return_inverse=True)[1]]
        for name, cells in named.items()
    }
    expected = values(unbraid.score(z, plain | {"size": size}, metrics=metrics, **POINT).to_dict())
    assert expected["mig"] > 0.4

    sources = []
    for name, frame in {"codes": codes, "labels": labels}.items():
        frame.to_csv(f"{name}.csv", index=False)
        frame.set_index("id").to_parquet(f"{name}.parquet")
        frame.to_excel(f"{name}.xlsx", index=False)
        obs = frame.set_index(frame["id"].astype(str).rename(None)).drop(columns="id")
        anndata.AnnData(obs=obs).write_h5ad(f"{name}.h5ad")
        sources.append([f"{name}.{end}" for end in ("csv", "parquet", "xlsx", "h5ad:obs")])
    for at, first in enumerate(sources[0]):
        for second in sources[1][at], sources[1][at - 1]:
            found = command(f"score {first} {second} --metrics {metrics} --resamples 0")
            assert values(found) == pytest.approx(expected, abs=1e-9), (first, second)
    for first, second in [
        (codes, labels),
        (codes.set_index("id"), labels.set_index("id")),
        (pl.from_pandas(codes), pl.from_pandas(labels)),
        (codes, "labels.xlsx"),
    ]:
        found = unbraid.score(first, second, metrics=metrics, **POINT)
        assert values(found.to_dict()) == pytest.approx(expected, abs=1e-9)

    command("data export labels.parquet --set categorical=k* --out once.csv")
    command("data export once.csv --set categorical=k* --out twice.csv")
    assert Path("once.csv").read_bytes() == Path("twice.csv").read_bytes()
    found = command(f"score codes.parquet once.csv --metrics {metrics} --resamples 0")
    assert values(found) == pytest.approx(expected, abs=1e-9)


@pytest.fixture
def decisions():
    """The model is right in all groups but the last, where it always says no."""
    rows = np.arange(300)
    return pd.DataFrame({"y": rows % 2, "p": rows % 2 * (rows % 3 < 2), "g": rows % 3})


@pytest.mark.parametrize(
    "labels",
    [
        ["0389", "12", "389"],
        ["2", "3.1", "3.10"],
        [2**62, 2**62 + 1, 2**62 + 2],
        ["AS", "EU", "NA"],
        ["AS", "EU", None],
        [1.0, 2.0, np.nan],
    ],
)
def test_no_group_is_merged_or_dropped(decisions, labels):
    groups = [labels[group] for group in decisions.g]
    for given in groups, pd.Series(groups), pd.Categorical(groups), pl.Series(groups):
        check = unbraid.fair.check(decisions.y, decisions.p, given, quiet=True)
        assert (check["eo_max"], len(check.to_pandas())) == (1, 6)


def test_spellings_of_a_class_are_one_class(decisions):
    spelled = np.array([["<=50K", ">50K"], ["<=50K.", ">50k"]])
    truth = spelled[(decisions.index % 7 == 0).astype(int), decisions.y]
    assert unbraid.fair.check(truth, spelled[0, decisions.y], decisions.g)["accuracy"] == 1


def test_columns_are_joined_on_their_indexes(decisions):
    mixed, other = (decisions.sample(frac=1, random_state=seed) for seed in (0, 1))
    assert unbraid.fair.check(mixed.y, mixed.p, decisions.g)["eo_max"] == 1
    assert unbraid.fair.check(mixed.y, other.p, other.g)["eo_max"] == 1
    assert unbraid.fair.check(mixed.y[:200], mixed.p[:200], decisions.g)["eo_max"] == 1
    afresh = pd.Series(mixed.p.to_numpy())
    with pytest.raises(unbraid.DataError, match='id="index".*id="none"'):
        unbraid.fair.check(mixed.y, afresh, mixed.g)
    assert unbraid.fair.check(mixed.y, afresh, mixed.g, id="none")["eo_max"] == 1


def test_the_transformer_joins_its_attribute_on_the_index(decisions):
    noise = np.random.default_rng(0).normal(size=(300, 2))
    X = (decisions[["y", "g"]] + noise).sample(frac=1, random_state=0)
    y, groups = decisions.y[X.index], decisions.g[X.index]
    first, second = (
        FairTransformer("leace").fit(X, y, sensitive_features=each).transform(X)
        for each in (groups, groups.sample(frac=1, random_state=1))
    )
    assert np.array_equal(first, second)


def test_ids_in_other_letters_or_several_columns_are_joined_on(decisions):
    codes = decisions[["y", "g"]].astype(float).add_prefix("z_")
    expected = unbraid.score(codes, decisions[["y", "g"]], metrics="mig", **POINT)["mig"]
    names = [f"p{row}" for row in decisions.index]
    levels = pd.MultiIndex.from_product([range(30), list("abcdefghij")], names=["site", "bed"])
    for ours, theirs in [
        (codes.assign(ID=names), decisions[["y", "g"]].assign(id=names)),
        (codes.set_axis(levels), decisions[["y", "g"]].set_axis(levels)),
    ]:
        theirs = theirs.sample(frac=1, random_state=0)
        theirs = theirs.reset_index(drop=True) if "id" in theirs else theirs
        assert unbraid.score(ours, theirs, metrics="mig", **POINT)["mig"] == expected
        assert unbraid.gap(ours, ours[::-1], quiet=True)["dst"] == pytest.approx(0, abs=1e-9)


def test_a_declared_order_is_kept(decisions):
    order = ["low", "medium", "high"]
    level = pd.Categorical.from_codes(decisions.g, order, ordered=True)
    bins = pd.cut(decisions.g * 9, [-1, 2, 10, 20])
    codes = decisions[["g", "y"]].to_numpy(float)
    for factor in level, bins, pl.Series(list(level), dtype=pl.Enum(order)):
        assert (
            unbraid.score(codes, {"level": factor}, metrics="mcc", **POINT)["mcc_pearson"] > 0.999
        )


def test_amounts_dates_and_a_code_for_missing_are_learned():
    rng, rows = np.random.default_rng(0), np.arange(500)
    age, price = rng.uniform(20, 80, 500), rng.uniform(1000, 9000, 500)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=500), "D")
    frame = pd.DataFrame(
        {
            "id_student": 7000 + rows,
            "age": np.where(rows % 25 == 0, -9999, age),
            "price": [f"${each:,.2f}" for each in price],
            "day": day,
        }
    )
    run = unbraid.train(frame, steps=600, hidden=32, lr=5e-3, report=False, quiet=True)
    back = pd.DataFrame(run.decode(run.encode(frame)))
    assert list(back) == ["age", "price", "day"]
    assert back.age[rows % 25 > 0].corr(pd.Series(age)) > 0.98
    assert back.price.corr(pd.Series(price)) > 0.98
    assert (back.day - day).abs().mean() < pd.Timedelta(days=15)
    assert np.array_equal(run.encode(), run.encode(frame))


def test_a_row_of_totals_is_refused():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (100, 3)), columns=list("abc"))
    frame.loc["Total"] = frame.sum()
    with pytest.raises(unbraid.DataError, match="row of totals"):
        unbraid.train(frame, **BRIEF)


def test_only_the_columns_in_use_are_saved(decisions):
    frame = decisions.assign(
        salary=np.arange(300) + 0.5, name=[f"Ann B{row}" for row in range(300)]
    )
    frame.index = [f"r{row}" for row in range(300)]
    labels = frame[["g", "name"]].sample(frac=1, random_state=0)
    run = unbraid.train(frame, labels, ignore="salary", out="apart", **BRIEF)
    assert list(pd.read_parquet("apart/data.parquet")) == ["y", "p", "__index_level_0__"]
    assert pd.read_parquet("apart/factors.parquet").to_dict("list") == {"g": list(frame.g)}
    own = run.score(metrics="mig", **POINT)["mig"]
    assert run.score(factors=labels, metrics="mig", **POINT)["mig"] == own

    unbraid.train(frame, "g", ignore="salary", categorical="salary,p", out="own", **BRIEF)
    assert list(pd.read_parquet("own/data.parquet")) == ["y", "p", "g", "__index_level_0__"]
    assert (
        unbraid.resume("own", steps=4, report=False).score(frame, metrics="mig", **POINT)["mig"]
        >= 0
    )


def test_an_anndata_file_without_annotations_trains():
    anndata.AnnData(np.random.default_rng(0).random((50, 4), "f4")).write_h5ad("a.h5ad")
    assert unbraid.train("a.h5ad:X", **BRIEF).encode().shape[0] == 50


def test_files_that_pandas_partitions_or_encodes_are_read(decisions):
    named = decisions.assign(id=[f"p{row}" for row in range(300)], z0=decisions.g + 0.5)
    named[["id", "z0", "y"]].to_parquet("codes", partition_cols=["y"])
    named.assign(g=np.array(["é", "ö", "ü"])[named.g]).to_csv(
        "l.csv", encoding="latin1", index=False
    )
    with pytest.raises(unbraid.DataError, match="encoding"):
        unbraid.score("codes:z0", "l.csv:g", **POINT)
    found = unbraid.score("codes:z0", "l.csv:g", metrics="mcc", encoding="latin1", **POINT)
    assert found["mcc_pearson"] > 0.999


def test_a_hugging_face_image_set_gives_its_pictures_and_labels(squares):
    images, factors = squares
    files = [io.BytesIO() for _ in images]
    for image, file in zip(images, files, strict=True):
        Image.fromarray(image).save(file, "png")
    label = np.where(np.arange(144) % 9 == 0, -1, factors[:, 0] % 3)
    features = {
        "image": {"_type": "Image"},
        "label": {"names": ["ant", "bee", "cat"], "_type": "ClassLabel"},
    }
    table = pa.table(
        {"image": [{"bytes": file.getvalue(), "path": "a.png"} for file in files], "label": label},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pq.write_table(table, "train.parquet")
    data = unbraid.Dataset("train.parquet", image_size=16)
    pixels, classes = data.take(range(144))
    assert np.array_equal(255 * pixels[..., 0], images)
    assert np.array_equal(classes[:, 0], np.where(label < 0, np.nan, label), equal_nan=True)
    assert command("train train.parquet --steps 2 --no-report --out run")["steps"] == 2
    assert unbraid.load("run").image_shape is not None


def test_columns_with_numbers_for_names_are_found_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=[2021, 2022, 2023])
    run = unbraid.train(frame, **BRIEF)
    assert run.columns == ["2021", "2022", "2023"]
    assert np.array_equal(run.encode(frame[[2023, 2021, 2022]]), run.encode(frame))


def test_a_column_of_lists_is_an_embedding_and_intervals_keep_their_order(decisions):
    codes = pd.DataFrame({"id": range(300), "z": list(decisions[["g", "y"]].to_numpy(float))})
    bins = pd.cut(decisions.g * 9, [-1, 2, 10, 20]).astype("interval")
    for frame in codes, pl.from_pandas(codes):
        assert unbraid.score(frame, {"bin": bins}, metrics="mcc", **POINT)["mcc_pearson"] > 0.999


@pytest.mark.parametrize(
    "pair",
    [
        "si_z.parquet si_yrev.parquet",
        "si_z.parquet si_y.csv",
        "du_z.parquet du_y.parquet",
        "mi_z.parquet mi_y.parquet:a,b",
        "h5_latest_maxshape.h5 y.csv",
        "h5_bf16.h5 y.csv",
        "z_sorted.npy ym.xlsx",
        "dz.csv dy.xlsx",
        "dz.parquet dy_ns.parquet",
    ],
)
def test_each_layout_scores_as_the_plain_files_do(pair, monkeypatch):
    monkeypatch.chdir(CHECKOUT / "crates/table/tests/fixtures/faults")
    expected = pytest.approx(unbraid.score("z.npy", "y.csv", metrics="mig", **POINT)["mig"])
    assert unbraid.score(*pair.split(), metrics="mig", **POINT)["mig"] == expected
    assert values(command(f"score {pair} --metrics mig --resamples 0"))["mig"] == expected
