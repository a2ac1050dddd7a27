"""The model card: what one exported training is, and its own scores."""

from typing import Any

import numpy as np

from fairsearch.metrics.counts import ROWS, number
from fairsearch.metrics.targets import target_of
from fairsearch.report.escaping import markdown
from fairsearch.report.grid import Grid, points, setting, span
from fairsearch.report.terms import MEANINGS, RATE_NAMES
from fairsearch.tables.table import plain_name


def model_card(model: dict[str, Any]) -> str:
    select, scores = model["select"], model["scores"]
    measures = Grid(
        ["measure", "validation", "test"],
        [[name, points(value, 2), points(scores["test"][name], 2)] for name, value in scores["validation"].items()],
        ["validation", "test"],
        f"In points. Performance is {select['performance']}, and fairness 100 minus {select['fairness']}. "
        "Validation chose this model, so expect the test scores."
        + (" Most groups were guessed, so every gap is an estimate." if select["groups"] == "estimated" else "")
        + (f" Gaps are of the class {select['positive']} alone." if select["positive"] else ""),
    )
    counts = np.array(model["test_counts"])
    target = target_of(model["target"])
    rates, rate = target.rates[0](counts, select["min_cell"]), RATE_NAMES[target.rates[0].name]
    cells = Grid(
        [target.part, "group", "test rows", rate],
        [
            [label, group, f"{counts[ROWS, g, c]:.0f}", points(number(rates[g, c]))]
            for c, label in enumerate(model["parts"])
            for g, group in enumerate(model["groups"])
        ],
        ["test rows", rate],
        f"The {rate} is {MEANINGS[target.rates[0].name]}. "
        f"A cell with under {select['min_cell']} rows has none, and counts in no gap.",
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

A model trained by fairsearch {model["versions"]["fairsearch"]} with the method `{model["params"]["method"]}`.
{_make_up(model)}
It reads {reads}, and needs {needs}.
The data's fingerprint is {model["fingerprint"]}.

Use it with `fairsearch predict FOLDER TABLE`, `fairsearch.load_model(FOLDER)` or `mlflow.pyfunc.load_model(FOLDER)`.

## Verdict

{_verdict(model)}

## Limits

{bullets}
{_duties(model)}## This model's scores

{measures.to_markdown()}
## By {target.part} and group

{cells.to_markdown()}
## Settings

{settings.to_markdown()}"""


def _make_up(model: dict[str, Any]) -> str:
    networks, sentences = model["networks"], []
    if model["checkpoint"]:
        sentences.append(f"It is the checkpoint of epoch {model['checkpoint']}.")
    if (count := len(networks) * (model["folds"] or 1)) > 1:
        sentences.append(f"Its scores are the mean of {count} networks'.")
    if layers := max(network["tuned_layers"] for network in networks):
        sentences.append(f"The encoder's top {layers} layers were trained with it.")
    if model["shifted"]:
        sentences.append(
            "It guesses each row's group from its input and shifts the scores by that guess, which it never gives out. "
            "Where the law forbids treating groups differently, that may count as doing so."
        )
    return " ".join(sentences)


def _duties(model: dict[str, Any]) -> str:
    if not model.get("duties"):
        return ""
    used = {plain_name(attribute["column"]) for attribute in model["data"]["sensitive"]}
    rows = []
    for name, duty in model["duties"].items():
        columns = ", ".join(column for column in duty["columns"] if plain_name(column) in used)
        rows.append([name, columns or "not measured", "; ".join(duty["citations"])])
    note = "As the search file gives them. A small gap does not show that a duty is met."
    grid = Grid(["attribute", "measured by", "protected by"], rows, [], note)
    return f"## Protected attributes\n\n{grid.to_markdown()}\n"


def _verdict(model: dict[str, Any]) -> str:
    outcome = f"**{model['verdict']}** on validation. " if model["verdict"] else ""
    lines = [outcome + markdown(model["reason"])]
    if model["fairness_corrected"] is not None:
        lines.append(
            f"On test, its true fairness is probably near {model['fairness_corrected']:.1f}, and with 95% confidence "
            f"{span(model['test_intervals']['fairness'])}. A perfectly fair model would measure about "
            f"{model['fairness_at_best']:.0f} on those rows."
        )
    return "\n\n".join(lines)
