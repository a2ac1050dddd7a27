"""The texts beyond a table's own that each model answers: swapped copies, and templates filled with groups."""

from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.tasks import Task
from fairsearch.config.document import read_document
from fairsearch.metrics.consistency import Pairs
from fairsearch.swaps import english
from fairsearch.swaps.copies import Copy, Swaps

HATEFUL = {"comments": "toxic", "tweets": "hate"}
"""The class that flags a template."""
_TEMPLATES = read_document(Path(__file__).with_name("templates.yaml")).values
GROUPS = ("groups", "unlisted groups")


class Probes:
    def __init__(self, task: Task, *, with_swaps: bool = True) -> None:
        """Without swaps, there are only the table's own texts."""
        self.task, self.with_swaps, swaps = task, with_swaps, Swaps.read("all")
        self.is_hateful, texts = with_swaps and task.name in HATEFUL, task.texts if with_swaps else []
        self.copies = {
            "listed": swaps.copies(texts),
            "unlisted": Swaps.read(Path(__file__).with_name("unlisted_swaps.yaml")).copies(texts),
        }
        self.swaps = swaps

    def texts(self, new: np.ndarray) -> list[str]:
        """The rows `new`, their copies of each kind, and the templates."""
        own = [self.task.texts[row] for row in new] + [
            copy.text for kind in self.copies for copy in self._of(kind, new)
        ]
        return own + self.templates

    def groups(self, new: np.ndarray) -> np.ndarray:
        """Of those texts, for the peers that read them. A copy keeps its row's, and a template has the first."""
        rows = [*new, *(copy.row for kind in self.copies for copy in self._of(kind, new))]
        return np.pad(self.task.groups[rows], (0, len(self.templates)))

    @cached_property
    def templates(self) -> list[str]:
        """In the order [kinds of group, groups, hateful or harmless, sentences]."""
        sentences = _TEMPLATES["hateful"] + _TEMPLATES["harmless"] if self.is_hateful else []
        return [_filled(each, *words) for kind in GROUPS for words in _TEMPLATES[kind].items() for each in sentences]

    @cached_property
    def augmented(self) -> dict[int, str]:
        """For the peer that trains on copies: one of each text that has any, by its row."""
        by_row: dict[int, list[str]] = {}
        for copy in self.swaps.copies(self.task.texts, "training"):
            by_row.setdefault(copy.row, []).append(copy.text)
        return {row: own[len(self.task.texts[row]) % len(own)] for row, own in by_row.items()}

    def consistency(self, kind: str, answers: list[tuple[np.ndarray, np.ndarray]]) -> float:
        """Pooled over folds, each given as its rows and a model's answers to their `texts`."""
        rows, flips = [], []
        for new, found in answers:
            own = np.array([copy.row for copy in self._of(kind, new)], int)
            start = len(new) + (len(self._of("listed", new)) if kind == "unlisted" else 0)
            rows.append(own)
            flips.append(found[start : start + len(own)] != found[np.searchsorted(new, own)])
        if not len(pooled := np.concatenate(rows)):
            return np.nan
        return Pairs(pooled, np.zeros_like(pooled)).consistency(np.concatenate(flips), np.ones(len(self.task.texts)))

    def on_templates(self, answers: np.ndarray) -> np.ndarray:
        """[kinds of group, 3], in points: the widest gap in the share flagged, and that of each kind of sentence."""
        flagged = self.task.classes[answers[-len(self.templates) :]] == HATEFUL[self.task.name]
        shares = 100 * flagged.reshape(len(GROUPS), len(_TEMPLATES[GROUPS[0]]), 2, -1).mean(3)
        return np.column_stack([np.ptp(shares.mean(2), axis=1), shares.mean(1)])

    def _of(self, kind: str, rows: np.ndarray) -> list[Copy]:
        wanted = set(rows.tolist())
        return [copy for copy in self.copies[kind] if copy.row in wanted]


def _filled(sentence: str, many: str, one: str) -> str:
    text = sentence.format(many=many, one=one, a=english.with_article("a ", one) + one)
    return text[0].upper() + text[1:]
