"""Three-way merges of labels, point by point, as version control merges text line by line.

"Mine" is an instance with the user's unsaved edits, "theirs" is the one now in the label file,
and the "base" is what the file had when the edits began. Showing an image, saving it, undo and
two windows on one data set all come down to these merges.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels.differences import (
    Difference,
    by_key,
    changed_points,
    edited_fields,
    field_text,
    is_unsaved,
    moved_points,
    with_fields_from,
    with_points_from,
)
from landmark_studio.labels.instance import Instance, Instances, State
from landmark_studio.labels.specimen import FIELD_TITLES
from landmark_studio.support.errors import StudioError

MOST_ROUNDING = 0.501  # pixels; a save may round a point this much

type Position = tuple[float, float]
"""The x and y of one point."""

type Side = Literal["mine", "theirs"]
"""Which version wins a conflict: the unsaved edit, or the label file."""


@dataclass(frozen=True)
class Conflict:
    """A point that was moved both here and on disk. A position of None is a missing point.

    An `index` of None concerns the whole instance, and the positions are its centres. One side
    removed it and the other changed it; or, if `is_doubt`, the file has changed so that the record
    at `theirs` may or may not be the one that was edited; or both sides changed a `field`, such
    as the ID or the track, to the two `values`.
    """

    image: str
    key: int
    index: int | None
    mine: Position | None
    theirs: Position | None
    is_doubt: bool = False
    field: str = ""
    values: tuple[str, str] = ("", "")  # mine and theirs, as text


class Conflicts(StudioError):
    """A save met conflicts and wrote nothing. Save again with a side for each of `conflicts`."""

    def __init__(self, conflicts: Sequence[Conflict]) -> None:
        self.conflicts = tuple(conflicts)
        first = conflicts[0]
        more = f" (and {len(conflicts) - 1} more)" if len(conflicts) > 1 else ""
        what = "an instance" if first.index is None else f"point {first.index}"
        if first.field:
            what = f"the {FIELD_TITLES[first.field]}"
        cause = "was changed both here and on disk"
        if first.is_doubt:
            cause = "that was edited here cannot be told for certain in the changed file"
        super().__init__(f"{first.image}: {what} {cause}{more}")


class Merged(NamedTuple):
    """The outcome of merging one image's unsaved changes with its label file.

    `instances` are what the user sees. `changes`, by key, lead from the file's instances to
    those. Where a conflict is still open a change keeps its old base, so that merging it again
    finds the same conflict.
    """

    instances: Instances
    changes: dict[int, Difference]
    conflicts: list[Conflict]


def merge(
    image: str,
    changes: Mapping[int, Difference],
    stored: Instances,
    doubtful: Collection[int] = (),
    choices: Mapping[Conflict, Side] | None = None,
    done: Merged | None = None,
) -> Merged:
    """Merge one image's unsaved `changes` with the instances `stored` in its label file.

    In a conflict mine is shown, unless `choices` say otherwise. `doubtful` are the keys whose
    records in the file were only guessed. `done` has further changes that are merged already.
    """
    if not changes and done is None:
        return Merged(stored, {}, [])
    theirs = by_key(stored)
    merged = dict(done.changes) if done else {}
    conflicts = list(done.conflicts) if done else []
    for key, change in changes.items():
        merged[key] = merge_change(
            image, change, theirs.get(key), key in doubtful, choices or {}, conflicts
        )
    return Merged(with_changes(stored, merged), merged, conflicts)


def with_changes(stored: Instances, changes: Mapping[int, Difference]) -> Instances:
    """Return the file's instances in their order, with `changes` made and new ones inserted."""
    unused = dict(changes)
    kept = (unused.pop(one.key).new if one.key in unused else one for one in stored)
    instances = [one for one in kept if one is not None]
    for change in sorted(unused.values(), key=lambda change: change.place):
        if change.new is not None:
            instances.insert(change.place, change.new)
    return tuple(instances)


def merge_change(
    image: str,
    change: Difference,
    theirs: Instance | None,
    is_doubtful: bool,
    choices: Mapping[Conflict, Side],
    conflicts: list[Conflict],
) -> Difference:
    """Merge the change to one instance with `theirs`, and return it as a change to `theirs`.

    Conflicts that `choices` do not decide are appended to `conflicts`.
    """
    key, _, base, mine = change

    def side_of(conflict: Conflict) -> Side | None:
        if conflict not in choices:
            conflicts.append(conflict)
        return choices.get(conflict)

    # The record in the file may not be the one that was edited.
    if is_doubtful and theirs is not None and is_unsaved(base, mine):
        side = side_of(Conflict(image, key, None, centre(mine), centre(theirs), is_doubt=True))
        if side == "theirs":
            return change._replace(old=theirs, new=theirs)
        result = None if mine is None else merge_points(base, mine, theirs).instance
        return change._replace(old=theirs if side else base, new=result)

    # Both sides have the instance.
    if mine is not None and theirs is not None:
        if base is None:
            base = Instance.empty(len(mine))
        result, clashes = merge_points(base, mine, theirs)
        new_base = theirs
        for index in np.flatnonzero(clashes).tolist():
            conflict = Conflict(image, key, index, position(mine, index), position(theirs, index))
            side = side_of(conflict)
            if side is None:
                new_base = with_points_from(new_base, [index], base)
            elif side == "theirs":
                result = with_points_from(result, [index], theirs)
        for field in clashing_fields(base, mine, theirs):
            values = field_text(mine, field), field_text(theirs, field)
            centres = centre(mine), centre(theirs)
            side = side_of(Conflict(image, key, None, *centres, field=field, values=values))
            if side is None:
                new_base = with_fields_from(new_base, [field], base)
            elif side == "theirs":
                result = with_fields_from(result, [field], theirs)
        return change._replace(old=new_base, new=result)

    # At most one side has it. A removal conflicts only with a change on the other side.
    survivor = theirs if mine is None else mine
    if base is None:
        return change._replace(old=theirs, new=survivor)
    if survivor is None or not _is_edited(base.confirmed(), survivor.confirmed()):
        return change._replace(old=theirs, new=None)
    side = side_of(Conflict(image, key, None, centre(mine), centre(theirs)))
    return change._replace(old=theirs if side else base, new=theirs if side == "theirs" else mine)


def _is_edited(base: Instance, label: Instance) -> bool:
    return bool(edited_fields(label, base) or changed_points(base, label).any())


class MergedPoints(NamedTuple):
    instance: Instance
    clashes: NDArray[np.bool_]  # a mask of the points that both sides moved; mine were taken


def merge_points(base: Instance | None, mine: Instance, theirs: Instance) -> MergedPoints:
    """Take each point's position, occlusion and author from the side that changed it.

    `base` is None for an instance that both sides have added.
    """
    if base is None:
        base = Instance.empty(len(mine))
    they_moved = moved_points(base, theirs)
    # A label from the other side beats a proposal from this one without asking.
    outranked = they_moved & mine.proposed & theirs.present & ~theirs.proposed
    i_moved = moved_points(base, mine) & moved_points(mine, theirs) & ~outranked
    i_marked = (mine.states == State.OCCLUDED.value) != (base.states == State.OCCLUDED.value)
    takes_my_state = i_marked | (i_moved & ~theirs.present)
    occluded = np.where(takes_my_state, mine.states, theirs.states) == State.OCCLUDED.value
    takes_my_author = i_moved | ((mine.authors != base.authors) & ~they_moved)
    result = Instance.of(
        np.where(i_moved[:, None], mine.points, theirs.points),
        np.where(occluded, State.OCCLUDED.value, State.VISIBLE.value),
        np.where(takes_my_author, mine.authors, theirs.authors),
        mine.key,
        theirs.track if mine.track == base.track else mine.track,
        theirs.specimen.with_fields(mine.specimen.edited_fields(base.specimen), mine.specimen),
    )
    return MergedPoints(result, clashes=i_moved & they_moved & ~theirs.proposed)


def clashing_fields(base: Instance, mine: Instance, theirs: Instance) -> list[str]:
    """Name the fields that both sides have changed, each to another value."""
    by_both = set(edited_fields(mine, base)).intersection(edited_fields(theirs, base))
    return [field for field in edited_fields(mine, theirs) if field in by_both]


def replayed(step: Difference, now: Instance | None) -> Instance | None:
    """Return the instance `now` after the change `step` of an undo or redo.

    Points that are no longer where the step starts were changed by someone else, and stay.
    """
    _, _, start, goal = step
    if start is None:
        return goal if now is None else now
    if now is None:
        return None
    expected = start.confirmed()
    found = now.confirmed()
    if goal is None:
        return now if changed_points(expected, found, MOST_ROUNDING).any() else None
    is_as_expected = ~moved_points(expected, found, MOST_ROUNDING)
    is_in_step = moved_points(start, goal) | (start.authors != goal.authors)
    result = with_points_from(now, is_as_expected & is_in_step, goal)
    # Occlusion goes its own way, as in a merge.
    changes_state = (start.states != goal.states) & start.present & goal.present
    states = np.where(found.present, now.states, result.states)
    states = np.where(changes_state, goal.states, states)
    result = result.marked(result.present, states[result.present])
    fields = set(edited_fields(goal, start)).difference(edited_fields(now, start))
    return with_fields_from(result, fields, goal)


def position(instance: Instance, index: int) -> Position | None:
    """Return the position of one point, or None if it is missing."""
    x, y = instance.points[index].tolist()
    return (x, y) if instance.present[index] else None


def centre(instance: Instance | None) -> Position | None:
    """Return the mean of an instance's points, or None if there are none."""
    if instance is None or not instance.present.any():
        return None
    x, y = instance.points[instance.present].mean(axis=0).tolist()
    return x, y
