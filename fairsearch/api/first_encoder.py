"""The `encoder` section of a first search: for the texts' language and length, and for this machine."""

import math

from fairsearch.cluster import machine
from fairsearch.config.data import DEFAULT_ENCODER, Finetuning, TunableEncoder
from fairsearch.data.dataset import Dataset
from fairsearch.data.languages import ENGLISH, languages
from fairsearch.policies.reading.language import MULTILINGUAL_ENCODER
from fairsearch.report.grid import duration
from fairsearch.search.classify.planning.timing import finetuning_seconds, token_counts
from fairsearch.spool import Texts

_FOR_A_GPU = {
    DEFAULT_ENCODER: "sentence-transformers/all-mpnet-base-v2",
    MULTILINGUAL_ENCODER: "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
}
"""Twice as wide, with 12 layers."""
_LEAST_ENGLISH = 0.8
_MOST_UNREAD = 0.25
"""The share of all tokens that may be cut off."""
_AFFORDABLE_SECONDS = 20 * 60


def first_encoder(dataset: Dataset, folds: int | None, *, paired: bool) -> tuple[str, list[str]]:
    """The section, and what to tell the user."""
    texts = dataset.inputs[: dataset.rows_of("test").start]
    assert isinstance(texts, Texts)
    settings, findings = TunableEncoder(words=True), []
    lines = ["words: true  # features of the texts' own words, beside the model's vector"]
    if (shares := languages(texts))[ENGLISH] < _LEAST_ENGLISH:
        settings = settings.model_copy(update={"model": MULTILINGUAL_ENCODER})
        common = ", ".join(f"{code} {share:.0%}" for code, share in shares.most_common(3) if share >= 0.02)
        findings.append(f"The texts are not all English ({common}), so the encoder is a multilingual one.")
    tokens = token_counts(texts)
    if (unread := 1 - tokens.clip(max=settings.max_length).sum() / tokens.sum()) > _MOST_UNREAD:
        settings = settings.model_copy(update={"long": "mean"})
        lines.append("long: mean  # a long text is read in pieces, not cut off")
        findings.append(
            f"The encoder's limit would cut off {unread:.0%} of the text, so long texts are read in pieces."
        )
    if machine.gpus():
        model = _FOR_A_GPU[settings.model]
        lines.append("finetune: {layers: 12, lr: 3e-5, leaders: 2, distil: true}  # all of its layers")
        findings.append(
            "All layers of a large encoder will be trained; add --cluster clusters/gpu.yaml to use the GPU."
        )
    else:
        model, (tuning, finding) = settings.model, _on_processors(dataset, settings, folds, paired=paired)
        lines, findings = lines + tuning, [*findings, finding]
    return "encoder:\n" + "".join(f"  {line}\n" for line in [f"model: {model}", *lines]) + "\n", findings


def _on_processors(
    dataset: Dataset, settings: TunableEncoder, folds: int | None, *, paired: bool
) -> tuple[list[str], str]:
    """The lines on fine-tuning, which is a comment if it would take too long."""
    tuning = Finetuning(leaders=min(2, machine.cores()))
    each = finetuning_seconds(dataset, settings, tuning.layers[0], tuning.epochs, folds, paired=paired)
    seconds = each * math.ceil(tuning.leaders / machine.cores())
    line = f"finetune: {{layers: {tuning.layers[0]}, leaders: {tuning.leaders}, distil: true}}"
    cost = f"about {duration(seconds + each)} on this machine"  # Distilling takes about as long as one leader.
    if seconds > _AFFORDABLE_SECONDS:
        finding = f"Training the encoder's top layers would take {cost}, so it is left out; see `finetune` in the file."
        return [f"# {line}  # may give a better model, but takes {cost}"], finding
    finding = f"Training the encoder's top layers will take {cost}. To skip it, add --set encoder.finetune=false."
    return [f"# Trains its top layers, which takes {cost}. Remove the line to skip that.", line], finding
