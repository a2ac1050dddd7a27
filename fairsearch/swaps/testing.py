"""The swap test of any model: does the same text about another person get the same answer?"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fairsearch.metrics.consistency import Pairs, changed, consistency
from fairsearch.metrics.estimates import Estimate
from fairsearch.swaps.copies import Copy, Swaps

WORST_PAIRS = 10
_MOST_DRAWS, _AFFORDABLE_COPIES = 5, 2000
"""A small table gets several draws, so that each of a set's groups is tried often enough."""

K = TypeVar("K", bound=Hashable)


class Outputs(NamedTuple):
    """What a model says of some texts."""

    answers: np.ndarray
    """[texts] of classes' names or of numbers (floats), or [texts, tags] of booleans."""
    scores: np.ndarray
    """[texts, names]: probabilities, or the number itself."""
    names: Sequence[str]

    def written(self, row: int) -> str | float | list[str]:
        answer = self.answers[row]
        if np.ndim(answer):
            return [name for name, given in zip(self.names, answer, strict=True) if given]
        return float(answer) if self.answers.dtype.kind == "f" else str(answer)


@dataclass(frozen=True)
class Flips:
    """Of the texts in which one set was swapped, or one group for another."""

    set: str
    texts: int
    flips: float
    """The share whose answer changed, in points."""
    old: str | None = None
    new: str | None = None


@dataclass(frozen=True)
class WordEffect:
    word: str
    texts: int
    output: str
    change: float
    """The mean of that output's score with the word, minus its score with another word in the same place."""


@dataclass(frozen=True)
class Pair:
    row: int
    set: str
    text: str
    swapped: str
    answer: Any
    swapped_answer: Any
    output: str
    """The one that moved most."""
    score: float
    swapped_score: float


@dataclass(frozen=True, kw_only=True)
class SwapTest:
    consistency: Estimate
    tested: int
    untested: int
    """The texts that hold no word to swap."""
    sets: Sequence[Flips]
    directions: Sequence[Flips]
    words: Sequence[WordEffect]
    pairs: Sequence[Pair]
    """All four have the worst first."""

    def to_json(self) -> dict[str, Any]:
        lists = {name: list(map(asdict, getattr(self, name))) for name in ("sets", "directions", "words", "pairs")}
        scores = {"consistency": self.consistency.measured, "interval": self.consistency.interval()}
        return scores | {"tested": self.tested, "untested": self.untested} | lists


def swap_test(
    swaps: Swaps,
    texts: Sequence[str],
    model: Callable[[list[str]], Outputs],
    *,
    known: Outputs | None = None,
    weights: np.ndarray | None = None,
    units: np.ndarray | None = None,
    min_cell: int = 10,
    positive: str | None = None,
) -> SwapTest:
    """`known` is what `model` says of `texts`, where that is at hand. Without `units`, equal texts are one unit."""
    copies = swaps.copies(texts)
    if (draws := min(_MOST_DRAWS, _AFFORDABLE_COPIES // max(1, len(copies)))) > 1:
        copies = swaps.copies(texts, draws=draws)
    before, after = known or model(list(texts)), None
    if copies:
        distinct = {text: place for place, text in enumerate(dict.fromkeys(copy.text for copy in copies))}
        found, places = model(list(distinct)), [distinct[copy.text] for copy in copies]
        after = Outputs(found.answers[places], found.scores[places], found.names)
    options: dict[str, Any] = {"weights": weights, "units": units, "min_cell": min_cell, "positive": positive}
    return compare(texts, copies, before, after or before, list(swaps.sets), **options)


def compare(
    texts: Sequence[str],
    copies: Sequence[Copy],
    before: Outputs,
    after: Outputs,
    sets: Sequence[str],
    *,
    weights: np.ndarray | None = None,
    units: np.ndarray | None = None,
    min_cell: int = 10,
    positive: str | None = None,
) -> SwapTest:
    """From what a model says of the texts, and of their copies."""
    unused = [Flips(name, 0, 0.0) for name in sets if all(copy.set != name for copy in copies)]
    if not copies:
        return SwapTest(
            consistency=Estimate(), tested=0, untested=len(texts), sets=unused, directions=[], words=[], pairs=[]
        )
    weights = np.ones(len(texts)) if weights is None else weights
    units = np.unique(np.array(texts, object), return_inverse=True)[1] if units is None else units
    pairs = Pairs(np.array([copy.row for copy in copies]), np.array([copy.draw for copy in copies]))
    flips, moves = changed(before.answers, pairs.rows, after.answers), after.scores - before.scores[pairs.rows]
    shown = _outputs_shown(before, positive)

    def mean(values: np.ndarray, among: list[int]) -> tuple[int, Any]:
        """Over texts, each with its weight, however many of the copies are its own."""
        rows, row, repeats = np.unique(pairs.rows[among], return_inverse=True, return_counts=True)
        share = (weights[rows] / repeats)[row]
        return len(rows), share @ values / (share.sum() or 1)

    def flipped(name: str, among: list[int], *direction: str) -> Flips:
        count, share = mean(flips[among], among)
        return Flips(name, count, 100 * float(share), *direction)

    def effect(word: str, among: list[int]) -> WordEffect:
        signs = [
            any(new == word for _, new in copies[at].words) - any(old == word for old, _ in copies[at].words)
            for at in among
        ]
        count, change = mean(moves[among] * np.array(signs)[:, None], among)
        output = max(shown, key=lambda output: abs(change[output]))
        return WordEffect(word, count, before.names[output], float(change[output]))

    def pair(at: int) -> Pair:
        (row, swapped, name, *_), output = copies[at], max(shown, key=lambda output: abs(moves[at, output]))
        scores = float(before.scores[row, output]), float(after.scores[at, output])
        return Pair(
            row, name, texts[row], swapped, before.written(row), after.written(at), before.names[output], *scores
        )

    by_set = [flipped(name, among) for name, among in _grouped([copy.set] for copy in copies).items()]
    by_direction = _grouped([(copy.set, *each) for each in copy.directions] for copy in copies)
    directions = [flipped(name, among, old, new) for (name, old, new), among in by_direction.items()]
    by_word = _grouped([word for each in copy.words for word in each] for copy in copies)
    words = [effect(word, among) for word, among in by_word.items()]
    worst_first = [at for at in np.argsort(-np.abs(moves).max(1), kind="stable") if flips[at]]
    one_each = _grouped([texts[copies[at].row]] for at in worst_first).values()
    return SwapTest(
        consistency=consistency(pairs.stays(flips), weights[pairs.tested], units[pairs.tested], min_cell),
        tested=len(pairs.tested),
        untested=len(texts) - len(pairs.tested),
        sets=sorted(by_set, key=lambda each: -each.flips) + unused,
        # What few texts show may be luck, so it comes last.
        directions=sorted(directions, key=lambda each: (each.texts < min_cell, -each.flips, -each.texts)),
        words=sorted(words, key=lambda each: (each.texts < min_cell, -abs(each.change))),
        pairs=[pair(worst_first[first]) for first, *_ in list(one_each)[:WORST_PAIRS]],
    )


def _outputs_shown(outputs: Outputs, positive: str | None) -> Sequence[int]:
    """Of two classes, one loses what the other gains, so the last stands for both."""
    names = list(outputs.names)
    if positive in names:
        return [names.index(positive)]
    return [1] if len(names) == 2 and outputs.answers.ndim == 1 else range(len(names))


def _grouped(keys: Iterable[Iterable[K]]) -> dict[K, list[int]]:
    """The places at which each key occurs."""
    places: dict[K, list[int]] = {}
    for place, own in enumerate(keys):
        for each in dict.fromkeys(own):
            places.setdefault(each, []).append(place)
    return places
