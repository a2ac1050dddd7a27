"""What this machine has, without starting Ray."""


def cores() -> int:
    """Those that this process may use, under `taskset`, Slurm or a container's quota."""
    import joblib

    return joblib.cpu_count()


def gpus() -> int:
    """Those that torch can use."""
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
