"""The model card: what one exported training is, and its own scores."""

from typing import Any

import numpy as np

from fairsearch.errors import listed
from fairsearch.metrics.counts import ROWS, number
from fairsearch.metrics.targets import target_of
from fairsearch.report.escaping import markdown
from fairsearch.report.gaps import gap_in_words, true_gap
from fairsearch.report.grid import Grid, points, setting, span
from fairsearch.report.repair import changes_in_words
from fairsearch.report.terms import MEANINGS, RATE_NAMES
from fairsearch.tables.table import plain_name


def model_card(model: dict[str, Any]) -> str:
    select, scores = model["select"], model["scores"]
    baseline = model["baseline"]
    columns = scores | ({"baseline on test": baseline["test"]} if baseline else {})
    measures = Grid(
        ["measure", *columns],
        [[name, *(points(each.get(name), 2) for each in columns.values())] for name in scores["validation"]],
        list(columns),
        f"In points. Performance is {select['performance']}, and fairness 100 minus {select['fairness']}. "
        "Validation chose this model, so expect the test scores."
        + (f" The baseline, {baseline['id']}, is {_baseline(model)}." if baseline else "")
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
        f"A cell with under {select['min_cell']} rows has none, and is left out of the gap.",
    )
    settings = Grid(["setting", "value"], [[name, setting(value)] for name, value in model["params"].items()])
    notes = [
        "Fairness was measured for the groups below, on this data. It says nothing of other groups or other data.",
        "It repeats what its labels got wrong: every score takes them as true. A small gap does not make a use lawful.",
        *(["The data is synthetic."] if model["synthetic"] else []),
        *(
            ["Its weights had not been kept, so it was trained and measured again for this export."]
            if model["retrained"]
            else []
        ),
        *model["warnings"],
    ]
    reads = f"texts, through the included copy of {markdown(model['encoder_name'])}" if model["encoder"] else "vectors"
    reads += " and features of their words" * model.get("words", False)
    needs = "each row's sensitive attribute too" if model["sensitive"] else "no sensitive attribute"
    bullets = "".join(f"- {markdown(note)}\n" for note in notes)
    return f"""# {markdown(model["search"])}: {model["id"]}, seed {model["seed"]}

A model trained by fairsearch {model["versions"]["fairsearch"]} with the method `{model["params"]["method"]}`.
{_make_up(model)}
It reads {reads}, and needs {needs}.

## Verdict

{_verdict(model)}

## Intended use

It predicts {markdown(model["data"]["label"] or "what the original did")} for rows like those that it learnt from.
Before using it on rows from another source, time or population, measure it on some of those with
`fairsearch audit --model FOLDER`.

Use it with `fairsearch predict FOLDER TABLE`, `fairsearch.load_model(FOLDER)` or `mlflow.pyfunc.load_model(FOLDER)`.

## Data

{_data(model)}

## Limits

{bullets}
{_duties(model)}## This model's scores

{measures.to_markdown()}
## By {target.part} and group

{cells.to_markdown()}
## Settings

{settings.to_markdown()}"""


def _baseline(model: dict[str, Any]) -> str:
    return "the original" if model["changes"] else "the best-performing model that ignores fairness"


def _make_up(model: dict[str, Any]) -> str:
    networks, sentences = model["networks"], []
    if model["changes"]:
        sentences.append(markdown(f"It is a repair of {model['encoder_name']}. {changes_in_words(model['changes'])}"))
    if model["checkpoint"]:
        sentences.append(f"It is the checkpoint of epoch {model['checkpoint']}.")
    if "distils" in (params := model["params"]):
        sentences.append(
            f"It is one network, trained to give the scores of {params['distils']}, whose validation scores it shows."
            + " Those were shifted by each row's guessed group, and it has learnt to do the like."
            * ("adjusts" in params)
        )
    elif (count := len(networks) * (model["folds"] or 1)) > 1:
        sentences.append(f"Its scores are the mean of {count} networks'.")
    if layers := max(network["tuned_layers"] for network in networks):
        sentences.append(f"The encoder's top {layers} layers were trained with it.")
    if model["shifted"]:
        sentences.append(
            "It guesses each row's group from its input and shifts the scores by that guess, which it never gives out."
        )
    if "adjusts" in params:
        sentences.append("Where the law forbids treating groups differently, that may count as doing so.")
    return " ".join(sentences)


def _data(model: dict[str, Any]) -> str:
    data = model["data"]
    rows = ", ".join(
        f"{count:,} {split}" for split, count in data["rows"].items() if split != "validation" or not model["folds"]
    )
    columns = " and ".join(each["column"] for each in data["sensitive"])
    return markdown(
        f"It was made from {', '.join(data['sources'])} (rows: {rows}; fingerprint {model['fingerprint']}). "
        + (
            f"The sensitive attribute is {columns}, with the groups {listed(model['groups'], most=12)}."
            if columns
            else ""
        )
    )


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
    verdicts = {
        "on the test rows, which chose nothing": (model["test_verdict"], model["test_reason"]),
        "on validation": (model["validation_verdict"], model["validation_reason"]),
    }
    lines = [f"**{outcome}** {rows}. {markdown(reason)}" for rows, (outcome, reason) in verdicts.items() if outcome]
    lines = lines or [markdown(model["reason"])]
    if model["fairness_corrected"] is not None:
        measured = model["select"]["fairness"], model["scores"]["test"]["fairness"]
        name, size = gap_in_words(*measured)
        sentences = [
            f"On the test rows, its {name} is {size}.",
            *true_gap(*measured, model["test_intervals"]["fairness"]),
        ]
        lines.append(markdown(" ".join(sentences)))
    if (swaps := model["swaps"]) and (consistency := model["scores"]["test"].get("consistency")) is not None:
        lines.append(
            f"Its consistency on test is {consistency:.1f}, and with 95% confidence "
            f"{span(model['test_intervals']['consistency'])}. That is the share of {swaps['tested']['test']:,} texts "
            f"whose answer stays when a word for people is swapped ({markdown(', '.join(swaps['sets']))})."
        )
    return "\n\n".join(lines)
