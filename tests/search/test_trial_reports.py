import math

import pytest
from support import search

from fairsearch.search.records import PackResult, Training
from fairsearch.search.trial_reports import scoring_for

ONE = {"space": {"lr": [0.03], "beta": [0.5]}, "search.seeds": 1, "model.epochs": 3}


def pack(**points):
    def training(id, point):
        scores = dict(zip(("performance", "fairness"), point, strict=True)) if point else {}
        status, result = "done" if point else "diverged", {"validation": scores, "test": scores}
        return Training(id=id, seed=0, until=3, params={}, status=status, result=result)

    return PackResult(trainings=[training(id, point) for id, point in points.items()])


def test_a_pack_raises_the_utopia_point_but_a_collapsed_member_neither_does_nor_wins(search_file):
    results = search(search_file, ONE)
    results.utopia = {"performance": 80, "fairness": 90}
    report = scoring_for(results)(pack(constant=(50, 100), sharp=(83, 40), fair=(79, 55), broken=None))
    assert report["utopia"] == {"performance": 83, "fairness": 90}
    assert (report["best"], report["performance"], report["fairness"]) == ("fair", 79, 55)
    distances = [math.hypot(33, 10), 50, math.hypot(4, 35), None]
    assert [member.get("dto") for member in report["members"]] == pytest.approx(distances)


def test_a_fixed_utopia_point_stays_and_a_paused_pack_has_no_scores(search_file):
    scoring = scoring_for(search(search_file, ONE | {"select.utopia": [80, 90]}))
    assert scoring(pack(one=(83, 94)))["dto"] == 5
    assert scoring(PackResult(trainings=[], share_done=0.5)) == {"best": None, "members": [], "share_done": 0.5}
