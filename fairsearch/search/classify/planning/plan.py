"""What `--dry-run` says of a search for classifiers."""

import heapq
import json

import numpy as np

from fairsearch.cluster.jobs import Hardware
from fairsearch.config.cluster import ClusterFile
from fairsearch.encoders import words
from fairsearch.encoders.hub import cached_model
from fairsearch.errors import listed
from fairsearch.search.classify.encoding import Encoding
from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.lineage import Origin, origin_of
from fairsearch.search.classify.planning.packing import Packer, cost_of
from fairsearch.search.classify.planning.timing import encoding_seconds, finetuning_seconds, training_seconds
from fairsearch.search.classify.preparation import Preparation
from fairsearch.search.classify.stages import Stages
from fairsearch.search.classify.stages.rounds import frozen_trainings
from fairsearch.search.records import Round
from fairsearch.search.task import Plan
from fairsearch.spool import Texts, Vectors

_ASSUMED_WIDTH = 768
_MOST_BYTES_TO_TIME = 2_000_000_000
_SECONDS_TO_START_AND_END, _SECONDS_TO_LOAD_AN_ENCODER = 13, 5
_SECONDS_BETWEEN_PACKS = 0.15


def make_plan(
    preparation: Preparation, stages: Stages, ledger: ClassifyLedger, hardware: Hardware, cluster: ClusterFile
) -> Plan:
    """Downloads nothing, starts nothing and writes nothing."""
    file, facts, strategy = preparation.file, preparation.facts, stages.rounds.strategy
    inputs = preparation.texts() if facts.swaps else preparation.dataset.inputs
    widths, encoding, encoder_lines = zip(
        *(_encoding(inputs, each, hardware) for each in preparation.encodings.values()), strict=True
    )
    width = max(widths)
    packer = Packer.for_search(file, facts, cluster, hardware, width=width)
    following = stages.next_round(ledger, lambda: packer, out_of_time=False) or Round({}, [])
    packs = ledger.pending(retry=True) + following.packs
    configurations = ledger.configurations | following.configurations
    packs = [pack for pack in packs if origin_of(configurations[pack.members[0]]) == Origin.FROZEN]
    # On a GPU, a pack is meant to fill the memory.
    needs = [
        packer.bytes_of(configurations[pack.members[0]]) * (len(pack.members) if hardware.device == "cpu" else 1)
        for pack in packs
    ]
    light = [pack for pack, needed in zip(packs, needs, strict=True) if needed <= _MOST_BYTES_TO_TIME]
    training = 0.0
    if light:
        # An adaptive strategy's later rounds are taken to cost the same a step as its next one.
        planned = sum(cost_of(configurations[id], pack.until) for pack in packs for id in pack.members)
        spent = sum(cost_of(each.params, each.until) for each in frozen_trainings(ledger))
        measured = training_seconds(
            light, configurations, preparation, width=width, device=hardware.device, cuda_graphs=cluster.cuda_graphs
        )
        training = _longest_share(measured, hardware.workers) * (
            max(1.0, (stages.rounds.expected_cost() - spent) / planned) if strategy.adaptive else 1.0
        )
    in_space = "ce" in file.values_of("method") and not any(file.values_of("pairing"))
    baselines = 0 if in_space else len(stages.rounds.baselines)
    total, seeds = strategy.budget + baselines, file.search.seeds
    sizes = ", ".join(f"{np.sum(cells):,} {split}" for split, cells in facts.cells.items())
    of_space = "" if strategy.budget == strategy.size else f" of {strategy.size:,}".replace("inf", "a continuous space")
    lines = {
        "rows": sizes + (" (synthetic)" if facts.synthetic else ""),
        "classes": listed(facts.classes, most=8),
        "groups": listed(facts.groups, most=8),
        "encoder": "; ".join(encoder_lines),
        "strategy": file.search.strategy,
        "configurations": f"{strategy.budget:,}{of_space}"
        + (f", and {baselines} for the baseline" if baselines else ""),
        "trainings": f"{'up to ' if strategy.adaptive else ''}{total * seeds:,} ({seeds} a configuration)",
        "next round": f"{len(packs):,} packs of up to {max((len(pack.members) for pack in packs), default=0)}",
    }
    if facts.swaps:
        lines["swaps"] = listed(facts.swaps.sets, most=12)
    if len(light) < len(packs):
        lines["memory"] = (
            f"up to about {max(needs) / 1e9:,.0f} GB for a worker; the time leaves out the packs that are too large "
            f"to try ({len(packs) - len(light):,} of {len(packs):,})"
        )
    seconds = sum(encoding) / hardware.workers + training
    if packs:
        loaded = max(sum(map(bool, encoding)), bool(file.encoder.finetune))
        seconds += _SECONDS_TO_START_AND_END + _SECONDS_TO_LOAD_AN_ENCODER * loaded
    if file.search.folds:
        pooled, tested = (f"{np.sum(facts.cells[split]):,}" for split in ("train", "test"))
        lines["rows"] = f"{pooled} in {file.search.folds} folds, {tested} test{' (synthetic)' * facts.synthetic}"
    if tuning := file.encoder.finetune:
        dataset, folds = preparation.dataset, file.search.folds
        each = [
            finetuning_seconds(dataset, file.encoder, layers, tuning.epochs, folds, paired=bool(file.swaps))
            for layers in tuning.layers
        ]
        planned = tuning.leaders * len(tuning.lr) * len(each)
        left = planned - sum(origin_of(done.params) == Origin.TUNED for done in ledger.trainings.values())
        on_cpu = hardware.device == "cpu"
        seconds += (
            float(np.mean(each))
            * (-(-max(0, left) // hardware.workers) + (left > 0 and tuning.distil))
            / hardware.threads
            * on_cpu
        )
        lines["fine-tuning"] = f"{planned} of them again" + ("" if on_cpu else "; the time leaves that out")
    return Plan(
        name=file.name,
        configurations=total,
        trainings=total * seeds,
        done=ledger.count_trainings(),
        lines=lines,
        seconds=seconds,
    )


def _longest_share(seconds: list[float], workers: int) -> float:
    """Each pack in turn goes to the worker that is free first."""
    busy = [0.0] * workers
    for own in seconds:
        heapq.heapreplace(busy, busy[0] + own + _SECONDS_BETWEEN_PACKS)
    return max(busy)


def _encoding(inputs: Texts | Vectors, encoding: Encoding, hardware: Hardware) -> tuple[int, float, str]:
    """The embeddings' width, the worker-seconds that encoding will take, and that in words."""
    encoder = encoding.settings
    if isinstance(inputs, Vectors):
        return inputs.shape[1], 0.0, f"none; the embeddings are {inputs.shape[1]} wide"
    if (folder := cached_model(encoder.model, encoder.revision)) is None:
        return _ASSUMED_WIDTH, 0.0, f"{encoder.model}, still to be downloaded; the time leaves encoding out"
    config = json.loads((folder / "config.json").read_text())
    width = next((config[key] for key in ("hidden_size", "dim", "d_model", "n_embd") if key in config), _ASSUMED_WIDTH)
    width += words.WIDTH * encoder.words
    missing = inputs[encoding.embeddings(inputs).missing_shards().rows]
    seconds = encoding_seconds(missing, encoding, device=hardware.device) if missing else 0.0
    return width, seconds, f"{encoder.model}, with {len(missing):,} texts not yet in the cache"
