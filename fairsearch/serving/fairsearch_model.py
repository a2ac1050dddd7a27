"""What MLflow imports from an exported model. MLflow puts it first on the path, so the model's copy of fairsearch
lies a folder deeper, where it cannot hide an installed one."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

CARRIED = "code/carried"


def _load_pyfunc(path: str) -> Any:
    if (installed := find_spec("fairsearch")) is None or installed.origin is None:
        sys.path.append(str(Path(path, CARRIED).absolute()))
    from fairsearch.serving import pyfunc

    return pyfunc._load_pyfunc(path)
