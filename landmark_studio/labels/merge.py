"""Three-way merges by point. Undo, saving and two windows on one set all come down to them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Instance, Instances, State
from landmark_studio.labels.differences import (
    Difference,
    by_key,
    changed,
    is_unsaved,
    moved,
    taking,
)
from landmark_studio.support.errors import StudioError

ROUNDING = 0.501  # pixels; a save may round a point this much

Position = tuple[float, float]
Side = Literal["mine", "theirs"]


@dataclass(frozen=True)
class Conflict:
    """A point that was moved both here and on disk. A position of None is a missing point.

    An `index` of None concerns the whole instance, and the positions are its centres. One side
    removed it and the other changed it; or, if `is_doubt`, the file has changed so that the record
    at `theirs` may or may not be the one that was edited.
    """

    image: str
    key: int
    index: int | None
    mine: Position | None
    theirs: Position | None
    is_doubt: bool = False


class Conflicts(StudioError):
    """Nothing was written. Save again with a side chosen for each of `conflicts`."""

    def __init__(self, conflicts: Sequence[Conflict]) -> None:
        self.conflicts = tuple(conflicts)
        first = conflicts[0]
        more = f" (and {len(conflicts) - 1} more)" if len(conflicts) > 1 else ""
        what = "an instance" if first.index is None else f"point {first.index}"
        cause = "was changed both here and on disk"
        if first.is_doubt:
            cause = "that was edited here cannot be told for certain in the changed file"
        super().__init__(f"{first.image}: {what} {cause}{more}")


class Merged(NamedTuple):
    """A draft's changes laid over the instances in the file.

    `changes` start from the file's side, except that they keep their old start where `conflicts`
    are open. So merging them again finds the same conflicts.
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
    """Where both sides collide mine stands, unless `choices` differ.

    `done` has further changes that are merged already.
    """
    if not (changes or done):
        return Merged(stored, {}, [])
    theirs = by_key(stored)
    merged, conflicts = (dict(done.changes), list(done.conflicts)) if done else ({}, [])
    for key, change in changes.items():
        merged[key] = merge_change(
            image, change, theirs.get(key), key in doubtful, choices or {}, conflicts
        )
    return Merged(laid_over(stored, merged), merged, conflicts)


def laid_over(stored: Instances, changes: Mapping[int, Difference]) -> Instances:
    """The file's instances in their order, with the others at their places."""
    outside = dict(changes)
    found = (outside.pop(one.key).new if one.key in outside else one for one in stored)
    instances = [one for one in found if one is not None]
    for change in sorted(outside.values(), key=lambda change: change.place):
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
    """One instance. Conflicts without a choice are added to `conflicts`."""
    key, _, base, mine = change

    def side_of(conflict: Conflict) -> Side | None:
        if conflict not in choices:
            conflicts.append(conflict)
        return choices.get(conflict)

    centres = _centre(mine), _centre(theirs)
    if is_doubtful and theirs is not None and is_unsaved(base, mine):
        side = side_of(Conflict(image, key, None, *centres, is_doubt=True))
        if side == "theirs":
            return change._replace(old=theirs, new=theirs)
        result = mine and merge_points(base or Instance.empty(len(mine)), mine, theirs)[0]
        return change._replace(old=theirs if side else base, new=result)
    if mine is not None and theirs is not None:
        base = Instance.empty(len(mine)) if base is None else base
        (result, clashes), start = merge_points(base, mine, theirs), theirs
        for index in np.flatnonzero(clashes).tolist():
            positions = position(mine, index), position(theirs, index)
            side = side_of(Conflict(image, key, index, *positions))
            if side is None:
                start = taking(start, [index], base)
            elif side == "theirs":
                result = taking(result, [index], theirs)
        return change._replace(old=start, new=result)
    survivor = theirs if mine is None else mine
    if base is None:
        return change._replace(old=theirs, new=survivor)
    if survivor is None or not changed(base.confirmed(), survivor.confirmed()).any():
        return change._replace(old=theirs, new=None)
    side = side_of(Conflict(image, key, None, *centres))
    return change._replace(old=theirs if side else base, new=theirs if side == "theirs" else mine)


def merge_points(
    base: Instance, mine: Instance, theirs: Instance
) -> tuple[Instance, NDArray[np.bool_]]:
    """Position, occlusion and author each come from the side that changed them.

    Also gives the points that both sides moved, for which mine stands.
    """
    i_moved, they_moved = moved(base, mine), moved(base, theirs)
    # A label from the other side beats a proposal from this one without asking.
    outranked = they_moved & mine.proposed & theirs.present & ~theirs.proposed
    i_moved &= moved(mine, theirs) & ~outranked
    i_marked = (mine.states == State.OCCLUDED.value) != (base.states == State.OCCLUDED.value)
    occluded = (
        np.where(i_marked | (i_moved & ~theirs.present), mine.states, theirs.states)
        == State.OCCLUDED.value
    )
    my_author = i_moved | (mine.authors != base.authors) & ~they_moved
    result = Instance.of(
        np.where(i_moved[:, None], mine.points, theirs.points),
        np.where(occluded, State.OCCLUDED.value, State.VISIBLE.value),
        np.where(my_author, mine.authors, theirs.authors),
        mine.key,
        theirs.track or mine.track,
    )
    return result, i_moved & they_moved & ~theirs.proposed


def replayed(step: Difference, now: Instance | None) -> Instance | None:
    """`now` after a step of undo or redo. What others have changed since the step stays."""
    _, _, start, goal = step
    if start is None:
        return goal if now is None else now
    if now is None:
        return None
    left, found = start.confirmed(), now.confirmed()
    if goal is None:
        return now if changed(left, found, ROUNDING).any() else None
    is_as_left = ~moved(left, found, ROUNDING)
    moves = is_as_left & (moved(start, goal) | (start.authors != goal.authors))
    result = taking(now, moves, goal)
    # Occlusion goes its own way, as in a merge.
    marks = (start.states != goal.states) & start.present & goal.present
    states = np.where(marks, goal.states, np.where(found.present, now.states, result.states))
    result = result.marked(result.present, states[result.present])  # type: ignore[arg-type]
    return replace(result, track=goal.track) if goal.track != start.track else result


def position(instance: Instance, index: int) -> Position | None:
    x, y = instance.points[index].tolist()
    return (x, y) if instance.present[index] else None


def _centre(instance: Instance | None) -> Position | None:
    if instance is None or not instance.present.any():
        return None
    x, y = instance.points[instance.present].mean(axis=0).tolist()
    return x, y
