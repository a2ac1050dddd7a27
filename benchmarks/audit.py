"""The time and memory of `fairsearch audit` as tables grow, on made-up predictions.

    python -m benchmarks.audit [--rows 1000000 10000000] [--kinds classes tags ...] [--csv]

Times are the command's CPU time, and memory is its peak resident size, libraries included.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

KINDS = {
    "classes": "--label label --prediction prediction --sensitive gender",
    "two-models": "--label label --prediction prediction --prediction rival --sensitive gender --sensitive age",
    "units": "--label label --prediction prediction --sensitive gender --unit author --weight weight",
    "scores": "--label outcome --score score --sensitive gender",
    "tags": "--label tags --prediction given --kind tags --sensitive gender",
}
CLASSES, TAGS, _PART = 28, 200, 100_000


def made_up(start: int, size: int, kind: str) -> pa.Table:
    rng = np.random.default_rng(start)

    def named(word: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(word, pa.array(numbers).cast(pa.string()), " ")

    def mostly(truth: np.ndarray, values: int) -> np.ndarray:
        return np.where(rng.random(len(truth)) < 0.8, truth, rng.integers(values, size=len(truth)))

    columns = {"id": np.arange(start, start + size), "gender": named("gender", rng.integers(2, size=size))}
    if kind == "tags":  # From one to five a row.
        starts = np.append(0, rng.integers(1, 6, size).cumsum())
        tags = rng.integers(TAGS, size=starts[-1])
        lists = (pa.ListArray.from_arrays(starts, named("tag", each)) for each in (tags, mostly(tags, TAGS)))
        return pa.table(
            columns | dict(zip(("tags", "given"), (pc.binary_join(each, "|") for each in lists), strict=True))
        )
    if kind == "scores":  # No two alike.
        score = rng.random(size)
        return pa.table(columns | {"score": score, "outcome": 1 * (rng.random(size) < score)})
    label = rng.integers(CLASSES, size=size)
    columns |= {"label": named("job", label), "age": named("age", rng.integers(4, size=size))}
    columns |= {name: named("job", mostly(label, CLASSES)) for name in ("prediction", "rival")}
    if kind == "units":
        columns |= {"author": named("author", columns["id"] // 20), "weight": rng.integers(1, 9, size)}
    return pa.table(columns)


def measure(kind: str, rows: int, path: Path) -> None:
    writer = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pq.ParquetWriter
    with writer(path, made_up(0, 1, kind).schema) as file:
        for start in range(0, rows, _PART):
            file.write_table(made_up(start, min(_PART, rows - start), kind))
    command = [sys.executable, "-m", "fairsearch", "audit", str(path), *KINDS[kind].split()]
    _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert not status, command
    print(
        f"{kind}, {rows:,} rows: {used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss * 1024 / 1e9:.2f} GB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--csv", action="store_true", help="in place of Parquet")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for kind in arguments.kinds:
            for rows in arguments.rows:
                measure(kind, rows, Path(folder, "rows.csv" if arguments.csv else "rows.parquet"))


if __name__ == "__main__":
    main()
