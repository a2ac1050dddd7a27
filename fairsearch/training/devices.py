"""Whether the installed torch can use this machine's GPUs, and which torch could."""

import logging
import os
import subprocess
import warnings
from functools import cache

import torch

log = logging.getLogger(__name__)

# From the newest: torch's build, the least driver that it needs, and the GPUs' compute capabilities that it has.
_BUILDS = (("cu130", 580, 7.5, 99.0), ("cu126", 525, 5.0, 9.0))


def usable_gpus() -> int:
    """torch calls a GPU available even if it has no code for it, as with a V100 and CUDA 13."""
    with warnings.catch_warnings(action="ignore"):  # `gpu_advice` says it better.
        if not torch.cuda.is_available():
            return 0
        count, built = torch.cuda.device_count(), torch.cuda.get_arch_list()
        return count if all(_has_code(torch.cuda.get_device_capability(gpu), built) for gpu in range(count)) else 0


def best_device() -> str:
    """`cuda` or `cpu`. A GPU that cannot be used is reported."""
    if usable_gpus():
        return "cuda"
    if advice := gpu_advice():
        log.warning("%s", advice)
    return "cpu"


def gpu_advice() -> str | None:
    """For when there is no usable GPU. None if the machine has no NVIDIA GPU, or the user has hidden them."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (cards := _cards()):
        return None
    name, driver, capability = min(cards, key=lambda card: card[2])
    fitting = [build for build, least, low, high in _BUILDS if driver >= least and low <= capability <= high]
    cause = f"torch {torch.__version__} cannot use the {name} with its driver {driver}."
    if not fitting:
        needed = [least for _, least, low, high in _BUILDS if low <= capability <= high]
        return f"{cause} {f'Update the driver to {min(needed)} or later.' if needed else 'The GPU is too old.'}"
    # CUDA 12 builds end with torch 2.14.
    return (
        f"{cause} Install one that can: pip install uv && python -m uv pip install --reinstall-package torch "
        f"'torch>=2.13,<2.15' --torch-backend {fitting[0]}"
    )


def _has_code(capability: tuple[int, int], built: list[str]) -> bool:
    """`sm_80` runs on 8.0 to 8.9, and `compute_80` on anything later too. ROCm names its GPUs in another way."""
    codes = [
        (kind, divmod(int(number.rstrip("af")), 10)) for kind, _, number in (a.partition("_") for a in built) if number
    ]
    return not codes or any(own <= capability and (kind == "compute" or own[0] == capability[0]) for kind, own in codes)


@cache
def _cards() -> list[tuple[str, int, float]]:
    """Each GPU's name, driver and compute capability. The driver knows them even where torch sees no GPU."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, check=True, timeout=10).stdout.splitlines()
        cards = [line.rsplit(", ", 2) for line in lines]
        return [(name, int(driver.partition(".")[0]), float(capability)) for name, driver, capability in cards]
    except (OSError, subprocess.SubprocessError, ValueError):
        return []
