"""What all label formats share: reading records, fitting edits to them, and patching them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import BoxCells, Edges, followed
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.patching.rewriting import RewritingSource
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style
from landmark_studio.formats.source import Change, Plan, StoredInstance
from landmark_studio.formats.syntax.text import Patch, Patches, Text
from landmark_studio.labels import Instance, Instances, Points, State
from landmark_studio.media.images import ImageFile
from landmark_studio.media.reference import Size
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_COORDINATE
from landmark_studio.support.progress import Progress, silent, tracked
from landmark_studio.support.wording import counted

_SAME = 1e-6  # px. A smaller move is the rounding of a table, and leaves the file's digits alone
_CROWD = 30  # records; an image with more is kept parsed, since each edit is fitted to them


class PatchedSource(RewritingSource):
    """A format says where its numbers stand (`records`) and how to `add` and `remove` one
    instance. Subclass `FilePerImage` or `FilePerSet`, which find the files."""

    style = Style()
    blank = ""  # what a missing point has for coordinates

    holds_missing = False
    holds_empty = False  # an instance without any point
    holds_names = False
    holds_unused_names = True  # of landmarks that no instance has
    range_rule = "a point so far outside the image"  # what `out_of_range` refuses

    _exported: Mapping[str, ImageFile] = {}  # an export's images, which may not be in place yet
    _crowds: Mapping[str, list[Record]] = {}  # the last few; emptied by `refresh`

    # Reading

    def stated_size(self, image: str) -> Size | None:
        return None

    def reference(self, image: str) -> ImageFile:
        if image in self._exported:
            return self._exported[image]
        size = self.stated_size(image) if self.options.exif is None else None
        return ImageFile(self.image_path(image), self.exif, size)

    def frame(self, image: str) -> Frame:
        return Frame((-self.origin, -self.origin))

    def read(self, image: str) -> Instances:
        return self._instances(image, self.records(image))

    def read_stored(self, image: str) -> list[StoredInstance]:
        records = self.records(image)
        if len(records) > _CROWD:
            self._crowds = {**dict(list(self._crowds.items())[-3:]), image: records}
        return [
            StoredInstance(
                instance, self.id_of(image, record), self.digest(record), _shape_digest(record)
            )
            for record, instance in zip(records, self._instances(image, records), strict=True)
        ]

    def excerpts(self, image: str, places: Sequence[int]) -> list[Excerpt]:
        records = self._records_as_read(image) if places else []
        return self.excerpts_of(image, [records[at] for at in places if at < len(records)])

    def _records_as_read(self, image: str) -> list[Record]:
        return self._crowds.get(image) or self.records(image)

    def _instances(self, image: str, records: list[Record]) -> Instances:
        if not records:
            return ()
        frame = self.frame(image)
        return tuple(_in_frame(record, frame, key) for key, record in enumerate(records))

    def refresh(self) -> None:
        self._crowds = {}

    def take_texts(self, patches: Patches) -> None:
        self._crowds = {}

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

    def with_tracks(
        self, change: Change, records: list[Record], unsupported: list[str]
    ) -> Instances:
        """The added instances that have a place in the file, with the tracks they will have."""
        if self.holds_tracks:
            return change.added
        return tuple(replace(one, track=None) if one.track else one for one in change.added)

    def fit(self, change: Change) -> tuple[Change, list[str]]:
        return self._fit(change, self._records_as_read(change.image))

    def _fit(self, change: Change, records: list[Record]) -> tuple[Change, list[str]]:
        if not (change.added or any(change.kept)):
            return change, []
        image, frame, unsupported = change.image, self.frame(change.image), list[str]()
        kept = list(change.kept)
        for place in range(len(kept)) if change.edited is None else change.edited:
            if new := kept[place]:
                record = records[place] if place < len(records) else None
                kept[place] = self._fit_instance(image, new, record, frame, unsupported)
        fitted = (self._fit_instance(image, new, None, frame, unsupported) for new in change.added)
        change = replace(change, kept=tuple(kept), added=tuple(filter(None, fitted)))
        added = change.added
        if added and (capacity := self.capacity(image)) is not None:
            room = max(capacity - sum(map(bool, kept)), 0)
            if len(added) > room:
                unsupported.append(f"more than {counted(capacity, 'instance')} in an image")
                added = added[:room]
        if added:
            added = self.with_tracks(replace(change, added=added), records, unsupported)
        sentences = [
            f"The {self.title} format cannot hold {what}." for what in dict.fromkeys(unsupported)
        ]
        return replace(change, added=added), sentences

    def _fit_instance(
        self, image: str, new: Instance, record: Record | None, frame: Frame, unsupported: list[str]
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
            unsupported.append(_STATE_RULES[state])
        refused = moved.any(axis=1) & self.out_of_range(image, values)
        if refused.any():
            unsupported.append(self.range_rule)
            points[refused], states[refused] = old.points[refused], old.states[refused]
        fitted = Instance.of(points, states, new.authors, new.key, new.track)
        if not (record or self.holds_missing or fitted.present.all()):
            unsupported.append("an incomplete shape")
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

    def box_cells(self, record: Record) -> BoxCells | None:
        """The box that is to follow the record's points, if it has one."""
        return None

    def write_box(self, patch: Patch, record: Record, box: BoxCells, edges: Edges) -> None:
        box.write(patch, edges, self._style(record).spell)

    def vacate(self, patch: Patch, change: Change, records: list[Record]) -> bool:
        """Remove all the image's records so that `change.vacancy` is left, or return False."""
        return False

    @abstractmethod
    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        """Write the change's new instances."""

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        """The plan for these patches, with any side files."""
        return Plan({path: patch.data() for path, patch in patches.items()})

    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        patches = Patches()
        for path, text in self.texts_in_memory.items():
            patches.of(text or Text(path, "")).removes_file = text is None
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
        may_vacate = records and change.vacancy is not None
        if may_vacate and self.vacate(patches.of(records[0].text), change, records):
            return change
        for place in range(len(records)) if change.edited is None else change.edited:
            record, new = records[place], change.kept[place]
            if new is None:
                self.remove(patches.of(record.text), record)
            elif new != _in_frame(record, frame):
                self._patch_record(patches.of(record.text), record, new, frame)
        if change.added:
            self.add_all(patches, change, [self._shape(new, frame) for new in change.added])
        return change

    def _patch_record(self, patch: Patch, record: Record, new: Instance, frame: Frame) -> None:
        old = _in_frame(record, frame)
        points = self._spell(old, new, frame, self._style(record))
        changed = np.flatnonzero(new.differs_from(old)).tolist()
        self.write_points(patch, record, {index: points[index] for index in changed})
        if (box := self.box_cells(record)) and np.isfinite(was := box.edges() * frame.pixels).all():
            before, after = (frame.to_file(one.points) * frame.pixels for one in (old, new))
            if ((edges := followed(was, before, after)) != was).any():
                self.write_box(patch, record, box, edges / frame.pixels)

    def _shape(self, new: Instance, frame: Frame) -> Shape:
        points = self._spell(Instance.empty(len(new)), new, frame, self.style)
        values = Instance.of(frame.to_file(new.points), new.states, key=0, track=new.track)
        return Shape(points, values, frame.pixels)

    def _spell(self, old: Instance, new: Instance, frame: Frame, style: Style) -> list[Point]:
        values, moved = frame.to_file(new.points).tolist(), (new.points != old.points).tolist()
        return [
            Point(style.spell(x) if new_x else None, style.spell(y) if new_y else None, _STATES[s])
            if s
            else Point(self.blank, self.blank, State.MISSING)
            for (x, y), (new_x, new_y), s in zip(values, moved, new.states.tolist(), strict=True)
        ]


_STATES = tuple(State)  # by value; much faster than calling State
_STATE_RULES = {
    State.MISSING: "a missing point",
    State.OCCLUDED: "that a point is occluded",
    State.VISIBLE: "this point as visible on its own",
}


def _in_frame(record: Record, frame: Frame, key: int = 0) -> Instance:
    values = record.values
    return Instance(
        frame.from_file(values.points), values.states, values.authors, key, values.track
    )


def _shape_digest(record: Record) -> int:
    values = record.values
    return crc32(np.sort(values.points[values.present] + 0.0, axis=None).tobytes())  # no -0


def _moved(old: Instance, new: Instance) -> NDArray[np.bool_]:
    return new.present[:, None] & ~(np.abs(new.points - old.points) < _SAME)
