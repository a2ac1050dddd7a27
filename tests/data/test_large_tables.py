"""What is done in pieces or on disk, for the sake of large tables, equals the plain way of doing it in memory."""

import errno
import hashlib
import pickle
import re
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairsearch import spool
from fairsearch.cluster.jobs import InProcess, run_all, run_in_order
from fairsearch.cluster.sharing import Stored
from fairsearch.data import splits
from fairsearch.errors import FairsearchError
from fairsearch.search.classify.groups.fitting import _mean
from fairsearch.spool import Mapped, Spool, Texts, Vectors
from fairsearch.storage import digest_array


@pytest.fixture(scope="module", autouse=True)
def small_pieces():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "_VALUES_AT_A_TIME", 50)
        patch.setattr(spool, "_TEXTS_AT_A_TIME", 3)
        patch.setattr(splits, "_ROWS_AT_A_TIME", 12)
        yield


def dealt_one_by_one(units, strata, shares, seed):
    """As the released versions deal. Stored searches rest on getting the very same splits and folds."""
    contents, totals, dealt, parts = defaultdict(Counter), Counter(strata), [Counter() for _ in shares], {}
    for unit, stratum in zip(units, strata, strict=True):
        contents[unit][stratum] += 1
    shuffled = np.random.default_rng(seed).permutation(list(contents)).tolist()
    for unit in sorted(shuffled, key=lambda unit: -contents[unit].total()):
        fullness = [
            sum(size * (have[stratum] + size / 2) / totals[stratum] ** 2 for stratum, size in contents[unit].items())
            / share
            for have, share in zip(dealt, shares, strict=True)
        ]
        parts[unit] = fullness.index(min(fullness))
        dealt[parts[unit]].update(contents[unit])
    return [parts[unit] for unit in units]


@given(
    rows=st.integers(1, 300),
    units=st.sampled_from([5, 200, 10**6]),
    shares=st.sampled_from([[1 - 0.15 * 2, 0.15, 0.15], [0.85, 0.15], [1 / 3] * 3, [1.0] * 5]),
    seed=st.integers(0, 1000),
)
def test_rows_are_dealt_as_they_would_be_one_by_one(rows, units, shares, seed):
    units, strata = np.random.default_rng(seed).integers([units, 4], size=(rows, 2)).T
    expected = dealt_one_by_one(units.tolist(), strata.tolist(), shares, seed)
    assert splits.deal(units, strata, shares, seed).tolist() == expected


@given(st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=60))
def test_the_first_row_with_each_value_is_found(texts):
    expected = [texts.index(text) for text in texts]
    assert splits.first_rows(digest_array(texts)).tolist() == splits.first_rows(texts).tolist() == expected


def test_a_digest_keeps_a_zero_at_its_end():
    whole = {str(number): hashlib.sha256(b"%d" % number).digest()[:16] for number in range(2000)}
    assert any(digest.endswith(b"\0") for digest in whole.values())
    assert digest_array(list(whole)).tobytes() == b"".join(whole.values())
    assert np.array(list(whole))[digest_array(list(whole)).argsort()].tolist() == sorted(whole, key=whole.get)


@given(st.lists(st.text(st.characters(exclude_categories=()), max_size=5), max_size=12))
def test_texts_come_back_from_disk_as_they_were(texts):
    kept = Texts.of(iter(texts))
    assert list(kept) == [kept[row] for row in np.arange(len(texts))] == texts
    assert list(pickle.loads(pickle.dumps(kept[::-2]))) == texts[::-2]


def test_vectors_on_disk_act_as_the_array_does():
    rng = np.random.default_rng(0)
    array, rows, weights = (
        rng.normal(3, size=(999, 7)).astype("f"),
        rng.integers(999, size=800),
        rng.normal(size=(7, 2)),
    )
    vectors, array = Vectors.of(np.array_split(array, 4))[rows][5:], array[rows][5:]
    np.testing.assert_array_equal(vectors, array)
    np.testing.assert_array_equal(list(vectors), array)
    np.testing.assert_allclose(vectors @ weights, array @ weights)
    assert (vectors[:0] @ weights).shape == (0, 2)
    assert _mean(vectors).tobytes() == array.mean(0).tobytes()


@pytest.mark.parametrize("size", [10, 11, 999, 1000])
def test_gathered_vectors_are_the_same_and_lie_slice_by_slice(size, monkeypatch):
    monkeypatch.setattr("fairsearch.spool._VALUES_AT_A_TIME", 30)
    rng = np.random.default_rng(0)
    array, rows = rng.normal(size=(900, 3)).astype("f"), rng.integers(900, size=size)
    gathered = Vectors.of([array])[rows].gathered()
    np.testing.assert_array_equal(gathered, array[rows])
    assert size == 10 or (gathered.rows // 10 == np.arange(size) // 10).all()


def test_a_shared_table_is_not_read_ahead_while_scattered_rows_are_picked(tmp_path):
    stored = Stored.of(Vectors.of([np.ones((10_000, 8))]), tmp_path)
    vectors = stored.get()

    def is_random():
        start = vectors.table.ctypes.data
        return (
            "rr" in re.search(rf"^{start:x}-.*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text(), re.M | re.S)[1]
        )

    with Mapped(vectors.table).scattered():
        assert is_random()
    assert not is_random()


def test_a_full_disk_is_named():
    def write(content):
        raise OSError(errno.ENOSPC, "No space left on device")

    (full := Spool())._file = SimpleNamespace(write=write)
    with pytest.raises(FairsearchError, match=r"No space left.*TMPDIR"):
        full.add(b"text")


def test_jobs_are_made_only_shortly_before_they_run():
    made = []
    jobs = (made.append(number) or (lambda worker: len(made)) for number in range(50))
    ahead = [count - index for index, count in run_all(InProcess(), jobs)]
    assert (len(ahead), max(ahead)) == (50, 3)


def test_values_come_in_the_order_of_their_jobs_whichever_ends_first():
    class LastFirst(InProcess):
        def collect(self):
            self.queue.reverse()
            return super().collect()

    jobs = [lambda worker, number=number: number for number in range(20)]
    assert [value for _, value in run_all(LastFirst(), jobs)] != list(range(20))
    assert list(run_in_order(LastFirst(), jobs)) == list(range(20))
