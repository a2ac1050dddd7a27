"""What `encoder.precision` costs in accuracy and fairness.

    python -m benchmarks.precision bios.csv --label profession --sensitive gender

A logistic regression with balanced cells predicts every row out of five folds, from each precision's vectors. The
intervals are of the paired differences from float32.
"""

import argparse

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale

from fairsearch.config.data import DEFAULT_ENCODER, DataSection
from fairsearch.data.dataset import Dataset, load_dataset
from fairsearch.encoders.cache import Embeddings, model_fingerprint
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.hub import fetch_model
from fairsearch.metrics.intervals import bootstrap
from fairsearch.metrics.measures import Measures


def encode(texts: list[str], precision: str) -> np.ndarray:
    folder, options = fetch_model(DEFAULT_ENCODER), {"pooling": "mean", "max_length": 128, "precision": precision}
    embeddings, encoder = Embeddings(texts, model=model_fingerprint(folder), **options), Encoder(folder, **options)
    for shard in embeddings.missing_shards():
        embeddings.add(shard, encoder.encode(shard))
    return embeddings.collect().vectors


def out_of_fold(vectors: np.ndarray, data: Dataset) -> np.ndarray:
    cells = data.rows.cells
    weights, inputs, predictions = (
        1 / np.bincount(cells)[cells],
        scale(vectors.astype(float)),
        np.empty_like(data.rows.truth),
    )
    for train, held_out in StratifiedKFold(5, shuffle=True, random_state=0).split(inputs, data.rows.truth):
        model = LogisticRegression(C=0.003).fit(inputs[train], data.rows.truth[train], weights[train] / weights.mean())
        predictions[held_out] = model.predict(inputs[held_out])
    return predictions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--text", default="text")
    parser.add_argument("--label", required=True)
    parser.add_argument("--sensitive", required=True)
    data = load_dataset(DataSection.model_validate(vars(parser.parse_args())))
    full = None
    for precision in ("float32", "bfloat16", "int8"):
        predictions = out_of_fold(vectors := encode(data.inputs, precision), data)
        points = bootstrap(data.rows, predictions[None], Measures())
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        full = full or (units, predictions, points)
        cosine, changed = (units * full[0]).sum(1).mean(), (predictions != full[1]).mean()
        scores = (
            f"{name} {own.mean():.2f} ({np.percentile(gain, 2.5):+.2f} to {np.percentile(gain, 97.5):+.2f})"
            for name, own, gain in zip(("accuracy", "fairness"), points.T, (points - full[2]).T, strict=True)
        )
        print(f"{precision}: cosine {cosine:.4f}, {changed:.2%} of predictions change, {', '.join(scores)}", flush=True)


if __name__ == "__main__":
    main()
