"""Taking back the last save, or the last output that replaced files."""

from pathlib import Path

from landmark_studio.formats.source import OpenOptions
from landmark_studio.media.listing import absolute
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import PathOrWorkspace, as_workspace
from landmark_studio.workspace.options import Mode
from landmark_studio.workspace.outputs.replaced import can_restore_output, restore_output
from landmark_studio.workspace.save.restoring import restore_unreadable
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS, Workspace


def restore(
    dataset: PathOrWorkspace,
    *,
    force: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> list[Path]:
    """Put files back as they were before the last change. Repeat it to reach the originals.

    The change is a save, which includes `apply`, or an output that replaced files.

    Args:
        dataset: The path of a data set or an open `Workspace`, or the `out` of such an output.
        force: Whether to restore a file that another program has changed since. Without it that
            raises `ChangedSinceSave`.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.

    Returns:
        The paths of the files that were put back.
    """
    if not isinstance(dataset, Workspace) and can_restore_output(absolute(dataset)):
        return restore_output(absolute(dataset), progress, force=force)
    try:
        opened = as_workspace(dataset, options, Mode.FRESH)
    except StudioError as error:
        assert not isinstance(dataset, Workspace)
        return restore_unreadable(absolute(dataset), error, progress, force)
    with opened as workspace:
        return workspace.restore(progress, force=force)
