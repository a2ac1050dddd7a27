"""Encoding against sentence-transformers at its defaults, and fine-tuning against a plain `transformers` loop.

    python -m benchmarks.encoding bios.csv [--text text] [--texts 384]

On one core, in CPU time, taking turns. Loading the model is left out.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from fairsearch.cluster.machine import keep_freed_memory
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers, trains_in_bfloat16
from fairsearch.metrics.rows import Rows
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Problem, Split
from fairsearch.training.settings import Settings
from fairsearch.training.tuning import BATCH, Tuning, tune

TUNING = Tuning(layers=2, lr=2e-4, epochs=2)


def race(runs: dict[str, Callable[[], object]], turns: int, clock: Callable[[], float] = time.process_time) -> None:
    """The first is the peer."""
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(turns):
        for name, run in runs.items():
            started = clock()
            run()
            seconds[name].append(clock() - started)
    peer = median(next(iter(seconds.values())))
    for name, own in seconds.items():
        print(f"{name}: {median(own):.2f} s, {peer / median(own):.2f} times as fast", flush=True)


def plain_tuning(folder: Path, texts: list[str], device: str = "cpu") -> Callable[[], None]:
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder).requires_grad_(False)
    model.to(device)
    trained = model.encoder.layer[-TUNING.layers :].requires_grad_(True)
    head = torch.nn.Linear(model.config.hidden_size, 2).to(device)
    optimiser = torch.optim.AdamW([*trained.parameters(), *head.parameters()], TUNING.lr)

    def run() -> None:
        for _ in range(TUNING.epochs):
            for rows in torch.randperm(len(texts)).split(BATCH):
                chosen = [texts[row] for row in rows]
                batch = tokenizer(chosen, padding=True, truncation=True, max_length=128, return_tensors="pt").to(device)
                mask = batch["attention_mask"].unsqueeze(2)
                vectors = (model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)
                torch.nn.functional.cross_entropy(head(vectors), rows.to(device) % 2).backward()
                optimiser.step()
                optimiser.zero_grad()

    return run


def own_tuning(encoder: Encoder, texts: list[str], bfloat16: bool) -> TopLayers:
    """One fold, with its pass through the lower layers. A search's other folds and leaders reuse that."""
    rows = np.arange(len(texts))
    train = Split(
        np.random.default_rng(0).normal(size=(len(rows), encoder.width)),
        Rows.of_classes(rows % 2, rows % 2, n_classes=2, n_groups=2),
    )
    data = Placed(Problem(splits={"train": train}), encoder.device)
    method = METHODS["ce"]([Settings(hidden_layers=0, epochs=1)], data, 0)
    tune(top := TopLayers(encoder, texts, TUNING.layers, bfloat16=bfloat16), method, rows, TUNING)
    return top


def main() -> None:
    # `benchmarks.gpu` uses the rest of this module where these are not installed.
    from sentence_transformers import SentenceTransformer

    from fairsearch.config.data import DEFAULT_ENCODER
    from fairsearch.encoders.hub import fetch_model
    from fairsearch.tables.rows import TableRows

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--text", default="text")
    parser.add_argument("--texts", type=int, default=384)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", choices=["encoding", "tuning"])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    texts, folder = (
        TableRows({"path": arguments.table}, [arguments.text]).texts(arguments.text),
        fetch_model(DEFAULT_ENCODER),
    )
    texts = texts[:: max(1, len(texts) // arguments.texts)][: arguments.texts]
    if arguments.only != "tuning":
        peer = SentenceTransformer(str(folder), device="cpu")
        peer.max_seq_length = 128  # The same work: its own default reads longer texts further.
        own = {name: partial(Encoder(folder, precision=name).encode, texts) for name in ("float32", "bfloat16", "int8")}
        race({"sentence-transformers": partial(peer.encode, texts), **own}, arguments.turns)
    if arguments.only != "encoding":
        runs = {"a plain loop": plain_tuning(folder, texts)}
        for bfloat16 in sorted({False, trains_in_bfloat16("cpu")}):
            name = f"fine-tuning in {'bfloat16' if bfloat16 else 'float32'}"
            runs[name] = partial(own_tuning, Encoder(folder), texts, bfloat16)
        race(runs, arguments.turns)


if __name__ == "__main__":
    main()
