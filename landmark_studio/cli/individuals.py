"""The `swap` command."""

from typing import Annotated

from typer import Argument

import landmark_studio as studio
from landmark_studio.cli.options import DatasetPath, DryRun, with_open_options
from landmark_studio.cli.output import note, progress_bar
from landmark_studio.formats.source import OpenOptions
from landmark_studio.support.wording import counted


@with_open_options
def swap(
    dataset: DatasetPath,
    one: Annotated[str, Argument(metavar="ONE", help="An individual, as `info` lists them.")],
    other: Annotated[str, Argument(metavar="OTHER", help="Another.")],
    start: Annotated[str, Argument(metavar="START", help="An image, such as run.mp4#170.")],
    options: OpenOptions,
    dry_run: DryRun = False,
) -> None:
    """Exchange two individuals from one frame to the end of its video, in the set's own files."""
    with progress_bar() as progress:
        report = studio.swap_individuals(
            dataset, one, other, start, dry_run=dry_run, options=options, progress=progress
        )
    extent = f"{one} and {other} in {counted(len(report.images), 'image')}"
    if report.saved is None:
        print(f"Would swap {extent}")
    else:
        note(*report.saved.notes)
        print(f"Swapped {extent}; {report.saved.summary}")
