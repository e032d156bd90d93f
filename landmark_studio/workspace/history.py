"""The corrections that were made to a data set, point by point."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from landmark_studio.labels import Author, Instance, Instances, State
from landmark_studio.workspace.merge import Position, by_key, changed, position
from landmark_studio.workspace.view import View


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
    steps = """SELECT steps.id, time, title FROM steps JOIN drafts ON draft = drafts.id
        WHERE view = ? AND NOT undone ORDER BY steps.id"""
    images = "SELECT image, old, new FROM step_images WHERE step = ?"
    for step, seconds, title in view.journal.run(steps, view.name):
        time = datetime.fromtimestamp(seconds, UTC)
        for image, old, new in view.journal.run(images, step):
            yield from corrections_between(image, view.decode(old), view.decode(new), title, time)


def corrections_between(
    image: str, old: Instances, new: Instances, title: str, time: datetime | None = None
) -> Iterator[Correction]:
    time = time or datetime.now(UTC)
    for number, was, now in _pairs(old, new):
        for index in np.flatnonzero(changed(was, now)).tolist():
            move = position(was, index), position(now, index)
            state, author = State(now.states[index]), Author(now.authors[index])
            yield Correction(time, title, image, number, index, *move, state, author)


def _pairs(old: Instances, new: Instances) -> Iterator[tuple[int, Instance, Instance]]:
    before = by_key(old)
    for number, now in enumerate(new):
        yield number, before.pop(now.key, Instance.empty(len(now))).confirmed(), now.confirmed()
    for number, was in enumerate(old):
        if was.key in before:
            yield number, was.confirmed(), Instance.empty(len(was))
