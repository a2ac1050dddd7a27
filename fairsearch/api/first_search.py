"""The search that `init` writes: the one that did best in `benchmarks.peers`, sized to the data and the machine."""

import json
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import chi2_contingency

from fairsearch.api.duties import search_settings, swap_reasons
from fairsearch.api.first_encoder import first_encoder
from fairsearch.api.first_swaps import first_swaps
from fairsearch.data.dataset import Dataset
from fairsearch.policies.duties.plan import Plan
from fairsearch.report.escaping import one_line
from fairsearch.spool import Texts
from fairsearch.swaps.sets import Sources

_TEMPLATE = """\
{encoder}{swaps}model:
  epochs: {epochs}  # of n_d batches each, not passes over the data
  eval_every: {epochs}  # at the end only, so that no checkpoint is chosen by luck
  n_d: 10
  batch_size: 512
  standardise: true
  schedule: linear
  class_weights: {class_weights}
  groups: {groups}

space:  # every combination is tried
{space}  # Wasserstein Fair Classification: a critic looks for the group in the scores, within each class.
  # The two take turns every few steps, since a classifier outruns a critic that lags.
  - {{method: wfc, hidden_layers: 0, lr: 1e-2, weight_decay: {critic}, beta: [3, 10]{pairing},
     signal: estimated, independence: conditional, critic_hidden: 32, critic_lr: 2e-2, clamp: 0.3,
     n_c: 1, n_d: 2, epochs: {turns}, eval_every: {turns}}}

search:
  seeds: 1
  folds: {folds}{relearn}
  baseline: true  # plain cross-entropy shows what fairness costs; {{column: NAME}} adds your own model's predictions

select:
{select}
  # where: fairness>=95  # a requirement: the search aims at it, and gives a verdict
  by: method
"""
SWAPS_SECTION = """\
# Words that stand for people. An answer should stay when they are swapped; `pairing`, below, trains for that.
swaps: {sets}

"""
_NETWORK = "<<: &network {{hidden_layers: 1, hidden: {hidden}, dropout: 0.2, lr: 3e-3}}"
_REWEIGHTED = f"""\
  # A linear model in which a row weighs more, the rarer its group is in its {{part}}.
  - {{{{method: balanced, hidden_layers: 0, lr: 1e-2,
     weight_decay: {{linear}}, strength: [0.7, 1, 1.15, 1.3]{{pairing}}}}}}
  # The same with a hidden layer, and a penalty on the gap itself.
  - {{{{method: balanced, {_NETWORK},
     weight_decay: {{network}}, strength: [0.7, 1.2]{{pairing}}}}}}
  - {{{{method: soft_gap, <<: *network, weight_decay: {{middle}}, beta: [10, 40]{{pairing}}}}}}
"""
_PENALISED = f"""\
  # A penalty on the gap itself, for a linear model and for one with a hidden layer.
  - {{{{method: soft_gap, hidden_layers: 0, lr: 1e-2,
     weight_decay: {{critic}}, beta: [1, 3, 10]{{pairing}}}}}}
  - {{{{method: soft_gap, {_NETWORK},
     weight_decay: {{network}}, beta: [1, 3, 10]{{pairing}}}}}}
"""
_LOPSIDED = 3
"""The largest class has this many times the rows of the smallest."""
_FEW_ROWS = 2000
_OTHER_MIX = 0.1
"""The share of one split's rows that would have to change their class or group, for it to match the other."""


@dataclass(frozen=True)
class FirstSearch:
    text: str
    """The sections after `data`."""
    findings: list[str]


def first_search(
    dataset: Dataset,
    plan: Plan | None = None,
    *,
    swaps: Sources | None = None,
    folder: Path = Path(),
    is_split: bool = False,
) -> FirstSearch:
    """`folder` is where the file will be. `is_split` says that the user chose the splits."""
    apart = is_split and _validates_apart(dataset)
    own, rows = dataset.rows, dataset.rows_of("validation" if apart else "test").start
    target, classes, labelled = own.target, np.bincount(own.strata), int(own.membership.labelled.sum())
    lopsided = "balanced_accuracy" in target.performance and classes.max() >= _LOPSIDED * classes.min()
    few_labels = labelled < len(own) / 2
    (fairness, *other_gaps), guessed = (
        target.fairness,
        "estimated  # guessed from the text where a row has no sensitive label",
    )
    if other_gaps:
        fairness += f"  # or {', '.join(other_gaps)}; `positive: CLASS` looks at one class alone"
    folds = None if apart else 5 if rows < _FEW_ROWS else 3
    # The best penalty falls with the rows that each output has to learn from.
    decay = min(2.0, 7500 / rows / (len(classes) if own.truth.ndim == 1 else own.truth.shape[1]))

    def decays(*values: float) -> str:
        return ", ".join(f"{float(f'{decay * value:.1g}'):g}" for value in values)

    sets, of_swaps = first_swaps(dataset, swaps, folder)
    if plan and swaps is None and isinstance(dataset.inputs, Texts):
        of_swaps += swap_reasons(plan, json.loads(sets or "[]"))
    has_texts = isinstance(dataset.inputs, Texts)
    encoder, findings = first_encoder(dataset, folds, paired=bool(sets)) if has_texts else ("", [])
    select = {
        "performance": "balanced_accuracy  # the classes are lopsided" if lopsided else next(iter(target.performance)),
        "fairness": fairness,
        "groups": guessed if few_labels else "labels",
        "ensemble": "true  # also try the mean of the leaders",
        "adjust": "true  # and shift their scores to close the gaps",
    }
    for key, value, why in search_settings(plan, dataset, guesses=few_labels) if plan else ():
        comment = "".join(f"\n    # {line}" for line in textwrap.wrap(one_line(why), 110))
        select |= {key: value + comment} if key else {}
        findings.append(why)
    space = _PENALISED if target.part == "tag" else _REWEIGHTED  # One weight cannot balance all of a row's tags.
    text = _TEMPLATE.replace("{space}", space).format(
        part=target.part,
        select="\n".join(f"  {key}: {value}" for key, value in select.items()),
        encoder=encoder,
        swaps=SWAPS_SECTION.format(sets=sets) if sets else "",
        pairing=", pairing: [0.4, 1.2]" if sets else "",
        epochs=(epochs := int(np.clip(round(rows / 800), 20, 400))),
        turns=5 * epochs,  # As many steps as the other methods take.
        hidden=64 if rows < 20_000 else 128,
        # The features of words let a model learn more by heart.
        linear=f"[{decays(0.1, 0.6, 3) if has_texts else decays(0.03, 0.1, 0.4, 1.2)}]",
        network=f"[{decays(0.005, 0.04)}]",
        middle=decays(0.01),
        critic=decays(0.1),
        folds=f"{folds}  # every row outside the test split both trains and validates" if folds else "null",
        relearn="\n  relearn: true  # new answers from `fairsearch label` start the search again" * few_labels,
        class_weights="balanced" if lopsided else "none",
        groups=guessed if few_labels else "labels",
    )
    if apart:
        findings.append(
            "The validation rows have another mix of classes and groups than the training rows. So the two are not "
            "pooled, and the validation rows alone choose the model."
        )
    if lopsided:
        findings.append("The classes are lopsided, so performance is balanced accuracy.")
    if few_labels and labelled:
        findings.append(f"Only {labelled:,} rows have a sensitive label, so the other rows' groups will be guessed.")
    return FirstSearch(text, findings + of_swaps)


def _validates_apart(dataset: Dataset) -> bool:
    """Whether the validation rows have another mix of classes, or of groups within them, than the training rows."""
    rows, splits = dataset.rows, [dataset.rows_of(split) for split in ("train", "validation")]
    for cells in (rows.strata, np.where(rows.membership.labelled, rows.cells, -1)):
        counts = np.array([np.bincount(cells[at] + 1, minlength=cells.max() + 2)[1:] for at in splits])
        if counts.any(1).all():
            moved = np.abs(np.subtract(*(counts / counts.sum(1, keepdims=True)))).sum() / 2
            if moved >= _OTHER_MIX and chi2_contingency(counts[:, counts.any(0)]).pvalue < 0.001:
                return True
    return False
