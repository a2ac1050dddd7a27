"""Writing an exported model as one ONNX graph, which needs only `onnxruntime` and `tokenizers` to predict."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fairsearch.encoders.encoder import Encoder
from fairsearch.errors import FairsearchError, InputError, UnavailableError
from fairsearch.serving.graph import Graph
from fairsearch.serving.model import ENCODER, Model
from fairsearch.serving.package import new_folder

GRAPH, TOKENIZER = "model.onnx", "tokenizer.json"
_TRACEABLE = ("pooling", "max_length", "prefix", "long")
"""The encoder's settings that the graph or its tokenizer can hold."""
_TOLERANCE = 1e-3
"""In probability, or in deviations of a number."""
_TEXTS = (
    "She runs the night ward.",
    "no",
    "  He's a SURGEON (knee, hip) at St. Mary’s – since 2019!\n",
    "Zoë paid £5 for 寿司 at the café.",
    "They wrote a long review, good in parts and bad in others. " * 300,
)


def check_installed() -> None:
    if not all(map(find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise UnavailableError(
            "Writing ONNX needs onnx, onnxruntime and onnxscript. Install them, or fairsearch with its extra `onnx`."
        )


def write_onnx(model: Model, folder: Path, *, card: str) -> None:
    """The folder appears only if its files predict as `model` does."""
    encoder = _encoder(model)
    with new_folder(folder) as partial:
        if encoder:
            _write_tokenizer(encoder, partial / TOKENIZER)
        _write_graph(model, Graph(model, encoder), partial / GRAPH)
        (partial / "config.json").write_text(json.dumps(_config(model, encoder), indent=1))
        (partial / "README.md").write_text(card, encoding="utf-8")
        _check(model, partial)


def _encoder(model: Model) -> Encoder | None:
    """One of the graph's own, on the CPU. What no graph can hold is refused here, before the tracing."""
    instead = "Export it with --model instead."
    if model.needs_groups:
        raise InputError(f"This gated model reads each row's group, for which ONNX has no input. {instead}")
    if not model.takes_texts:
        return None
    options = model.description["encoder"]
    if other := next((key for key in options if key not in _TRACEABLE), None):
        raise InputError(
            f"A model with encoder.{other}: {options[other]} cannot be written as ONNX, since it would not predict as "
            f"it was measured. {instead}"
        )
    encoder = Encoder(model.folder / ENCODER, words=model.words, **options)
    if not hasattr(encoder.tokenizer, "backend_tokenizer"):
        raise InputError(f"The encoder's tokenizer cannot be written as {TOKENIZER}. {instead}")
    return encoder


def _write_tokenizer(encoder: Encoder, path: Path) -> None:
    """It does all that `Model.predict` does to a text, so that a caller only has to encode."""
    from tokenizers import Tokenizer, normalizers

    source = encoder.tokenizer
    tokenizer = Tokenizer.from_str(source.backend_tokenizer.to_str())
    steps = [
        normalizers.Strip(),
        normalizers.Prepend(encoder.prefix) if encoder.prefix else None,
        normalizers.Lowercase() if encoder.lower_case else None,
        tokenizer.normalizer,
    ]
    tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
    tokenizer.enable_truncation(encoder.reach, direction=source.truncation_side)
    tokenizer.enable_padding(pad_id=source.pad_token_id, pad_token=source.pad_token)
    tokenizer.save(str(path))


def _write_graph(model: Model, graph: Graph, path: Path) -> None:
    if graph.encoder:
        texts = _TEXTS[-3:] if graph.encoder.pieces else _TEXTS[:3]  # A size that is traced as 1 would stay 1.
        batch = graph.encoder.tokenize(texts, graph.encoder.reach, padding=True, return_tensors="pt")
        inputs, axes = {name: batch[name] for name in ("input_ids", "attention_mask")}, {0: "rows", 1: "tokens"}
    else:
        inputs, axes = {"embedding": torch.zeros(3, _width(model))}, {0: "rows"}
    try:
        with _quiet(), torch.no_grad():
            program = torch.onnx.export(
                graph,
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=["probabilities" if model.classes else "prediction"],
                dynamic_shapes=((axes,) * len(inputs),),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        raise FairsearchError(f"torch cannot write this model as ONNX ({cause}). Use --model instead.") from error
    assert program is not None
    for node in program.model.graph.all_nodes():  # They tell where on this machine each line of code lies.
        node.metadata_props.clear()
    program.save(path)


def _config(model: Model, encoder: Encoder | None) -> dict[str, Any]:
    names = model.classes or [model.description["data"]["label"] or "value"]
    problems = {"class": "single_label_classification", "tags": "multi_label_classification", "number": "regression"}
    return {
        "problem_type": problems[model.target.kind],
        "id2label": dict(enumerate(names)),
        "label2id": {name: index for index, name in enumerate(names)},
        **({"max_length": encoder.reach} if encoder else {"width": _width(model)}),
    }


def _check(model: Model, folder: Path) -> None:
    """Run the files as their user will, on made-up rows: together, which pads them, and each alone."""
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    session = InferenceSession(folder / GRAPH, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)) if model.takes_texts else None

    def run(rows: Any) -> np.ndarray:
        if not tokenizer:
            return session.run(None, {"embedding": rows})[0]
        found = tokenizer.encode_batch(rows)
        ids, mask = [each.ids for each in found], [each.attention_mask for each in found]
        return session.run(None, {"input_ids": ids, "attention_mask": mask})[0]

    vectors = np.random.default_rng(0).normal(size=(8, _width(model))) * np.geomspace(0.01, 1, 8)[:, None]
    rows: Any = list(_TEXTS) if tokenizer else vectors.astype(np.float32)
    ours, unit = model.predict(rows), getattr(model.target, "deviation", 1)
    expected = ours.probabilities if model.classes else np.array(ours.labels)[:, None]
    try:
        found = run(rows), np.concatenate([run(rows[at : at + 1]) for at in range(len(rows))])
    except Exception as error:  # onnxruntime's errors share no other base.
        raise FairsearchError(f"The ONNX graph does not run, so it was not kept: {error}") from error
    if not np.allclose(found, expected, rtol=1e-5, atol=_TOLERANCE * unit):
        raise FairsearchError(
            f"The ONNX graph's answers differ from the model's by up to {np.abs(found - expected).max():.2g}, so it "
            "was not kept. Use --model instead."
        )


def _width(model: Model) -> int:
    return model.classifier.shapes[0][0]


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter has much to say that concerns only its own developers."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
