"""The model card: what one exported training is, and its own scores."""

from typing import Any

import numpy as np

from fairsearch.metrics.counts import ROWS, number
from fairsearch.metrics.rates import true_positive_rates
from fairsearch.report.escaping import markdown
from fairsearch.report.grid import Grid, points, setting


def model_card(model: dict[str, Any]) -> str:
    select, scores = model["select"], model["scores"]
    measures = Grid(
        ["measure", "validation", "test"],
        [[name, points(value, 2), points(scores["test"][name], 2)] for name, value in scores["validation"].items()],
        ["validation", "test"],
        f"In points. Performance is {select['performance']}, and fairness 100 minus {select['fairness']}. "
        "Validation chose this model, so expect the test scores.",
    )
    counts = np.array(model["test_counts"])
    rates = true_positive_rates(counts, select["min_cell"])
    cells = Grid(
        ["class", "group", "test rows", "true-positive rate"],
        [
            [label, group, str(counts[ROWS, g, c]), points(number(rates[g, c]))]
            for c, label in enumerate(model["classes"])
            for g, group in enumerate(model["groups"])
        ],
        ["test rows", "true-positive rate"],
        f"A cell with under {select['min_cell']} rows has no rate, and counts in no gap.",
    )
    settings = Grid(["setting", "value"], [[name, setting(value)] for name, value in model["params"].items()])
    notes = [
        "Fairness was measured for the groups below, on this data. It says nothing of other groups or other data.",
        *(["The data is synthetic."] if model["synthetic"] else []),
        *(
            ["Its weights had not been kept, so it was trained and measured again for this export."]
            if model["retrained"]
            else []
        ),
        *model["warnings"],
    ]
    reads = f"texts, through the included copy of {markdown(model['encoder_name'])}" if model["encoder"] else "vectors"
    needs = "each row's sensitive attribute too" if model["sensitive"] else "no sensitive attribute"
    bullets = "".join(f"- {markdown(note)}\n" for note in notes)
    return f"""# {markdown(model["search"])}: {model["id"]}, seed {model["seed"]}

A classifier trained by fairsearch {model["versions"]["fairsearch"]} with the method `{model["params"]["method"]}`,
at its checkpoint of epoch {model["checkpoint"]}. It reads {reads}, and needs {needs}.
The data's fingerprint is {model["fingerprint"]}.

Use it with `fairsearch predict FOLDER TABLE`, `fairsearch.load_model(FOLDER)` or `mlflow.pyfunc.load_model(FOLDER)`.

## Limits

{bullets}
## This model's scores

{measures.to_markdown()}
## By class and group

{cells.to_markdown()}
## Settings

{settings.to_markdown()}"""
