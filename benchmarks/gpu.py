"""Checks every CUDA path against the CPU, and times the step, encoding and fine-tuning against plain PyTorch.

    python -m benchmarks.gpu

It needs only torch, transformers and NumPy, and downloads nothing: the encoder has the default one's shape, and random
weights. The status is 1 if a check fails.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks import step
from benchmarks.encoding import own_tuning, plain_tuning, race
from fairsearch.contracts.toy import toy_problem
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import trains_in_bfloat16
from fairsearch.training.devices import gpu_advice, usable_gpus
from fairsearch.training.graphs import Epochs
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Problem
from fairsearch.training.trainer import Trainer

SETTINGS = {"lr": 0.02, "hidden": 8, "critic_hidden": 6, "n_c": 2, "n_d": 2, "epochs": 4, "eval_every": 2}
SETTINGS |= {"weight_decay": 0.01, "dropout": 0.1, "projections": 1}
MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
WORDS = [f"w{number}" for number in range(1000)]

Check = tuple[str, Callable[[str], np.ndarray], float]
"""A name, what a device computes, and how far the GPU may be from the CPU, as a share of the largest value."""


def random_encoder(folder: Path, sizes: dict[str, int]) -> Path:
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(folder)
    transformers.BertTokenizer({token: id for id, token in enumerate(tokens)}).save_pretrained(folder)
    return folder


def random_texts(count: int) -> list[str]:
    """About as long as biographies."""
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(WORDS, rng.integers(20, 126))) for _ in range(count)]


def trained(name: str, problem: Problem, dtype: torch.dtype, device: str) -> np.ndarray:
    """The weights of a pack of two."""
    members = [METHODS[name].settings_class.pick(SETTINGS | {"lr": lr}) for lr in (0.02, 0.005)]
    trainer = Trainer(METHODS[name], members, Placed(problem, device, dtype), seed=1)
    trainer.train()
    if trainer.notices:
        raise RuntimeError(trainer.notices[0])
    return np.stack([result.weights for result in trainer.results()])


def trained_in_tf32(problem: Problem, device: str) -> np.ndarray:
    torch.set_float32_matmul_precision("high" if device == "cuda" else "highest")
    try:
        return trained("ce", problem, torch.float32, device)
    finally:
        torch.set_float32_matmul_precision("highest")


def trained_after_a_failed_capture(problem: Problem, device: str) -> np.ndarray:
    """A step that reads a value cannot be recorded. The worker must be fit for its next job all the same."""
    method = METHODS["ce"]([METHODS["ce"].settings_class.pick(SETTINGS)], Placed(problem, device), 0)
    method.step = lambda batch: batch.inputs.sum().item()
    if device == "cuda" and Epochs(method).use_graph() is None:
        raise RuntimeError("a step that reads a value was recorded")
    return trained("ce", problem, torch.float64, device)


def encoded(folder: Path, precision: str, device: str) -> np.ndarray:
    return Encoder(folder, precision=precision, device=device).encode(random_texts(16)).vectors


def tuned(folder: Path, bfloat16: bool, device: str) -> np.ndarray:
    """The vectors after fine-tuning. The CPU does it in float32."""
    top = own_tuning(Encoder(folder, device=device), random_texts(32), bfloat16 and device == "cuda")
    return top(np.arange(8)).detach().cpu().numpy()


def checks(folder: Path) -> Iterator[Check]:
    problem = toy_problem(classes=3, unknown_every=7).problem
    for name in METHODS:
        yield f"{name}, replayed as a graph", partial(trained, name, problem, torch.float64), 1e-5
    yield "ce in tf32", partial(trained_in_tf32, problem), 0.05
    for precision, tolerance in {"float32": 1e-3, "bfloat16": 0.03, "int8": 0.03}.items():
        yield f"encoding in {precision}", partial(encoded, folder, precision), tolerance
    yield "fine-tuning in float32", partial(tuned, folder, False), 0.01
    if trains_in_bfloat16("cuda"):
        yield "fine-tuning in bfloat16", partial(tuned, folder, True), 0.05


def passes(name: str, compute: Callable[[str], np.ndarray], tolerance: float) -> bool:
    expected = compute("cpu")
    try:
        error = np.abs(compute("cuda") - expected).max() / np.abs(expected).max()
    except Exception as failure:  # The other checks are still worth having.
        print(f"FAILED {name}: {type(failure).__name__}: {failure}", flush=True)
        return False
    print(
        f"{'ok' if error <= tolerance else 'FAILED'} {name}: off by {error:.1e}, of {tolerance:g} allowed", flush=True
    )
    return bool(error <= tolerance)


def plain_encoding(folder: Path, texts: list[str]) -> Callable[[], None]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder).cuda()

    @torch.inference_mode()
    def run() -> None:
        for start in range(0, len(texts), 32):
            batch = tokenizer(texts[start : start + 32], padding=True, return_tensors="pt").to("cuda")
            mask = batch["attention_mask"].unsqueeze(2)
            ((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)).cpu()

    return run


def clock() -> float:
    torch.cuda.synchronize()
    return time.perf_counter()


def time_the_encoder(folder: Path, texts: list[str], turns: int) -> None:
    runs = {"plain encoding": plain_encoding(folder, texts)}
    for precision in ("float32", "bfloat16"):
        runs[f"encoding in {precision}"] = partial(Encoder(folder, precision=precision, device="cuda").encode, texts)
    race(runs, turns, clock)
    runs = {"plain fine-tuning": plain_tuning(folder, texts, "cuda")}
    for bfloat16 in sorted({False, trains_in_bfloat16("cuda")}):
        name = f"fine-tuning in {'bfloat16' if bfloat16 else 'float32'}"
        runs[name] = partial(own_tuning, Encoder(folder, device="cuda"), texts, bfloat16)
    race(runs, turns, clock)


def main() -> None:
    if not usable_gpus():
        sys.exit(gpu_advice() or "torch finds no GPU.")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, transformers {transformers.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = random_encoder(Path(scratch), MINILM)
        passed = [passes(*check) for check in checks(folder)]
        time_the_encoder(folder, random_texts(2048), turns=3)
    for shape in step.SHAPES:
        for tf32 in (False, True):
            print(f"the step in {'tf32' if tf32 else 'float32'}:")
            step.compare(shape, "cuda", None, tf32)
    # Last, since a GPU that fails it may fail everything after it.
    after_failure = partial(trained_after_a_failed_capture, toy_problem().problem)
    passed.append(passes("training after a failed capture", after_failure, 1e-5))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
