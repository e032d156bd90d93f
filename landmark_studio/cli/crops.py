"""The `crops` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import landmark_studio as studio
from landmark_studio.analysis.crops import DEFAULT_CROP_MARGIN, DEFAULT_CROP_SIZE
from landmark_studio.cli.options import DatasetPath, Force, with_open_options
from landmark_studio.cli.output import note, open_read_only, progress_bar
from landmark_studio.formats.source import OpenOptions
from landmark_studio.support.wording import counted


@with_open_options
def crops(
    dataset: DatasetPath,
    out: Annotated[Path, Argument(metavar="OUT", help="A new or empty folder.")],
    options: OpenOptions,
    size: Annotated[int, Option(help="The side of a crop, in pixels.")] = DEFAULT_CROP_SIZE,
    margin: Annotated[
        float, Option(help="The room round the shape, in shape sizes.")
    ] = DEFAULT_CROP_MARGIN,
    force: Force = False,
) -> None:
    """Cut out each labelled object in the mean shape's pose, with its points."""
    with open_read_only(dataset, options) as workspace, progress_bar() as progress:
        report = studio.export_crops(workspace, out, size, margin, force=force, progress=progress)
    note(*(f"Left out: {cause}" for cause in report.skipped))
    print(f"Wrote {counted(report.count, 'crop')}: {out}")
