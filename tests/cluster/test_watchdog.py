import os
import sys

import psutil
from support import running, survivors, wait_for

from fairsearch.cluster.watchdog import LOG, watched

# Like Ray's agents, this one's child leaves the process group and outlives its parent.
ORPHAN = "import os, time\nif not os.fork(): os.setpgrp(); print(os.getpid(), flush=True); time.sleep(600)"


def test_the_watchdog_ends_all_that_its_command_started_and_nothing_else(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with running(["sleep", "600"]) as callers, open(os.devnull) as stdin:  # noqa: PTH123
        with watched([sys.executable, "-c", ORPHAN], scratch, os.environ, stdin.fileno()):
            orphan = psutil.Process(int(wait_for((scratch / LOG).read_text)))
        assert (survivors([orphan]), callers.poll()) == ([], None)
    assert not scratch.exists()
