"""The changes that the next save would write, and taking any of them back."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from landmark_studio.labels import Edit, Instance, Instances
from landmark_studio.labels.differences import by_key, changed, labels_of, taking
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace.workspace import Workspace

LISTED_APART = 8  # changed points of one instance; more are listed as one change


@dataclass(frozen=True)
class PendingChange:
    """`old` is None for an instance that was added, and `new` for one that was removed."""

    image: str
    key: int
    landmarks: Sequence[int]
    old: Instance | None
    new: Instance | None


def pending_changes(workspace: Workspace) -> Iterator[PendingChange]:
    for image in sorted(set(workspace.unsaved)):
        with suppress(StudioError):  # the image list shows what is broken
            saved = workspace.saved_instances(image)
            old, new = by_key(saved), by_key(labels_of(workspace.instances(image), saved))
            for key, either in (old | new).items():
                if key in old and key in new:
                    points = np.flatnonzero(changed(old[key], new[key])).tolist()
                    parts = [points] if len(points) > LISTED_APART else [[i] for i in points]
                else:
                    parts = [np.flatnonzero(either.present).tolist()]
                yield from (
                    PendingChange(image, key, part, old.get(key), new.get(key)) for part in parts
                )


def reverting(workspace: Workspace, changes: Sequence[PendingChange]) -> Edit:
    """The one undo step that puts these back as they are in the files."""
    images: dict[str, Instances] = {}
    for change in changes:
        image = change.image
        now = images[image] if image in images else workspace.instances(image)
        images[image] = _reverted(now, workspace.saved_instances(image), change)
    return Edit(f"Revert {counted(len(changes), 'change')}", images)


def _reverted(now: Instances, saved: Instances, change: PendingChange) -> Instances:
    instances, stored, key = by_key(now), by_key(saved), change.key
    if key not in stored:
        instances.pop(key, None)
    elif key in instances and change.new is not None:
        instances[key] = taking(instances[key], list(change.landmarks), stored[key])
    else:
        instances[key] = stored[key]
    return tuple(instances[each] for each in stored | instances if each in instances)
