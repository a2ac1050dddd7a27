import os
import shutil
from contextlib import nullcontext

import pytest
import torch
from hypothesis import settings
from support import Command, write_search

from fairsearch.config.data import DEFAULT_ENCODER
from fairsearch.encoders.hub import fetch_model
from fairsearch.storage import cache_folder
from fairsearch.training.devices import usable_gpus

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
torch.set_num_threads(1)

RESOURCES = cache_folder("resources")


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that no process is left to run one of them alone at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """A cache of the tests' own, which sees the resources of `make resources`, and no outside cluster or store."""
    cache = tmp_path_factory.mktemp("cache")
    (cache / "resources").symlink_to(RESOURCES)
    os.environ.update(FAIRSEARCH_CACHE=str(cache), MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
    for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def encoder_folder():
    return fetch_model(DEFAULT_ENCODER)


@pytest.fixture(scope="session")
def resources():
    """WordNet and a spaCy pipeline. CI must have them; elsewhere their tests are skipped."""
    if not all((RESOURCES / name).is_dir() for name in ("corpora/wordnet", "spacy/en_core_web_lg")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run `make resources`")


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, since Playwright keeps an event loop running in this thread."""
    from playwright.sync_api import sync_playwright

    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback])


@pytest.fixture
def gpu():
    """The device `cuda` works: it is this machine's GPU, or else a strict stand-in."""
    from pretend_gpu import PretendGpu  # It imports torch's compiler, which takes a second.

    with nullcontext() if usable_gpus() else PretendGpu():
        yield


@pytest.fixture
def cli(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def search_file(tmp_path):
    return write_search(tmp_path)
