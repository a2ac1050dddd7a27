"""Two hosts in network namespaces, joined by one link, with no route out and no folder in common."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import ROOT, Command, can_isolate, importing_from, ranking, running, wait_for

pytestmark = pytest.mark.slow

HEAD, OTHER = "10.77.0.1", "10.77.0.2"
SEARCHES = {
    "bios.yaml": """
data: {path: "synthetic:biographies:1500", text: text, label: occupation, sensitive: gender}
encoder: {model: encoder}
model: {epochs: 40, n_d: 10, hidden: 16, critic_hidden: 16, lr: 5e-3}
space:
  - {beta: [0.5, 2], layer: [first_hidden, last_hidden, logits]}
  - {method: "fairsearch_example.method:MeanMatching", pull: [0.3, 1, 3]}
search: {seeds: 3, confirm: 0}
select: {min_cell: 3, finalists: 1}
""",
    "rules.yaml": """
task: policies
data: {path: rules.csv, folds: 3}
scorers:
  glove: {vectors: glove.txt, aggregate: [max, top3, mean], stop_words: [drop, keep]}
  fairsearch_example.scorer:Spelling: {shortest: [3, 5]}
""",
}


@pytest.fixture
def hosts(tmp_path):
    """For each host, the prefix that runs a command on it. The second has an empty /tmp, and none of our code."""
    if not can_isolate():
        pytest.skip("needs root and iproute2")
    with ExitStack() as stack:
        holders = [stack.enter_context(running(["unshare", "--net", "--mount", "sleep", "3600"])) for _ in range(2)]
        wait_for(lambda: all(Path(f"/proc/{each.pid}/comm").read_text() == "sleep\n" for each in holders))
        subprocess.run(
            f"ip link add wire netns {holders[0].pid} type veth peer name wire netns {holders[1].pid}".split(),
            check=True,
        )
        prefixes = []
        for holder, address in zip(holders, (HEAD, OTHER), strict=True):
            enter, home = ["nsenter", "--target", str(holder.pid), "--net", "--mount"], tmp_path / address
            script = f"ip link set lo up; ip address add {address}/24 dev wire; ip link set wire up"
            if address == OTHER:
                hidden = [ROOT / "fairsearch", *([] if Path(sys.prefix).is_relative_to("/tmp") else ["/tmp"])]
                script += (
                    "".join(f"; mount -t tmpfs none {folder}" for folder in hidden)
                    + f"; mkdir -p {tmp_path}; mount -t tmpfs none {tmp_path}"
                )
            # With this file in its home, a head does not ask cloud metadata addresses where it runs.
            script += f"; mkdir -p {home}/tmp; echo '{{}}' > {home}/ray_bootstrap_config.yaml"
            subprocess.run([*enter, "bash", "-ec", script], check=True)
            private = [
                f"HOME={home}",
                f"FAIRSEARCH_CACHE={home}/cache",
                "RAY_AUTH_TOKEN=" + "ab" * 32,
                "HF_HUB_OFFLINE=1",
            ]
            private += ["RAY_USAGE_STATS_ENABLED=0", "RAY_USAGE_STATS_REPORT_URL=disabled"]
            prefixes.append([*enter, "env", "-C", str(tmp_path), *private])
        yield prefixes


def test_both_hosts_work_and_the_results_equal_one_hosts(hosts, cli, tmp_path, encoder_folder):
    shutil.copytree(encoder_folder, tmp_path / "encoder")
    shutil.copy(ROOT / "search_spaces/policies_model_labelled.csv", tmp_path / "rules.csv")
    plugin = importing_from(shutil.copytree(ROOT / "examples/plugin", tmp_path / "plugin"))
    (tmp_path / "glove.txt").write_text("bias 1 0\nrace 1 0.2\nsex 1 0.5\nequal 1 1\nthe 0.1 1\n")
    for name, text in SEARCHES.items():
        (tmp_path / name).write_text(text)
    start = [
        str(Path(sys.executable).with_name("ray")),
        "start",
        "--block",
        "--num-cpus=1",
        "--object-store-memory=400000000",
    ]
    head = [
        *hosts[0],
        *start,
        "--head",
        f"--node-ip-address={HEAD}",
        "--include-dashboard=false",
        f"--temp-dir=/tmp/ray-{os.getpid()}",
    ]
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, f"/tmp/ray-{os.getpid()}", ignore_errors=True)
        for command in (head, [*hosts[1], *start, f"--address={HEAD}:6379", f"--node-ip-address={OTHER}"]):
            log = tmp_path / f"{time.monotonic_ns()}.log"
            node = stack.enter_context(
                running(
                    command,
                    stdout=stack.enter_context(log.open("w")),
                    stderr=subprocess.STDOUT,
                    env=os.environ | {"PYTHONUNBUFFERED": "1"},
                )
            )
            wait_for(lambda: "block forever" in log.read_text() or node.poll() is not None)  # noqa: B023
            assert node.poll() is None, log.read_text()
        Command(tmp_path, hosts[0])(
            "tune", *SEARCHES, "--runs", "two", "--set", f"cluster.address={HEAD}:6379", env=plugin
        )
        assert node.poll() is None
    cli("tune", *SEARCHES, "--runs", "one", env=plugin | {"FAIRSEARCH_CACHE": str(tmp_path / "cache")})
    for name in ("bios", "rules"):
        packs = [json.loads(path.read_text()) for path in tmp_path.glob(f"two/{name}/ledger/packs/*")]
        assert {training["node"] for pack in packs for training in pack["trainings"]} == {HEAD, OTHER}
        assert any("fairsearch_example" in json.dumps(pack) for pack in packs)
        assert ranking(cli.report(f"two/{name}")) == ranking(cli.report(f"one/{name}"))
