"""Exporting a repaired classifier for `transformers`."""

import logging
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from fairsearch.api.models import choose_model
from fairsearch.api.results import Search
from fairsearch.progress import Progress, silent
from fairsearch.report.card import model_card
from fairsearch.serving.model import Model
from fairsearch.serving.package import check_destination, new_folder
from fairsearch.serving.repaired import write_classifier

log = logging.getLogger(__name__)

_USE = 'Use it as you used the original: `transformers.pipeline("text-classification", FOLDER)`.'


def export_transformers(
    search: Search,
    folder: str | Path,
    *,
    id: str | None = None,
    where: Iterable[str] | str = (),
    seed: int | None = None,
    partial: bool = False,
    confidence: float | None = None,
    progress: Progress = silent,
) -> Path:
    """Write the repaired classifier that `export_model` would write, in the original's architecture."""
    check_destination(folder := Path(folder).expanduser())
    chosen = choose_model(
        search, id=id, where=where, seed=seed, partial=partial, confidence=confidence, progress=progress
    )
    with tempfile.TemporaryDirectory(prefix="fairsearch-") as scratch, new_folder(folder) as whole:
        write_classifier(Model(chosen.write(Path(scratch))), whole)
        card = re.sub("(?m)^Use it with .*", _USE, model_card(chosen.description))
        (whole / "README.md").write_text(card, encoding="utf-8")
    log.info("Wrote %s: %s.", folder, chosen)
    return folder
