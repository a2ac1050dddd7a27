"""HTML pages that need no network."""

from functools import cache
from importlib import import_module
from typing import Any

import jinja2

from fairsearch.config.document import to_yaml
from fairsearch.report.view import View
from fairsearch.search.results import Results

_MOST_ROWS = 2000


def view_of(results: Results) -> View:
    return import_module(f"fairsearch.report.{results.task}")


def render_page(results: Results, *, with_texts: bool, by: str | None = None, top: int | None = None) -> str:
    """Without `with_texts`, the page quotes none of the user's texts."""
    view = view_of(results)
    keys = [by] if by else results.compared_settings
    return render_template(
        f"{results.task}.html",
        results=results,
        headline=view.headline(results),
        recommendation=view.recommendation(results),
        leaderboard=view.leaderboard(results, results.configurations[: top or _MOST_ROWS], wide=True),
        by={key: view.paper_table(results, results.best_by(key), key) for key in keys},
        settings=to_yaml(results.settings),
        **import_module(f"fairsearch.report.{results.task}_page").context(results, with_texts=with_texts),
    )


def render_template(name: str, **values: Any) -> str:
    return _environment().get_template(name).render(**values)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("fairsearch.report")
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
