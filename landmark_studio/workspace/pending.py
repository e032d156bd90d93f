"""Listing the changes that the next save would write, and reverting any of them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from landmark_studio.formats.interface import LabelFormat
from landmark_studio.formats.record import Frame, Style
from landmark_studio.formats.source import Change
from landmark_studio.labels import Edit, Instance, Instances
from landmark_studio.labels.differences import (
    by_key,
    changed_points,
    edited_fields,
    field_text,
    labels_to_save,
    with_fields_from,
    with_points_from,
)
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace.editing import change_for_format
from landmark_studio.workspace.workspace import Workspace

MOST_LISTED_SINGLY = 8  # changed points of one instance; more are listed as one change


@dataclass(frozen=True)
class PendingChange:
    """An unsaved change to some `landmarks` of one instance, which are given by index.

    `old` is None for an instance that was added, and `new` is None for one that was removed.
    A change to a `field`, such as the ID or the track, has no landmarks.
    """

    image: str
    key: int
    landmarks: Sequence[int]
    old: Instance | None
    new: Instance | None
    # Where the points are and will be, in the label file's own numbers. See `_position_in_file`.
    old_position: str = ""
    new_position: str = ""
    field: str = ""
    prediction: str | None = None  # its id, for a change to the track of one in the label file


def pending_changes(workspace: Workspace) -> Iterator[PendingChange]:
    """Yield the unsaved changes, image by image."""
    for image in sorted(set(workspace.unsaved)):
        with suppress(StudioError):  # the image list shows what is broken
            yield from _changes_of_image(workspace, image)
            yield from _changes_of_predictions(workspace, image)


def unsaved_change(workspace: Workspace, image: str) -> Change:
    """Describe an image's unsaved edits as a format takes them."""
    saved = workspace.saved_instances(image)
    labels = labels_to_save(workspace.instances(image), saved)
    return change_for_format(image, saved, dict.fromkeys(by_key(saved)) | by_key(labels))


def _changes_of_image(workspace: Workspace, image: str) -> Iterator[PendingChange]:
    saved = workspace.saved_instances(image)
    old = by_key(saved)
    new = by_key(labels_to_save(workspace.instances(image), saved))
    # A source that shows its landmarks in another order passes these calls on to its format.
    label_format = cast(LabelFormat, workspace.source)
    try:
        coordinate_frame = label_format.frame(image)
    except StudioError:  # it needs an image that is gone, but the edits must still be listed
        coordinate_frame = Frame((0, 0))
    records = dict(zip(old, label_format.records(image), strict=False))
    for key, either in (old | new).items():
        if key in old and key in new:
            indices = np.flatnonzero(changed_points(old[key], new[key])).tolist()
            yield from _changes_of_fields(image, old[key], new[key])
            is_many = len(indices) > MOST_LISTED_SINGLY
            groups = [indices] if is_many else [[index] for index in indices]
        else:
            groups = [np.flatnonzero(either.present).tolist()]
        style = label_format.style_of(records[key]) if key in records else label_format.style
        sides = old.get(key), new.get(key)
        for landmarks in groups:
            old_position, new_position = (
                _position_in_file(side, landmarks, coordinate_frame, style) for side in sides
            )
            yield PendingChange(image, key, landmarks, *sides, old_position, new_position)


def _changes_of_predictions(workspace: Workspace, image: str) -> Iterator[PendingChange]:
    in_file = workspace.source.predicted(image)
    for id, new in workspace.predicted(image).items():
        for change in _changes_of_fields(image, in_file[id], new):
            yield replace(change, prediction=id)


def _changes_of_fields(image: str, old: Instance, new: Instance) -> Iterator[PendingChange]:
    for field in edited_fields(new, old):
        texts = field_text(old, field), field_text(new, field)
        yield PendingChange(image, old.key, (), old, new, *texts, field)


def _position_in_file(
    instance: Instance | None, landmarks: list[int], coordinate_frame: Frame, style: Style
) -> str:
    """Spell a point's x and y as the file does, or those of the centre of several points."""
    if instance is None or not instance.present[landmarks].any():
        return ""
    centre = np.nanmean(coordinate_frame.to_file(instance.points[landmarks]), axis=0)
    return ("; " if style.comma else ", ").join(map(style.spell, centre.tolist()))


def revert_edit(workspace: Workspace, changes: Sequence[PendingChange]) -> Edit:
    """Return the edit that puts these points and instances back as the files have them."""
    images: dict[str, Instances] = {}
    tracks: dict[str, dict[str, str | None]] = {}
    for change in changes:
        image = change.image
        if change.prediction and change.old:
            tracks.setdefault(image, {})[change.prediction] = change.old.track
            continue
        shown = images[image] if image in images else workspace.instances(image)
        images[image] = _reverted(shown, workspace.saved_instances(image), change)
    return Edit(
        f"Revert {counted(len(changes), 'change')}", images, workspace.track_edit(tracks).marks
    )


def _reverted(shown: Instances, saved: Instances, change: PendingChange) -> Instances:
    instances = by_key(shown)
    stored = by_key(saved)
    key = change.key
    if key not in stored:
        instances.pop(key, None)
    elif key in instances and change.field:
        instances[key] = with_fields_from(instances[key], [change.field], stored[key])
    elif key in instances and change.new is not None:
        instances[key] = with_points_from(instances[key], list(change.landmarks), stored[key])
    else:
        instances[key] = stored[key]
    stored_first = stored | instances
    return tuple(instances[key] for key in stored_first if key in instances)
