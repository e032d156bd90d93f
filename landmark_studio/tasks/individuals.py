"""Swapping and renaming individuals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from landmark_studio.formats import OpenOptions
from landmark_studio.labels import Edit
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.wording import counted
from landmark_studio.tasks.arguments import PathOrWorkspace, as_workspace, for_editing, image_named
from landmark_studio.workspace import SaveReport
from landmark_studio.workspace.individuals import (
    changed_images,
    check_in_use,
    rename_edit,
    swap_edit,
)
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS, Workspace


@dataclass(frozen=True)
class IndividualsReport:
    """What a swap or a rename has changed, or after a dry run would change."""

    images: Sequence[str]
    saved: SaveReport | None  # None after a dry run, and for an open `Workspace`


def swap_individuals(
    dataset: PathOrWorkspace,
    one: str,
    other: str,
    start: str,
    *,
    dry_run: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> IndividualsReport:
    """Exchange two individuals from one image to the end of its video, or of a folder of stills.

    Args:
        dataset: The path of a data set, whose files are then changed; `restore` takes that back.
            Or an open `Workspace`, which gets one undo step and is not saved.
        one: The name of an individual.
        other: That of the other.
        start: The first image to change, such as "run.mp4#170".
        dry_run: Whether only to work out which images would change.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.
    """

    def make(workspace: Workspace) -> Edit:
        check_in_use(workspace, one)
        check_in_use(workspace, other)
        return swap_edit(workspace, one, other, image_named(workspace.images, start), progress)

    return _carry_out(dataset, make, dry_run, options, progress)


def rename_individual(
    dataset: PathOrWorkspace,
    old: str,
    new: str,
    *,
    dry_run: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> IndividualsReport:
    """Give an individual another name in the whole set. Otherwise as `swap_individuals`."""

    def make(workspace: Workspace) -> Edit:
        return rename_edit(workspace, old, new, progress)

    return _carry_out(dataset, make, dry_run, options, progress)


def _carry_out(
    dataset: PathOrWorkspace,
    make: Callable[[Workspace], Edit],
    dry_run: bool,
    options: OpenOptions,
    progress: Progress,
) -> IndividualsReport:
    saves = not isinstance(dataset, Workspace)
    with as_workspace(dataset, options) as workspace:
        # They would either be saved unasked, or be left behind under the old names.
        if saves and workspace.unsaved:
            edited = counted(len(workspace.unsaved), "image")
            raise StudioError(f"{dataset}: has unsaved edits to {edited}; save them first")
        if dry_run:
            return IndividualsReport(_images_of(make(workspace), workspace), None)
    with for_editing(dataset, options) as workspace:
        edit = make(workspace)
        workspace.apply_in_batches(edit, progress)
        saved = workspace.save(progress) if saves else None
        return IndividualsReport(_images_of(edit, workspace), saved)


def _images_of(edit: Edit, workspace: Workspace) -> list[str]:
    changed = changed_images(edit)
    return [image for image in workspace.images if image in changed]
