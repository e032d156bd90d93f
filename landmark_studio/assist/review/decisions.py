"""The user's decisions on the suspects of an audit: to accept its proposal, or keep the label.

Only a kept label needs a mark in the journal. A correction shows in the label itself, so undo
takes it back.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from math import isnan

import numpy as np

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.assist.review.fixes import (
    as_array,
    distances,
    remaining_fix,
    unmoved_points,
    with_fix,
    without_fix,
)
from landmark_studio.labels import Edit, Instance, Instances
from landmark_studio.labels.differences import by_key
from landmark_studio.labels.edit import FROM_MODEL
from landmark_studio.labels.matching import match_shapes
from landmark_studio.labels.merge import MOST_ROUNDING
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace.editable_labels import DECISION_TITLES
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import Workspace

type InstanceId = tuple[str, int]
"""Names an instance within the whole set, by its image and its key."""

type _KeptShape = list[list[float | None]]
"""A kept label's points as its mark stores them: [x, y] for each, with None for NaN."""


class Status(StrEnum):
    """How far the review of one suspect has come. The values are shown to the user."""

    OPEN = "Open"
    CORRECTED = "Corrected"
    KEPT = "Kept"


def id_of(suspect: Suspect) -> InstanceId:
    return suspect.image, suspect.key


def find_instance(workspace: Workspace, image: str, key: int) -> Instance | None:
    """Find an instance by its key. Return None if it was removed, or its file is now broken."""
    return by_key(_instances_in(workspace, image)).get(key)


def find_audited(workspace: Workspace, image: str, key: int) -> Instance | None:
    """As `find_instance`, but following a label to the record that a swap has put in its place."""
    instance = find_instance(workspace, image, key)
    if instance or not _swap_replaces_records(workspace):
        return instance
    if former := workspace.former_instance(image, key):
        for other in _instances_in(workspace, image):
            is_same = distances(former.points, other.points) <= MOST_ROUNDING
            if 2 * is_same[former.present].sum() > former.present.sum():
                return other
    return None


def key_now(workspace: Workspace, image: str, key: int) -> int:
    """Return the key of `find_audited`. It reads nothing unless a swap may have changed that."""
    if not (_swap_replaces_records(workspace) and image in workspace.touched):
        return key
    instance = find_audited(workspace, image, key)
    return key if instance is None else instance.key


def _swap_replaces_records(workspace: Workspace) -> bool:
    """Whether a record cannot change its individual, as in DeepLabCut's tables."""
    return workspace.source.holds_tracks and not workspace.source.changes_tracks


def _instances_in(workspace: Workspace, image: str) -> Instances:
    try:
        return workspace.instances(image)
    except StudioError:
        return ()


def with_present_keys(workspace: Workspace, suspects: Sequence[Suspect]) -> list[Suspect]:
    """Let the suspects of one image follow their labels to the records that a swap has made."""
    if not _swap_replaces_records(workspace):
        return list(suspects)
    keys = {each.key: _present_key(workspace, each) for each in suspects}
    return [
        each._replace(
            key=keys[each.key],
            partner=each.partner and keys.get(each.partner, each.partner),
            continues=_present_predecessor(workspace, each),
        )
        for each in suspects
    ]


def _present_key(workspace: Workspace, suspect: Suspect) -> int:
    instances = _instances_in(workspace, suspect.image)
    is_placed = np.isfinite(suspect.labelled).any()
    if suspect.key in by_key(instances) or suspect.removes or not is_placed:
        return suspect.key
    alike = (one.key for one in instances if unmoved_points(suspect, one).all())
    return next(alike, suspect.key)


def _present_predecessor(workspace: Workspace, suspect: Suspect) -> InstanceId | None:
    if suspect.continues is None or find_instance(workspace, *suspect.continues):
        return suspect.continues
    image, key = suspect.continues
    landmarks = list(suspect.landmarks)
    instances = _instances_in(workspace, image)
    [match] = match_shapes(
        [as_array(suspect.labelled)], [one.points[landmarks] for one in instances]
    )
    return image, key if match is None else instances[match].key


def status_of(workspace: Workspace, suspect: Suspect) -> Status:
    """Work out the status from the label as it is now. Any move or removal is a correction."""
    instance = find_instance(workspace, suspect.image, suspect.key)
    if instance is None:
        return Status.CORRECTED
    if is_kept(workspace, suspect.image, instance):
        return Status.KEPT
    if suspect.continues:
        return Status.OPEN if switched_names(workspace, suspect) else Status.CORRECTED
    is_open = unmoved_points(suspect, instance).all()
    if suspect.has_fix:
        is_open &= remaining_fix(suspect, workspace.instances(suspect.image)) is not None
    elif suspect.whole_label:
        is_open &= _is_unchanged(suspect, instance.confirmed())
    return Status.OPEN if is_open else Status.CORRECTED


def switched_names(workspace: Workspace, suspect: Suspect) -> tuple[str, str] | None:
    """Return the two individuals to swap from a suspect's image on, if it still is a switch.

    They are looked up anew, since the fix of an earlier switch renames all that follow.
    """
    if suspect.continues is None:
        return None
    before = find_instance(workspace, *suspect.continues)
    now = find_instance(workspace, suspect.image, suspect.key)
    if before and now and before.track and now.track and before.track != now.track:
        return now.track, before.track
    return None


def whole_label(label: Instance) -> list[list[float]]:
    """Describe a label as `Suspect.whole_label` does."""
    return np.column_stack([label.points, label.states]).tolist()


def raised_anew(suspect: Suspect, instance: Instance) -> Suspect:
    """Return the suspect as open for the label as it is now, which its fix was not made for."""
    label = instance.confirmed()
    labelled = label.points[list(suspect.landmarks)].tolist()
    return without_fix(suspect)._replace(labelled=labelled, whole_label=whole_label(label))


def untouched_points(suspect: Suspect, instance: Instance) -> list[int]:
    """Return the doubtful points that still have the position and state that the audit saw."""
    landmarks = np.array(suspect.landmarks, int)
    is_untouched = unmoved_points(suspect, instance)
    if suspect.whole_label:
        states = np.array(suspect.whole_label)[landmarks, 2]
        is_untouched &= states == instance.confirmed().states[landmarks]
    return landmarks[is_untouched].tolist()


def _is_unchanged(suspect: Suspect, label: Instance) -> bool:
    before = np.array(suspect.whole_label)
    is_unmoved = distances(before[:, :2], label.points) <= MOST_ROUNDING
    return bool((is_unmoved & (before[:, 2] == label.states)).all())


def acceptance_edit(workspace: Workspace, suspects: Iterable[Suspect]) -> Edit:
    """Make the one edit that accepts the audit's fixes for all these suspects."""
    changed: dict[str, Instances] = {}
    count = 0
    for suspect in suspects:
        if suspect.image not in changed:
            changed[suspect.image] = workspace.instances(suspect.image)
        changed[suspect.image] = with_fix(changed[suspect.image], suspect)
        count += 1
    return Edit(f"Accept {counted(count, 'audit proposal')}", changed, source=FROM_MODEL)


def is_kept(workspace: Workspace, image: str, instance: Instance) -> bool:
    """Whether the user has decided that this label is right as it stands now."""
    return any(_is_shape_of(shape, instance) for shape in _kept_shapes(workspace, image))


def keep(workspace: Workspace, image: str, instance: Instance, kept: bool = True) -> None:
    """Mark a label as right, so that no audit raises it until it changes. This is an undo step.

    If `kept` is false, the mark is taken away.
    """
    shapes = [one for one in _kept_shapes(workspace, image) if not _is_shape_of(one, instance)]
    if kept:
        shapes.append(_as_kept_shape(instance))
    titles = DECISION_TITLES[MarkKind.KEPT]
    title = titles.setting if kept else titles.removing
    workspace.apply(Edit(title, {}, {(MarkKind.KEPT, image): shapes or None}))


def _kept_shapes(workspace: Workspace, image: str) -> list[_KeptShape]:
    return workspace.marks(MarkKind.KEPT).get(image, [])


def _as_kept_shape(instance: Instance) -> _KeptShape:
    points = instance.confirmed().points.tolist()
    return [[None, None] if isnan(x) else [x, y] for x, y in points]


def _is_shape_of(shape: _KeptShape, instance: Instance) -> bool:
    if len(shape) != len(instance):
        return False
    points = instance.confirmed().points
    return np.allclose(np.array(shape, float), points, rtol=0, atol=MOST_ROUNDING, equal_nan=True)
