"""Intervals and corrections, against simulated worlds whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from support import count

from benchmarks.coverage import SHAPES, differences, simulate
from fairsearch.metrics.correction import Guessed, correct, corrected_estimate, draw, worth_asking
from fairsearch.metrics.estimates import estimate
from fairsearch.metrics.gaps import tpr_gap
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.membership import UNKNOWN, Membership
from fairsearch.metrics.rates import RATES, true_positive_rates
from fairsearch.metrics.rows import Rows


def counts_with(rows, hits):
    """[1, 3, groups + 1, classes], for measures that read only the rows and the hits."""
    return np.pad([[rows, rows, hits]], ((0, 0), (0, 0), (0, 1), (0, 0)))


@pytest.mark.parametrize(
    "setting", [(2, 2, "equalised_odds", 10), (14, 2, "tpr_gap", 3), (2, 6, "demographic_parity", 0)], ids=str
)
def test_the_interval_holds_the_true_fairness_and_a_model_under_the_bound_rarely_passes(setting):
    found = simulate(*setting, tables=50, shapes=SHAPES)
    assert found["coverage"] >= 90
    assert found["false passes"] <= 5
    assert found["width"] < 1.7 * found["bootstrap's width"]
    assert abs(found["corrected"] - found["true gap"]) < abs(found["measured"] - found["true gap"]) + 0.5


@pytest.mark.parametrize("measure", ["tpr_gap", "fpr_gap"])
def test_for_many_groups_in_two_camps_where_noise_pulls_hardest_it_errs_only_towards_caution(measure):
    found = simulate(28, 7, measure, 15, tables=60, shapes=("two camps",))
    assert found["coverage"] >= 80
    assert found["false passes"] == 0
    assert abs(found["corrected"] - found["true gap"]) < 0.6 * (found["measured"] - found["true gap"])


def test_the_interval_of_a_paired_difference_holds_the_true_one():
    assert differences(6, 2, 0, 10, tables=25) >= 88


def test_one_class_in_large_cells_gives_the_textbook_interval():
    rows, hits = [[4000, 1], [2000, 1]], [[3200, 1], [1400, 1]]
    half = 196 * np.sqrt(0.8 * 0.2 / 4000 + 0.7 * 0.3 / 2000)
    found = estimate(counts_with(rows, hits), Measures(positive=0), "fairness")
    assert found.interval() == pytest.approx([90 - half, 90 + half], abs=0.25)
    assert found.corrected == pytest.approx(90, abs=0.1)


def test_few_faultless_rows_prove_little():
    found = [estimate(counts_with([[n, n]] * 2, [[n, n]] * 2), Measures(), "fairness").interval() for n in (10, 1000)]
    assert found[0][0] < 90 < 99 < found[1][0]
    assert estimate(counts_with([[10, 10]] * 2, [[10, 10]] * 2), Measures(), "lowest_recall").interval()[0] < 92


def test_a_certain_gap_is_not_hidden_by_a_small_noisy_group():
    rows, hits = [[2000] * 6, [2000] * 6, [10] * 6], [[1720] + [1600] * 5, [1480] + [1600] * 5, [8] * 6]
    assert estimate(counts_with(rows, hits), Measures(), "fairness").interval()[1] < 98


def test_a_gap_that_was_fitted_away_is_not_taken_for_none():
    counts = counts_with([[50] * 20] * 2, [[40] * 20] * 2)
    noise = 100 * np.sqrt(2 * 0.8 * 0.2 / 50)
    assert estimate(counts, Measures(), "fairness", fitted=True).interval()[0] < 100 - noise


class World:
    """A model that serves one group worse, and guesses of the group that are blind to that."""

    def __init__(self, signal):
        rng = np.random.default_rng(0)
        self.labels, self.groups = rng.integers(2, size=(2, 3000))
        right = rng.random(3000) < np.where(self.groups == self.labels, 0.9, 0.65)
        self.predictions = np.where(right, self.labels, 1 - self.labels)
        chance = 1 / (1 + np.exp(-2 * signal * (rng.normal(size=3000) + signal * (2 * self.groups - 1))))
        self.guess = Membership.guessed(np.stack([1 - chance, chance], 1), 2)
        self.counts = count(self.labels, self.predictions, self.groups, n_classes=2, n_groups=2)
        self.by_guess = Rows.of(self.labels, self.guess, 2).tally(self.predictions)

    def labelled(self, size, rng):
        known = Membership.of(np.where(rng.permutation(3000) < size, self.groups, UNKNOWN), 2)
        return Guessed.at_random(Rows.of(self.labels, known, 2), self.guess)


@pytest.mark.parametrize("signal", [0, 0.6, 1.8], ids=["useless", "weak", "good"])
def test_the_correction_has_no_bias_and_its_interval_holds_however_poor_the_guess(signal):
    world, rng, rates, held = World(signal), np.random.default_rng(1), [], []
    for _ in range(30):
        rows = world.labelled(100, rng)
        chances = worth_asking(rows, world.predictions, tpr_gap, 200)
        drawn = draw(chances, rng)
        rows.draws[drawn], rows.probabilities[drawn] = 1, chances[drawn]
        answered = rows.rows.membership.with_rows(drawn, Membership.of(world.groups[drawn], 2))
        corrected = correct(replace(rows, rows=rows.rows.regrouped(answered)), world.predictions)
        low, high = corrected_estimate(corrected, world.by_guess, tpr_gap, Measures()).interval()
        rates.append(corrected[0])
        held.append(low <= tpr_gap(world.counts, 10) <= high)
    assert np.mean(rates, 0) == pytest.approx(np.stack([rate(world.counts, 1) for rate in RATES]), abs=1.8)
    assert np.mean(held) >= 0.9
    if signal < 1:
        assert np.abs(true_positive_rates(world.by_guess, 1) - true_positive_rates(world.counts, 1)).min() > 6


def test_rows_are_drawn_with_their_stated_chances():
    world, rng = World(1.0), np.random.default_rng(0)
    rows = world.labelled(100, rng)
    chances = worth_asking(rows, world.predictions, tpr_gap, 1500)
    assert (chances.sum(), chances.max(), chances[rows.rows.membership.labelled].max()) == pytest.approx((1500, 1, 0))
    assert chances[~rows.rows.membership.labelled].min() > 0.05
    draws = [draw(chances, rng) for _ in range(400)]
    assert {len(set(each)) for each in draws} == {1500}
    assert np.bincount(np.concatenate(draws), minlength=3000) / 400 == pytest.approx(chances, abs=0.12)
