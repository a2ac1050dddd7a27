"""Memory at the size of the full Bias in Bios, on random numbers: what the driver and each worker hold of their own.

python -m benchmarks.memory [ROWS]
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

SEARCH = """
data: {path: rows.parquet, embedding: embedding, label: label, sensitive: group, split: split}
demonic: {fraction: 0.01}
model: {epochs: 20}
space: {beta: [0.5, 1, 2, 4]}
search: {seeds: 1, baseline: false, confirm: 0}
select: {finalists: 0}
"""


def main() -> None:
    rows, rng = int(sys.argv[1]) if sys.argv[1:] else 396_000, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder, labels = Path(name), rng.integers(28, size=rows)
        vectors = rng.standard_normal((rows, 768), np.float32)
        vectors[np.arange(rows), labels] += 4
        splits = rng.choice(["train", "validation", "test"], rows, p=[0.65, 0.1, 0.25])
        embedding = pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * 768, vectors.reshape(-1))
        columns = {"embedding": embedding, "label": labels, "group": rng.integers(2, size=rows), "split": splits}
        pq.write_table(pa.table(columns), folder / "rows.parquet", use_dictionary=False)
        size, vectors, embedding, columns = vectors.nbytes, None, None, None
        (folder / "search.yaml").write_text(SEARCH)
        driver = psutil.Popen(
            [sys.executable, "-m", "fairsearch", "tune", "search.yaml"], cwd=folder, stdout=subprocess.DEVNULL
        )
        workers: dict[int, int] = {}
        peak = while_training = 0
        while driver.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, _anonymous(driver))
                for process in driver.children(recursive=True):
                    if ".train" in " ".join(process.cmdline()[:1]):
                        workers[process.pid] = max(workers.get(process.pid, 0), _anonymous(process))
                        while_training = _anonymous(driver)
            time.sleep(0.1)
    print(f"embeddings {size / 1e9:.2f} GB, in Parquet with interleaved splits")
    print(f"each worker's own peak: {', '.join(f'{own / 1e9:.2f}' for own in workers.values())} GB")
    print(f"the driver's own: {peak / 1e9:.2f} GB at its peak, {while_training / 1e9:.2f} GB while workers train")


def _anonymous(process: psutil.Process) -> int:
    return _status(process, "status", "RssAnon")


def _status(process: psutil.Process, file: str, key: str) -> int:
    with suppress(OSError):
        lines = Path(f"/proc/{process.pid}/{file}").read_text().splitlines()
        return next((1024 * int(line.split()[1]) for line in lines if line.startswith(f"{key}:")), 0)
    return 0


if __name__ == "__main__":
    main()
