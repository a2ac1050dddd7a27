"""The docs name every key, and their commands and examples work."""

import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest
import typer
from support import ROOT

import fairsearch
from fairsearch import limits
from fairsearch.cli.main import app
from fairsearch.config import classify, cluster, data, policies, selection
from fairsearch.config.document import Document, parse_value
from fairsearch.policies.combined import CombinedSettings
from fairsearch.policies.scorers import SCORERS
from fairsearch.policies.variants import ScorersFile
from fairsearch.search.strategies import STRATEGIES
from fairsearch.swaps.copies import Swaps
from fairsearch.tables.synthetic import generate
from fairsearch.training.methods import METHODS

PATHS = {path.name: path for path in [ROOT / "README.md", *ROOT.glob("docs/*/*.md")]}
PAGES = {name: path.read_text() for name, path in PATHS.items()}


def keys(*sections):
    return {field.alias or key for section in sections for key, field in section.model_fields.items()}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("fairsearch ")]


NAMES = {
    "search-files.md": keys(classify.ClassifyFile, classify.SearchSection, classify.Confirmation, selection.Selection)
    | keys(data.DataSection, data.Label, data.Attribute, data.EncoderSection, data.DemonicSection, data.OtherDomain)
    | keys(data.Finetuning)
    | set(STRATEGIES),
    "methods.md": {name for method in METHODS.values() for name in method.settings_class.names()} | set(METHODS),
    "clusters.md": keys(cluster.ClusterFile) | {path.name for path in ROOT.glob("clusters/*")},
    "policies.md": keys(policies.PoliciesFile, policies.LabelledData, policies.PolicySelection, CombinedSettings)
    | keys(*(scorer.settings_class for scorer in SCORERS.values()))
    | set(SCORERS),
    "python.md": set(fairsearch.__all__),
}


@pytest.mark.parametrize("page", NAMES)
def test_every_key_is_documented(page):
    assert NAMES[page] - set(re.findall(r"`([\w.-]+)`", PAGES[page])) == set()


def test_every_limit_is_stated():
    values = [value for name, value in vars(limits).items() if name.isupper()]
    assert [value for value in values if f" {value:,} " not in PAGES["limits.md"]] == []


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse_search_files_check_and_links_lead_somewhere(page, tmp_path):
    for name, *arguments in commands(page):
        typer.main.get_command(app).commands[name].make_context(name, arguments)
    for block in blocks(page, "yaml"):
        if "\nsets:" in block:
            (tmp_path / "swaps.yaml").write_text(block)
            assert Swaps.read(tmp_path / "swaps.yaml").copies(["Sie ist eine Frau."])
            continue
        values = {"name": "example"} | parse_value(block, page)
        Document(page, values).check(ScorersFile if values.get("task") == "policies" else classify.ClassifyFile)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = PATHS[page].parent / (target or page)
        assert path.exists(), target
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", path.read_text())
            ]


@pytest.mark.slow
def test_the_walk_through_and_the_python_example_run(cli, tmp_path, encoder_folder):
    """On a synthetic table with the real one's columns."""
    table = generate("synthetic:biographies:3000")
    rows = pd.DataFrame(dict(zip(("text", "profession", "gender"), table.columns, strict=True)))
    rows = rows[rows["profession"].isin(["nurse", "surgeon"])]
    rows.assign(split=[["train", "validate", "test"][row % 3] for row in range(len(rows))]).to_csv(
        tmp_path / "bios.csv", index=False
    )
    rows.tail(300).to_csv(tmp_path / "new.csv", index=False)
    ran = [cli(*arguments) for arguments in commands("train.md") if arguments[0] != "ui"]
    assert "The recall gap is" in ran[-1].stdout
    code = "\n".join(blocks("python.md", "python"))
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "'fairness':" in done.stdout) == (0, True), done.stderr
