"""The base class for label files in which each point stands alone, as a row or a JSON object.

Such a point is called a mark here. Marks with names are put together by the group that they state,
and within a group the second mark of each name goes to a second instance. Marks without names are
one instance for each image, in the order of the file.
"""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import LazyCells, Point, Record, Shape
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.relisting import Edits, rearrange_apart
from landmark_studio.formats.syntax.text import Span, as_in_file, quoted
from landmark_studio.labels import Instance, State
from landmark_studio.labels.scheme import joined_names
from landmark_studio.labels.scheme_change import NEW, SchemeChange
from landmark_studio.media.listing import natural_key
from landmark_studio.support.wording import counted, printable


class Mark(NamedTuple):
    """One point of a label file."""

    image: str
    place: int  # its index in the list that it stands in
    name: str  # of its landmark, or empty
    group: str  # what ties it to the other points of its instance, or empty
    x: float
    y: float


class MarkGroup(NamedTuple):
    """The marks of one instance."""

    marks: dict[int, Mark]  # by the index of their landmark
    by_order: bool  # whether only their order tells them from the marks of another instance

    @property
    def first(self) -> Mark:
        return next(iter(self.marks.values()))


class NewMark(NamedTuple):
    """A point to add to a label file."""

    image: str
    name: str
    group: str
    point: Point


class MarkFile[Extra](FilePerSet[Mark, Extra]):
    """A subclass lists each image's marks in `scan`, and ends that with `settle`."""

    holds_missing = True
    holds_names = True
    holds_unused_names = False

    has_seen_marks = False  # an emptied file shows only after an undo what its marks are like

    @abstractmethod
    def span_of(self, document: Document[Mark, Extra], mark: Mark) -> Span:
        """Return where all of a mark stands."""

    @abstractmethod
    def cells_of(self, document: Document[Mark, Extra], mark: Mark) -> list[Span]:
        """Return where a mark's x and y stand."""

    @abstractmethod
    def insert_marks(self, patch: Patch, marks: list[NewMark], place: int | None) -> None:
        """Add marks of one image before the item at `place`, or else after all the others."""

    def renamed(self, mark: Mark, name: str) -> Edits:
        """Return what gives a mark another name. Only a format with names needs this."""
        raise NotImplementedError

    def group_for(self, image: str, shape: Shape, taken: set[str]) -> str:
        """Return the group for a new instance, which must not be one of those `taken`."""
        numbers = map(str, range(1, len(taken) + 1))
        return next(group for group in chain([""], numbers) if group not in taken)

    # Opening

    def settle(self, document: Document[Mark, Extra]) -> Document[Mark, Extra]:
        """Choose the scheme by the first marks, and leave out the marks that fit no landmark."""
        labelled = [marks for marks in document.entries.values() if marks]
        if labelled and not self.has_seen_marks:
            self.has_seen_marks = True
            if any(mark.name for marks in labelled for mark in marks):
                self._use_mark_names(labelled, document)
            else:
                self._use_mark_count(labelled)
        if self.holds_names:
            for marks in labelled:
                marks[:] = [mark for mark in marks if mark.name]
        return document

    def _use_mark_count(self, labelled: list[list[Mark]]) -> None:
        self.holds_names = False
        self.holds_missing = False
        self.max_instances = 1
        counts = Counter(map(len, labelled))
        self.use_count(int(self.use_category([str(count) for count, _ in counts.most_common()])))

    def _use_mark_names(self, labelled: list[list[Mark]], document: Document[Mark, Extra]) -> None:
        names = joined_names(dict.fromkeys(m.name for m in marks if m.name) for marks in labelled)
        document.text.within_limit(len(names), 0)
        if not set(map(printable, names)) <= set(self.scheme.names):
            if all(name.isdecimal() for name in names):
                names.sort(key=natural_key)
            self.use_names(names, keep_numbers=True)
        self.note_skipped(
            "no name", [mark.image for marks in labelled for mark in marks if not mark.name]
        )
        for marks in labelled:
            keys = [(mark.group, mark.name) for mark in marks if mark.name]
            if len(set(keys)) < len(keys):
                self.remarks.append(
                    f"Some points of one name are in no group, as in {marks[0].image}. "
                    "They are given to instances in the order of the file."
                )
                break

    def note_skipped(self, fault: str, images: Sequence[str]) -> None:
        """Tell the user of points that have this fault, given the image of each."""
        if images and self.is_opening:
            self.remarks.append(
                f"Not shown, but kept: {counted(len(images), 'point')} with {fault}, "
                f"as in {images[0]}."
            )

    def has_same_landmarks(self, document: Document[Mark, Extra]) -> bool:
        names = {printable(mark.name) for marks in document.entries.values() for mark in marks}
        return not self.holds_names or names <= set(self.scheme.names)

    # Reading

    def parse(self, document: Document[Mark, Extra], entries: list[Mark]) -> list[Record]:
        if not self.holds_names:
            group = MarkGroup(dict(enumerate(entries)), by_order=False)
            return [self._record(document, group, len(entries))] if entries else []
        return [self._record(document, each, len(self.scheme)) for each in self._groups(entries)]

    def _groups(self, marks: Iterable[Mark]) -> list[MarkGroup]:
        index_of = {name: index for index, name in enumerate(self.scheme.names)}
        seen: Counter[tuple[str, str]] = Counter()
        instances: dict[tuple[str, int], dict[int, Mark]] = defaultdict(dict)
        for mark in marks:
            name = printable(mark.name)
            if name not in index_of:
                raise self.document.text.error(0, f"{quoted(name)} is no landmark of the set")
            instances[mark.group, seen[mark.group, name]][index_of[name]] = mark
            seen[mark.group, name] += 1
        return [
            MarkGroup(own, by_order=(group, 1) in instances)
            for (group, _), own in instances.items()
        ]

    def _record(self, document: Document[Mark, Extra], group: MarkGroup, count: int) -> Record:
        points = np.full((count, 2), np.nan)
        for index, mark in group.marks.items():
            points[index] = mark.x, mark.y
        cells = LazyCells(count, lambda index: self.cells_of(document, group.marks[index]))
        span = self.span_of(document, group.first)
        return Record(document.text, span, cells, Instance.of(points, key=0), group)

    # Writing

    def storable_states(
        self, old: Instance, new: Instance, record: Record[MarkGroup] | None
    ) -> NDArray[np.uint8]:
        states = super().storable_states(old, new, record)
        if record and record.extra.by_order and new.present.any():
            # Adding or removing one point would shift a point between the instances.
            return np.where(new.present == old.present, states, old.states)
        return states

    def write_points(
        self, patch: Patch, record: Record[MarkGroup], points: Mapping[int, Point]
    ) -> None:
        marks = record.extra.marks
        first = record.extra.first
        for index, point in points.items():
            if index not in marks:  # it goes before the marks of later landmarks
                later = [mark.place for other, mark in marks.items() if other > index]
                place = min(later, default=max(mark.place for mark in marks.values()) + 1)
                new = NewMark(first.image, self._name_of(index), first.group, point)
                self.insert_marks(patch, [new], place)
            elif point.state is State.MISSING:
                self.item_list(first.image).remove(patch, self.span_of(self.document, marks[index]))
            else:
                self.write_point(patch, record, index, point)

    def remove(self, patch: Patch, record: Record[MarkGroup]) -> None:
        items = self.item_list(record.extra.first.image)
        for span in self.pieces(record).values():
            items.remove(patch, span)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        # The group of a removed instance is not given away, since undo may bring that back.
        taken = {record.extra.first.group for record in self.records(change.image)}
        marks = []
        for shape in shapes:
            group = self.group_for(change.image, shape, taken) if self.holds_names else ""
            taken.add(group)
            for index, point in enumerate(shape.points):
                if point.state is not State.MISSING:
                    marks.append(NewMark(change.image, self._name_of(index), group, point))
        self.insert_marks(patch, marks, None)

    def _name_of(self, index: int) -> str:
        return as_in_file(self.scheme.names[index]) if self.holds_names else ""

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        marks = record.extra.marks
        first = record.extra.first

        def renamed(old: int, new: int) -> Edits:
            name = change.renamed.get(change.old.names[old])
            return self.renamed(marks[old], name) if name and self.holds_names else []

        def remove(span: Span) -> None:
            self.item_list(first.image).remove(patch, span)

        spans = {old: self.span_of(self.document, mark) for old, mark in marks.items()}
        rearrange_apart(patch, spans, change, renamed, remove)
        places = sorted(mark.place for old, mark in marks.items() if old in change.new_index)
        for index, point in added.items():
            if point.state is not State.MISSING:  # it has no name, so its place counts
                passed = sum(old != NEW for old in change.order[:index])
                place = places[passed] if passed < len(places) else places[-1] + 1
                self.insert_marks(patch, [NewMark(first.image, "", "", point)], place)

    # Undoing a save. Each mark is a piece.

    def id_of(self, image: str, record: Record[MarkGroup]) -> str | None:
        return None if record.extra.by_order else record.extra.first.group or None

    def pieces(self, record: Record[MarkGroup]) -> dict[str, Span]:
        marks = record.extra.marks.items()
        return {self.scheme.names[i]: self.span_of(self.document, mark) for i, mark in marks}
