"""Results go to standard output; progress and remarks go to standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from landmark_studio.formats.source import OpenOptions
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.options import Mode

if TYPE_CHECKING:
    from landmark_studio.workspace import Workspace

LOG_INTERVAL = 5.0  # seconds between progress lines where they cannot be redrawn


def note(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


@contextmanager
def looking_at(dataset: Path, options: OpenOptions) -> Iterator["Workspace"]:
    """The data set for a command that only reads it, with a word on edits that are unsaved."""
    from landmark_studio.workspace import Workspace

    with Workspace.open(dataset, options, Mode.LOOK) as workspace:
        note_unsaved(len(workspace.unsaved))
        note(*workspace.remarks())
        yield workspace


def note_unsaved(images: int) -> None:
    from landmark_studio.support.wording import counted

    if images:
        note(f"Using the unsaved edits to {counted(images, 'image')}.")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and elsewhere a line now and then."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
    )
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task, current = bar.add_task("", total=None), ""

        def report(stage: str, done: int, total: int) -> None:
            nonlocal current
            if stage != current:
                current = stage
                bar.reset(task, description=stage)
            bar.update(task, completed=done, total=total or None)

        yield report


def _progress_lines() -> Progress:
    due = time.monotonic() + LOG_INTERVAL

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + LOG_INTERVAL
            note(f"{stage}: {done:,}" + (f" of {total:,}" if total else ""))

    return report
