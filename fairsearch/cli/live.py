"""How progress looks: a live view on a terminal, plain lines anywhere else."""

import shlex
import threading
import time
from types import TracebackType
from typing import Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from fairsearch.cli.console import show, stderr
from fairsearch.errors import counted
from fairsearch.report.formats import conclusion
from fairsearch.report.grid import duration
from fairsearch.report.page import view_of
from fairsearch.report.view import tally, title
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.results import Results
from fairsearch.search.task import Standings, Watcher

_LEADERS = 5
_SECONDS_BETWEEN_LINES = 10


class Display(Watcher):
    def __init__(self) -> None:
        self.live = (
            Live(console=stderr, transient=True, refresh_per_second=2, redirect_stdout=False)
            if stderr.is_terminal
            else None
        )
        self.last_line = ("", 0.0)
        self.lock, self.closed = threading.Lock(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        """Give the terminal its cursor back, for good. Any thread may call it."""
        with self.lock:
            self._clear()
            self.closed = True

    def progress(self, label: str, done: int, total: int) -> None:
        text = f"{done:,} of {total:,}"
        line = f"{label}: {text}" if label == self.last_line[0] else f"{label}..."
        self._update(label, _bar(label, done / max(total, 1), text), line)
        if done >= total:
            self._clear()

    def standings(self, standings: Standings) -> None:
        results, view = standings.results, view_of(standings.results)
        left = "" if standings.seconds_left is None else f", about {duration(standings.seconds_left)} left"
        text = f"{standings.share_done:.0%}, {counted(standings.trainings, 'training')} done{left}; {standings.doing}"
        parts = [_bar(results.name, standings.share_done, text), Text(view.headline(results))]
        if leaders := results.ranked()[:_LEADERS]:
            parts.append(view.leaderboard(results, leaders).to_rich())
        leader = f" The best so far is {results.best.id}." if results.best else ""
        self._update(f"{results.name} {standings.doing}", Group(*parts), f"{text}.{leader}")

    def finished(self, results: Results) -> None:
        self._clear()
        show(Group("", Text(f"{title(results)}: {tally(results)}", style="bold"), *conclusion(results), ""))
        show("Next:\n" + "".join(f"  {command}\n" for command in next_commands(results)))

    def _update(self, step: str, view: RenderableType, line: str) -> None:
        if self.live:
            with self.lock:
                if not self.closed:
                    self.live.update(view)
                    self.live.start(refresh=True)
        elif step != self.last_line[0] or time.monotonic() - self.last_line[1] > _SECONDS_BETWEEN_LINES:
            self.last_line = step, time.monotonic()
            stderr.print(Text(line), soft_wrap=True)

    def _clear(self) -> None:
        if self.live:
            self.live.stop()


def _bar(label: str, share: float, text: str) -> RenderableType:
    row = Table.grid(padding=(0, 1))
    row.add_row(Text(label, style="bold"), ProgressBar(total=1, completed=share, width=24), Text(text))
    return row


def next_commands(results: Results) -> list[str]:
    folder = shlex.quote(str(results.folder))
    commands = {
        f"fairsearch report {folder}": f"the ranking; also in {results.folder / 'report.html'}",
        f"fairsearch ui {folder}": "compare in MLflow",
    }
    can_export = bool(results.best)
    if results.best and isinstance(results, ClassifyResults):
        can_export = results.verdict.passed
        if results.rule.estimated and results.verdict.outcome not in ("pass", None):
            commands[f"fairsearch label {folder} -o sheet.csv"] = "the rows whose labels would settle the verdict"
    if can_export:
        commands[f"fairsearch export {folder}"] = "the winner's settings"
        if results.task == "classify":
            commands[f"fairsearch export {folder} --model model"] = "the winner itself"
        else:
            commands[f"fairsearch extract DOCUMENT --using {folder}"] = "apply the winner"
    return [f"{command:{max(map(len, commands))}}  # {purpose}" for command, purpose in commands.items()]
