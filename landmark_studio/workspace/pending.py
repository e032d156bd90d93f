"""Listing the changes that the next save would write, and reverting any of them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from landmark_studio.labels import Edit, Instance, Instances
from landmark_studio.labels.differences import (
    by_key,
    changed_points,
    labels_to_save,
    with_points_from,
)
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace.workspace import Workspace

MOST_LISTED_SINGLY = 8  # changed points of one instance; more are listed as one change


@dataclass(frozen=True)
class PendingChange:
    """An unsaved change to some `landmarks` of one instance, which are given by index.

    `old` is None for an instance that was added, and `new` is None for one that was removed.
    """

    image: str
    key: int
    landmarks: Sequence[int]
    old: Instance | None
    new: Instance | None


def pending_changes(workspace: Workspace) -> Iterator[PendingChange]:
    """Yield the unsaved changes, image by image."""
    for image in sorted(set(workspace.unsaved)):
        with suppress(StudioError):  # the image list shows what is broken
            yield from _changes_of_image(workspace, image)


def _changes_of_image(workspace: Workspace, image: str) -> Iterator[PendingChange]:
    saved = workspace.saved_instances(image)
    old = by_key(saved)
    new = by_key(labels_to_save(workspace.instances(image), saved))
    for key, either in (old | new).items():
        if key in old and key in new:
            indices = np.flatnonzero(changed_points(old[key], new[key])).tolist()
            is_many = len(indices) > MOST_LISTED_SINGLY
            groups = [indices] if is_many else [[index] for index in indices]
        else:
            groups = [np.flatnonzero(either.present).tolist()]
        for landmarks in groups:
            yield PendingChange(image, key, landmarks, old.get(key), new.get(key))


def revert_edit(workspace: Workspace, changes: Sequence[PendingChange]) -> Edit:
    """Return the edit that puts these points and instances back as the files have them."""
    images: dict[str, Instances] = {}
    for change in changes:
        image = change.image
        shown = images[image] if image in images else workspace.instances(image)
        images[image] = _reverted(shown, workspace.saved_instances(image), change)
    return Edit(f"Revert {counted(len(changes), 'change')}", images)


def _reverted(shown: Instances, saved: Instances, change: PendingChange) -> Instances:
    instances = by_key(shown)
    stored = by_key(saved)
    key = change.key
    if key not in stored:
        instances.pop(key, None)
    elif key in instances and change.new is not None:
        instances[key] = with_points_from(instances[key], list(change.landmarks), stored[key])
    else:
        instances[key] = stored[key]
    stored_first = stored | instances
    return tuple(instances[key] for key in stored_first if key in instances)
