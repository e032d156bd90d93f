"""The corrections that were made to a data set, point by point."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from landmark_studio.labels import Author, Instance, Instances, State
from landmark_studio.labels.differences import Difference, changed, differences
from landmark_studio.labels.merge import Position, position
from landmark_studio.workspace.journalled_source import View


@dataclass(frozen=True)
class Correction:
    """`instance` counts from 0 within the image. `old` or `new` is None for a missing point."""

    time: datetime
    title: str
    image: str
    instance: int
    index: int
    old: Position | None
    new: Position | None
    state: State
    author: Author


def corrections(view: View) -> Iterator[Correction]:
    """Those of all windows, oldest first, without what was undone or is only proposed."""
    for seconds, title, image, change in view.store.steps.history():
        yield from _by_point(image, change, title, datetime.fromtimestamp(seconds, UTC))


def corrections_between(
    image: str, old: Instances, new: Instances, title: str
) -> Iterator[Correction]:
    now = datetime.now(UTC)
    for change in differences(old, new):
        yield from _by_point(image, change, title, now)


def _by_point(image: str, change: Difference, title: str, time: datetime) -> Iterator[Correction]:
    size = len(change.old or change.new or ())
    was, now = ((one or Instance.empty(size)).confirmed() for one in (change.old, change.new))
    for index in np.flatnonzero(changed(was, now)).tolist():
        move = position(was, index), position(now, index)
        state, author = State(now.states[index]), Author(now.authors[index])
        yield Correction(time, title, image, change.place, index, *move, state, author)
