"""Exporting a trained model as one ONNX graph."""

import logging
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from fairsearch.api.models import choose_model
from fairsearch.api.results import Search
from fairsearch.errors import InputError
from fairsearch.progress import Progress, silent
from fairsearch.serving.model import Model
from fairsearch.serving.onnx import check_installed, write_onnx
from fairsearch.serving.package import check_destination

log = logging.getLogger(__name__)

_USE = "Run `model.onnx` with `onnxruntime`, on {}. `config.json` names its outputs."


def export_onnx(
    search: Search | Model,
    folder: str | Path,
    *,
    id: str | None = None,
    where: Iterable[str] | str = (),
    seed: int | None = None,
    partial: bool = False,
    confidence: float | None = None,
    progress: Progress = silent,
) -> Path:
    """Write the model that `export_model` would write, or one from `load_model`, to a new folder as ONNX.

    The folder has `model.onnx`, `config.json`, the card, and for texts `tokenizer.json`.
    """
    check_installed()
    check_destination(folder := Path(folder).expanduser())
    if isinstance(search, Model) and (id or where or seed is not None or partial or confidence):
        raise InputError("An exported model is chosen already. To choose another, give its search.")
    with tempfile.TemporaryDirectory(prefix="fairsearch-") as scratch:
        if not isinstance(model := search, Model):
            chosen = choose_model(
                model, id=id, where=where, seed=seed, partial=partial, confidence=confidence, progress=progress
            )
            model = Model(chosen.write(Path(scratch)))
        use = _USE.format("what `tokenizer.json` makes of the texts" if model.takes_texts else "float32 vectors")
        source = model.folder / "README.md"
        card = re.sub("(?m)^Use it with .*", use, source.read_text(encoding="utf-8")) if source.exists() else use
        progress("Writing ONNX", 0, 1)
        write_onnx(model, folder, card=card)
        progress("Writing ONNX", 1, 1)
    size = sum(file.stat().st_size for file in folder.iterdir())
    log.info("Wrote %s: %s, in %.1f MB. Its answers were checked.", folder, model.description["id"], size / 1e6)
    return folder
