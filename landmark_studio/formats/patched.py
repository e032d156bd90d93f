"""What all label formats share: reading records, fitting edits to them, and patching them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landmark_studio.errors import StudioError
from landmark_studio.formats.described import DescribedSource
from landmark_studio.formats.images import ImageFile, Size
from landmark_studio.formats.limits import MAX_COORDINATE
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style
from landmark_studio.formats.source import Change, Plan
from landmark_studio.formats.text import Patch, Text
from landmark_studio.labels import Instance, Instances, Points, State
from landmark_studio.progress import Progress, silent, tracked

_SAME = 1e-6  # px. A smaller move is the rounding of a table, and leaves the file's digits alone


class PatchedSource(DescribedSource):
    """A format says where its numbers stand (`records`) and how to `add` and `remove` one
    instance. Subclass `FilePerImage` or `FilePerSet`, which find the files."""

    style = Style()
    blank = ""  # what a missing point has for coordinates

    holds_missing = False
    holds_occluded = False
    holds_empty = False  # an instance without any point
    holds_names = False
    holds_unused_names = True  # of landmarks that no instance has
    range_rule = "a point so far outside the image"  # what `out_of_range` refuses

    _exported: Mapping[str, ImageFile] = {}  # an export's images, which may not be in place yet

    # Reading

    @abstractmethod
    def records(self, image: str) -> list[Record]:
        """The image's instances as they are on disk."""

    def stated_size(self, image: str) -> Size | None:
        return None

    def loader(self, image: str) -> ImageFile:
        if image in self._exported:
            return self._exported[image]
        size = self.stated_size(image) if self.options.exif is None else None
        return ImageFile(self.image_path(image), self.exif, size)

    def frame(self, image: str) -> Frame:
        return Frame((-self.origin, -self.origin))

    def read(self, image: str) -> Instances:
        records = self.records(image)
        if not records:
            return ()
        frame = self.frame(image)
        return tuple(_in_frame(record, frame, key) for key, record in enumerate(records))

    def read_unplaced(self, image: str) -> Instances:
        return tuple(record.values for record in self.records(image))

    # What the format can hold

    def capacity(self, image: str) -> int | None:
        """The most instances that the image can have."""
        return None

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        """Which points, in the file's frame, the owner would reject or take for missing."""
        return np.abs(values).max(axis=1) > MAX_COORDINATE

    def held_states(self, old: Instance, new: Instance, record: Record | None) -> NDArray[np.uint8]:
        states = new.states.copy()
        if not self.holds_occluded:
            states[states == State.OCCLUDED] = State.VISIBLE
        if not self.holds_missing:
            states = np.where(new.present, states, old.states)
        return states

    def fit(self, change: Change) -> tuple[Change, list[str]]:
        return self._fit(change, self.records(change.image))

    def _fit(self, change: Change, records: list[Record]) -> tuple[Change, list[str]]:
        if not (change.added or any(change.kept)):
            return change, []
        frame, unheld = self.frame(change.image), list[str]()
        kept = tuple(
            new and self._fit_instance(change.image, new, record, frame, unheld)
            for new, record in zip(change.kept, chain(records, repeat(None)), strict=False)
        )
        fitted = (
            self._fit_instance(change.image, new, None, frame, unheld) for new in change.added
        )
        added = tuple(filter(None, fitted))
        capacity = self.capacity(change.image)
        if capacity is not None and len(added) > (room := capacity - sum(map(bool, kept))):
            added = added[: max(room, 0)]
            unheld.append(f"more than {capacity} instance{'s' * (capacity != 1)} in an image")
        sentences = [
            f"The {self.title} format cannot hold {what}." for what in dict.fromkeys(unheld)
        ]
        return Change(change.image, kept, added), sentences

    def _fit_instance(
        self, image: str, new: Instance, record: Record | None, frame: Frame, unheld: list[str]
    ) -> Instance | None:
        if len(new) != len(self.scheme):
            raise StudioError(f"{self.path}: has {len(self.scheme)} points, not {len(new)}")
        old = _in_frame(record, frame) if record else Instance.empty(len(new))
        if record and new == old:
            return new
        moved, values = _moved(old, new), frame.to_file(new.points)
        decimals = self._style(record).decimals
        values[moved] = [round(value, decimals) for value in values[moved].tolist()]
        points = np.where(moved, frame.from_file(values), old.points)
        states = self.held_states(old, new, record)
        for state in np.unique(new.states[states != new.states]):
            unheld.append(_STATE_RULES[state])
        refused = moved.any(axis=1) & self.out_of_range(image, values)
        if refused.any():
            unheld.append(self.range_rule)
            points[refused], states[refused] = old.points[refused], old.states[refused]
        fitted = Instance.of(points, states, new.authors, new.key)
        if not (record or self.holds_missing or fitted.present.all()):
            unheld.append("an incomplete shape")
            return None
        return fitted if self.holds_empty or fitted.present.any() else None

    def _style(self, record: Record | None) -> Style:
        return self.style.like(record.words()) if record else self.style

    # Writing

    def write_point(self, patch: Patch, record: Record, index: int, point: Point) -> None:
        for span, word in zip(record.cells[index], point[:2], strict=False):
            if word is not None:
                patch.replace(span, word)

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        for index, point in points.items():
            self.write_point(patch, record, index, point)

    def remove(self, patch: Patch, record: Record) -> None:
        patch.delete(record.span)

    @abstractmethod
    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        """Write the change's new instances."""

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        """The plan for these patches, with any side files."""
        return Plan({path: patch.data() for path, patch in patches.items()})

    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        patches = Patches()
        fitted = [
            self._patch_image(patches, change)
            for change in tracked(changes, "Preparing the files", progress)
        ]
        return self.finish(patches, fitted) if patches else Plan({})

    def _patch_image(self, patches: Patches, change: Change) -> Change:
        records = self.records(change.image)
        if len(records) != len(change.kept):
            raise StudioError(f"{self.path}: the labels of {change.image} changed meanwhile")
        change, _ = self._fit(change, records)
        frame = self.frame(change.image) if change.added or any(change.kept) else Frame((0, 0))
        for record, new in zip(records, change.kept, strict=True):
            if new is None:
                self.remove(patches.of(record.text), record)
            elif new != (old := _in_frame(record, frame)):
                points = self._spell(old, new, frame, self._style(record))
                changed = np.flatnonzero(new.differs_from(old)).tolist()
                self.write_points(patches.of(record.text), record, {i: points[i] for i in changed})
        if change.added:
            self.add_all(patches, change, [self._shape(new, frame) for new in change.added])
        return change

    def _shape(self, new: Instance, frame: Frame) -> Shape:
        points = self._spell(Instance.empty(len(new)), new, frame, self.style)
        return Shape(points, Instance.of(frame.to_file(new.points), new.states, key=0))

    def _spell(self, old: Instance, new: Instance, frame: Frame, style: Style) -> list[Point]:
        values, moved = frame.to_file(new.points).tolist(), (new.points != old.points).tolist()
        return [
            Point(style.spell(x) if new_x else None, style.spell(y) if new_y else None, _STATES[s])
            if s
            else Point(self.blank, self.blank, State.MISSING)
            for (x, y), (new_x, new_y), s in zip(values, moved, new.states.tolist(), strict=True)
        ]


class Patches(dict[Path, Patch]):
    """The patches of one save, one for each file."""

    def of(self, text: Text) -> Patch:
        if text.path not in self:
            self[text.path] = Patch(text)
        return self[text.path]


_STATES = tuple(State)  # by value; much faster than calling State
_STATE_RULES = {
    State.MISSING: "a missing point",
    State.OCCLUDED: "that a point is occluded",
    State.VISIBLE: "this point as visible on its own",
}


def _in_frame(record: Record, frame: Frame, key: int = 0) -> Instance:
    values = record.values
    return Instance(frame.from_file(values.points), values.states, values.authors, key)


def _moved(old: Instance, new: Instance) -> NDArray[np.bool_]:
    return new.present[:, None] & ~(np.abs(new.points - old.points) < _SAME)
