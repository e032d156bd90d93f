"""The commands that open the window: `open` and `demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from landmark_studio.cli.launch import launch
from landmark_studio.cli.options import DATASET_HELP, ModelPath, with_open_options
from landmark_studio.formats.source import OpenOptions

Screenshot = Annotated[
    Path | None,
    Option(metavar="PNG", help="Save the window once its overlays are drawn, and exit."),
]


@with_open_options
def open_window(
    options: OpenOptions,
    dataset: Annotated[Path | None, Argument(metavar="[DATASET]", help=DATASET_HELP)] = None,
    model: ModelPath = None,
    screenshot: Screenshot = None,
) -> int:
    """Open the window. The word `open` may be left out."""
    return launch(dataset, options, model, screenshot)


def demo(screenshot: Screenshot = None) -> int:
    """Open a small set of portraits with a few wrong labels to fix."""
    from landmark_studio.tasks.demo import build_demo

    return launch(build_demo(), screenshot=screenshot)
