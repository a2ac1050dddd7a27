"""The explanation of a gap in sentences and tables."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from fairsearch.explaining.terms import places_of_terms
from fairsearch.metrics.explanation import Example, Explanation
from fairsearch.report.escaping import one_line
from fairsearch.report.grid import Grid, points
from fairsearch.report.terms import RATE_NAMES

_CONTEXT = 70
"""The characters that are shown on each side of a term."""
_TERMS_ON_TERMINAL = 3


def sentences(explanation: Explanation) -> Iterator[str]:
    if (cell := explanation.cell) is None:
        yield "There is no gap to explain: no two groups that can be compared have different rates."
        return
    one, other = (
        f"{rate:.1f} for {group} ({rows:,} rows)"
        for rate, group, rows in zip(cell.rates, cell.groups, cell.rows, strict=True)
    )
    yield f"The clearest gap is in the {RATE_NAMES[cell.rate]} of {cell.part!r}: {one}, against {other}."
    if cell.may_be_luck:
        yield f"This gap of {cell.gap:.1f} points is small enough to be luck."
    if not explanation.terms:
        yield "No word or phrase goes with it beyond luck."
        if explanation.basis == "association" and not cell.may_be_luck:
            yield "A word that comes with a whole group, as a pronoun does, can be tested only with `audit --model`."
    elif explanation.basis == "association":
        yield "These words go with it. That is association: it does not show that the model reacts to them."
    else:
        yield "These words go with it. Each was then deleted from the texts, to see whether the model reacts to it."


def grid(explanation: Explanation) -> Grid:
    """No rows, unless there are terms."""
    groups, is_checked = explanation.cell.groups if explanation.cell else (), explanation.basis == "removal"
    numeric = [f"{heading}, {group}" for group in groups for heading in ("rows", "rate")]
    numeric += ["part of the gap", *["when deleted"] * is_checked]
    rows = []
    for term in explanation.terms:
        sides = [cell for size, rate in zip(term.rows, term.rates, strict=True) for cell in (f"{size:,}", points(rate))]
        checked = [points(term.removal), "yes" if term.confirmed else "not shown"] * is_checked
        rows.append([term.term, *sides, points(term.points), *checked])
    caption = "Each line is for the rows that hold the words. Its part is how much the gap narrows without them."
    caption += " Parts may overlap."
    caption += " When deleted: how much it narrows if only the words are removed." * is_checked
    return Grid(["words", *numeric, *["a cause"] * is_checked], rows, numeric, caption)


def excerpt(example: Example) -> tuple[str, str, str]:
    """What comes before the term, the term as the text has it, and what follows."""
    text = example.text
    start, end = next((start, end) for term, start, end in places_of_terms(text) if term == example.term)
    before = "…" * (start > _CONTEXT) + text[max(0, start - _CONTEXT) : start]
    return before, text[start:end], text[end : end + _CONTEXT] + "…" * (len(text) > end + _CONTEXT)


def terminal_explanation(explanation: Explanation) -> list[RenderableType]:
    parts: list[RenderableType] = [Text(one_line(sentence)) for sentence in sentences(explanation)]
    if explanation.terms:
        parts += ["", grid(explanation).to_rich(), ""]
    best = [term.term for term in explanation.terms[:_TERMS_ON_TERMINAL]]
    for example in (example for example in explanation.rows if example.term in best):
        line = Text.assemble((one_line(example.group) + ": ", "cyan"), one_line("".join(excerpt(example))))
        line.highlight_words([excerpt(example)[1]], "bold")
        parts.append(line)
    return parts
