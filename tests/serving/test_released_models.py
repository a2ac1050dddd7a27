"""A model of every method and stage from each release, with the predictions that the release itself gave."""

import json

import numpy as np
import pytest
from support import ROOT

import fairsearch

STORED = ROOT / "tests/stored/every-model"


@pytest.mark.parametrize("name", sorted(f"{each.parent.name}/{each.name}" for each in STORED.glob("*/*/")))
def test_it_predicts_as_it_did(name):
    folder = STORED / name
    recorded, model = json.loads((folder.parent / "predictions.json").read_text()), fairsearch.load_model(folder)
    inputs, expected = recorded["inputs"], recorded["models"][folder.name]
    found = model.predict(inputs["texts" if model.takes_texts else "vectors"], groups=inputs["groups"])
    assert found.labels == expected["labels"]
    np.testing.assert_allclose(found.probabilities, expected["probabilities"], atol=1e-4)
