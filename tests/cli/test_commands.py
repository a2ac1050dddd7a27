import subprocess
import sys

import pandas as pd
import pytest
from forked import run_forked
from support import toy_rows, write_csv
from typer.testing import CliRunner

import fairsearch
from fairsearch.cli.main import app
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.files import open_search
from fairsearch.errors import InputError

EXIT_AS_RAY_STARTS = "import os, fairsearch.cluster.pool as pool; pool.RayPool.start = lambda _: os._exit(77)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.yaml"], "There is no file absent.yaml"),
        (["toy.csv"], "`fairsearch init toy.csv` writes a search file"),
        (["toy.yaml", "--set", "select.where=fairness>=0.9"], "write 'fairness>=90'"),
        (["toy.yaml", "--set", "data.path=toys.csv"], "Did you mean 'toy.csv'?"),
        (["toy.yaml", "--set", "data.label=jb"], "has no column 'jb'. Did you mean 'job'?"),
        (["toy.yaml", "--set", "model.epoch=3"], "Did you mean 'epochs'?"),
        (["toy.yaml", "--set", "search.strategy=halve"], "Did you mean 'halving'?"),
        (["toy.yaml", "--set", "select.min_cell=500"], "Fairness cannot be measured"),
        (["toy.yaml", "--set", "cluster.gpus_per_worker=-1"], "gpus_per_worker: should be greater"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_bad_input_gives_one_message_and_status_2_before_ray_starts(arguments, message, search_file):
    done = run_forked(["tune", *arguments], search_file.parent, first=EXIT_AS_RAY_STARTS)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout, line[:7]) == (2, "", "error: ")
    assert message in line
    assert not (search_file.parent / "runs").exists()


def test_good_input_gets_as_far_as_starting_ray(search_file):
    assert run_forked(["tune", "toy.yaml"], search_file.parent, first=EXIT_AS_RAY_STARTS).returncode == 77


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict model mine.csv -o ./mine.csv", "would replace a file that this command reads"),
        ("predict model m*.csv -o mine.csv", "would replace"),
        ("predict model mine.csv -o out.parquet", "writes csv, not .parquet"),
        ("audit mine.csv --label a --sensitive b -o mine.csv", "would replace"),
        ("audit mine.csv --label a --sensitive b -o out.xlsx", "writes table, json, html, not .xlsx"),
        ("extract mine.csv -o mine.csv", "would replace"),
        ("extract act.md --for-labelling -o mine.csv", "may hold labels"),
        ("extract mine.csv --threshold 60", "Scores lie between -1 and 1"),
    ],
)
def test_an_output_that_would_lose_work_or_mislead_is_refused(command, message, cli, tmp_path):
    (tmp_path / "mine.csv").write_text("text,label\nMy work,1\n")
    assert message in cli(*command.split(), status=2).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"mine.csv": "text,label\nMy work,1\n"}


def test_a_traceback_shows_only_with_debug(cli):
    assert "Traceback" not in cli("report", "nowhere", status=2).stderr
    assert "Traceback" in cli("report", "nowhere", "--debug", status=1).stderr


def test_the_papers_command_plans_the_whole_grid_and_writes_nothing(cli, tmp_path):
    plan = cli("tune", "grid.yaml", "--cluster", "clusters/gpu.yaml", "--dry-run").stdout
    assert "1,458, and 18 for the baseline" in plan
    assert "(synthetic)" in plan
    assert "time            about" in plan
    assert list(tmp_path.iterdir()) == []


def test_without_gpu_fail_stops_at_once(cli, search_file):
    arguments = "--cluster", "clusters/gpu.yaml", "--set", "cluster.without_gpu=fail"
    assert "finds no GPU" in cli("tune", search_file, *arguments, status=1, env={"CUDA_VISIBLE_DEVICES": ""}).stderr


@pytest.mark.parametrize("command", [command.callback.__name__ for command in app.registered_commands])
def test_every_commands_help_has_an_example(command):
    assert f"Example: fairsearch {command}" in CliRunner().invoke(app, [command, "--help"]).output


def test_help_imports_no_heavy_library_and_a_report_needs_neither_torch_nor_ray(cli):
    def imported(code):
        listing = subprocess.run(
            [sys.executable, "-c", f"import sys, fairsearch; {code}; print(*sys.modules)"],
            capture_output=True,
            text=True,
            check=True,
        )
        return set(listing.stdout.split())

    assert not {"numpy", "pydantic", "rich.console", "torch"} & imported("import fairsearch.cli.main")
    assert not {"torch", "ray", "mlflow"} & imported(
        "fairsearch.render_report('tests/stored/format-1/runs/toy', format='html')"
    )
    assert cli("--version").stdout == f"fairsearch {fairsearch.__version__}\n"
    assert all(callable(getattr(fairsearch, name)) for name in fairsearch.__all__)


def test_init_writes_a_file_that_tune_accepts_and_overwrites_nothing(cli, tmp_path):
    write_csv(tmp_path / "my data.csv", toy_rows())
    shown = cli("init", "my data.csv").stdout
    assert 'embedding: "embedding"\nlabel: "job"\nsensitive: "gender"\nsplit: "split"' in shown
    women = sum(row["job"] == "nurse" and row["gender"] == "F" for row in toy_rows())
    assert f"nurse {women}" in " ".join(shown.split())
    assert "1,100 in 5 folds, 400 test" in cli("tune", "my-data.yaml", "--dry-run").stdout
    with pytest.raises(InputError, match="exists already"):
        fairsearch.init(tmp_path / "my data.csv", tmp_path / "my data.csv", force=True)


def test_init_guesses_texts_bins_ages_and_balances_lopsided_labels(tmp_path):
    rows = range(600)
    table = pd.DataFrame(
        {
            "id": rows,
            "Body: #1": [f"a text of words {n}" for n in rows],
            "flag": [n % 7 == 0 for n in rows],
            "Age": [n % 60 for n in rows],
        }
    )
    table.to_excel(tmp_path / "posts.xlsx")
    file = open_search(fairsearch.init(tmp_path / "posts.xlsx", tmp_path / "out/posts.yaml").path, {}).check(
        ClassifyFile
    )
    assert (file.data.path, file.data.text, file.data.label) == (str(tmp_path / "posts.xlsx"), "Body: #1", "flag")
    assert (file.data.sensitive[0].bins, file.select.performance) == ([19.7, 39.3], "balanced_accuracy")
    table.rename(columns={"Age": "colour"}).to_csv(tmp_path / "other.csv")
    with pytest.raises(InputError, match=r"name it with --sensitive\. It could be .*'colour'"):
        fairsearch.init(tmp_path / "other.csv", tmp_path / "other.yaml")
