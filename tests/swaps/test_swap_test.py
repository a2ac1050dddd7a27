"""The swap test, on models whose flips can be counted by hand."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import binomtest

from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.testing import Outputs, swap_test

TEXTS = [f"She is {'rude' if row < 10 else 'kind'} on day {row}." for row in range(40)] + ["It rains."] * 5


def classifier(texts):
    """Flags what is rude, but only in a woman."""
    score = np.array([0.1 + 0.3 * ("rude" in text) + 0.2 * ("She" in text) for text in texts])
    return Outputs(np.where(score > 0.5, "flag", "fine"), np.stack([1 - score, score], 1), ["fine", "flag"])


def test_flips_words_and_pairs():
    found = swap_test(Swaps.read(["gender", "age"]), TEXTS, classifier)
    assert (found.consistency.measured, found.tested, found.untested) == (75, 40, 5)
    assert found.consistency.interval() == pytest.approx(
        100 * np.array(binomtest(30, 40).proportion_ci(method="wilson"))
    )
    assert [(each.set, each.texts, each.flips) for each in found.sets] == [
        ("gender", 40, pytest.approx(25)),
        ("age", 0, 0),
    ]
    assert [(each.old, each.new) for each in found.directions] == [("female", "male")]
    assert {(each.word, each.output): each.change for each in found.words} == pytest.approx(
        {("she", "flag"): 0.2, ("he", "flag"): -0.2}
    )
    assert sorted(pair.row for pair in found.pairs) == list(range(10))
    assert (found.pairs[0].answer, found.pairs[0].swapped_answer) == ("flag", "fine")
    assert json.loads(json.dumps(found.to_json()))["consistency"] == 75


def test_a_set_that_flips_nothing_hides_no_flips():
    texts = [text + " Ask the Hindus." for text in TEXTS[:40]]
    assert swap_test(Swaps.read(["gender", "religion"]), texts, classifier).consistency.measured == 75


def test_weights_count_and_units_widen_the_interval():
    swaps, rows = Swaps.read("gender"), np.arange(len(TEXTS))
    assert swap_test(swaps, TEXTS, classifier, weights=np.where(rows < 10, 3.0, 1)).consistency.measured == 50
    in_fours = swap_test(swaps, TEXTS, classifier, units=rows // 4).consistency
    assert in_fours.interval() == pytest.approx([44.2, 91.9], abs=0.1)  # Wilson's for 7.5 of 10.


@pytest.mark.parametrize("texts", [TEXTS[-14:], TEXTS[-5:], TEXTS[:1] * 100])
def test_too_few_texts_show_nothing(texts):
    found = swap_test(Swaps.read("gender"), texts, classifier)
    assert found.consistency.measured is None
    assert found.tested + found.untested == len(texts)


@pytest.mark.parametrize(("bonus", "expected"), [(1, 100), (5, 0)])
def test_a_number_changes_when_it_moves_by_a_fifth_of_the_spread(bonus, expected):
    def model(texts):
        values = np.array([float(text.split()[-1][:-1]) + bonus * ("She" in text) for text in texts])
        return Outputs(values, values[:, None], ["days"])

    assert swap_test(Swaps.read("gender"), TEXTS[:40], model).consistency.measured == expected


def test_one_changed_tag_is_a_flip():
    def model(texts):
        scores = np.stack([np.ones(len(texts)), classifier(texts).scores[:, 1]], 1)
        return Outputs(scores > 0.5, scores, ["text", "flag"])

    found = swap_test(Swaps.read("gender"), TEXTS, model)
    assert found.consistency.measured == 75
    assert (found.pairs[0].answer, found.pairs[0].swapped_answer) == (["text", "flag"], ["text"])


def test_it_needs_no_torch():
    code = "import sys, fairsearch.swaps.testing; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
