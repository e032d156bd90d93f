"""How an instance differs from what it was. Drafts and undo steps store only that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Instance, Instances, State

TOLERANCE = 1e-7  # pixels; a change of origin and back is not exact in floating point


class Difference(NamedTuple):
    """`old` is None for an instance that was added, and `new` for one that was removed."""

    key: int
    place: int  # among the image's instances, when it was last there
    old: Instance | None
    new: Instance | None

    def narrowed(self) -> Difference:
        """With the points that are the same on both sides left out, as if missing."""
        if self.old is None or self.new is None:
            return self
        same = ~(changed(self.old, self.new) | (self.old.authors != self.new.authors))
        return self._replace(
            old=self.old.marked(same, State.MISSING), new=self.new.marked(same, State.MISSING)
        )

    def reversed(self) -> Difference:
        return self._replace(old=self.new, new=self.old)

    def then(self, later: Difference) -> Difference:
        """What two narrowed differences come to, one after the other."""
        old, new = self.old, later.new
        if old is not None and self.new is not None and later.old is not None:
            old = replace(taking(later.old, self._listed(), old), track=old.track)
        if new is not None and self.new is not None and later.old is not None:
            new = replace(taking(self.new, later._listed(), new), track=new.track)
        return later._replace(old=old, new=new)

    def _listed(self) -> NDArray[np.bool_]:
        assert self.old is not None and self.new is not None
        return self.old.present | self.new.present


def differences(old: Sequence[Instance], new: Sequence[Instance]) -> Iterator[Difference]:
    """Between two versions of an image's instances. Quick where most are the same objects."""
    before = by_key(old)
    for place, now in enumerate(new):
        was = before.pop(now.key, None)
        if was is not now and not is_same(was, now):
            yield Difference(now.key, place, was, now)
    for place, was in enumerate(old) if before else ():
        if was.key in before:
            yield Difference(was.key, place, was, None)


def is_same(one: Instance | None, other: Instance | None) -> bool:
    """In points, authors and track."""
    if one is None or other is None:
        return one is other
    has_same_authors = (one.authors == other.authors).all()
    return bool(one.track == other.track and has_same_authors and not changed(one, other).any())


def label_of(instance: Instance | None, is_stored: bool) -> Instance | None:
    """What a save would write: no proposals, and no empty instance unless the file has it."""
    if instance is None:
        return None
    label = instance.confirmed()
    return label if is_stored or label.present.any() else None


def labels_of(instances: Instances, base: Instances = ()) -> Instances:
    """What a save would write of an image whose file has `base`."""
    stored = by_key(base)
    labels = (label_of(one, one.key in stored) for one in instances)
    return tuple(label for label in labels if label is not None)


def count_edits(stored: Instance | None, instance: Instance | None) -> int:
    """Each changed point counts as one, and so does an instance that is added or removed."""
    label = label_of(instance, stored is not None)
    if stored is None or label is None:
        return int(stored is not label)
    return int(changed(stored, label).sum())


def is_unsaved(stored: Instance | None, instance: Instance | None) -> bool:
    return count_edits(stored, instance) > 0


def moved(a: Instance, b: Instance, tolerance: float = TOLERANCE) -> NDArray[np.bool_]:
    """Which points have another position, or have one on one side only."""
    return (a.present != b.present) | (np.abs(a.points - b.points) > tolerance).any(axis=1)


def changed(a: Instance, b: Instance, tolerance: float = TOLERANCE) -> NDArray[np.bool_]:
    return moved(a, b, tolerance) | (a.states != b.states)


def taking(instance: Instance, which: Sequence[int] | NDArray, donor: Instance) -> Instance:
    """A copy of `instance` with these points as `donor` has them."""
    points, states = instance.points.copy(), instance.states.copy()
    authors = instance.authors.copy()
    points[which], states[which] = donor.points[which], donor.states[which]
    authors[which] = donor.authors[which]
    return Instance(points, states, authors, instance.key, instance.track)


def by_key(instances: Sequence[Instance]) -> dict[int, Instance]:
    return {instance.key: instance for instance in instances}
