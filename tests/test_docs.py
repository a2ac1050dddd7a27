"""The docs name every key, and their commands and examples work."""

import os
import re
import runpy
import shlex
import subprocess
import sys

import pandas as pd
import pytest
import torch
import transformers
import typer
from support import ROOT, Command
from tiny_models import tiny_model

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
from fairsearch.training.methods import METHODS

PATHS = {path.name: path for path in [ROOT / "README.md", *ROOT.glob("docs/*/*.md")]}
PAGES = {name: path.read_text() for name, path in PATHS.items()}


def keys(*sections):
    return {field.alias or key for section in sections for key, field in section.model_fields.items()}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page, language="sh"):
    """Each call of fairsearch, with the exit status that its comment promises."""
    lines = (line for block in blocks(page, language) for line in block.replace("\\\n", " ").splitlines())
    calls = (line for line in lines if line.startswith("fairsearch "))
    return [(shlex.split(line, comments=True)[1:], int(line.endswith("# exits with 1"))) for line in calls]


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
    for (name, *arguments), _ in commands(page, "(?:sh|shell)"):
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


@pytest.fixture
def tutorial(tmp_path):
    """The command, in a folder with the example files."""
    runpy.run_path(ROOT / "examples/make_data.py")["write"](tmp_path / "tutorial")
    return Command(tmp_path / "tutorial")


def shorten(path, every):
    pd.read_csv(path)[::every].to_csv(path, index=False)


def run_python(page, folder):
    code = "\n".join(blocks(page, "python"))
    code = code.replace("FairClassifier()", "FairClassifier(overrides={'search.max_configurations': 3})")
    env = os.environ | {"OMP_NUM_THREADS": "1"}  # Beside other tests, two threads would mostly wait for each other.
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", ["audit.md", "kinds.md", pytest.param("law.md", marks=pytest.mark.slow)])
def test_a_guide_prints_what_it_shows(page, tutorial):
    ran = [tutorial(*arguments, status=status) for arguments, status in commands(page)]
    printed = " ".join(word for done in ran for word in (done.stdout + done.stderr).split())
    shown = [" ".join(line.split()) for block in blocks(page, "text") for line in block.splitlines()]
    assert shown
    assert [line for line in shown if line not in printed] == []


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_guides_to_training_run(tutorial, encoder_folder):
    """With fewer configurations, and on fewer rows, which can show less fairness."""
    shorten(tutorial.folder / "biographies.csv", 3)
    shorten(tutorial.folder / "new.csv", 3)
    for arguments, _ in commands("train.md"):
        fewer = ["--set", "search.max_configurations=3"] if arguments[0] == "tune" else []
        done = tutorial(*(argument.replace(">=85", ">=70") for argument in arguments), *fewer)
    assert "Verdict: pass" in done.stdout
    assert "'fairness':" in run_python("python.md", tutorial.folder)


@pytest.mark.slow
def test_the_guide_to_repairing_runs(tutorial):
    """A tiny model stands in for the guide's, in a folder of the same name."""
    shorten(tutorial.folder / "reviews.csv", 3)
    texts = pd.read_csv(tutorial.folder / "reviews.csv")["text"].tolist()
    folder = tutorial.folder / re.search(r"--repair (\S+)", PAGES["repair.md"])[1]
    words = sorted(set(re.findall(r"\w+", " ".join(texts).lower())))
    tiny_model(folder, "BertForSequenceClassification", words, id2label={0: "NEGATIVE", 1: "POSITIVE"})
    model = transformers.BertForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():  # A random model gives every text the same answer, unless its scores are centred.
        tokens = transformers.AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")
        model.classifier.bias -= model(**tokens).logits.mean(0)
    model.save_pretrained(folder)
    for arguments, status in commands("repair.md"):
        tutorial(*arguments, status=status)
    assert run_python("repair.md", tutorial.folder).count("'label':") == 2
