"""Taking back the last save, or the last output that replaced files."""

from pathlib import Path

from landmark_studio.formats.source import OpenOptions
from landmark_studio.media.listing import absolute
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import Openable, opened
from landmark_studio.workspace.options import Mode
from landmark_studio.workspace.outputs.replaced import can_restore_output, restore_output
from landmark_studio.workspace.workspace import ASSUMED, Workspace


def restore(
    dataset: Openable,
    *,
    force: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> list[Path]:
    """Take back the last change to `dataset`, and return its files. Repeat to reach the originals.

    The change is a save, or an export or other output that had `dataset` as its OUT.
    """
    if not isinstance(dataset, Workspace) and can_restore_output(absolute(dataset)):
        return restore_output(absolute(dataset), progress, force=force)
    with opened(dataset, options, Mode.FRESH) as workspace:
        return workspace.restore(progress, force=force)
