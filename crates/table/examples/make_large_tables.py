"""Writes 100,000 x 768 codes in each format, to measure `read_tables` on.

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
