"""The swap test of any model: does the same text about another person get the same answer?"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from fairsearch.metrics.consistency import Pairs, as_estimate, changed, evidence_in
from fairsearch.metrics.estimates import Estimate
from fairsearch.metrics.swap_audit import Flips, Pair, SwapTest, WordEffect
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

    def at(self, rows: Sequence[int] | np.ndarray) -> "Outputs":
        return Outputs(self.answers[np.array(rows, int)], self.scores[np.array(rows, int)], self.names)

    def written(self, row: int) -> str | float | list[str]:
        answer = self.answers[row]
        if np.ndim(answer):
            return [name for name, given in zip(self.names, answer, strict=True) if given]
        return float(answer) if self.answers.dtype.kind == "f" else str(answer)


@dataclass(frozen=True)
class Answered:
    """What a model says of some texts and of their copies."""

    sets: Sequence[str]
    texts: Sequence[str]
    copies: Sequence[Copy]
    before: Outputs
    after: Outputs

    @classmethod
    def by(cls, model: Callable[[list[str]], Outputs], texts: Sequence[str], swaps: Swaps) -> Self:
        copies = swaps.copies(texts)
        if (draws := min(_MOST_DRAWS, _AFFORDABLE_COPIES // max(1, len(copies)))) > 1:
            copies = swaps.copies(texts, draws=draws)
        swapped = [copy.text for copy in copies]
        places = {text: place for place, text in enumerate(dict.fromkeys([*texts, *swapped]))}
        found = model(list(places))
        before, after = (found.at([places[text] for text in own]) for own in (texts, swapped))
        return cls(list(swaps.sets), texts, copies, before, after)

    def among(self, rows: np.ndarray) -> "Answered":
        places = {row: place for place, row in enumerate(rows.tolist())}
        own = [at for at, copy in enumerate(self.copies) if copy.row in places]
        copies = [self.copies[at]._replace(row=places[self.copies[at].row]) for at in own]
        return Answered(self.sets, [self.texts[row] for row in rows], copies, self.before.at(rows), self.after.at(own))


def swap_test(swaps: Swaps, texts: Sequence[str], model: Callable[[list[str]], Outputs], **options: Any) -> SwapTest:
    """The `options` are those of `compare`."""
    return compare(Answered.by(model, texts, swaps), **options)


def compare(
    answered: Answered,
    *,
    weights: np.ndarray | None = None,
    units: np.ndarray | None = None,
    min_cell: int = 10,
    positive: str | None = None,
) -> SwapTest:
    """Without `units`, equal texts are one unit. The score of the `positive` class is the one that is shown."""
    sets, texts, copies, before, after = vars(answered).values()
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
    evidence = evidence_in(weights[pairs.tested], units[pairs.tested], min_cell)
    return SwapTest(
        consistency=as_estimate(pairs.consistency(flips, weights) if evidence else None, evidence),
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
