"""The kinds of search, by their `task` in a search file. Their modules are imported when first needed."""

from importlib import import_module
from types import ModuleType

from fairsearch.errors import InputError, suggest

TASKS = ("classify", "policies")


def task_module(task: object, part: str) -> ModuleType:
    """A task's `task` (with `open_task`), `results` (with `read_results`) or `export` (with `search_file`).

    Reading results needs neither torch nor Ray, which is why they are apart.
    """
    if task not in TASKS:
        raise InputError(f"task: there is no task {task!r}. {suggest(str(task), TASKS)}")
    return import_module(f"fairsearch.search.{task}.{part}")
