"""A search's swapped texts: excerpts to train on, and copies of held-out rows to measure consistency on."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from fairsearch.config.classify import ClassifyFile
from fairsearch.data.dataset import Dataset
from fairsearch.errors import InputError, listed
from fairsearch.metrics.consistency import evidence_in
from fairsearch.search.classify.records import HELD_OUT, MOST_TESTED, SwapFacts
from fairsearch.spool import Texts, Vectors
from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.excerpts import excerpts
from fairsearch.training.problem import Problem, Swapped

_MOST_EXCERPTS = 2500
"""For each set."""
_MOST_READ = 20_000
"""Rows of a split that are searched for the groups that they name."""


class SwappedTexts:
    def __init__(self, file: ClassifyFile, dataset: Dataset, rows: Mapping[str, slice]) -> None:
        """`rows` are each split's."""
        texts = dataset.inputs
        assert isinstance(texts, Texts)
        swaps, least = Swaps.read(file.swaps), file.select.min_cell
        self.copies = {split: swaps.sample(texts[rows[split]], MOST_TESTED) for split in HELD_OUT}
        self.excerpts = excerpts(swaps, texts[rows["train"]], _MOST_EXCERPTS)
        self.named = {split: swaps.named(texts[rows[split]][:_MOST_READ]) for split in HELD_OUT}
        paired = (text for each in self.excerpts for text in (each.text, each.swapped))
        self.seen = list(dict.fromkeys([*(each.text for each in self.copies["validation"]), *paired]))
        self.first = rows["test"].start
        """Where `seen` starts among the search's texts."""
        tested = {split: np.unique([each.row for each in own]).astype(int) for split, own in self.copies.items()}
        held_out = {split: rows[split].start + at for split, at in tested.items()}
        evidence = {
            split: evidence_in(dataset.rows.weight[at], dataset.together[at], least) for split, at in held_out.items()
        }
        if not evidence["validation"]:
            raise InputError(
                f"swaps: only {len(tested['validation'])} validation texts hold a word of {listed(swaps.sets)}, and "
                f"consistency needs {least} (select.min_cell). Remove `swaps`, or give it a file of your own words."
            )
        self.tested = [each.text for each in self.copies["test"]] if evidence["test"] else []
        sizes = {split: len(at) for split, at in tested.items()}
        self.facts = SwapFacts(sets=list(swaps.sets), fingerprint=swaps.fingerprint, tested=sizes, evidence=evidence)

    def added_to(self, problem: Problem, encode: Callable[[list[str]], tuple[Vectors, np.ndarray]]) -> Problem:
        texts = list(dict.fromkeys(self.seen + self.tested))
        vectors, places = np.asarray(encode(texts)[0]), {text: place for place, text in enumerate(texts)}

        def swapped(rows: list[int], at: list[int] | list[list[int]]) -> Swapped:
            return Swapped(np.array(rows, int), vectors[np.array(at, int)], self.first + np.array(at, int))

        copies = {
            split: swapped([each.row for each in own], [places[each.text] for each in own])
            for split, own in self.copies.items()
            if self.facts.evidence[split]
        }
        copies["validation"] = replace(own := copies["validation"], guesses=_guesses(problem, own))
        at = [[places[each.text], places[each.swapped]] for each in self.excerpts]
        train = replace(problem.splits["train"], pairs=swapped([each.row for each in self.excerpts], at))
        splits = {name: train if split is problem.splits["train"] else split for name, split in problem.splits.items()}
        return replace(problem, splits=splits, copies=copies)


def _guesses(problem: Problem, copies: Swapped) -> np.ndarray | None:
    """A row's own guess, which has not seen its label, moved as far as the swap moves the guess that ships."""
    split = problem.splits["validation"]
    if problem.guesser is None or split.chances is None:
        return None
    moves = (copies.vectors - np.asarray(split.vectors[copies.rows])) @ problem.guesser.weights
    odds = split.chances[copies.rows] * np.exp(moves - moves.max(1, keepdims=True), dtype=float)[:, None]
    return (odds / np.maximum(odds.sum(2, keepdims=True), 1e-300)).astype(np.float32)
