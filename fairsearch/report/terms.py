"""The names and meanings of measures and rates, for people."""

from collections.abc import Sequence

from fairsearch.metrics.gaps import Gap
from fairsearch.metrics.measures import Measures

RATE_NAMES = {
    "true_positive_rate": "recall",
    "false_positive_rate": "false-positive rate",
    "selection_rate": "selection rate",
    "offset": "offset",
    "error": "error",
    "impact_ratio": "impact ratio",
}
GAP_NAMES = {
    "tpr_gap": "recall gap",
    "fpr_gap": "false-positive gap",
    "equalised_odds": "gap in recall or false positives",
    "demographic_parity": "selection gap",
    "conditional_gap": "offset gap",
    "error_gap": "error gap",
    "calibration_gap": "calibration gap",
}
"""The measures that are 100 minus a gap."""
METHOD_NAMES = {
    "ce": "no term for fairness",
    "wfc": "WFC",
    "balanced": "weights that balance the groups",
    "adv": "adversaries",
    "soft_gap": "a penalty on the gap",
}
MEANINGS = {
    "accuracy": "the share of rows that were given their true class",
    "balanced_accuracy": "the share of each class that was found, averaged over the classes",
    "macro_f1": "the balance of precision and recall, averaged over the classes",
    "worst_group_accuracy": "the accuracy in the group where it is lowest",
    "lowest_recall": "the share that was found of the class that is missed most",
    "micro_f1": "the balance of precision and recall, over all tags together",
    "r2": "the share of the target's variance that the predictions explain",
    "correlation": "Pearson's correlation of the predictions with the target, times 100",
    "conditional_gap": "100 minus the gap between the groups' offsets",
    "tpr_gap": "100 minus the gap between the groups' recalls",
    "fpr_gap": "100 minus the gap between the groups' false-positive rates",
    "equalised_odds": "100 minus the wider of the gaps in recall and in the false-positive rate",
    "demographic_parity": "100 minus the gap between the groups' selection rates",
    "impact_ratio": "the lowest group's selection rate as a share of the highest group's; 80 is four fifths",
    "error_gap": "100 minus the gap between the sizes of the groups' errors",
    "calibration_gap": "100 minus the gap in how often the groups' rows are truly positive, at an equal score",
    "error": "the root of a group's mean squared error, in hundredths of the target's standard deviation",
    "consistency": "the share of answers that stay the same when a text names someone else",
    "auc": "how often a positive row scores above a negative one; 50 is chance",
    "true_positive_rate": "how often the model finds a class among the rows that truly have it",
    "false_positive_rate": "how often the model gives a class to rows that do not have it",
    "offset": "how far a group's predictions lie above the others' at equal true value, in hundredths of the target's "
    "standard deviation",
    "selection_rate": "the share of all of a group's rows that were given the class",
}


def fairness_in_words(measures: Measures, classes: Sequence[str], score: str = "fairness") -> str:
    """How a measure of fairness is computed, so that a reader could do it by hand."""
    name, gap, part = measures.name_of(score), measures.named(score), measures.target.part
    if not isinstance(gap, Gap):
        return f"Fairness is {name}, a plug-in's measure, in which 100 is best."
    title = f"Fairness ({name})" if score == "fairness" else name
    first, *others = (RATE_NAMES[rate.name] for rate in gap.rates)
    where = f"In each {part}" if gap.positive is None else f"In the {part} {classes[gap.positive]!r}"
    wider = "".join(f", or the same for the {other} if that is wider" for other in others)
    whole = "the root mean square of these gaps, a mean in which wide gaps count more: gaps of 0 and 16 give 88.7"
    how = (
        f"{where}, {name} is {MEANINGS[name]}."
        if gap.is_ratio
        else f"{where}, the gap is the highest group's {first} minus the lowest group's{wider}. "
        f"{title} is 100 minus {whole if gap.positive is None else 'that gap'}."
    )
    rates = " ".join(f"The {RATE_NAMES[rate.name]} is {MEANINGS[rate.name]}." for rate in gap.rates)
    return f"{rates} {how} Rates from under {measures.min_cell} rows are left out."


def measure_in_words(name: str) -> str:
    return name.replace("_", " ").replace("f1", "F1").replace("r2", "R²")
