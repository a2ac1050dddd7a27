"""The kinds of search, by their `task` in a search file. Their modules are imported when first needed."""

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

from fairsearch.errors import InputError, suggest
from fairsearch.search.classify.records import ClassifyHeader, ClassifyTraining
from fairsearch.search.policies.records import PoliciesHeader, PoliciesTraining
from fairsearch.search.records import Header, Params, Training

_HEADERS: dict[str, type[Header]] = {"classify": ClassifyHeader, "policies": PoliciesHeader}
TASKS = tuple(_HEADERS)


def task_module(task: object, part: str) -> ModuleType:
    """A task's `task` (with `open_task`), `results` (with `read_results`) or `export` (with `search_file`).

    Reading results needs neither torch nor Ray, which is why they are apart.
    """
    if task not in TASKS:
        raise InputError(f"task: there is no task {task!r}. {suggest(str(task), TASKS)}")
    return import_module(f"fairsearch.search.{task}.{part}")


def read_header(values: Mapping[str, Any]) -> Header:
    """The context tells the sections' checks not to look for a plug-in that they name."""
    return _HEADERS[values["task"]].model_validate(values, context={"stored": True})


def training_class(params: Params) -> type[Training]:
    """The params tell the task, so that a training can be read when the header is lost."""
    return ClassifyTraining if "method" in params else PoliciesTraining
