"""A continuous attribute, a number and tags, beside a plain scikit-learn model, with every row predicted out of fold.

python -m benchmarks.kinds DATA_FOLDER [--tasks age,anxiety,concepts] [--folds 3]

Inside each outer fold, `init`, `tune`, `export` and `predict` run untouched on ready vectors. `audit` then measures
the pooled predictions. docs/reference/results.md names the data.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

import fairsearch
from benchmarks.tasks import OUTER_FOLDS, encoded
from fairsearch.data.splits import deal, find_units
from fairsearch.report.grid import span


def plain_classes(vectors: np.ndarray, labels: pd.Series, new: np.ndarray) -> Any:
    model = LogisticRegression(class_weight="balanced", max_iter=300)
    search = GridSearchCV(model, {"C": [0.0003, 0.001, 0.003, 0.01]}, cv=3, scoring="balanced_accuracy")
    return search.fit(vectors, labels).predict(new)


def plain_number(vectors: np.ndarray, labels: pd.Series, new: np.ndarray) -> Any:
    return RidgeCV(np.logspace(1, 5, 17)).fit(vectors, labels).predict(new)


def plain_tags(vectors: np.ndarray, labels: pd.Series, new: np.ndarray) -> Any:
    tags, model = labels.str.get_dummies(), OneVsRestClassifier(LogisticRegression(max_iter=300))
    search = GridSearchCV(model, {"estimator__C": [0.003, 0.01, 0.03]}, cv=3, scoring="f1_micro")
    return ["|".join(tags.columns[row > 0]) for row in search.fit(vectors, tags.to_numpy()).predict(new)]


@dataclass(frozen=True)
class Task:
    file: str
    label: str
    kind: str
    sensitive: str
    plain: Any
    performance: str
    author: str | None = None


TASKS = {
    "age": Task("neiss.csv", "admitted", "class", "age:continuous", plain_classes, "balanced_accuracy"),
    "anxiety": Task("worry.csv", "anxiety", "number", "sex", plain_number, "r2", author="author"),
    "concepts": Task("happy_concepts.csv", "concepts", "tags", "parent", plain_tags, "micro_f1"),
}


def searched(task: Task, train: pd.DataFrame, new: pd.DataFrame, sensitive: str, name: str) -> dict[str, list[Any]]:
    """The winner's predictions, and those of the best-performing model that halves the baseline's validation gap."""

    def predictions(id: str) -> list[Any]:
        model = fairsearch.export_model(results, tempfile.mkdtemp(dir=scratch), id=id)
        return [value for chunk in fairsearch.predict(model, new[["vector"]]) for value in chunk["prediction"]]

    with tempfile.TemporaryDirectory() as scratch:
        train.to_parquet(path := Path(scratch) / "rows.parquet")
        file = fairsearch.init(path, path.with_suffix(".yaml"), label=task.label, sensitive=sensitive, kind=task.kind)
        results = fairsearch.tune(file.path, runs=scratch, overrides={"data.group": task.author})
        found = {name: predictions(results.best.id)}
        if sensitive == task.sensitive:
            halfway = (100 + results.baseline.validation["fairness"]) / 2
            changes = {"data.group": task.author, "select.where": f"fairness>={halfway:.1f}", "select.finalists": 0}
            results = fairsearch.tune(file.path, runs=scratch, overrides=changes)
            passing = [entry for entry in results.ranked() if entry.eligible] or results.ranked()[:1]
            found[f"{name}, half the gap"] = predictions(
                max(passing, key=lambda each: each.validation["performance"]).id
            )
        return found


def measure(task: Task, folder: Path, folds: int) -> None:
    column, _, continuous = task.sensitive.partition(":")
    table = pd.read_csv(folder / task.file).dropna(subset=["text", task.label, column], ignore_index=True)
    vectors = encoded(texts := table["text"].str.strip().tolist())
    units = find_units(texts, *([table[task.author].astype(str).tolist()] if task.author else []))
    fold_of = deal(units, np.zeros(len(table), int), [1 / OUTER_FOLDS] * OUTER_FOLDS, seed=0)
    table = table[[task.label, column, *filter(None, [task.author])]].assign(vector=list(vectors))
    searches = {"fairsearch": task.sensitive}
    if continuous:
        table["half"], searches["fairsearch, cut at the median"] = table[column] > table[column].median(), "half"
    tested = []
    for fold in range(folds):
        known, new = fold_of != fold, table[fold_of == fold].copy()
        scaled = StandardScaler().fit(vectors[known]).transform(vectors)
        new["plain"] = task.plain(scaled[known], table[task.label][known], scaled[~known])
        for name, sensitive in searches.items():
            new = new.assign(**searched(task, table[known], new, sensitive, name))
        tested.append(new)
    found = fairsearch.audit(
        pd.concat(tested).drop(columns="vector"),
        label=task.label,
        kind=task.kind,
        sensitive={"column": column, "continuous": bool(continuous)},
        prediction=[name for name in tested[0] if name not in table],
        performance=task.performance,
    )
    for name, each in found.models.items():
        scores = ", ".join(f"{score} {value:.1f}" for score, value in each.scores.items() if value is not None)
        print(f"{task.label}, {name}: {scores}; true fairness {span(each.intervals['fairness'])}")
    for each in found.differences:
        changes = (f"{role} {each.scores[role]:+.1f} ({span(ends)})" for role, ends in each.intervals.items())
        print(f"  {each.model} minus {each.minus}: {', '.join(changes)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the tasks' files")
    parser.add_argument("--tasks", default=",".join(TASKS))
    parser.add_argument("--folds", type=int, default=OUTER_FOLDS, help="run only the first so many")
    options = parser.parse_args()
    for name in options.tasks.split(","):
        measure(TASKS[name], options.data, options.folds)


if __name__ == "__main__":
    main()
