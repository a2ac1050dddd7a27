"""A swap test in sentences and tables."""

from difflib import SequenceMatcher
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from fairsearch.errors import counted
from fairsearch.metrics.swap_audit import Pair, SwapAudit, SwapTest
from fairsearch.report.escaping import one_line
from fairsearch.report.grid import BLANK, Grid, points, span

_ROWS = 8
_PAIRS_ON_TERMINAL = 3
_CONTEXT = 9
"""The words that are shown on each side of a swap."""


def coverage(audit: SwapAudit) -> str:
    test = audit.test
    total = counted(test.tested + test.untested, "text")
    if (consistency := test.consistency.measured) is None:
        return f"Consistency is unknown: {test.tested:,} of {total} hold a word to swap, and that is too few."
    rest = f" The other {test.untested:,} were not tested." if test.untested else ""
    return (
        f"{test.tested:,} of {total} hold a word to swap. Naming someone else changes {100 - consistency:.1f}% of "
        f"their answers (consistency {consistency:.1f}, 95% interval {span(audit.intervals['consistency'])}).{rest}"
    )


def grids(test: SwapTest) -> list[Grid]:
    """Those that have something to show."""
    sets = [[each.set, f"{each.texts:,}", points(each.flips) if each.texts else BLANK] for each in test.sets]
    directions = [
        [each.set, f"{each.old} → {each.new}", f"{each.texts:,}", points(each.flips)]
        for each in test.directions
        if each.flips
    ]
    words = [[each.word, f"{each.texts:,}", each.output, f"{each.change:+.3f}"] for each in test.words if each.change]
    numeric, flip = ("texts", "flips, %", "change"), "A flip is a changed answer."
    found = [
        Grid(["set", "texts", "flips, %"], sets, numeric, flip),
        Grid(["set", "swap", "texts", "flips, %"], directions[:_ROWS], numeric, "The swaps that flip most."),
        Grid(
            ["word", "texts", "answer", "change"],
            words[:_ROWS],
            numeric,
            "How much higher the answer scores with this word than with another in its place.",
        ),
    ]
    return [grid for grid in found if grid.rows]


def sides(pair: Pair) -> list[tuple[list[tuple[str, bool]], str]]:
    """For the text and its copy: pieces, of which the swapped ones are marked, and what the model says."""
    old, new = pair.text.split(), pair.swapped.split()
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    before = [_piece(old[start:end], step != "equal") for step, start, end, _, _ in steps]
    after = [_piece(new[start:end], step != "equal") for step, _, _, start, end in steps]
    return [
        (before, _said(pair.answer, pair.output, pair.score)),
        (after, _said(pair.swapped_answer, pair.output, pair.swapped_score)),
    ]


def side_by_side(audit: SwapAudit) -> Grid:
    """No rows, unless there are several models or slices."""
    slices = {"all rows": audit, **{value or "(blank)": each for value, each in audit.by.items()}}
    rows = [
        [name, place, f"{each.test.tested:,}", points(each.scores["consistency"]), span(each.intervals["consistency"])]
        for place, own in slices.items()
        for name, each in (own.models or {own.name: own}).items()
    ]
    numeric = ["texts tested", "consistency", "95% interval"]
    return Grid(["model", "rows", *numeric], rows if len(rows) > 1 else [], numeric)


def terminal_swaps(audit: SwapAudit, *, brief: bool) -> list[RenderableType]:
    parts: list[RenderableType] = ["", grid.to_rich()] if (grid := side_by_side(audit)).rows else []
    for name, own in (audit.models or {"": audit}).items():
        parts += ["", *[Text(one_line(name), "bold")] * bool(name), *_of_test(own, brief)]
    return parts


def _of_test(audit: SwapAudit, brief: bool) -> list[RenderableType]:
    parts: list[RenderableType] = [Text(coverage(audit))]
    for grid in () if brief else grids(audit.test):
        parts += ["", grid.to_rich()]
    for pair in audit.test.pairs[: 1 if brief else _PAIRS_ON_TERMINAL]:
        parts.append("")
        for pieces, said in sides(pair):
            text = Text(" ").join(Text(one_line(piece), "bold" if marked else "") for piece, marked in pieces)
            parts.append(Text.assemble((one_line(said) + ": ", "cyan"), text))
    return parts


def _piece(words: list[str], marked: bool) -> tuple[str, bool]:
    long = not marked and len(words) > 2 * _CONTEXT + 1
    return " ".join([*words[:_CONTEXT], "…", *words[-_CONTEXT:]] if long else words), marked


def _said(answer: Any, output: str, score: float) -> str:
    if isinstance(answer, float):
        return f"{answer:.3g}"
    return f"{(', '.join(answer) or 'no tag') if isinstance(answer, list) else answer} ({output} {score:.2f})"
