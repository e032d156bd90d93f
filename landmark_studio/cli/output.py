"""Progress and remarks, which go to standard error so that standard output has only results."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from landmark_studio.formats.source import OpenOptions
from landmark_studio.support.progress import Progress
from landmark_studio.support.wording import counted
from landmark_studio.workspace.options import Mode

if TYPE_CHECKING:
    from landmark_studio.workspace import Workspace

LOG_INTERVAL = 5.0  # seconds between progress lines, where there is no terminal for a bar


def note(*lines: str) -> None:
    """Print remarks to standard error, each on its own line."""
    for line in lines:
        print(line, file=sys.stderr)


@contextmanager
def open_read_only(dataset: Path, options: OpenOptions) -> Iterator[Workspace]:
    """Open a data set for a command that only reads it, and remark on any unsaved edits."""
    from landmark_studio.workspace import Workspace

    with Workspace.open(dataset, options, Mode.LOOK) as workspace:
        note_unsaved(len(workspace.unsaved))
        note(*workspace.remarks())
        yield workspace


def note_unsaved(image_count: int) -> None:
    """Tell the user if the command works with labels that differ from the files."""
    if image_count:
        note(f"Using the unsaved edits to {counted(image_count, 'image')}.")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Give a progress callback that draws a bar on a terminal, and elsewhere prints lines."""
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
        task = bar.add_task("", total=None)
        current_stage = ""

        def report(stage: str, done: int, total: int) -> None:
            nonlocal current_stage
            if stage != current_stage:
                current_stage = stage
                bar.reset(task, description=stage)
            bar.update(task, completed=done, total=total or None)

        yield report


def _progress_lines() -> Progress:
    due = time.monotonic() + LOG_INTERVAL

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + LOG_INTERVAL
            of_total = f" of {total:,}" if total else ""
            note(f"{stage}: {done:,}{of_total}")

    return report
