"""Three-way merges by point. Undo, saving and two windows on one set all come down to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.errors import StudioError
from landmark_studio.labels import Author, Instance, Instances, State
from landmark_studio.labels.matching import match_shapes

TOLERANCE = 1e-7  # pixels; a change of origin and back is not exact in floating point
_FIRST_MADE_KEY = 1 << 48  # smaller keys are places in a label file

Position = tuple[float, float]
Side = Literal["mine", "theirs"]


@dataclass(frozen=True)
class Conflict:
    """A point that was moved both here and on disk. A position of None is a missing point.

    An `index` of None means that one side removed the instance and the other changed it. The
    position is then the centre of the instance on the side that still has it.
    """

    image: str
    key: int
    index: int | None
    mine: Position | None
    theirs: Position | None


class Conflicts(StudioError):
    """Nothing was written. Save again with a side chosen for each of `conflicts`."""

    def __init__(self, conflicts: Sequence[Conflict]) -> None:
        self.conflicts = tuple(conflicts)
        more = f" (and {len(conflicts) - 1} more)" if len(conflicts) > 1 else ""
        what = "an instance" if conflicts[0].index is None else f"point {conflicts[0].index}"
        super().__init__(f"{conflicts[0].image}: {what} was changed both here and on disk{more}")


class Merged(NamedTuple):
    """`base` is their side, except that it keeps the old values where `conflicts` are open.

    So merging `base`, `instances` and their side again finds the same conflicts.
    """

    instances: Instances
    base: Instances
    conflicts: list[Conflict]


def merge(
    base: Instances,
    mine: Instances,
    theirs: Instances,
    image: str = "",
    choices: Mapping[Conflict, Side] | None = None,
) -> Merged:
    """Both sides' changes to `base`. Where they collide mine stands, unless `choices` differ."""
    choices = choices or {}
    old, ours, other = by_key(base), by_key(mine), by_key(theirs)
    merged, new_base, conflicts = [], dict(other), []
    for key in ours | other:
        was, here, there = old.get(key), ours.get(key), other.get(key)
        if here is not None and there is not None:
            was = Instance.empty(len(here)) if was is None else was
            result, clashes = _merge_points(was, here, there)
            for index in np.flatnonzero(clashes).tolist():
                conflict = Conflict(
                    image, key, index, position(here, index), position(there, index)
                )
                if conflict not in choices:
                    conflicts.append(conflict)
                    new_base[key] = taking(new_base[key], [index], was)
                elif choices[conflict] == "theirs":
                    result = taking(result, [index], there)
            merged.append(result)
            continue
        survivor = ours.get(key) or other[key]
        if was is None:
            merged.append(survivor)
        elif changed(was.confirmed(), survivor.confirmed()).any():
            conflict = Conflict(image, key, None, _centre(here), _centre(there))
            if conflict not in choices:
                conflicts.append(conflict)
                new_base[key] = was
            if (there if choices.get(conflict) == "theirs" else here) is not None:
                merged.append(survivor)
    return Merged(tuple(merged), tuple(new_base.values()), conflicts)


def _merge_points(
    base: Instance, mine: Instance, theirs: Instance
) -> tuple[Instance, NDArray[np.bool_]]:
    """Position, occlusion and author each come from the side that changed them."""
    i_moved, they_moved = moved(base, mine), moved(base, theirs)
    # A label from the other side beats a proposal from this one without asking.
    outranked = they_moved & mine.proposed & theirs.present & ~theirs.proposed
    i_moved &= moved(mine, theirs) & ~outranked
    i_marked = (mine.states == State.OCCLUDED) != (base.states == State.OCCLUDED)
    occluded = np.where(i_marked, mine.states, theirs.states) == State.OCCLUDED
    my_author = i_moved | (mine.authors != base.authors) & ~they_moved
    result = Instance.of(
        np.where(i_moved[:, None], mine.points, theirs.points),
        np.where(occluded, State.OCCLUDED, State.VISIBLE),
        np.where(my_author, mine.authors, theirs.authors),
        mine.key,
    )
    return result, i_moved & they_moved & ~theirs.proposed


def recognise(read: Instances, known: Instances, added: Instances = ()) -> Instances:
    """Instances `read` from a file, with the keys and authors that they are `known` by.

    `added` are instances that were not in the file, unless the other side added them too.
    """
    twins: dict[int, Instance] = {}
    if len(read) == len(known) and all(a == b for a, b in zip(read, known, strict=True)):
        twins = dict(enumerate(known))
    else:
        for candidates in known, added:
            rest = [row for row in range(len(read)) if row not in twins]
            matches = match_shapes([read[r].points for r in rest], [c.points for c in candidates])
            twins |= {r: candidates[m] for r, m in zip(rest, matches, strict=True) if m is not None}
        if len(read) == len(known):  # nothing came or went, so the rest have only moved far
            spare = [one for one in known if one.key not in by_key(tuple(twins.values()))]
            twins |= zip([row for row in range(len(read)) if row not in twins], spare, strict=False)
    taken = {twin.key for twin in twins.values()}
    return tuple(
        _as_known(one, twins[row]) if row in twins else _as_stranger(one, row, taken)
        for row, one in enumerate(read)
    )


def _as_known(read: Instance, twin: Instance) -> Instance:
    accepted = (twin.authors == Author.ACCEPTED) & ~moved(read, twin)
    authors = np.where(accepted, twin.authors, read.authors)
    return Instance(read.points, read.states, authors, twin.key)


def _as_stranger(read: Instance, row: int, taken: set[int]) -> Instance:
    """A key made from the contents stays the same without being written down."""
    if read.key >= _FIRST_MADE_KEY and read.key not in taken:
        return read
    digest = blake2b(read.points.tobytes() + str(row).encode(), digest_size=6).digest()
    return replace(read, key=_FIRST_MADE_KEY + int.from_bytes(digest))


def moved(a: Instance, b: Instance) -> NDArray[np.bool_]:
    """Which points have another position, or have one on one side only."""
    return (a.present != b.present) | (np.abs(a.points - b.points) > TOLERANCE).any(axis=1)


def changed(a: Instance, b: Instance) -> NDArray[np.bool_]:
    return moved(a, b) | (a.states != b.states)


def taking(instance: Instance, which: Sequence[int] | NDArray, donor: Instance) -> Instance:
    """A copy of `instance` with these points as `donor` has them."""
    points, states, authors = (
        instance.points.copy(),
        instance.states.copy(),
        instance.authors.copy(),
    )
    points[which], states[which] = donor.points[which], donor.states[which]
    authors[which] = donor.authors[which]
    return Instance(points, states, authors, instance.key)


def labels_of(instances: Instances, base: Instances = ()) -> Instances:
    """What a save would write: no proposals, and no empty instance unless `base` has it too."""
    stored = by_key(base)
    return tuple(
        label
        for one in instances
        if (label := one.confirmed()).present.any() or (one.key in stored and label is one)
    )


def with_proposals(instances: Instances, guesses: Instances) -> Instances:
    """The labels among `instances`, with the proposals among `guesses` in their gaps."""
    fresh, result = by_key(guesses), []
    for one in instances:
        label, guess = one.confirmed(), fresh.pop(one.key, None)
        if guess is not None:
            result.append(taking(label, guess.proposed & ~label.present, guess))
        elif label is one or label.present.any():
            result.append(label)
    new = (one.marked(~one.proposed, State.MISSING) for one in fresh.values())
    return (*result, *(one for one in new if one.present.any()))


def count_edits(base: Instances, instances: Instances) -> int:
    """Each changed point, and each added or removed instance, counts as one."""
    old, new = by_key(base), by_key(labels_of(instances, base))
    points = sum(int(changed(old[key], new[key]).sum()) for key in old.keys() & new.keys())
    return points + len(old.keys() ^ new.keys())


def by_key(instances: Instances) -> dict[int, Instance]:
    return {instance.key: instance for instance in instances}


def position(instance: Instance, index: int) -> Position | None:
    x, y = instance.points[index].tolist()
    return (x, y) if instance.present[index] else None


def _centre(instance: Instance | None) -> Position | None:
    if instance is None or not instance.present.any():
        return None
    x, y = instance.points[instance.present].mean(axis=0).tolist()
    return x, y
