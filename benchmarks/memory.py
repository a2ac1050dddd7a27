"""A search with folds on a large table of random vectors, which it makes: memory, and the time after the last training.

python -m benchmarks.memory [--rows 5000000] [--two-hosts] [--against CHECKOUT]

The folder for temporary files needs room for three copies of the table, or with two hosts for six. To cap the memory
of all processes, run it in a container, or under `systemd-run --scope -p MemoryMax=6G`.
"""

import argparse
import json
import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.hosts import two_hosts
from fairsearch.cluster import machine

WIDTH, PART = 384, 50_000
SEARCH = """
name: large
data: {path: rows.parquet, embedding: embedding, label: label, sensitive: group}
model: {epochs: 20, eval_every: 10, hidden_layers: 0, lr: 0.01}
space: {method: [ce, balanced]}
search: {folds: 3, seeds: 1, confirm: 0}
"""
COMMAND = [sys.executable, "-m", "fairsearch"]


def write_table(path: Path, rows: int) -> None:
    """One number shows the label and one the group, and the two go together."""
    rng = np.random.default_rng(0)
    schema = pa.schema({"embedding": pa.list_(pa.float32()), "label": pa.string(), "group": pa.string()})
    plainly = {"use_dictionary": ["label", "group"], "compression": "none", "write_statistics": False}
    with pq.ParquetWriter(path, schema, **plainly) as file:
        for start in range(0, rows, PART):
            vectors = rng.random((size := min(PART, rows - start), WIDTH), np.float32) - 0.5
            labels = rng.integers(2, size=size)
            groups = labels ^ (rng.random(size) < 0.2)
            vectors[:, :2] += np.stack([0.6 * labels, groups], 1)
            embedding = pa.ListArray.from_arrays(np.arange(size + 1, dtype=np.int32) * WIDTH, vectors.ravel())
            columns = [embedding, np.array(["no", "yes"])[labels], np.array(["F", "M"])[groups]]
            file.write_table(pa.table(columns, schema=schema))


def search(folder: Path, runs: str, prefix: Sequence[str] = ()) -> list[Any]:
    """Prints what it took, and returns every configuration's scores."""
    started, seconds, timeline = time.time(), {}, []
    own = resident = other = total = 0
    driver = psutil.Popen([*prefix, *COMMAND, "tune", "search.yaml", "--runs", runs], cwd=folder, stdout=sys.stderr)
    while driver.poll() is None:
        own, resident = max(own, _status(driver, "RssAnon")), max(resident, _status(driver, "VmHWM"))
        if not timeline or time.time() - timeline[-1][0] > 1:
            everyone = psutil.Process().children(recursive=True)
            sizes = {process.pid: _status(process, "RssAnon") for process in everyone}
            total, other = max(total, sum(sizes.values())), max(other, *(sizes | {driver.pid: 0}).values())
            for process in everyone:
                with suppress(psutil.Error):
                    seconds[process.pid] = sum(process.cpu_times()[:2])
            timeline.append((time.time(), sum(seconds.values())))
        time.sleep(0.02)
    ended, packs = time.time(), list(folder.glob(f"{runs}/large/ledger/packs/*"))
    if driver.returncode:
        sys.exit(f"The search ended with status {driver.returncode}.")
    last = max(path.stat().st_mtime for path in packs)
    after = timeline[-1][1] - np.interp(last, *np.transpose(timeline))
    nodes = {training["node"] for path in packs for training in json.loads(path.read_text())["trainings"]}
    print(f"  the driver's own memory: {own / 1e9:.2f} GB; with mapped files {resident / 1e9:.2f} GB")
    print(f"  the largest other process: {other / 1e9:.2f} GB; all together: {total / 1e9:.2f} GB")
    print(f"  in all: {ended - started:.0f} s, and {timeline[-1][1]:.0f} s of CPU time")
    print(f"  after the last training: {ended - last:.0f} s, and {after:.0f} s of CPU time")
    print(f"  trained on: {', '.join(sorted(nodes))}", flush=True)
    trainings = [training for path in packs for training in json.loads(path.read_text())["trainings"]]
    return sorted((each["id"], each["result"]["counts"], each["result"]["curve"]) for each in trainings)


def _status(process: psutil.Process, key: str) -> int:
    with suppress(OSError):
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        return next((1024 * int(line.split()[1]) for line in lines if line.startswith(f"{key}:")), 0)
    return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--two-hosts", action="store_true", help="also in two network namespaces; needs root")
    parser.add_argument("--against", type=Path, help="also with another checkout, such as one that works in memory")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the table and the hosts go with it.
    with tempfile.TemporaryDirectory() as name:
        write_table((folder := Path(name)) / "rows.parquet", arguments.rows)
        (folder / "search.yaml").write_text(SEARCH)
        size = f"{arguments.rows:,} rows of {WIDTH} numbers ({arguments.rows * WIDTH * 4 / 1e9:.2f} GB)"
        print(f"{size}, with {machine.memory() / 1e9:.1f} GB of memory and {machine.cores()} cores", flush=True)
        scores = search(folder, "one")
        if arguments.two_hosts:
            print("On two hosts, with object stores of 0.2 GB")
            with two_hosts(folder, store_bytes=200_000_000) as head:
                print(f"  the same counts and curves: {search(folder, 'two', head) == scores}")
        if arguments.against:
            print(f"With {arguments.against}")
            other = ["env", f"PYTHONPATH={arguments.against.resolve()}"]
            print(f"  the same counts and curves: {search(folder, 'other', other) == scores}")


if __name__ == "__main__":
    main()
