"""Decisions on an audit's suspects.

Only a kept label needs a mark. A correction shows in the label itself, so undo takes it back.
"""

from collections.abc import Iterable
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.labels import Author, Edit, Instance, Instances
from landmark_studio.labels.differences import by_key
from landmark_studio.labels.merge import ROUNDING
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import DECISIONS, Workspace


class Status(StrEnum):
    OPEN = "Open"
    CORRECTED = "Corrected"
    KEPT = "Kept"


def instance_of(workspace: Workspace, image: str, key: int) -> Instance | None:
    """None if it was removed, or its file has broken since."""
    try:
        return by_key(workspace.instances(image)).get(key)
    except StudioError:
        return None


def status_of(workspace: Workspace, suspect: Suspect) -> Status:
    instance = instance_of(workspace, suspect.image, suspect.key)
    if instance is not None and is_kept(workspace, suspect.image, instance):
        return Status.KEPT
    is_as_seen = instance is not None and unmoved(suspect, instance).all()
    return Status.OPEN if is_as_seen else Status.CORRECTED


def unmoved(suspect: Suspect, instance: Instance) -> NDArray[np.bool_]:
    """Which of the suspect's points are still where the audit saw them."""
    now = instance.confirmed().points[list(suspect.landmarks)]
    moves = np.abs(now - suspect.labelled).max(axis=1)
    is_near = moves <= ROUNDING
    if suspect.proposed:
        is_near &= moves <= np.abs(now - suspect.proposed).max(axis=1)
    return is_near


def accepted(suspect: Suspect, instance: Instance) -> Instance:
    """With the proposal in place. A point that was moved since the audit stays where it is."""
    if not suspect.proposed:
        return instance
    which = unmoved(suspect, instance)
    landmarks, proposed = np.array(suspect.landmarks), np.array(suspect.proposed)
    return instance.placed(landmarks[which], proposed[which], Author.ACCEPTED)


def accepting(workspace: Workspace, suspects: Iterable[Suspect]) -> Edit:
    """The one undo step that accepts all these proposals."""
    images: dict[str, Instances] = {}
    count = 0
    for suspect in suspects:
        now = images.get(suspect.image) or workspace.instances(suspect.image)
        images[suspect.image] = tuple(
            accepted(suspect, one) if one.key == suspect.key else one for one in now
        )
        count += 1
    return Edit(f"Accept {counted(count, 'audit proposal')}", images)


def is_kept(workspace: Workspace, image: str, instance: Instance) -> bool:
    return any(_is_same(shape, instance) for shape in workspace.marks(MarkKind.KEPT).get(image, ()))


def keep(workspace: Workspace, image: str, instance: Instance, kept: bool = True) -> None:
    """Have no audit raise this label again, until it changes."""
    shapes = [s for s in workspace.marks(MarkKind.KEPT).get(image, ()) if not _is_same(s, instance)]
    if kept:
        points = instance.confirmed().points
        shapes.append(np.where(np.isnan(points), None, points).tolist())  # type: ignore[call-overload]
    workspace.apply(
        Edit(DECISIONS[MarkKind.KEPT][not kept], {}, {(MarkKind.KEPT, image): shapes or None})
    )


def _is_same(shape: list, instance: Instance) -> bool:
    return len(shape) == len(instance) and np.allclose(
        np.array(shape, float), instance.confirmed().points, 0, ROUNDING, equal_nan=True
    )
