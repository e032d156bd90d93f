"""Merging another person's copy of the labels into one's own, one instance at a time.

"Mine" is the open set's instance, and "theirs" the other copy's. A `Link` says what both were when
the copies parted. The points are merged by `merge.merge_points`, as in a save. The difference is
that two copies may lie in two formats, each of which rounds and drops things in its own way.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels.differences import (
    changed_points,
    edited_fields,
    field_text,
    moved_points,
    with_fields_from,
    with_points_from,
)
from landmark_studio.labels.instance import Instance
from landmark_studio.labels.merge import (
    Conflict,
    Side,
    centre,
    clashing_fields,
    merge_points,
    position,
)


class Link(NamedTuple):
    """One instance as each copy had it at their common start, with that copy's key for it."""

    mine: Instance
    theirs: Instance


class Rounding(NamedTuple):
    """The most pixels by which each side's format moves a coordinate that it writes."""

    mine: float
    theirs: float


@dataclass(frozen=True)
class InstanceMerge:
    """One instance on each side and merged, all with my key. None stands for no instance.

    `merged` has mine wherever there is a conflict.
    """

    mine: Instance | None
    theirs: Instance | None
    merged: Instance | None
    conflicts: tuple[Conflict, ...] = ()

    def settled(self, choices: Mapping[Conflict, Side]) -> Instance | None:
        """Return the merged instance, with theirs in each conflict that is settled so."""
        result = self.merged
        for conflict in self.conflicts:
            if choices.get(conflict) == "theirs":
                if result is None or self.theirs is None:
                    return self.theirs
                if conflict.index is None:
                    result = with_fields_from(result, [conflict.field], self.theirs)
                else:
                    result = with_points_from(result, [conflict.index], self.theirs)
        return result


def is_edited(start: Instance, now: Instance, rounding: float) -> bool:
    """Whether a label has changed by more than its format's rounding."""
    has_other_fields = bool(edited_fields(now, start))
    return has_other_fields or bool(changed_points(start, now.confirmed(), rounding).any())


def carried_over(link: Link, theirs: Instance, rounding: Rounding) -> Instance:
    """Return my instance of the start with their edits, and without their format's losses."""
    start = _with_positions_near(link.theirs, theirs, rounding.theirs)
    edited = merge_points(start, theirs, link.mine).instance
    return replace(edited, key=link.mine.key)


def merge_instance(
    image: str,
    base: Instance | None,
    mine: Instance | None,
    theirs: Instance | None,
    rounding: Rounding,
) -> InstanceMerge:
    """Merge three ways. `base` is None for an instance that was added, on either side or both."""
    if mine is not None and theirs is not None:
        return _merge_points(image, base or Instance.empty(len(mine)), mine, theirs, rounding)
    survivor = mine or theirs
    if base is None or survivor is None:
        return InstanceMerge(mine, theirs, survivor)
    # A removal conflicts only with an edit on the other side.
    if is_edited(base, survivor, rounding.mine):
        return _conflict_of_existence(image, mine, theirs)
    return InstanceMerge(mine, theirs, None)


def compare_instance(
    image: str, mine: Instance | None, theirs: Instance | None, rounding: Rounding
) -> InstanceMerge:
    """Merge without a common start, so that every difference is a conflict."""
    if mine is None or theirs is None:
        return _conflict_of_existence(image, mine, theirs)
    differing = changed_points(mine.confirmed(), theirs, max(rounding))
    fields = set(theirs.specimen.edited_fields(mine.specimen))
    fields_of_both = [
        name for name in mine.specimen.edited_fields(theirs.specimen) if name in fields
    ]
    return InstanceMerge(
        mine, theirs, mine, _conflicts(image, differing, fields_of_both, mine, theirs)
    )


def _merge_points(
    image: str, base: Instance, mine: Instance, theirs: Instance, rounding: Rounding
) -> InstanceMerge:
    label = mine.confirmed()
    # What differs from my points only by rounding is taken to be where they are.
    base = _with_positions_near(base, label, rounding.mine)
    tolerances = np.where(moved_points(base, label), max(rounding), rounding.mine)
    theirs = _with_positions_near(theirs, label, tolerances[:, None])
    result, clashes = merge_points(base, label, theirs)
    # One side removed a point whose state the other changed.
    is_removed = base.present & (label.present != theirs.present)
    clashes |= is_removed & (label.states != base.states) & (theirs.states != base.states)
    merged = with_points_from(mine, changed_points(label, result) & ~clashes, result)
    merged = replace(merged, track=result.track, specimen=result.specimen)
    fields = clashing_fields(base, mine, theirs)
    return InstanceMerge(mine, theirs, merged, _conflicts(image, clashes, fields, mine, theirs))


def _with_positions_near(instance: Instance, other: Instance, reach: float | NDArray) -> Instance:
    """Move each point onto that of `other`, if neither coordinate is more than `reach` away."""
    is_near = (np.abs(instance.points - other.points) <= reach).all(axis=1)
    return replace(instance, points=np.where(is_near[:, None], other.points, instance.points))


def _conflicts(
    image: str, mask: NDArray[np.bool_], fields: Iterable[str], mine: Instance, theirs: Instance
) -> tuple[Conflict, ...]:
    label = mine.confirmed()
    conflicts = [
        Conflict(image, mine.key, index, position(label, index), position(theirs, index))
        for index in np.flatnonzero(mask).tolist()
    ]
    for field in fields:
        values = field_text(mine, field), field_text(theirs, field)
        centres = centre(mine), centre(theirs)
        conflicts.append(Conflict(image, mine.key, None, *centres, field=field, values=values))
    return tuple(conflicts)


def _conflict_of_existence(
    image: str, mine: Instance | None, theirs: Instance | None
) -> InstanceMerge:
    survivor = mine or theirs
    assert survivor is not None
    conflict = Conflict(image, survivor.key, None, centre(mine), centre(theirs))
    return InstanceMerge(mine, theirs, mine, (conflict,))
