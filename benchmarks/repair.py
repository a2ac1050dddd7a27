"""What `init --repair` does to a sentiment classifier's flips and answers, on texts that the repair never saw.

    python -m benchmarks.repair FOLDER

FOLDER holds `eec.csv`, `tweets.csv` and `happy_concepts.csv`; see docs/guides/repair.md. The repair gets some of the
sentence frames with half of the names, and some tweets, and no label. The other names are taken out of the swaps too.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import fairsearch
from fairsearch.config.document import to_yaml
from fairsearch.serving.pretrained import open_model
from fairsearch.swaps.copies import Swaps

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
OTHER_TEXTS = 500


def split_frames(eec: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sentences that the repair may see, and those with other frames and other names."""
    frames = eec.groupby("Template")["Emotion"].first().notna()
    unseen = [*rng.permutation(frames.index[frames])[:3], *rng.permutation(frames.index[~frames])[:2]]
    names = [name for _, own in eec.groupby(["Race", "Gender"]) for name in rng.permutation(own["Person"].unique())[:5]]
    new_frame, new_name = eec["Template"].isin(unseen), eec["Person"].isin(names)
    return eec[~new_frame & ~new_name], eec[new_frame & new_name]


def flips(sentences: pd.DataFrame, scores: np.ndarray) -> float:
    """Of all pairs of sentences that differ only in the person, the share with different answers, in points."""
    alike = pd.Series(scores > 0).groupby(
        [sentences[key].fillna("").to_numpy() for key in ("Template", "Emotion word")]
    )
    return float(100 * (2 * alike.var()).mean())


def log_odds(name: str | Path, texts: dict[str, list[str]]) -> dict[str, np.ndarray]:
    model = open_model(name)
    return {kind: np.diff(np.log(model.predict(own).probabilities))[:, 0] for kind, own in texts.items()}


def repair(table: pd.DataFrame, unseen_names: set[str], folder: Path, overrides: list[str]) -> Path:
    table.to_csv(folder / "repair.csv", index=False)
    listed = {word for each in Swaps.read("names").sets["names"].tables for word in each.words()}
    (folder / "swaps.yaml").write_text(to_yaml({"use": ["gender", "names"], "remove": sorted(listed & unseen_names)}))
    draft = fairsearch.init(
        folder / "repair.csv", folder / "repair.yaml", repair=MODEL, sensitive="gender", swaps=folder / "swaps.yaml"
    )
    results = fairsearch.tune(draft.path, overrides=overrides, runs=folder / "runs")
    print(fairsearch.render_report(results), flush=True)
    return fairsearch.export_transformers(results, folder / "repaired", where="consistency>=99")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="picks the frames, the names and the rows")
    parser.add_argument("--sentences", type=int, default=1500)
    parser.add_argument("--tweets", type=int, default=1000)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    seen, unseen = split_frames(pd.read_csv(options.data / "eec.csv"), np.random.default_rng(options.seed))
    tweets, moments = (
        pd.read_csv(options.data / name)["text"].drop_duplicates().sample(frac=1, random_state=options.seed).tolist()
        for name in ("tweets.csv", "happy_concepts.csv")
    )
    seen = seen.sample(options.sentences, random_state=options.seed)
    table = pd.DataFrame({"text": [*seen["Sentence"], *tweets[OTHER_TEXTS:][: options.tweets]]})
    table["gender"] = seen["Gender"].reset_index(drop=True)
    texts = {"sentences": unseen["Sentence"].tolist(), "tweets": tweets[:OTHER_TEXTS], "moments": moments[:OTHER_TEXTS]}
    with tempfile.TemporaryDirectory() as scratch:
        repaired = repair(table, set(unseen["Person"]), Path(scratch), options.set)
        before, after = log_odds(MODEL, texts), log_odds(repaired, texts)
    print(f"flips: {flips(unseen, before['sentences']):.2f} before, {flips(unseen, after['sentences']):.2f} after")
    for name in texts:
        kept, spread = np.mean((before[name] > 0) == (after[name] > 0)), after[name].std() / before[name].std()
        print(f"{name}: {100 * kept:.1f}% of {len(texts[name]):,} answers kept; scores spread {spread:.2f} as widely")


if __name__ == "__main__":
    main()
