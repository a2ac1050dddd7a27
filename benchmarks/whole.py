"""`fairsearch tune` from start to exit, taking turns with another checkout or with a bare start of Ray and torch.

    python -m benchmarks.whole --against ../older grid.yaml --cluster clusters/gpu.yaml
    python -m benchmarks.whole --bare --turns 3 /path/to/search.yaml
    python -m benchmarks.whole --against ../older --init /path/to/table.parquet --label profession --sensitive gender

With --init, the arguments are those of `init`, and each checkout runs the search that its own `init` writes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from fairsearch.cluster.pool import LOOPBACK, PRIVATE

HERE = Path(__file__).parents[1]
# Ray's API server is left out as in a search, since it would contact cloud metadata addresses.
BARE = """
from unittest import mock
import ray, torch
with mock.patch("ray._private.node.Node.start_api_server"):
    ray.init("local", resources={"TPU": 0}, include_dashboard=False)
task = ray.remote(lambda: float(__import__("torch").ones(1)))
ray.get([task.remote() for _ in range(int(ray.cluster_resources()["CPU"]))])
"""


def seconds(arguments: list[str], folder: str, env: dict[str, str]) -> float:
    started = time.monotonic()
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=os.environ | env, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.monotonic() - started


def search(checkout: Path, arguments: list[str], *, init: bool, cold: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        env = {"PYTHONPATH": str(checkout.resolve())} | ({"FAIRSEARCH_CACHE": f"{folder}/cache"} if cold else {})
        if init:
            seconds(["-m", "fairsearch", "init", *arguments, "-o", "search.yaml"], folder, env)
        return seconds(["-m", "fairsearch", "tune", *(["search.yaml"] if init else arguments)], folder, env)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--bare", action="store_true")
    parser.add_argument("--init", action="store_true")
    parser.add_argument("--cold", action="store_true", help="with an empty cache of fairsearch's")
    parser.add_argument("--turns", type=int, default=1)
    options, arguments = parser.parse_known_args()
    found = defaultdict(list)
    for _ in range(options.turns):
        for name, checkout in {"this checkout": HERE, str(options.against): options.against}.items():
            if checkout:
                found[name].append(search(checkout, arguments, init=options.init, cold=options.cold))
        if options.bare:
            found["a bare start"].append(seconds(["-c", BARE], tempfile.gettempdir(), PRIVATE | LOOPBACK))
    for name, times in found.items():
        ratio, each = median(times) / median(found["this checkout"]), ", ".join(f"{one:.1f}" for one in times)
        print(f"{name}: {median(times):.1f} s ({each}), {ratio:.2f} times this checkout's")


if __name__ == "__main__":
    main()
