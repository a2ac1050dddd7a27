"""Ways to turn the folds of a fine-tuned model into one network, beside the folds' mean.

python -m benchmarks.one_network DATA [--task admissions] [--rows 2400]
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.tasks import TASKS, Task
from fairsearch.cluster.jobs import InProcess
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.files import open_search
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers, trains_in_bfloat16
from fairsearch.predictors import Inputs, Network, Predictor, Shifted, Tuned
from fairsearch.search.classify.task import ClassifyTask
from fairsearch.search.driver import Driver
from fairsearch.search.ledger import Ledger
from fairsearch.search.task import Watcher
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, to_tensor
from fairsearch.training.tuning import Tuning, tune

MODEL = {"method": "balanced", "hidden_layers": 0, "lr": 0.01, "weight_decay": 0.2, "strength": 0.7, "epochs": 20}
MODEL |= {"eval_every": 20, "n_d": 10, "batch_size": 512, "standardise": True, "schedule": "linear"}
TUNING = Tuning(layers=2, lr=2e-4, epochs=2)


def searched(task: Task, rows: int, folder: Path) -> ClassifyTask:
    """One configuration, fine-tuned in three folds of `rows` rows, shifted, and tested on as many others."""
    table = pd.DataFrame({"text": task.texts, "label": task.labels, "group": task.groups}).drop_duplicates("text")
    table = table.sample(2 * rows, random_state=0).assign(split=["train"] * rows + ["test"] * rows)
    balanced = task.measures.performance == "balanced_accuracy"
    file = {
        "data": {"path": table, "text": "text", "label": "label", "sensitive": "group", "split": "split"},
        "encoder": {"finetune": {"leaders": 1}},
        "model": MODEL | {"class_weights": "balanced" if balanced else "none"},
        "search": {"seeds": 1, "folds": 3, "baseline": False},
        "select": {"performance": task.measures.performance, "adjust": True, "finalists": 0},
    }
    search = ClassifyTask(open_search(file, {}), ClusterFile())
    Driver(search, Ledger(folder), InProcess(), Watcher(), lambda results: None).run()
    return search


def compare(search: ClassifyTask, rows: int) -> None:
    context, params = search.context, search.ledger.configurations
    id = next(id for id, each in params.items() if "finetune_layers" in each and each.get("adjust") == 0.08)
    teacher, problem = context.stored(id, 0).predictor(), context.problems[""]
    assert isinstance(teacher, Shifted)
    tuned = teacher.base
    assert isinstance(tuned, Tuned)
    encoder, texts = Encoder(context.preparation.encodings[""].folder), context.preparation.texts()
    seen, test = (
        Inputs(
            texts=own,
            encoder=encoder,
            encoded=to_tensor(problem.splits[split].vectors),
            tops={TUNING.layers: TopLayers(encoder, own, TUNING.layers, bfloat16=trains_in_bfloat16("cpu"))},
        )
        for split, own in (("train", texts[:rows]), ("test", texts[rows:]))
    )
    expected = teacher.scores(replace(test, name="test"))

    def show(name: str, outputs: np.ndarray) -> None:
        scores = problem.measures.scores(problem.counts_of_outputs("test", outputs))
        same = 100 * np.mean(outputs.argmax(1) == expected.argmax(1))
        print(f"| {name} | {scores['performance']:.1f} / {scores['fairness']:.1f} | {same:.1f} |", flush=True)

    def refitted() -> Predictor:
        kind, top = METHODS[params[id]["method"]], seen.top(TUNING.layers)
        method = kind([kind.settings_class.pick(params[id])], Placed(problem), 0)
        top.reset()
        tune(top, method, np.arange(rows), TUNING)
        head = method.for_raw_inputs(method.classifier.weights)
        return Tuned(Network(type(head), head.shapes, head.weights.numpy()), TUNING.layers, [top.weights()])

    print("| way | performance / fairness | same label, % |\n|---|---|---:|")
    show("the folds' mean, shifted", expected)
    tops = [{name: np.mean([top[name] for top in tuned.tops], axis=0) for name in tuned.tops[0]}]
    averaged = Tuned(replace(tuned.head, weights=tuned.head.weights.mean(0, keepdims=True)), TUNING.layers, tops)
    show("weights averaged, shifted", replace(teacher, base=averaged).scores(test))
    show("trained again on all rows, shifted", replace(teacher, base=refitted()).scores(test))
    taught = replace(teacher, base=replace(tuned, known={"seen": tuned.scores(seen)}))
    for epochs in (0, 1, 2):
        student = Tuned.distilled(taught, replace(seen, name="seen"), replace(TUNING, epochs=epochs), 0)
        show(f"distilled, {epochs} epochs", student.scores(test))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--task", choices=TASKS, default="admissions")
    parser.add_argument("--rows", type=int, default=2400)
    parser.add_argument("--runs", type=Path, help="Keep the search here, so that a second run need not train it.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.runs or Path(scratch)) / options.task
        compare(searched(Task(options.task, options.data), options.rows, folder), options.rows)
