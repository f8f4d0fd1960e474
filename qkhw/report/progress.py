"""Progress on standard error: bars in a terminal, and a line for each stage in a log."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

_TITLES = {
    "bic": "Compositional search",
    "ga": "Genetic search",
    "weights": "Training the weights",
    "plan": "Pricing",
    "search": "Measuring candidates (jobs)",
    "race": "Racing finalists (jobs)",
    "train": "Training matrix (jobs)",
    "test": "Test rows (jobs)",
    "predict": "New rows (jobs)",
}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit on the spot, and the run could not be paused."""
        self.quiet = True
        raise BrokenPipeError


class Bars:
    def __init__(self) -> None:
        self._console = _Console(stderr=True)
        columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        self._bars = Progress(
            *columns,
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
            redirect_stdout=False,
        )
        self._tasks: dict[str, TaskID] = {}

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._bars.live.stop()

    def update(self, stage: str, done: int, total: int) -> None:
        if stage not in self._tasks:
            title = _TITLES.get(stage, stage.capitalize())
            self._tasks[stage] = self._bars.add_task(title)
            if self._bars.disable:
                self._console.print(f"{title.removesuffix(' (jobs)')}…", highlight=False)
        self._bars.update(self._tasks[stage], completed=done, total=total)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        self._bars.live.stop()
        yield
        self._bars.start()
