"""A predictor as the files of an exported model, which list its networks and say whether it is shifted."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save

from fairsearch.predictors.composed import Mean, Shifted
from fairsearch.predictors.networks import CLASSIFIERS, Network, Tuned
from fairsearch.predictors.predictor import Predictor

_SHIFTS = "shifts.safetensors"


def to_files(predictor: Predictor) -> tuple[dict[str, Any], dict[str, bytes]]:
    """What the model's description says of the files, and their contents by name."""
    networks: list[dict[str, Any]] = []
    files = {}
    for part in predictor.walk():
        if isinstance(part, Shifted):
            files[_SHIFTS] = save(part.save())
        elif isinstance(part, Network | Tuned):
            name = f"classifier-{len(networks) + 1}.safetensors" if networks else "classifier.safetensors"
            head, layers = (part.head, part.layers) if isinstance(part, Tuned) else (part, 0)
            networks.append({"file": name, "classifier": CLASSIFIERS.reference_of(head.kind), "tuned_layers": layers})
            # The scores of the search's own rows stay behind.
            files[name] = save((replace(part, known={}) if isinstance(part, Tuned) else part).save())
    return {"networks": networks, "shifted": _SHIFTS in files}, files


def from_files(folder: Path, description: Mapping[str, Any]) -> Predictor:
    def network(file: str, classifier: str, tuned_layers: int) -> Predictor:
        arrays, kind = load_file(folder / Path(file).name), CLASSIFIERS[classifier]
        return Tuned.load(arrays, kind, tuned_layers) if tuned_layers else Network.load(arrays, kind)

    mean = Mean.load([network(**each) for each in description["networks"]])
    return Shifted.load(load_file(folder / _SHIFTS), mean) if description["shifted"] else mean
