"""What all label formats share: reading records, fitting edits to them, and patching them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.errors import StudioError
from landmark_studio.formats.images import ImageFile, Size
from landmark_studio.formats.limits import MAX_COORDINATE
from landmark_studio.formats.listing import Listing, spread
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style
from landmark_studio.formats.source import Change, OpenOptions, Plan, Source
from landmark_studio.formats.text import Patch, Text, readable
from landmark_studio.labels import Instance, Instances, Points, Scheme, State, scheme_for_count

_SAME = 1e-6  # px. A smaller move is the rounding of a table, and leaves the file's digits alone


class PatchedSource(Source):
    """A format says where its numbers stand (`records`) and how to `add` and `remove` one
    instance. Subclass `FilePerImage` or `FilePerSet`, which find the files."""

    suffixes: tuple[str, ...]  # in lower case; new files get the first
    is_table = False  # a table gives way to its owner's native format
    is_report = False  # predictions and audits are opened only by name
    origin = 0.0
    exif = False
    style = Style()
    blank = ""  # what a missing point has for coordinates

    holds_missing = False
    holds_occluded = False
    holds_empty = False  # an instance without any point
    holds_names = False
    range_rule = "a point so far outside the image"  # what `out_of_range` refuses

    _exported: Mapping[str, ImageFile] = {}  # an export's images, which may not be in place yet

    def __init__(self, path: Path, options: OpenOptions) -> None:
        self.path, self.options = path, options
        self.scheme = options.scheme or Scheme("No points", ())
        self.images, self.alternatives, self.remarks = [], [], list[str]()
        if options.origin is not None:
            self.origin = options.origin
        if options.exif is not None:
            self.exif = options.exif

    # Finding and opening

    @classmethod
    def recognises(cls, sample: str) -> bool:
        """Whether a file with one of `suffixes` that starts and ends so is of this format."""
        return True

    @classmethod
    @abstractmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        """The data sets of this format in a folder."""

    @abstractmethod
    def load(self, listing: Listing | None) -> None:
        """Open `self.path`, which was found in `listing` or else named by the user."""

    @abstractmethod
    def begin(self, images: Mapping[Path, ImageFile], most: int) -> tuple[list[str], Plan]:
        """Become an empty data set of these images, in memory only, for an export to add to.

        `most` is the most instances that an image will get. Returns the images' names, and
        the files needed whatever is added.
        """

    def use_count(self, count: int) -> None:
        """Settle the scheme of files that do not name their points."""
        if len(self.scheme) != count:
            self.scheme = scheme_for_count(count)

    def use_names(self, names: Sequence[str], keep_numbers: bool = False) -> None:
        """Settle the scheme of files that name their points. Mere numbers count as no names."""
        names = tuple(map(readable, names))
        if names == self.scheme.names:
            return
        if names == Scheme.numbered(len(names)).names and not keep_numbers:
            self.use_count(len(names))
        else:
            try:
                self.scheme = Scheme.named(names)
            except StudioError as error:
                raise StudioError(f"{self.path}: {error}") from None

    def use_edges(self, edges: Any, first: int = 0) -> None:
        """Take from a file's list the pairs of points that make sense, counted from `first`."""
        known = range(first, first + len(self.scheme))
        pairs = tuple(
            (edge[0] - first, edge[1] - first)
            for edge in (edges if isinstance(edges, list) else ())
            if isinstance(edge, list | tuple) and len(edge) == 2 and edge[0] != edge[1]
            if all(type(end) is int and end in known for end in edge)
        )
        if pairs and not self.scheme.edges:
            self.scheme = replace(self.scheme, edges=pairs)

    def use_category(self, categories: Sequence[str]) -> str:
        """Show the category asked for, or else the first, and offer the others."""
        chosen = categories[0] if self.options.category is None else self.options.category
        if chosen not in categories:
            known = ", ".join(categories)
            raise StudioError(f"{self.path}: has no category {chosen!r}, only {known}")
        if len(categories) > 1:
            self.category = chosen
            for other in categories:
                if other != chosen:
                    self.offer(f"{self.path.name}: {other}", self.path, other)
        return chosen

    def use_alike(self, schemes: Mapping[str, Sequence[str]]) -> list[str]:
        """The categories to show: the one asked for, or else all with the first one's points."""
        chosen = self.use_category(list(schemes))
        alike = [name for name, points in schemes.items() if points == schemes[chosen]]
        if self.options.category is not None or len(alike) == 1:
            return [chosen]
        self.offer(f"{self.path.name}: {chosen}", self.path, chosen)
        self.category = None
        return alike

    def offer(self, title: str, path: Path, category: str | None = None) -> None:
        options = OpenOptions(self.format, images=self.options.images, category=category)
        self.alternatives = [*self.alternatives, (title, path, options)]

    def problems(self) -> list[str]:
        return list(self.remarks)

    def lost_images(self) -> list[str]:
        """A sentence on the images that were not found, if there are any."""
        sample = spread(self.images, 1000)
        lost = [image for image in sample if not self.has_image(image)]
        share = f"{len(lost)} of {len(sample)} images" + " checked" * (sample != self.images)
        return [f"{share} were not found, such as {image}." for image in lost[:1]]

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

    def plan(self, changes: Sequence[Change]) -> Plan:
        patches = Patches()
        fitted = [self._patch_image(patches, change) for change in changes]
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
            Point(style.spell(x) if new_x else None, style.spell(y) if new_y else None, State(s))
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
