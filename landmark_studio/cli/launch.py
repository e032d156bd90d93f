"""Opening the window. This is apart from the commands so that a plain launch needs no parser."""

import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING

from landmark_studio.support.errors import StudioError

if TYPE_CHECKING:
    from landmark_studio.formats.source import OpenOptions


def launch(
    path: Path | None,
    options: OpenOptions | None = None,
    model: Path | None = None,
    screenshot: Path | None = None,
) -> int:
    """Show the window until it is closed, and return the exit code. `path` is a data set."""
    if path is not None and not os.path.exists(path):  # noqa: PTH110
        raise StudioError(f"{path}: there is no such file, folder or command; see --help")
    # Launching makes many objects and little garbage, so the large imports come after this.
    gc.disable()
    from landmark_studio.formats.source import OpenOptions
    from landmark_studio.gui.shell.app import run

    return run(path, options or OpenOptions(), model, screenshot)
