"""A Ray cluster of two hosts in network namespaces, with one link, no route out and no folder in common. Needs root."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

import fairsearch

HEAD, OTHER = "10.77.0.1", "10.77.0.2"
_START = [str(Path(sys.executable).with_name("ray")), "start", "--block", "--num-cpus=1"]
_PRIVATE = ["RAY_AUTH_TOKEN=" + "ab" * 32, "RAY_USAGE_STATS_ENABLED=0", "RAY_USAGE_STATS_REPORT_URL=disabled"]


@contextmanager
def two_hosts(folder: Path, *, store_bytes: int) -> Iterator[list[str]]:
    """Yields the prefix that runs a command on the head, in `folder`, with the cluster's address set.

    Each host has one core and an object store of `store_bytes`. The other sees neither `folder`, nor the head's
    temporary files, nor fairsearch's code.
    """
    with ExitStack() as stack:
        sleeper = ["unshare", "--net", "--mount", "sh", "-c", "echo; exec sleep 7200"]
        holders = [stack.enter_context(_running(sleeper, stdout=subprocess.PIPE)) for _ in range(2)]
        for holder in holders:
            assert holder.stdout is not None
            holder.stdout.readline()
        link = f"ip link add wire netns {holders[0].pid} type veth peer name wire netns {holders[1].pid}"
        subprocess.run(link.split(), check=True)
        # Ray's sockets need a short path.
        own, others = (stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")) for _ in range(2))
        hidden = f"mount -t tmpfs none {Path(fairsearch.__file__).parent}; "
        hidden += "" if Path(sys.prefix).is_relative_to("/tmp") else f"mount --bind {others} /tmp; "
        hidden += f"mkdir -p {folder}; mount -t tmpfs none {folder}; "
        head, other = _set_up(holders[0], HEAD, folder, ""), _set_up(holders[1], OTHER, folder, hidden)
        start = [*_START, f"--object-store-memory={store_bytes}"]
        as_head = ["--head", f"--node-ip-address={HEAD}", "--include-dashboard=false", f"--temp-dir={own}"]
        joining = [f"--address={HEAD}:6379", f"--node-ip-address={OTHER}"]
        for number, command in enumerate([[*head, *start, *as_head], [*other, *start, *joining]]):
            log = folder / f"node-{number}.log"
            output = {"stdout": stack.enter_context(log.open("w")), "stderr": subprocess.STDOUT}
            node = stack.enter_context(_running(command, env=os.environ | {"PYTHONUNBUFFERED": "1"}, **output))
            deadline = time.monotonic() + 300
            while "block forever" not in log.read_text():
                assert node.poll() is None and time.monotonic() < deadline, log.read_text()  # noqa: PT018
                time.sleep(0.1)
        yield [*head, f"RAY_ADDRESS={HEAD}:6379"]


def _set_up(holder: subprocess.Popen[bytes], address: str, folder: Path, mounts: str) -> list[str]:
    enter, home = ["nsenter", "--target", str(holder.pid), "--net", "--mount"], folder / address
    network = f"ip link set lo up; ip address add {address}/24 dev wire; ip link set wire up; "
    # With this file in its home, a head does not ask cloud metadata addresses where it runs.
    private = f"mkdir -p {home}; echo '{{}}' > {home}/ray_bootstrap_config.yaml"
    subprocess.run([*enter, "bash", "-ec", network + mounts + private], check=True)
    settings = [f"HOME={home}", f"FAIRSEARCH_CACHE={home}/cache", "HF_HUB_OFFLINE=1", *_PRIVATE]
    return [*enter, "env", "-C", str(folder), *settings]


@contextmanager
def _running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process that ends with the block, along with those that it started."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            root = psutil.Process(process.pid) if process.poll() is None else None
            for each in [root, *root.children(recursive=True)] if root else []:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
