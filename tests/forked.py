"""The `fairsearch` command in a process of its own, forked from one that has imported the large libraries already."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_PROCESSES = multiprocessing.get_context("forkserver")
# Not MLflow and transformers, which read the environment as they are imported.
_PROCESSES.set_forkserver_preload(["torch", "torch._dynamo", "pandas", "sklearn.linear_model", "sqlalchemy.orm"])


def run_forked(arguments, folder, *, first=""):
    """As `subprocess.run` with captured text, without the seconds that a new Python spends on imports.

    The process runs the code `first` before the command.
    """
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "stdout"), Path(scratch, "stderr")
        process = _PROCESSES.Process(target=_command, args=(arguments, folder, dict(os.environ), outputs, first))
        process.start()
        try:
            process.join(600)
        finally:
            process.kill()
            process.join()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(path.read_text() for path in outputs))


def _command(arguments, folder, environment, outputs, first):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv, sys.path = ["fairsearch", *arguments], [str(Path.cwd()), *sys.path]
    for stream, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream)
    exec(first, {})
    from fairsearch.cli.main import main

    main()
