"""How often a search's verdict is wrong, over small searches whose winners' true fairness is known.

python -m benchmarks.verdicts [--searches 180]

Each table is drawn from a known population, and 200,000 more of its rows give a winner's true fairness. Only a
third of the searches have shifts, which close most gaps, so that many winners lie near their bound.
"""

import argparse
import logging
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from fairsearch.cluster.jobs import InProcess
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.files import open_search
from fairsearch.predictors import Inputs
from fairsearch.search.classify.entries import ClassifyConfiguration
from fairsearch.search.classify.task import ClassifyTask
from fairsearch.search.driver import Driver
from fairsearch.search.ledger import Ledger
from fairsearch.search.task import Watcher
from fairsearch.training.problem import to_tensor

MODEL = {"hidden_layers": 0, "lr": 0.05, "epochs": 4, "eval_every": 4, "n_d": 10, "batch_size": 256}
MODEL |= {"standardise": True, "schedule": "linear"}
WIDTH, POPULATION, CONFIDENCE = 12, 200_000, 0.95


def draw(rng: np.random.Generator, rows: int, skew: float, harder: float) -> tuple[np.ndarray, ...]:
    """The group goes with the class in `skew` of the rows, shows in the vector, and has a weaker sign of its class."""
    labels = rng.integers(2, size=rows)
    groups = np.where(rng.random(rows) < skew, labels, 1 - labels)
    vectors = rng.normal(size=(rows, WIDTH)).astype(np.float32)
    vectors[:, 0] += (2 * labels - 1) * (1.3 - harder * groups)
    vectors[:, 1] += 2 * groups - 1
    return vectors, labels, groups


def simulate(seed: int, folder: Path) -> Counter[str]:
    rng = np.random.default_rng(seed)
    rows, bound = rng.choice([2000, 4000, 8000]), rng.integers(80, 99)
    population = rng.uniform(0.6, 0.8), rng.choice([0, 0.2, 0.4, 0.6])
    vectors, labels, groups = draw(rng, rows, *population)
    table = pa.table({"x": pa.FixedSizeListArray.from_arrays(vectors.ravel(), WIDTH), "y": labels, "g": groups})
    file = {
        "data": {"path": table, "embedding": "x", "label": "y", "sensitive": "g", "holdout": 0.25},
        "model": MODEL,
        "space": {"method": "balanced", "strength": [0.3, 0.7, 1.1]},
        "search": {"seeds": 1, "folds": 3},
        "select": {"where": f"fairness>={bound}", "confidence": CONFIDENCE, "adjust": seed % 3 == 0, "finalists": 0},
    }
    task = ClassifyTask(open_search(file, {}), ClusterFile())
    Driver(task, Ledger(folder), InProcess(), Watcher(), lambda results: None).run()
    if (best := (results := task.results()).best) is None:
        return Counter(["no winner"])
    others, truth, group = draw(rng, POPULATION, *population)

    def true_fairness(entry: ClassifyConfiguration) -> float:
        right = (
            task.context.stored(entry.id, 0).predictor().scores(Inputs(encoded=to_tensor(others))).argmax(1) == truth
        )
        recall = np.array([[right[(truth == c) & (group == g)].mean() for c in (0, 1)] for g in (0, 1)])
        return 100 - 100 * float(np.sqrt(np.mean(np.ptp(recall, axis=0) ** 2)))

    room = true_fairness(best) - bound
    kind = "misses the bound" if room < 0 else "meets it by under 5 points" if room < 5 else "meets it by 5 or more"
    as_measured = ["as measured"] * bool(best.test["fairness"] >= bound)
    return Counter(f"{kind}: {each}" for each in ["all", results.verdict.outcome, *as_measured])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=180)
    logging.disable(logging.WARNING)
    found: Counter[str] = Counter()
    for seed in range(parser.parse_args().searches):
        with tempfile.TemporaryDirectory() as scratch:
            found += simulate(seed, Path(scratch))
    print(
        "| the winner truly | searches | pass | unknown | fail | meets it on test as measured |\n|---"
        + "|---:" * 5
        + "|"
    )
    for kind in ("misses the bound", "meets it by under 5 points", "meets it by 5 or more"):
        counts = (found[f"{kind}: {each}"] for each in ("all", "pass", "unknown", "fail", "as measured"))
        print(f"| {kind} | {' | '.join(map(str, counts))} |")
    print(f"No winner: {found['no winner']}")
