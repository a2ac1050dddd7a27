"""What a repair changes, in a sentence and a table."""

from typing import Any

from fairsearch.errors import listed
from fairsearch.report.grid import Grid, points
from fairsearch.search.classify.entries import ClassifyResults


def changes_in_words(changes: dict[str, Any]) -> str:
    by_share = sorted(changes["groups"], key=lambda each: -each["changed"] / each["rows"])
    groups = listed((f"{each['group']} {_share(each)}%" for each in by_share), most=6)
    return (
        f"It changes {changes['changed']:,.0f} of the present model's {changes['rows']:,.0f} answers on test "
        f"({_share(changes)}%). By group: {groups}."
    )


def changes_grid(results: ClassifyResults) -> Grid:
    """No rows, unless the search is a repair."""
    groups = results.changes["groups"] if results.changes else []
    classes = list(dict.fromkeys(name for each in groups for name in each["to"]))
    numeric = ["rows", "changed", "changed, %", *(f"to {name}" for name in classes)]
    rows = [
        [each["group"], *(f"{each[key]:,.0f}" for key in ("rows", "changed")), _share(each)]
        + [f"{each['to'].get(name, 0):,.0f}" for name in classes]
        for each in groups
    ]
    return Grid(["group", *numeric], rows, numeric, "The winner's answers against the present model's, on test.")


def _share(counts: dict[str, Any]) -> str:
    return points(100 * counts["changed"] / counts["rows"])
