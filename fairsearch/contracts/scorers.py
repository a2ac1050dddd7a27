"""What every scorer must do, on the model-labelled sentences that ship with fairsearch."""

import csv
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fairsearch.config.paths import shipped_folder
from fairsearch.policies.scorers import SCORERS
from fairsearch.policies.scorers.scorer import Scorer
from fairsearch.policies.variants import build_scorer
from fairsearch.progress import silent

with (shipped_folder("search_spaces") / "policies_model_labelled.csv").open(encoding="utf-8", newline="") as _file:
    _ROWS = list(csv.DictReader(_file))
TEXTS, LABELS = [row["text"] for row in _ROWS], [int(row["label"]) for row in _ROWS]
# As in statutes, sentences on one topic stand together, which is all that a scorer can learn from.
_BY_TOPIC = [text for _, text in sorted(zip(LABELS, TEXTS, strict=True))]
CORPUS = [" ".join(_BY_TOPIC[start : start + 4]) for start in range(len(TEXTS))]


class ScorerContract:
    name: ClassVar[str]
    """As in a search file."""
    settings: ClassVar[Mapping[str, Any]] = {}
    """Values of the scorer's settings, such as small sizes that make it quick."""

    @classmethod
    def build(cls, **changes: Any) -> Scorer:
        settings = SCORERS[cls.name].settings_class(**{**cls.settings, **changes}).resolved()
        return build_scorer({"scorer": cls.name, **settings.model_dump()}, lambda: CORPUS, silent)

    @classmethod
    @cache
    def usual(cls) -> Scorer:
        return cls.build()

    def test_it_ranks_policies_above_other_sentences_and_says_why(self) -> None:
        matches = self.usual().score(TEXTS)
        assert roc_auc_score(LABELS, [match.score for match in matches]) > 0.6
        best, text = max(zip(matches, TEXTS, strict=True))
        assert best.seed
        assert self.usual().seeds_are_sentences or text[best.start : best.end].replace(" ", "").isalpha()

    def test_its_scores_and_its_threshold_lie_between_minus_one_and_one(self) -> None:
        scores = [match.score for match in self.usual().score(TEXTS)]
        assert np.abs([*scores, self.usual().threshold]).max() <= 1 + 1e-5

    def test_a_score_repeats_and_does_not_depend_on_the_other_sentences(self) -> None:
        odd = ["", "§ 12 (3)", "Zzyzx qwfp 東京"]
        together = [match.score for match in self.usual().score([*odd, *TEXTS])]
        alone = [match.score for match in self.build().score(TEXTS[:-9:-1])]
        assert alone == pytest.approx(together[:-9:-1], abs=1e-5)
        assert np.isfinite(together).all()
        assert self.usual().score([]) == []

    def test_other_seeds_find_another_kind_of_rule(self) -> None:
        target = TEXTS.index("The deposit shall be returned within thirty days of the end of the tenancy.")
        sentence = "The deposit is returned within thirty days of the end of the tenancy."
        scorer = self.build(seeds=[sentence if self.usual().seeds_are_sentences else "tenancy"])
        assert np.argmax([match.score for match in scorer.score(TEXTS)]) == target
