"""Reading searches back, and reporting on them."""

import atexit
import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from fairsearch.errors import InputError
from fairsearch.report.formats import render
from fairsearch.report.page import render_page
from fairsearch.search.ledger import Ledger
from fairsearch.search.results import Results
from fairsearch.search.tasks import task_module
from fairsearch.tracking.archive import fetch_archive
from fairsearch.tracking.store import Store

UNPACKED = ".unpacked"
"""Marks the temporary folder of a fitted estimator's search."""


class Fitted:
    """A `FairClassifier` or a `FairRegressor`."""

    @property
    def results_(self) -> Results:
        raise NotImplementedError


Search = str | Path | Results | Fitted
"""A search's folder, `mlflow:RUN_ID`, results that are loaded already, or a fitted estimator."""

Results.notebook_page = partial(render_page, with_texts=False, top=20)


def load_results(*searches: Search) -> Results:
    """Rank a search's configurations, or those of several searches under one utopia point."""
    if not searches:
        raise InputError("Name at least one search.")
    given = [search.results_ if isinstance(search, Fitted) else search for search in searches]
    if len(given) == 1 and isinstance(given[0], Results):
        return given[0]
    folders = dict.fromkeys(map(_folder, given))
    return results_of([Ledger.open(folder) for folder in folders])


def render_report(*searches: Search, format: str = "table", by: str | None = None, top: int | None = None) -> str:
    """The ranking as `table`, `json`, `csv`, `markdown`, `latex` or `html`.

    Args:
        by: Show only the best configuration for each value of this setting.
        top: Show this many; by default 20 in the tables, and all in JSON, CSV and HTML.
    """
    return render(load_results(*searches), format, by=by, top=top)


def results_of(ledgers: Sequence[Ledger]) -> Results:
    tasks = {ledger.header.task for ledger in ledgers}
    if len(tasks) > 1:
        raise InputError("Classifiers and policy scorers have no common ranking. Report them one at a time.")
    return task_module(tasks.pop(), "results").read_results(ledgers)


def _folder(search: str | Path | Results) -> Path:
    if isinstance(search, Results):
        return search.folder
    if not str(search).startswith("mlflow:"):
        return Path(search).expanduser()
    folder = Path(tempfile.mkdtemp(prefix="fairsearch-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    fetch_archive(Store.choose(Path("runs"), None), str(search).removeprefix("mlflow:"), folder)
    return folder
