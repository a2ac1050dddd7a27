"""A trained model as a tree: networks at the leaves, perhaps averaged, perhaps shifted.

A search measures these, and an exported model runs the same ones, so what is measured is what ships.
"""

from fairsearch.predictors.composed import Mean, Shifted
from fairsearch.predictors.inputs import Inputs
from fairsearch.predictors.networks import CLASSIFIERS, Network, Tuned
from fairsearch.predictors.predictor import Arrays, Predictor

__all__ = ["CLASSIFIERS", "Arrays", "Inputs", "Mean", "Network", "Predictor", "Shifted", "Tuned"]
