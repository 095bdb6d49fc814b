"""Writes 100,000 x 768 codes in each format, and three other shapes, to measure `read_tables` on.

Usage: python make_large_tables.py FOLDER
"""

import sys
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import scipy.io
from safetensors.numpy import save_file

out = Path(sys.argv[1])
rng = np.random.default_rng(0)
z = rng.standard_normal((100_000, 768), dtype=np.float32)
np.save(out / "factors.npy", rng.integers(0, 10, (len(z), 10)))
np.save(out / "z.npy", z)
save_file({"z": z}, out / "z.safetensors")
scipy.io.savemat(out / "z.mat", {"z": z})
with h5py.File(out / "z.h5", "w") as file:
    file.create_dataset("z", data=z, chunks=True)
lists = pa.table({"z": pa.FixedSizeListArray.from_arrays(z.ravel(), z.shape[1])})
pq.write_table(lists, out / "z_list.parquet")
flat = pa.table({f"z{index}": column for index, column in enumerate(z.T)})
pq.write_table(flat, out / "z_flat.parquet", use_dictionary=False)
pyarrow.csv.write_csv(flat, out / "z.csv")

rows = 2_000_000
records = {
    "id": np.char.add("u", rng.permutation(rows).astype(str)),
    "city": np.char.add("city_", rng.integers(0, 500, rows).astype(str)),
    "kind": rng.choice(["red", "green", "blue"], rows),
    "date": np.datetime64("2015-01-01") + rng.integers(0, 3000, rows),
    "age": rng.integers(18, 90, rows),
    "pay": rng.lognormal(8, 1, rows).round(2),
    "x": rng.standard_normal(rows, dtype=np.float32),
    "y": rng.standard_normal(rows, dtype=np.float32),
}
shapes = {
    "wide": flat.slice(0, 20_000),
    "long": pa.table(records),
    "small": flat.slice(0, 1000).select(range(10)),
}
unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
for name, table in shapes.items():
    pq.write_table(table, out / f"{name}.parquet")
    pyarrow.csv.write_csv(table, out / f"{name}.csv", unquoted)
