import numpy as np
import pytest

import fairsearch
from benchmarks.made_up import CELLS, add, made_up
from fairsearch.errors import FairsearchError, InputError, Status, UnfinishedError


def ranked(folder, *points, **settings):
    ledger = made_up(folder, **settings)
    ids = [add(ledger, index, seeds) for index, seeds in enumerate(points)]
    ledger.set_progress(finished=True)
    return fairsearch.load_results(folder), ids


def test_a_constant_predictor_neither_wins_nor_sets_the_utopia_point(tmp_path):
    results, (constant, weak, good, accurate) = ranked(tmp_path, [(50, 100)], [(69, 99)], [(88, 90)], [(90, 70)])
    assert results.utopia == {"performance": 90, "fairness": 90}
    assert [(entry.id, entry.rank, entry.status) for entry in results.configurations] == [
        (good, 1, "complete"),
        (accurate, 2, "complete"),
        (weak, None, "collapsed"),
        (constant, None, "collapsed"),
    ]
    assert [entry.validation["dto"] for entry in results.ranked()] == pytest.approx([2, 20])


def test_one_collapsed_seed_collapses_a_configuration_and_means_come_before_the_utopia_point(tmp_path):
    results, (_, steady) = ranked(tmp_path, [(94, 99), (60, 100)], [(88, 80), (92, 90)], search={"seeds": 2})
    assert [entry.id for entry in results.ranked()] == [steady]
    assert results.utopia == {"performance": 90, "fairness": 85}
    assert results.best.details["std"]["validation"]["fairness"] == pytest.approx(np.std([80, 90], ddof=1))


def test_if_nothing_gains_there_is_no_winner(tmp_path):
    results, _ = ranked(tmp_path, [(50, 100)], [(49, 90)])
    assert (results.best, results.utopia, results.status) == (None, None, Status.PARTIAL)
    with pytest.raises(FairsearchError, match="Nothing does better than always giving one class"):
        fairsearch.export(tmp_path)


def test_a_stopped_configuration_never_sets_the_utopia_point(tmp_path):
    ledger = made_up(tmp_path)
    whole, _ = add(ledger, 0, [(80, 80)]), add(ledger, 1, [(99, 99)], until=10)
    results = fairsearch.load_results(tmp_path)
    assert (results.best.id, results.utopia["fairness"], results.configurations[1].status) == (whole, 80, "stopped")
    with pytest.raises(UnfinishedError):
        fairsearch.export(tmp_path)
    assert fairsearch.choose(tmp_path, partial=True).id == whole


def test_ties_go_to_the_fairer_and_then_to_the_smaller_id(tmp_path):
    results, (accurate, *fair) = ranked(tmp_path, [(90, 80)], [(80, 90)], [(80, 90)])
    assert [entry.id for entry in results.ranked()] == [*sorted(fair), accurate]


def test_constraints_choose_among_the_ranked_and_say_what_came_closest(tmp_path):
    results, (balanced, fair, _) = ranked(
        tmp_path, [(88, 90)], [(80, 94)], [(90, 70)], select={"where": "performance>=80"}
    )
    assert (results.best.id, fairsearch.choose(results, where="fairness>90").id) == (balanced, fair)
    with pytest.raises(FairsearchError, match=f"The closest is {fair}, with fairness 94.00"):
        fairsearch.choose(results, where=["fairness>=95"])
    with pytest.raises(InputError, match="Cannot read the constraint"):
        fairsearch.choose(results, where="fairness")
    strict, _ = ranked(tmp_path / "strict", [(88, 90)], select={"where": "fairness>=99"})
    assert (strict.best, strict.status) == (None, Status.PARTIAL)


def test_a_fixed_utopia_point(tmp_path):
    results, _ = ranked(tmp_path, [(97, 96)], select={"utopia": [100, 100]})
    assert results.best.validation["dto"] == pytest.approx(5)


def test_confirmation_chooses_among_the_leaders_on_fresh_seeds(tmp_path):
    ledger = made_up(tmp_path, search={"confirm": {"top": 2, "seeds": 1}})
    lucky, steady, third = (add(ledger, index, [point]) for index, point in enumerate([(90, 95), (90, 93), (90, 92)]))
    add(ledger, 0, [(90, 85)], first_seed=1000)
    assert fairsearch.load_results(tmp_path).best.id == lucky
    add(ledger, 1, [(90, 91)], first_seed=1000)
    results = fairsearch.load_results(tmp_path)
    assert [entry.id for entry in results.ranked()] == [steady, lucky, third]
    assert results.utopia["fairness"] == 95


def test_several_searches_share_a_utopia_point_only_if_they_share_data_and_measures(tmp_path):
    ranked(tmp_path / "a", [(90, 80)], name="a")
    ranked(tmp_path / "b", [(87, 84)], name="b")
    both = fairsearch.load_results(tmp_path / "a", tmp_path / "b")
    assert both.utopia == {"performance": 90, "fairness": 84}
    assert [(entry.details["search"], entry.rank, entry.validation["dto"]) for entry in both.ranked()] == [
        ("b", 1, 3),
        ("a", 2, 4),
    ]
    ranked(tmp_path / "c", [(87, 84)], select={"fairness": "fpr_gap"})
    with pytest.raises(InputError, match=r"differ in select\.fairness"):
        fairsearch.load_results(tmp_path / "a", tmp_path / "c")


def test_warnings_of_a_lost_class_small_cells_and_a_weak_demonic_model(tmp_path):
    facts = {"demonic": {"default": {"key": "made-up", "rows": 20, "accuracy": 55.0, "majority": 50.0}}}
    facts["cells"] = {"train": CELLS, "validation": CELLS, "test": [[9, 9], [9, 9], [0, 0]]}
    ledger = made_up(tmp_path, facts=facts)
    add(ledger, 0, [(80, 99)], hits=[[100, 40], [100, 40], [0, 0]])
    add(ledger, 1, [(90, 60)], method="ce")
    warnings = " ".join(fairsearch.load_results(tmp_path).warnings)
    assert "recall of 'surgeon' (from 90% to 40%). Giving up on a class looks fair; constrain" in warnings
    assert "4 of 4 test cells have under 10 rows" in warnings
    assert "near chance" in warnings
