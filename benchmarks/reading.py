"""Time and memory of reading a table and a document, at a usual size and at ten times that.

python -m benchmarks.reading
"""

import csv
import logging
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

from fairsearch.config.data import DataSection
from fairsearch.data.dataset import load_dataset
from fairsearch.policies.documents import read_document
from fairsearch.tables.synthetic import generate


def measure(read: Callable[[], object]) -> str:
    started = time.process_time()
    read()
    seconds = time.process_time() - started
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.2f} s, {peak / 1e6:.0f} MB"


def main() -> None:
    logging.disable(logging.WARNING)
    for rows in (20_000, 200_000):
        table = generate(f"synthetic:biographies:{rows}")
        with tempfile.TemporaryDirectory() as name:
            rows_file, document = Path(name) / "rows.csv", Path(name) / "document.txt"
            with rows_file.open("w", newline="") as file:
                csv.writer(file).writerows([table.header, *zip(*table.columns, strict=True)])
            document.write_text("\n\n".join(table.texts("text")[: rows // 4]))
            data = DataSection(path=str(rows_file), text="text", label="occupation", sensitive="gender")
            print(f"a table of {rows:,} rows, read and split: {measure(partial(load_dataset, data))}")
            print(f"a document of {rows // 4:,} paragraphs: {measure(partial(read_document, document))}")


if __name__ == "__main__":
    main()
