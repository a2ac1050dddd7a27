"""How long a search will take, from a short measurement on this machine."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from fairsearch import limits
from fairsearch.config.data import TunableEncoder
from fairsearch.config.space import settings_of
from fairsearch.data.dataset import Dataset
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import trains_in_bfloat16
from fairsearch.metrics.membership import Membership
from fairsearch.search.classify.encoding import Encoding
from fairsearch.search.classify.planning.packing import cost_of
from fairsearch.search.classify.preparation import Preparation
from fairsearch.search.records import Pack, Params
from fairsearch.spool import Texts
from fairsearch.training.evaluation import evaluate
from fairsearch.training.graphs import Epochs
from fairsearch.training.kernels import one_thread
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import GroupSource, Placed, Problem, Split, Swapped, demonic_source

_ROWS = 4096
"""Too many for the processor's cache, like most tables."""
_MOST_KINDS = 16
_SECONDS_FOR_A_KIND = 0.25
_TOKENS_OF_AN_EXCERPT = 16
_SECONDS_FOR_A_TOKEN = {True: 2.6e-5, False: 6e-5}
"""One layer's forward pass on one core, with and without bfloat16, for an encoder as wide as the default one."""


def training_seconds(
    packs: Sequence[Pack],
    configurations: Mapping[str, Params],
    preparation: Preparation,
    *,
    width: int,
    device: str,
    cuda_graphs: bool,
) -> list[float]:
    """Each pack's, from a few epochs on random numbers of one pack of each shape, or of some if there are many."""
    data = Placed(_random_problem(preparation, width), device)
    folds, cells = preparation.file.search.folds or 1, preparation.facts.cells
    shares = {split: int(np.sum(cells[split])) / _ROWS for split in ("validation", "test")}
    shapes = [repr([(own := configurations[pack.members[0]])["method"], settings_of(own).shared()]) for pack in packs]
    kinds = list(dict(zip(shapes, packs, strict=True)).items())
    with one_thread():
        paces = {
            shape: _time([configurations[id] for id in pack.members], data, cuda_graphs)
            for shape, pack in kinds[:: math.ceil(len(kinds) / _MOST_KINDS)]
        }
    usual, seconds = _Pace(*np.mean(list(paces.values()), axis=0)), []
    for shape, pack in zip(shapes, packs, strict=True):
        pace, params = paces.get(shape, usual), configurations[pack.members[0]]
        evaluated = (pack.until / params["eval_every"] + 1) * shares["validation"] + folds * shares["test"]
        seconds.append(len(pack.members) * (folds * cost_of(params, pack.until) * pace.step + evaluated * pace.rows))
    return seconds


def token_counts(texts: Sequence[str]) -> np.ndarray:
    """Of some of the texts, roughly, without a tokenizer. By bytes, since a Chinese character is most of a token."""
    return np.array([2 + len(text.encode(errors="replace")) / 4.2 for text in texts[:: max(1, len(texts) // 2000)]])


def finetuning_seconds(
    dataset: Dataset, encoder: TunableEncoder, layers: int, epochs: int, folds: int | None, *, paired: bool = False
) -> float:
    """Core-seconds for one configuration, roughly: from the texts' lengths, without loading the encoder."""
    rows = dataset.rows_of("test").start
    texts, pieces = dataset.inputs[:rows], limits.PIECES if encoder.long == "mean" else 1
    assert isinstance(texts, Texts)
    tokens = token_counts(texts).clip(max=pieces * encoder.max_length).mean()
    tokens += paired * _TOKENS_OF_AN_EXCERPT  # A batch has as many excerpts as rows.
    # Training a layer takes three times its forward pass. The lower layers and the scoring add about seven.
    passes = 3 * layers * epochs * ((folds or 2) - 1) + 7
    return float(rows * tokens * passes * _SECONDS_FOR_A_TOKEN[trains_in_bfloat16("cpu")])


def encoding_seconds(texts: Sequence[str], encoding: Encoding, *, device: str) -> float:
    encoder = Encoder(encoding.folder, device=device, **encoding.settings.options)
    sample = texts[:: max(1, len(texts) // 64)]
    with one_thread():
        encoder.encode(sample[:2])
        started = time.perf_counter()
        encoder.encode(sample)
    return (time.perf_counter() - started) * len(texts) / len(sample)


class _Pace(NamedTuple):
    """Seconds for one member."""

    step: float
    rows: float
    """To evaluate `_ROWS`."""


def _time(params: list[Params], data: Placed, cuda_graphs: bool) -> _Pace:
    method = METHODS[params[0]["method"]]([settings_of(each) for each in params], data, 0)
    epochs = Epochs(method)
    if cuda_graphs and data.device.type == "cuda":
        epochs.use_graph()
    epochs.run(0)
    started, count = time.perf_counter(), 0
    while time.perf_counter() - started < _SECONDS_FOR_A_KIND:
        epochs.run(count := count + 1)
        if data.device.type == "cuda":
            torch.cuda.synchronize()
    trained = time.perf_counter()
    evaluate(method, method.classifier, "validation")
    step = (trained - started) / count / method.settings.steps()
    return _Pace(step / len(params), (time.perf_counter() - trained) / len(params))


def _random_problem(preparation: Preparation, width: int) -> Problem:
    """The table's own rows, repeated or cut to a fixed number, with random vectors, guesses and signals."""
    rng, file, own = np.random.default_rng(0), preparation.file, preparation.dataset.rows
    rows = own[np.arange(_ROWS) * len(own) // _ROWS]
    rows = rows.regrouped(Membership.of(rng.integers(rows.n_groups, size=_ROWS), rows.n_groups))
    widths = dict.fromkeys(("first_hidden", "last_hidden"), file.demonic_hidden) | {"logits": 2, "hard_label": 2}
    source = GroupSource(rows.membership, {name: rng.normal(size=(_ROWS, size)) for name, size in widths.items()})
    guess = np.full((_ROWS, rows.n_parts, rows.n_groups), 1 / rows.n_groups)
    demonic = dict.fromkeys(map(demonic_source, file.demonic.by_name), source)
    pairs = Swapped(np.arange(_ROWS), rng.normal(size=(_ROWS, 2, width)), np.zeros((_ROWS, 2), int))
    split = Split(rng.normal(size=(_ROWS, width)), rows, guess, demonic, pairs)
    return Problem(splits=dict.fromkeys(("train", "validation"), split), measures=preparation.rule.measures)
