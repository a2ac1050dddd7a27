"""A search's variant as a function from sentences to matches, for `extract --using`."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from fairsearch.errors import InputError
from fairsearch.policies.combined import COMBINED, Combination
from fairsearch.policies.corpus import training_text
from fairsearch.policies.labelled import load_labelled
from fairsearch.policies.scorers.scorer import Match
from fairsearch.policies.variants import build_scorer
from fairsearch.progress import Progress
from fairsearch.search.policies.entries import PoliciesResults
from fairsearch.search.results import Configuration, Results
from fairsearch.storage import fingerprint


def scoring_of(results: Results, entry: Configuration, progress: Progress) -> Callable[[Sequence[str]], list[Match]]:
    """A scorer that trains is trained again, on the same text and from the same seed."""

    assert isinstance(results, PoliciesResults)
    settings = results.header.settings

    @cache
    def corpus() -> list[str]:
        sentences = training_text(settings.corpus, [] if settings.corpus else load_labelled(settings.data).texts)
        if fingerprint(sentences) != results.header.identity.corpus:
            raise InputError(
                f"The corpus of {results.name} has changed, so its threshold no longer fits. Run a new search."
            )
        return sentences

    if entry.params["scorer"] != COMBINED:
        return build_scorer(entry.params, corpus, progress).score
    measured = entry.trainings[0].measured
    combination = Combination(**measured.combination)

    def score(sentences: Sequence[str]) -> list[Match]:
        inputs = [
            build_scorer(results.find(id).params, corpus, progress).score(sentences) for id in entry.params["inputs"]
        ]
        features = np.array([[match.score for match in matches] for matches in inputs]).T
        found = zip(
            combination.score(features).tolist(),
            combination.strongest(features, np.array(measured.usual)),
            strict=True,
        )
        return [inputs[strongest][row]._replace(score=value) for row, (value, strongest) in enumerate(found)]

    return score
