"""The names and meanings of measures and rates, for people."""

RATE_NAMES = {
    "true_positive_rate": "true-positive rate",
    "false_positive_rate": "false-positive rate",
    "selection_rate": "selection rate",
    "offset": "offset",
    "error": "error",
    "impact_ratio": "impact ratio",
}
COMPARED = {
    "tpr_gap": "how often a {part} is found",
    "fpr_gap": "how often a {part} is given wrongly",
    "equalised_odds": "how often a {part} is found or given wrongly",
    "demographic_parity": "how often a {part} is given",
    "impact_ratio": "how often the selected {part} is given, as a ratio",
    "error_gap": "the size of their errors, in hundredths of the target's standard deviation",
    "conditional_gap": "their predictions at equal true value, in hundredths of the target's standard deviation",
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
    "tpr_gap": "100 minus the gap between the groups' true-positive rates",
    "fpr_gap": "100 minus the gap between the groups' false-positive rates",
    "equalised_odds": "100 minus the wider of the gaps in true-positive and false-positive rates",
    "demographic_parity": "100 minus the gap between the groups' selection rates",
    "impact_ratio": "the lowest group's selection rate as a share of the highest group's; 80 is four fifths",
    "error_gap": "100 minus the gap between the sizes of the groups' errors",
    "calibration_gap": "100 minus the gap in how often the groups' rows are truly positive, at an equal score",
    "error": "the root of a group's mean squared error, in hundredths of the target's standard deviation",
    "consistency": "the share of the texts that name someone whose answer stays when they name someone else",
    "auc": "how often a positive row scores above a negative one; 50 is chance",
    "true_positive_rate": "of a group's rows that truly have the class, the share that was given it",
    "false_positive_rate": "of a group's rows that do not have the class, the share that was given it",
    "offset": "how far a group's predictions lie above the others' at equal true value, in hundredths of the target's "
    "standard deviation",
    "selection_rate": "of all of a group's rows, the share that was given the class",
}


def measure_in_words(name: str) -> str:
    return name.replace("_", " ").replace("f1", "F1").replace("r2", "R²")
