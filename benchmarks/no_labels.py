"""A search on a table without its sensitive column, scored against the true groups, out of fold.

python -m benchmarks.no_labels DATA [--task bios --swaps gender] [--folds 3]

In each outer fold, `init --swaps` and `tune` run on the texts and labels alone, without fine-tuning.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import fairsearch
from benchmarks.tasks import OUTER_FOLDS, Task
from fairsearch.metrics.estimates import estimate
from fairsearch.predictors import Inputs


def predictions(task: Task, fold: int, swaps: str, folder: Path) -> dict[str, np.ndarray]:
    """Of the fold's rows, by the recommended model, the best one of WFC, and the plain one."""
    train, texts = task.folds != fold, np.array(task.texts)
    pd.DataFrame({"text": texts[train], "label": task.classes[task.labels[train]]}).to_csv(folder / "rows.csv")
    draft = fairsearch.init(folder / "rows.csv", folder / "rows.yaml", text="text", label="label", swaps=swaps)
    results = fairsearch.tune(draft.path, runs=folder, overrides={"encoder.finetune": False})
    wfc = next(entry for entry in results.ranked() if entry.params["method"] == "wfc")
    print(f"fold {fold}: {results.verdict.outcome}; {results.best.params}; on test {results.best.test}", flush=True)
    found = {}
    for name, entry in {"recommended": results.best, "best WFC": wfc, "plain": results.baseline}.items():
        model = fairsearch.load_model(fairsearch.export_model(results, folder / name, id=entry.id))
        # Its encoder would only compute again what the cache holds.
        vectors = np.hstack(
            [task.vectors[~train], model.encoder.words.of(model.encoder.tokens(texts[~train].tolist()))]
        )
        outputs = model.predictor.scores(Inputs(encoded=torch.tensor(vectors)))
        found[name] = np.searchsorted(task.classes, np.array(results.facts["classes"])[outputs.argmax(1)])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the task's file")
    parser.add_argument("--task", default="bios")
    parser.add_argument("--swaps", default="gender")
    parser.add_argument("--folds", type=int, default=OUTER_FOLDS, help="run only the first so many")
    options = parser.parse_args()
    task, runs = Task(options.task, options.data), []
    for fold in range(options.folds):
        with tempfile.TemporaryDirectory() as scratch:
            runs.append(predictions(task, fold, options.swaps, Path(scratch)))
    truth = task.rows[np.concatenate([np.flatnonzero(task.folds == fold) for fold in range(options.folds)])]
    print(f"| {task.name} | performance | fairness | its 95% interval |")
    for name in runs[0]:
        counts = truth.tally(np.concatenate([run[name] for run in runs]))
        low, high = estimate(counts[None], task.measures, "fairness").interval()
        print("| {} | {:.1f} | {:.1f} | {:.1f} to {:.1f} |".format(name, *task.measures.point(counts), low, high))


if __name__ == "__main__":
    main()
