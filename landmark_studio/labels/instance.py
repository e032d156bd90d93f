"""One labelled object in one image."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.float64]
"""(n, 2) positions as x, y. NaN marks a point that has none."""

Indices = Sequence[int] | NDArray[np.integer] | NDArray[np.bool_]


class State(IntEnum):
    """An occluded point has a position; a missing one has none."""

    MISSING = 0
    OCCLUDED = 1
    VISIBLE = 2


class Author(IntEnum):
    """Where a point's position came from."""

    USER = 0  # read from a label file, or placed
    PROPOSAL = 1  # a model's unconfirmed guess: never saved, never trained on
    ACCEPTED = 2  # a model's guess that the user made a label


def _new_key() -> int:
    # Random, so that two windows on one data set never hand out the same key.
    return secrets.randbits(52) | 1 << 52


@dataclass(frozen=True, eq=False)
class Instance:
    """Immutable. `key` tells the instances of one image apart across edits.

    `track` names the individual that it shows, in a set that follows individuals across images.
    """

    points: Points
    states: NDArray[np.uint8]
    authors: NDArray[np.uint8]
    key: int = field(default_factory=_new_key)
    track: str | None = None

    def __post_init__(self) -> None:
        for array in (self.points, self.states, self.authors):
            array.setflags(write=False)

    @classmethod
    def of(
        cls,
        points: ArrayLike,
        states: ArrayLike = State.VISIBLE,
        authors: ArrayLike = Author.USER,
        key: int | None = None,
        track: str | None = None,
    ) -> Instance:
        """Build an instance from copies. A point is missing if its state or a NaN says so."""
        xy = np.array(points, dtype=np.float64).reshape(-1, 2)
        state = np.full(len(xy), states, dtype=np.uint8)
        author = np.full(len(xy), authors, dtype=np.uint8)
        missing = (state == State.MISSING.value) | ~np.isfinite(xy).all(axis=1)
        if missing.any():
            xy[missing], state[missing], author[missing] = np.nan, State.MISSING, Author.USER
        return cls(xy, state, author, _new_key() if key is None else key, track)

    @classmethod
    def empty(cls, count: int) -> Instance:
        return cls.of(np.full((count, 2), np.nan))

    def __len__(self) -> int:
        return len(self.points)

    def __eq__(self, other: object) -> bool:
        """Equal in what a label file can tell: positions and states."""
        if not isinstance(other, Instance):
            return NotImplemented
        return len(self) == len(other) and not self.differs_from(other).any()

    @property
    def present(self) -> NDArray[np.bool_]:
        return self.states != State.MISSING.value  # NumPy is slow to compare with an enum

    @property
    def proposed(self) -> NDArray[np.bool_]:
        return self.authors == Author.PROPOSAL.value

    @cached_property
    def is_complete(self) -> bool:
        """Whether every point is a label."""
        return bool((self.present & ~self.proposed).all())

    def differs_from(self, other: Instance) -> NDArray[np.bool_]:
        """Which points have another state or position in `other`."""
        moved = self.present & (self.points != other.points).any(axis=1)
        return moved | (self.states != other.states)

    def placed(self, which: Indices, xy: ArrayLike, author: Author = Author.USER) -> Instance:
        """A copy with these points at `xy`. Missing ones become visible."""
        points, states, authors = self.points.copy(), self.states.copy(), self.authors.copy()
        points[which], authors[which] = xy, author
        states[which] = np.where(self.present[which], states[which], State.VISIBLE)
        return Instance.of(points, states, authors, self.key, self.track)

    def marked(self, which: Indices, state: State) -> Instance:
        """A copy with these points in `state`. A point without a position stays missing."""
        states = self.states.copy()
        states[which] = state
        return Instance.of(self.points, states, self.authors, self.key, self.track)

    def accepted(self, which: Indices | slice = slice(None)) -> Instance:
        """A copy in which the proposals among these points are labels."""
        authors = self.authors.copy()
        authors[which] = np.where(self.proposed[which], Author.ACCEPTED, authors[which])
        return replace(self, authors=authors)

    def reordered(self, order: Sequence[int] | NDArray[np.integer]) -> Instance:
        """A copy whose point i is this one's `order[i]`, or is missing where that is -1."""
        order = np.asarray(order, np.intp)
        states = self.states[order] * (order >= 0)
        return Instance.of(self.points[order], states, self.authors[order], self.key, self.track)

    def confirmed(self) -> Instance:
        """The labels alone: unconfirmed proposals become missing."""
        return self.marked(self.proposed, State.MISSING) if self.proposed.any() else self


Instances = tuple[Instance, ...]
