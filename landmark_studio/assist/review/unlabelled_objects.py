"""The user's decisions on the objects that an audit found without a label: to add or dismiss.

Each audit proposes slightly other points for an object, so it is known by where it lies.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum

import numpy as np

from landmark_studio.analysis.audit.report import UnlabelledObject
from landmark_studio.assist.review.fixes import as_array
from landmark_studio.labels import Author, Edit, Instance, Instances
from landmark_studio.labels.boxes import Box, match_boxes
from landmark_studio.labels.matching import is_same_object, shape_radius
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.boxes import waiting_boxes
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import Workspace

DISMISSED_WITHIN = 0.5  # radii of the object, from its centre to that of a dismissed one
LEAST_RADIUS = 10  # pixels, since a lone point has none


class ObjectStatus(StrEnum):
    """How far the review of an unlabelled object has come. The values are shown to the user."""

    OPEN = "Open"
    ADDED = "Added"
    DISMISSED = "Dismissed"


def object_status(workspace: Workspace, found: UnlabelledObject) -> ObjectStatus:
    """Work out the status from the labels as they are now. One made by hand counts as added."""
    with suppress(StudioError):  # the image's label file may be broken by now
        if label_of(found, workspace.instances(found.image)) is not None:
            return ObjectStatus.ADDED
    return ObjectStatus.DISMISSED if is_dismissed(workspace, found) else ObjectStatus.OPEN


def label_of(found: UnlabelledObject, instances: Iterable[Instance]) -> Instance | None:
    """Return the one of its image's instances that labels the object, if any does."""
    points = as_array(found.points)
    return next((one for one in instances if is_same_object(points, one.confirmed().points)), None)


def addition_edit(workspace: Workspace, found: UnlabelledObject) -> Edit:
    """Make the edit that labels the object with its proposed points."""
    instance = Instance.of(found.points, authors=Author.ACCEPTED)
    boxes = waiting_boxes(workspace, found.image)
    instances = with_object(workspace.instances(found.image), instance, boxes)
    return Edit("Add the unlabelled object", {found.image: instances})


def with_object(instances: Instances, new: Instance, boxes: Mapping[int, Box]) -> Instances:
    """Add an instance, or give its points to the one whose box waits for them there."""
    empty = [one.key for one in instances if not one.confirmed().present.any()]
    matches = match_boxes({key: boxes[key] for key in empty if key in boxes}, [new.points])
    if not matches:
        return (*instances, new)
    return tuple(
        replace(new, key=one.key, track=one.track) if one.key in matches else one
        for one in instances
    )


def is_dismissed(workspace: Workspace, found: UnlabelledObject) -> bool:
    centres = workspace.marks(MarkKind.DISMISSED).get(found.image, [])
    return any(_lies_at(found, centre) for centre in centres)


def dismiss(workspace: Workspace, found: UnlabelledObject, dismissed: bool = True) -> None:
    """Mark an object as needing no label, so that no audit lists it again. This is an undo step.

    If `dismissed` is false, the mark is taken away.
    """
    centres = workspace.marks(MarkKind.DISMISSED).get(found.image, [])
    if dismissed:
        centres = [*centres, _centre(found)]
    else:
        centres = [centre for centre in centres if not _lies_at(found, centre)]
    workspace.set_mark(MarkKind.DISMISSED, found.image, centres or None)


def _centre(found: UnlabelledObject) -> list[float]:
    return np.nanmean(found.points, axis=0).tolist()


def _lies_at(found: UnlabelledObject, centre: list[float]) -> bool:
    radius = shape_radius(as_array(found.points)) or LEAST_RADIUS
    return bool(np.hypot(*np.subtract(_centre(found), centre)) <= DISMISSED_WITHIN * radius)
