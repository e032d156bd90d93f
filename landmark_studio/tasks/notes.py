"""Reading and writing the notes and flags on a data set's images and instances."""

from contextlib import suppress
from typing import NamedTuple

from landmark_studio.formats import OpenOptions
from landmark_studio.labels import Instances
from landmark_studio.labels.differences import labels_to_save
from landmark_studio.labels.notes import NO_NOTE, Note
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.tasks.arguments import PathOrWorkspace, as_workspace, for_editing, image_named
from landmark_studio.workspace.notes import note_edit, notes_on
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS, Workspace


class ListedNote(NamedTuple):
    """A note and its place. `instance` counts from 0, and is None for the image as a whole."""

    image: str
    instance: int | None
    text: str
    is_flagged: bool


def notes(dataset: PathOrWorkspace, *, options: OpenOptions = DEFAULT_OPTIONS) -> list[ListedNote]:
    """List the notes and flags in the order of the images.

    A note whose instance was removed is listed for its image.
    """
    listed = []
    with as_workspace(dataset, options) as workspace:
        noted = workspace.marks(MarkKind.NOTES)
        for image in filter(noted.__contains__, workspace.images):
            numbers: dict[int | None, int] = {}
            with suppress(StudioError):  # the note may be about that very fault
                numbers = {one.key: place for place, one in enumerate(_labels(workspace, image))}
            for key, note in notes_on(workspace, image).items():
                listed.append(ListedNote(image, numbers.get(key), *note))
    return listed


def set_note(
    dataset: PathOrWorkspace,
    image: str,
    text: str | None = None,
    *,
    flag: bool | None = None,
    instance: int | None = None,
    options: OpenOptions = DEFAULT_OPTIONS,
) -> None:
    """Write a note or set a flag, as one undo step. No label file changes.

    Args:
        dataset: The path of a data set, or an open `Workspace`.
        image: The image's name in the set, or a part such as its file name that fits no other.
        text: The new text. An empty one removes it, and None leaves it as it is.
        flag: Whether there is to be a flag. None leaves it as it is.
        instance: The instance that it is about, counted from 0. Without it, it is about the image.
        options: Overrides of what is assumed about the data set, such as its format.
    """
    with for_editing(dataset, options) as workspace:
        image = image_named(workspace.images, image)
        key = None
        if instance is not None:
            labels = _labels(workspace, image)
            if instance not in range(len(labels)):
                has = counted(len(labels), "instance")
                raise StudioError(f"{image}: has {has}, counted from 0, so no instance {instance}")
            key = labels[instance].key
        old = notes_on(workspace, image).get(key, NO_NOTE)
        new = Note(old.text if text is None else text, old.is_flagged if flag is None else flag)
        workspace.apply(note_edit(workspace, image, key, new))


def _labels(workspace: Workspace, image: str) -> Instances:
    return labels_to_save(workspace.instances(image), workspace.saved_instances(image))
