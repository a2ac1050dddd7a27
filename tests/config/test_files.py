import logging

import pytest
from support import ROOT

from fairsearch.config.classify import ClassifyFile
from fairsearch.config.files import open_search, read_cluster
from fairsearch.config.overrides import parse_overrides
from fairsearch.config.space import complete, configuration_id
from fairsearch.errors import InputError
from fairsearch.policies.variants import ScorersFile
from fairsearch.search.classify.stages.rounds import Rounds
from fairsearch.training.methods import METHODS

DATA = "data: {path: rows.csv, text: text, label: job, sensitive: gender}\n"


def read(folder, text, *overrides):
    (folder / "my search.yaml").write_text(text)
    document = open_search(folder / "my search.yaml", parse_overrides(overrides))
    return document.check(ScorersFile if document.values.get("task") == "policies" else ClassifyFile)


def test_only_data_is_needed_and_paths_are_relative_to_the_file(tmp_path):
    file = read(tmp_path, DATA + "space: {lr: [1e-5, 1.0e-5, 2E-4]}\nmodel:\n")
    assert (file.name, file.data.path) == ("my-search", str(tmp_path / "rows.csv"))
    assert file.subspaces[0].axes == {"lr": (1e-5, 2e-4)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle: {}", r"yaml:2: modle: unknown key 'modle'. Did you mean 'model'\?"),
        ("model:\n  lr: 1\n  epohcs: 3", r"yaml:4: model.epohcs: .* Did you mean 'epochs'\?"),
        ("model:\n  lr: 1\n  lr: 2", "yaml:4: the key 'lr' is repeated; it is first on line 3"),
        ("model: {epochs: 2.5}", "model.epochs: must be a whole number, not 2.5"),
        ("model: {lr: [1, 2]}", "go under 'space'"),
        ("model: {lr: .nan}", "must be a number"),
        ("model: {method: wcf}", "no method 'wcf'"),
        ("space:\n  lr:\n    - 1\n    - -1", "yaml:5: space.lr: must be above 0, not -1"),
        ("space: {layer: [last]}", "must be one of first_hidden, last_hidden, logits, not 'last'"),
        ("space: {lr: []}", "the list is empty"),
        ("space: {lr: {low: 2, high: 1}}", "'low' must be below 'high'"),
        ("space: [{beta: [1]}, {bta: [1]}]", "Did you mean 'beta'"),
        ("space: {demonic: [eec]}", "no source 'eec'"),
        ("search: {seeds: 0}", "search.seeds: should be greater than or equal to 1, not 0"),
        ("search: {seeds: true}", "should be a number"),
        ("search: 3", "should be keys with values"),
        ("select: {fairness: equalized_odds}", "Did you mean 'equalised_odds'"),
        ("select: {where: 'fairnes>=90'}", "Did you mean 'fairness'"),
        ("select: {utopia: [100]}", "two scores"),
        ("demonic: {rows: 10, fraction: 0.1}", "only one of rows and fraction"),
        ("name: ../up", "cannot name a folder"),
        ("name: !!python/object/apply:os.getcwd []", "yaml:2: the tag .* is not allowed"),
        ("model:\n\tlr: 1", "yaml:3: not valid YAML.*spaces, not tabs"),
        ("model: &a {lr: *a}", "nested more than"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(20)),
            "aliases included",
        ),
        ("#" * 1_000_001, "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, DATA + text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: x", "'data' is missing"),
        ("data: {path: a, text: t, lable: l, sensitive: s}", "Did you mean 'label'"),
        ("data: {path: a, label: l, sensitive: s}", "either 'text'"),
        ("data: {path: a, train: b, text: t, label: l, sensitive: s}", "either 'path'"),
        ("data: {path: a, text: t, label: l, sensitive: s, map: {a: b}}", "this belongs to a column"),
        ("data: {path: a, text: t, label: l, sensitive: {column: age, bins: [45, 30]}}", "should rise"),
        ("task: policies\ndata: {path: a}\nscorers: {glvoe: {}}", "yaml:3: scorers.glvoe: .*Did you mean 'glove'"),
        (
            "task: policies\ndata: {path: a}\nscorers:\n  doc2vec: {vector_size: [0]}",
            "yaml:4: scorers.doc2vec.vector_size",
        ),
        ("task: policies\ndata: {path: a}\nscorers: {combined: {}}", "name at least one more"),
    ],
)
def test_bad_data_and_scorers_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_overrides_replace_their_rivals_and_their_paths_are_relative_to_here(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    changes = (
        "data.path=other.csv",
        "data.embedding=vector",
        "model.lr=1e-3",
        "space.beta=[1, 2]",
        "search.seeds=null",
        "space.clamp=null",
    )
    file = read(tmp_path, DATA + "space: {lr: [1, 2]}\nsearch: {seeds: 9}", *changes)
    assert (file.data.path, file.data.text, file.search.seeds) == (str(ROOT / "other.csv"), None, 3)
    assert [(params["lr"], params["beta"]) for params in file.subspaces[0].grid()] == [(1e-3, 1), (1e-3, 2)]
    with pytest.raises(InputError, match=r"--set model.epoch: .*Did you mean 'epochs'"):
        read(tmp_path, DATA, "model.epoch=3")
    with pytest.raises(InputError, match="write KEY=VALUE"):
        read(tmp_path, DATA, "model.epochs")


def test_an_id_is_a_hash_of_what_the_method_uses():
    plain = configuration_id({"method": "wfc", "beta": 2})
    assert (
        plain
        == configuration_id({"method": "wfc", "beta": 2.0, "lr": 1e-4, "alpha": 0.5})
        != configuration_id({"method": "wfc"})
    )
    assert configuration_id({"method": "ce", "beta": 1}) == configuration_id({"method": "ce", "beta": 2})
    assert configuration_id({"method": "adv", "demonic": "eec"}) == configuration_id({"method": "adv"})


def test_defaults_never_change_since_ids_leave_them_out():
    common = {"lr": 1e-4, "epochs": 200, "n_d": 20, "batch_size": 128, "hidden": 300, "hidden_layers": 2}
    common |= {"class_weights": "none", "eval_every": 10, "patience": 0}
    common |= {"standardise": False, "weight_decay": 0, "dropout": 0, "schedule": "constant"}
    critic = {
        "critic_lr": 5e-5,
        "clamp": 0.01,
        "n_c": 5,
        "critic_hidden": 512,
        "critic_layers": 1,
        "layer": "last_hidden",
    }
    own = {
        "wfc": {"beta": 1, "signal": "representation", "independence": "marginal", "demonic": "default"} | critic,
        "ce": {},
        "balanced": {"groups": "labels", "strength": 1},
        "gate": {"groups": "labels", "strength": 1},
        "dfr": {"groups": "labels", "strength": 1},
        "soft_gap": {"groups": "labels", "beta": 10},
        "leace": {"groups": "labels", "independence": "marginal"},
        "inlp": {"projections": 8, "ridge": 1e-3, "independence": "marginal"},
        "adv": {"beta": 1, "critic_lr": 1e-3, "critic_hidden": 256, "adversaries": 3, "diversity": 1},
        "fairbatch": {"alpha": 0.02},
        "eo_glb": {"beta": 0.1},
        "con_dp": {"beta": 1, "temperature": 0.1},
        "con_eo": {"beta": 1, "temperature": 0.1},
    }
    assert set(own) == set(METHODS)
    for method, defaults in own.items():
        assert complete({"method": method}).items() >= (common | defaults).items()


@pytest.mark.parametrize(
    ("name", "configurations", "baselines"),
    [
        ("grid", 1458, 18),
        ("bios", 1458, 18),
        ("moji", 1458, 18),
        ("methods", 360, 0),
        ("few_labels", 108, 0),
        ("transfer", 72, 3),
        ("ablations", 216, 3),
        ("beta", 5, 1),
    ],
)
def test_shipped_searches_are_found_anywhere_and_have_their_size(
    name, configurations, baselines, tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    with caplog.at_level(logging.INFO):
        rounds = Rounds(open_search(f"{name}.yaml", {}).check(ClassifyFile), constant=50)
    assert f"using the shipped search_spaces/{name}.yaml" in caplog.text
    assert (
        len({configuration_id(request.params) for request in rounds.strategy.propose([], may_start=True)})
        == configurations
    )
    assert len(rounds.baselines) == baselines


def test_a_huge_grid_and_a_grid_of_ranges_are_refused(tmp_path):
    values = list(range(1, 200))
    with pytest.raises(InputError, match="over the limit of 100,000"):
        Rounds(
            read(tmp_path, DATA + f"space: {{lr: {values}, beta: {values}, clamp: {values}, n_d: {values}}}"),
            constant=50,
        )
    with pytest.raises(InputError, match="needs lists"):
        Rounds(read(tmp_path, DATA + "space: {lr: {low: 1, high: 2}}"), constant=50)


def test_cluster_files(monkeypatch):
    assert read_cluster("clusters/gpu.yaml", {}).gpus_per_worker == 0.25
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    assert [read_cluster(name, {}).where for name in ("gpu.yaml", "local.yaml", "join.yaml")] == [
        "127.0.0.1:1",
        "local",
        "auto",
    ]
    with pytest.raises(InputError, match=r"max_workers: should be .*integer.* or 'auto', not 'many'"):
        read_cluster({"max_workers": "many"}, {})
    with pytest.raises(InputError, match=r"Did you mean 'gpu\.yaml'"):
        read_cluster("clusters/gpus.yaml", {})
