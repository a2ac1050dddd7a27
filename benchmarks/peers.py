"""fairsearch as a user runs it, beside its peers, with every row predicted out of fold.

python -m benchmarks.peers DATA [--tasks bios,tweets] [--texts | --vectors] [--labels 300 --draws 3] [--keep DIR]

Inside each of three outer folds, `init`, `tune`, `export` and `predict` run untouched. With --labels, the table
that anything is given holds only so many sensitive labels; the others are read by the scoring alone.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

import fairsearch
from benchmarks import rivals
from benchmarks.probes import GROUPS, Probes
from benchmarks.tasks import OUTER_FOLDS, TASKS, Task
from fairsearch.metrics.estimates import estimate
from fairsearch.metrics.intervals import bootstrap, difference, interval
from fairsearch.predictors import Inputs

FROZEN, TUNED, FROM_VECTORS = "fairsearch", "fairsearch, fine-tuned", "fairsearch on vectors"
NO_WORDS = "fairsearch without words"
_OVERRIDES = {FROZEN: {"encoder.finetune": False}, NO_WORDS: {"encoder.finetune": False, "encoder.words": False}}

Run = dict[str, Any]
"""`predictions` of `Probes.texts` by the model's name, `seconds`, and fairsearch's `winner` and `interval`."""


def run_fairsearch(
    probes: Probes, train: np.ndarray, groups: np.ndarray, new: np.ndarray, name: str, runs: Path
) -> Run:
    def inputs(texts: list[str]) -> pd.DataFrame:
        return pd.DataFrame({"vector": list(task.encoded(texts))} if name == FROM_VECTORS else {"text": texts})

    def predictions(**choice: str) -> list[int]:
        model = fairsearch.export_model(results, Path(scratch) / f"model{len(choice)}", **choice)
        if name in _OVERRIDES:  # Its encoder would only compute again what the cache holds.
            loaded, vectors = fairsearch.load_model(model), task.encoded(texts)
            assert all(results.settings["encoder"][key] == value for key, value in task.encoder.items())
            if words := loaded.encoder.words:
                vectors = np.hstack([vectors, words.of(loaded.encoder.tokens(texts))])
            outputs = loaded.predictor.scores(Inputs(encoded=torch.tensor(vectors)))
            found = np.array(results.facts["classes"])[outputs.argmax(1)]
        else:
            found = pd.concat(map(pd.DataFrame, fairsearch.predict(model, inputs(texts))))["prediction"].to_numpy(str)
        return np.searchsorted(task.classes, found).tolist()

    task, texts = probes.task, probes.texts(new)
    table = inputs([task.texts[row] for row in train])
    table = table.assign(label=task.classes[task.labels[train]], group=np.append(task.group_names, "")[groups])
    if task.validates.any():
        table["split"] = np.where(task.validates[train], "validation", "train")
    with tempfile.TemporaryDirectory() as scratch:
        table.to_parquet(path := Path(scratch) / "rows.parquet")
        started = time.monotonic()
        file, swaps = path.with_name(f"{Path(scratch).name}.yaml"), None if probes.with_swaps else "none"
        fairsearch.init(path, file, label="label", sensitive="group", swaps=swaps)
        results = fairsearch.tune(file, runs=runs, overrides=_OVERRIDES.get(name, {}))
        assert results.best is not None, results.warnings
        assert results.settings["select"]["performance"] == task.measures.performance
        run: Run = {"predictions": {name: predictions()}, "seconds": time.monotonic() - started}
        if (groups < 0).any() and name != TUNED:
            wfc = next(entry for entry in results.ranked() if entry.params["method"] == "wfc")
            run["predictions"]["fairsearch, best WFC"] = predictions(id=wfc.id)
    winner = {key: results.best.params.get(key) for key in ("method", "pairing", "finetune_layers", "adjust")}
    return run | {"winner": winner, "interval": results.best.details["intervals"]["test"]["fairness"]}


def run_rival(probes: Probes, train: np.ndarray, groups: np.ndarray, new: np.ndarray, name: str) -> Run:
    def scaled(vectors: np.ndarray) -> np.ndarray:
        return (vectors - known.mean(0)) / np.maximum(known.std(0), 1e-4)

    task, texts = probes.task, probes.texts(new)
    known, validates = task.vectors[train], task.validates[train] if task.validates.any() else None
    rows = rivals.Rows(scaled(known), task.labels[train], groups, task.measures, validates=validates)
    asked: Any = scaled(task.encoded(texts))
    if name == "script with swaps" and len(own := np.flatnonzero(np.isin(train, list(probes.augmented)))):
        rows = replace(rows, copies=(own, scaled(task.encoded([probes.augmented[row] for row in train[own]]))))
    started = time.monotonic()
    if name in rivals.ON_WORDS:
        vectors = np.vstack([rows.vectors, asked]) if name.endswith("both") else None
        features = rivals.with_words([task.texts[row] for row in train] + texts, len(train), vectors)
        rows, asked = replace(rows, vectors=features[: len(train)], grid=rivals.FOR_WORDS), features[len(train) :]
    found = (rivals.ALWAYS | rivals.ON_WORDS | rivals.FOR_TWO_CLASSES)[name](rows, asked, probes.groups(new))
    return {"predictions": {name: found.tolist()}, "seconds": time.monotonic() - started}


def runners(task: Task, options: argparse.Namespace, kept: Path) -> dict[str, Callable[..., Run]]:
    names = [name for name in rivals.ALWAYS if options.swaps or "swaps" not in name]
    if options.labels is None:
        names += rivals.ON_WORDS if options.mode != FROM_VECTORS else ()
        names += rivals.FOR_TWO_CLASSES if options.libraries and len(task.classes) == 2 and task.n_folds > 1 else ()
    found = {name: partial(run_rival, name=name) for name in names if "parity" not in name or find_spec("error_parity")}
    for name in () if options.peers_only else [*[NO_WORDS] * options.without_words, options.mode]:
        found[name] = partial(run_fairsearch, name=name, runs=kept / "runs")
    return found


def measure(task: Task, options: argparse.Namespace, kept: Path) -> None:
    """A draw's folds are pooled, and the scores are means over the draws."""
    probes, runs = Probes(task, with_swaps=options.swaps), {}
    folds = [np.flatnonzero(task.folds == fold) for fold in range(min(options.folds, task.n_folds))]
    for name, run in runners(task, options, kept).items():
        for draw, fold in np.ndindex(options.draws, len(folds)):
            file = (
                kept
                / f"{task.name} {options.rows} {options.swaps} {options.labels} {name.strip('*')} {draw} {fold}.json"
            )
            if not file.exists():
                train, new = np.flatnonzero(task.folds != fold), np.flatnonzero(task.folds == fold)
                groups = task.few_groups(train, options.labels, draw * OUTER_FOLDS + fold)
                file.write_text(json.dumps(run(probes, train, groups, new)))
            runs.setdefault(name, {})[draw, fold] = json.loads(file.read_text())
    truth, rows, answers = task.rows[np.concatenate(folds)], {}, {}
    for own in runs.values():
        for model in own[0, 0]["predictions"]:
            answers[model] = [
                [(new, np.array(own[draw, fold]["predictions"][model])) for fold, new in enumerate(folds)]
                for draw in range(options.draws)
            ]
            by_draw = [np.concatenate([found[: len(new)] for new, found in each]) for each in answers[model]]
            counts = np.stack(list(map(truth.tally, by_draw)))
            samples = bootstrap(truth, np.array(by_draw), task.measures)
            rows[model] = counts, samples, np.mean([each["seconds"] for each in own.values()])
    _print_table(task, rows)
    if options.swaps:
        _print_swaps(probes, answers)
    for (draw, fold), run in runs.get(options.mode, {}).items():
        new, predictions = folds[fold], np.array(run["predictions"][options.mode][: len(folds[fold])])
        found = task.measures.point(task.rows[new].tally(predictions))[1]
        low, high = run["interval"]
        held = "holds" if low <= found <= high else "MISSES"
        print(f"draw {draw}, fold {fold}: {low:.1f} to {high:.1f} {held} {found:.1f}; {run['winner']}", flush=True)


def _print_table(task: Task, rows: dict[str, tuple[np.ndarray, np.ndarray, float]]) -> None:
    def distance(points: np.ndarray, plain: np.ndarray) -> np.ndarray:
        """Performing better than the better plain model is no distance."""
        return np.hypot(np.maximum(plain[..., 0] - points[..., 0], 0), 100 - points[..., 1])

    def span(ends: Any) -> str:
        return f"({ends[0]:+.1f} to {ends[1]:+.1f})"

    points = {name: task.measures.point(counts).mean(0) for name, (counts, _, _) in rows.items()}
    anchor = max((name for name in rows if name.startswith("plain")), key=lambda name: points[name][0])
    peers = [name for name in rows if not name.startswith("fairsearch") and not name.endswith("*")]
    best = min(peers, key=lambda name: float(distance(points[name], points[anchor])))
    plain, script = rows[anchor][1], rows[best][1]
    print(f"\n| {task.name} | performance | fairness | distance | minus {best!r}, with 95% intervals | seconds |")
    for name, (counts, samples, seconds) in rows.items():
        fairness = [estimate(each, task.measures, "fairness") for each in (counts, rows[best][0])]
        own, theirs = (float(distance(points[each], points[anchor])) for each in (name, best))
        spread = distance(samples, plain) - distance(script, plain)
        changes = (
            f"performance {span(interval(samples[:, 0] - script[:, 0]))}, "
            f"fairness {span(difference(fairness[0], fairness[1], np.stack([samples[:, 1], script[:, 1]])))}, "
            f"distance {span(interval(spread - np.nanmean(spread) + own - theirs))}"
        )
        print(f"| {name} | {points[name][0]:.1f} | {points[name][1]:.1f} | {own:.1f} | {changes} | {seconds:.0f} |")


def _print_swaps(probes: Probes, answers: dict[str, list[list[tuple[np.ndarray, np.ndarray]]]]) -> None:
    """`answers` are by model, draw and fold. The templates' figures are means over those models."""
    kinds = GROUPS if probes.is_hateful else ()
    templates = "".join(f" {kind}: widest gap, hateful and harmless flagged |" for kind in kinds)
    print(f"\n| {probes.task.name} | consistency | with unlisted words |{templates}")
    for name, draws in answers.items():
        cells = [f"{np.mean([probes.consistency(kind, each) for each in draws]):.1f}" for kind in probes.copies]
        if kinds:
            shares = np.mean([probes.on_templates(found) for each in draws for _, found in each], 0)
            cells += [", ".join(f"{share:.0f}" for share in each) for each in shares]
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the tasks' files")
    parser.add_argument("--tasks", default=",".join(TASKS))
    mode = {"action": "store_const", "dest": "mode", "default": FROZEN}
    parser.add_argument("--texts", const=TUNED, help="let fairsearch fine-tune", **mode)
    parser.add_argument("--vectors", const=FROM_VECTORS, help="give it ready vectors, so that it cannot swap", **mode)
    parser.add_argument("--labels", type=int, help="sensitive labels in all")
    parser.add_argument("--draws", type=int, default=1, help="of those labels")
    parser.add_argument("--folds", type=int, default=OUTER_FOLDS, help="run only the first so many")
    parser.add_argument("--rows", type=int, help="take at most so many of each split")
    parser.add_argument("--no-swaps", dest="swaps", action="store_false", help="which spares most of the encoding")
    parser.add_argument("--no-libraries", dest="libraries", action="store_false", help="Fairlearn and error-parity")
    parser.add_argument("--without-words", action="store_true", help="also search with encoder.words off")
    parser.add_argument("--peers-only", action="store_true")
    parser.add_argument("--keep", type=Path, help="keep each run's predictions here, and reuse those that are there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (kept := options.keep or Path(scratch)).mkdir(exist_ok=True)
        for name in options.tasks.split(","):
            measure(Task(name, options.data, options.rows), options, kept)


if __name__ == "__main__":
    main()
