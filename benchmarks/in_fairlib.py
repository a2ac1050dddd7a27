"""fairlib's side of `benchmarks.fairlib`, which starts this with the Python of fairlib's environment.

Each line of the standard input is one training's options, as JSON. The answer is a line with its CPU seconds and, for
each checkpoint, its predictions of the validation and the test rows. fairlib's own evaluation after each pass is left
out, since both sides are scored by the same code.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any
from unittest.mock import Mock

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

sys.modules.update(torchvision=Mock(), transformers=Mock())  # fairlib imports them for images and texts.

from fairlib import BaseOptions, networks  # noqa: E402
from fairlib.src.dataloaders.loaders import loader_map  # noqa: E402
from fairlib.src.dataloaders.utils import BaseDataset  # noqa: E402

ARRAYS = dict(np.load(sys.argv.pop()))
SPLITS = {"train": "train", "dev": "validation", "test": "test"}
Predictions = list[list[int]]


class Given(BaseDataset):
    def load_data(self) -> None:
        self.X, self.y, self.protected_label = (ARRAYS[f"{SPLITS[self.split]} {each}"] for each in "xyg")


def passes(model: Any, state: Any) -> Iterator[Predictions]:
    batches = state.opt.train_generator
    if state.DyBT == "FairBatch":
        batches = torch.utils.data.DataLoader(batches.dataset, sampler=networks.DyBT.init_sampler(model, state))
    for epoch in range(state.epochs):
        networks.utils.train_epoch(model, batches, state, epoch)
        with torch.no_grad():
            outputs = [model(*_inputs(split)) for split in ("validation", "test")]
        yield [each.argmax(1).tolist() for each in outputs]


def projected(model: Any, state: Any) -> Predictions:
    """fairlib's own routine passes arguments that scikit-learn has dropped. These are its steps and its settings."""
    with torch.no_grad():
        train, *held_out = (model.hidden(*_inputs(split)).numpy() for split in SPLITS.values())
    projection = networks.INLP.get_debiasing_projection(
        *(LogisticRegression, {"class_weight": state.INLP_discriminator_reweighting, "C": 0.1}),
        *(state.INLP_n, state.hidden_size, True, state.INLP_min_acc),
        *(train, ARRAYS["train g"], held_out[0], ARRAYS["validation g"]),
        *(state.INLP_by_class, ARRAYS["train y"], ARRAYS["validation y"]),
    )[0]
    last = LogisticRegression(solver="sag", max_iter=10, random_state=1).fit(train @ projection.T, ARRAYS["train y"])
    return [last.predict(each @ projection.T).tolist() for each in held_out]


def train(options: dict[str, Any], folder: str) -> dict[str, Any]:
    place = {"dataset": "given", "data_dir": folder, "results_dir": folder, "device_id": -1}
    state = BaseOptions().get_state(options | place | {"no_log": True, "log_level": "ERROR"}, silence=True)
    started, model = time.process_time(), networks.get_main_model(state)
    checkpoints, best = [], (np.inf, {})
    for predictions in passes(model, state):
        checkpoints.append(predictions)
        if state.INLP and (distance := _distance(predictions[0], state)) < best[0]:
            best = distance, {name: each.clone() for name, each in model.state_dict().items()}
    if state.INLP:
        model.load_state_dict(best[1])
        checkpoints = [projected(model, state)]
    return {"seconds": time.process_time() - started, "checkpoints": checkpoints}


def _distance(predictions: list[int], state: Any) -> float:
    """By which fairlib chooses the checkpoint that it projects."""
    from fairlib.src.evaluators import gap_eval_scores

    scores, _ = gap_eval_scores(predictions, ARRAYS["validation y"], ARRAYS["validation g"], args=state)
    return float(np.hypot(1 - scores["accuracy"], scores["TPR_GAP"]))


def _inputs(split: str) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.from_numpy(ARRAYS[f"{split} x"]), torch.from_numpy(ARRAYS[f"{split} g"]).float()


if __name__ == "__main__":
    loader_map["given"] = Given
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # The first one imports for seconds, which is no training.
    for line in sys.stdin:
        with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
            answer = train(json.loads(line), scratch)
        print(json.dumps(answer), flush=True)
