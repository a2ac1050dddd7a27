"""Imported by each worker of a local Ray as it starts, so that it is ready by the time that the first job is."""

import gc
import os
from pathlib import Path

# Importing makes many objects and no garbage, and later collections need not look at them again.
gc.disable()
try:
    import torch  # noqa: F401

    import fairsearch.cluster.trials  # noqa: F401
finally:
    gc.freeze()
    gc.enable()
    Path(os.environ["RAY_TMPDIR"], f"{os.getpid()}.warm").touch()  # See `host._await_warm`.
