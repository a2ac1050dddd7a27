"""Two hosts in network namespaces, joined by one link, with no route out and no folder in common."""

import json
import shutil

import pytest
from support import ROOT, Command, can_isolate, importing_from, ranking, toy_rows, write_csv

from benchmarks.hosts import HEAD, OTHER, two_hosts

pytestmark = pytest.mark.slow

MODEL = ROOT / "tests/stored/format-1/model"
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


def test_both_hosts_work_and_the_results_equal_one_hosts(cli, tmp_path, encoder_folder):
    if not can_isolate():
        pytest.skip("needs root and iproute2")
    shutil.copytree(encoder_folder, tmp_path / "encoder")
    shutil.copy(ROOT / "search_spaces/policies_model_labelled.csv", tmp_path / "rules.csv")
    plugin = importing_from(shutil.copytree(ROOT / "examples/plugin", tmp_path / "plugin"))
    (tmp_path / "glove.txt").write_text("bias 1 0\nrace 1 0.2\nsex 1 0.5\nequal 1 1\nthe 0.1 1\n")
    (tmp_path / "running.yaml").write_text("max_workers: 2")
    write_csv(tmp_path / "new.csv", toy_rows() * 5)
    for name, text in SEARCHES.items():
        (tmp_path / name).write_text(text)
    with two_hosts(tmp_path, store_bytes=400_000_000) as head:
        (on_head := Command(tmp_path, head))("tune", *SEARCHES, "--runs", "two", env=plugin)
        predicted = on_head("predict", MODEL, "new.csv", "--cluster", "running.yaml").stdout
    assert predicted == cli("predict", MODEL, "new.csv").stdout
    cli("tune", *SEARCHES, "--runs", "one", env=plugin | {"FAIRSEARCH_CACHE": str(tmp_path / "cache")})
    for name in ("bios", "rules"):
        packs = [json.loads(path.read_text()) for path in tmp_path.glob(f"two/{name}/ledger/packs/*")]
        assert {training["node"] for pack in packs for training in pack["trainings"]} == {HEAD, OTHER}
        assert any("fairsearch_example" in json.dumps(pack) for pack in packs)
        assert ranking(cli.report(f"two/{name}")) == ranking(cli.report(f"one/{name}"))
