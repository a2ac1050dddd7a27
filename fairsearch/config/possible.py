"""Which features of a search go together. Whatever is not named here does."""

from collections.abc import Iterator

from fairsearch.config.constraints import parse_constraints
from fairsearch.config.search import ClassifySettings
from fairsearch.config.section import KeyedError
from fairsearch.config.selection import CONSTRAINABLE
from fairsearch.config.space import Subspace
from fairsearch.errors import listed
from fairsearch.metrics.targets import TARGETS, Decisions
from fairsearch.training.methods import METHODS

_REPLACE_THE_HEAD = ("dfr", "gate", "inlp", "leace")


def impossible(file: ClassifySettings, space: list[Subspace], *, has_labels: bool = True) -> Iterator[KeyedError]:
    """Each reason why a search cannot run. `has_labels` is whether its training rows have two groups."""
    data, sources = file.data, file.demonic.by_name.values()
    methods = sorted({each.fixed["method"] for each in space})
    encoders = {name for each in space for name in each.values("encoder") or [""]}
    if data.text is None:
        if file.encoder.finetune:
            yield KeyedError("training the encoder needs data.text, not ready embeddings", "encoder", "finetune")
        for key in sorted({"long", "words"} & file.encoder.beyond_plain.keys()):
            yield KeyedError(f"{key} needs data.text, not ready embeddings", "encoder", key)
        if any(source.builtin or (source.data and source.data.text) for source in sources):
            yield KeyedError("texts from another domain need data.text, to share its encoder", "demonic")
        if file.swaps:
            yield KeyedError("swapping words needs data.text, not ready embeddings", "swaps")
        if any(encoders):
            yield KeyedError("searching over encoders needs data.text, not ready embeddings", "space")
    if file.encoder.finetune and not any(METHODS[name].can_tune for name in methods):
        able = listed((name for name in METHODS if METHODS[name].can_tune), most=20)
        yield KeyedError(f"no method of this search can train an encoder; these can: {able}", "encoder", "finetune")
    if not file.swaps:
        if any(
            ("pairing" in each.axes and each.values("pairing") != (0,)) or each.fixed.get("pairing") for each in space
        ):
            section = "model" if file.model.get("pairing") else "space"
            yield KeyedError("pairing needs words to swap; add a line such as `swaps: gender`", section, "pairing")
        if any(source.marked for source in sources):
            yield KeyedError("marked names a set of swaps; add a line such as `swaps: gender`", "demonic")
        if any(each.startswith("consistency") for each in file.select.where):
            yield KeyedError("consistency needs words to swap; add a line such as `swaps: gender`", "select", "where")
    if file.is_repair:
        yield from _of_a_repair(file, space)
    elif any(set(each.values("hold")) != {0} and {"hold"} & {*each.axes, *each.fixed} for each in space):
        yield KeyedError("hold is for a repair, which `init --repair MODEL` writes", "model")
    if file.select.groups != "estimated" and not file.demonic.is_foreign:
        for keys in [("data", "answers")] * bool(data.answers) + [("search", "relearn")] * file.search.relearn:
            yield KeyedError("answers correct guessed groups, so they go with select.groups: estimated", *keys)
    if len(encoders) > 1 and file.select.groups == "estimated":
        yield KeyedError("each encoder would guess other groups, so their gaps would not compare", "select", "groups")
    if "continuous" in data.kinds and any(source.is_foreign for source in sources):
        yield KeyedError("a continuous attribute is learnt from the table's own rows", "demonic")
    if file.select.each and (file.select.groups == "estimated" or "continuous" in data.kinds):
        yield KeyedError(
            "this adds up the groups of an intersection, so it needs labelled groups or bins", "select", "each"
        )
    for subspace in space:
        method, name = METHODS[subspace.fixed["method"]], subspace.fixed["method"]
        section = "model" if file.model.get("method") == name else "space"
        if method.needs_groups == "prediction" and "continuous" in data.kinds:
            yield KeyedError(
                f"{name} has a layer for each group, and a continuous attribute has none; give it bins", section
            )
        if method.needs_groups and not has_labels and "labels" in (subspace.values("groups") or ["labels"]):
            yield KeyedError(
                f"the method {name!r} needs sensitive labels in training, and the training rows have none to compare. "
                "Use wfc, or set model.groups: demonic to train on the demonic model's guesses",
                section,
            )
        is_built_in, listed_kinds = name in list(METHODS), vars(method).get("kinds", ())
        for kind in () if is_built_in else set(data.kinds) - {"class", "groups", *listed_kinds}:
            yield KeyedError(f"{name} does not support the kind {kind}, or does not list it in its `kinds`", section)


def _of_a_repair(file: ClassifySettings, space: list[Subspace]) -> Iterator[KeyedError]:
    """What is trained must still be the classifier, and be measured as it will be run."""
    if file.data.text is None:
        yield KeyedError("a repair needs data.text, not ready embeddings", "encoder", "pooling")
    for key in file.encoder.beyond_plain:
        yield KeyedError("a repaired classifier runs as the original did, so remove this", "encoder", key)
    for each in space:
        if (name := each.fixed["method"]) in _REPLACE_THE_HEAD:
            yield KeyedError(f"{name} makes an output layer of its own, so it cannot repair a classifier's", "space")
        for key, needed in (("hidden_layers", "0"), ("standardise", "false"), ("encoder", "unset")):
            if len(values := each.values(key)) > 1 or any(values) or (key in each.axes and not values):
                yield KeyedError(f"a repair keeps the classifier's own layers, so {key} must be {needed}", "model")
    by_truth = TARGETS[file.data.target.kind].fairness.keys() - Decisions.fairness.keys()
    for requirement in () if file.data.label else parse_constraints(file.select.where, CONSTRAINABLE):
        if (score := {"fairness": file.select.fairness}.get(requirement.score, requirement.score)) in by_truth:
            yield KeyedError(f"{score} needs true labels; name their column as data.label", "select", "where")
