"""A repaired classifier in its own architecture, as `transformers` saves and loads it."""

import shutil
from pathlib import Path

import torch

from fairsearch.encoders.loading import find_output_layer, load_classifier, quietly
from fairsearch.encoders.top_layers import find_layers
from fairsearch.errors import InputError
from fairsearch.metrics.targets import Number
from fairsearch.predictors import Network, Tuned
from fairsearch.serving.model import ENCODER, Model


def write_classifier(model: Model, folder: Path) -> None:
    """The original, with the trained top layers and output layer in place of its own."""
    predictor = model.predictor
    if (model.description["encoder"] or {}).get("pooling") != "head":
        raise InputError("Only a search from `init --repair` has a transformers classifier. Use --model or --onnx.")
    network = predictor.head if isinstance(predictor, Tuned) else predictor
    if not isinstance(network, Network) or (isinstance(predictor, Tuned) and len(predictor.tops) > 1):
        raise InputError(f"{model.description['id']} is made of several models, which no one classifier can hold.")
    tokenizer, classifier = load_classifier(model.folder / ENCODER)
    classifier.float()
    if isinstance(predictor, Tuned):
        _, layers = find_layers(classifier)
        layers[-predictor.layers :].load_state_dict(
            {key: torch.tensor(each) for key, each in predictor.tops[0].items()}
        )
    _, output = find_output_layer(classifier)
    weight, bias = (each.mean(0) for each in network.classifier().layers[0])  # The folds' mean is linear too.
    if isinstance(model.target, Number):
        weight, bias = weight * model.target.deviation, bias * model.target.deviation + model.target.mean
    elif output.out_features == 1:  # Its output is the log-odds of the second class.
        weight, bias = weight.diff(), bias.diff()
    output.load_state_dict({"weight": weight.T, "bias": bias[0]}, strict=output.bias is not None)
    with quietly():
        classifier.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    for file in folder.glob("*.safetensors"):  # They are written for their owner's eyes alone.
        shutil.copymode(folder / "config.json", file)
