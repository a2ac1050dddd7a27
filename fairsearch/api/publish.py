"""What follows from a ledger and can be made again: the MLflow runs, the page, and the parent's artifacts."""

import tempfile
from pathlib import Path

from fairsearch.api.export import render_configuration
from fairsearch.api.results import results_of
from fairsearch.progress import Progress, silent
from fairsearch.report.page import render_page
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.classify.lineage import family_of
from fairsearch.search.ledger import Ledger
from fairsearch.search.records import QUOTING_NOTE
from fairsearch.search.results import Results
from fairsearch.storage import write_atomically
from fairsearch.tracking.archive import write_archive
from fairsearch.tracking.tracker import Tracker

PAGE = "report.html"


def publish(ledger: Ledger, tracker: Tracker, progress: Progress = silent, *, keep_ids: bool = False) -> Results:
    """With `keep_ids`, the ledger goes on naming the runs of another store."""
    run_ids = tracker.finish(results_of([ledger]), progress)
    if run_ids and not keep_ids:
        ledger.set_note(run_ids)
    results = results_of([ledger])
    write_atomically(ledger.folder / PAGE, render_page(results, with_texts=True))
    if run_ids:
        with tempfile.TemporaryDirectory() as scratch:
            tracker.attach(_artifacts(ledger, results, Path(scratch)))
    return results


def _artifacts(ledger: Ledger, results: Results, folder: Path) -> list[Path]:
    """Users' texts never go to MLflow."""
    texts = {PAGE: render_page(results, with_texts=False)}
    files = [file for file in ledger.files() if file.stem != QUOTING_NOTE]
    files += ledger.folder.glob("demonic/*.safetensors")
    if results.best:
        texts |= {f"best.{format}": render_configuration(results, results.best, format) for format in ("yaml", "json")}
        ids = family_of(results.best.id, results.params) if isinstance(results, ClassifyResults) else [results.best.id]
        files += [file for id in ids for file in ledger.folder.glob(f"weights/{id}-*.safetensors")]
    for name, text in texts.items():
        write_atomically(folder / name, text)
    return [write_archive(ledger.folder, files, folder), *(folder / name for name in texts)]
