"""Indexing a table with one row for each point: its rows by image, and the landmarks they name."""

from array import array
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.per_set import Document
from landmark_studio.formats.point_table import COLUMNS, PointTable, composed
from landmark_studio.formats.syntax.text import Span, quoted
from landmark_studio.labels import Scheme, builtin_schemes
from landmark_studio.media.listing import natural_key
from landmark_studio.media.search import clean_name

RowNumbers = NDArray[np.int64]


class LandmarkCells(NamedTuple):
    """How rows name a landmark, in the columns `index` and `landmark`. One may be empty."""

    number: int | None
    name: str

    @property
    def key(self) -> int | str:
        """What rows are matched by: the name, or without one the number."""
        return composed(self.name) or self.number or 0


class RowIndex(NamedTuple):
    """What is kept of a table. It may have millions of rows, so their values are not."""

    table: PointTable
    spans: NDArray[np.int64]  # (rows, 2)
    landmarks: dict[LandmarkCells, int]  # the position at which each was first read
    images: dict[str, str]  # each image's first spelling, by its `composed` name

    def spans_of(self, numbers: RowNumbers) -> list[Span]:
        return [(start, end) for start, end in self.spans[numbers].tolist()]


type LongDocument = Document[RowNumbers, RowIndex]


def index_rows(
    table: PointTable,
    known_entries: Mapping[str, list[RowNumbers]],
    known_spans: NDArray[np.int64],
) -> LongDocument:
    """Check and index the rows that follow those that are known already, which may be none."""
    numbers_by_image: dict[str, list[int]] = defaultdict(list)
    bounds = array("q")
    landmarks: dict[LandmarkCells, int] = {}
    start = int(known_spans[-1, 1]) if len(known_spans) else 0
    for number, row in enumerate(table.rows(start), len(known_spans)):
        point = table.read_point(row)
        numbers_by_image[point.image].append(number)
        bounds.extend(row.span)
        if (point.index, point.landmark) not in landmarks:
            landmarks[LandmarkCells(point.index, point.landmark)] = row.span[0]
            table.text.within_limit(max(len(landmarks), point.index or 0), row.span[0])

    spans = np.vstack([known_spans, np.reshape(bounds, (-1, 2))])
    entries = {image: list(numbers) for image, numbers in known_entries.items()}
    spellings = {composed(image): image for image in entries}
    document = Document(table.text, entries, RowIndex(table, spans, landmarks, spellings))
    for name, numbers in numbers_by_image.items():
        image = clean_name(name)
        image = spellings.setdefault(composed(image), image)
        document.entries_for(image, int(spans[numbers[0], 0])).append(np.array(numbers))
    return document


class TableLandmarks:
    """The landmarks that a table's rows name. Rows are matched by name, and ordered by index.

    `names` has them by their index from 0. It has gaps if the table shows only some of a scheme.
    """

    def __init__(self, rows: RowIndex) -> None:
        self._text = rows.table.text
        self._positions = _in_first_spelling(rows.landmarks)
        numbers = [cells.number for cells in rows.landmarks if cells.number is not None]
        is_point_table = set(COLUMNS) <= set(rows.table.headings)
        counts_from_1 = not is_point_table and min(numbers, default=0) == 1
        self._first_number = 1 if counts_from_1 else 0
        self.names = self._names_by_index()

    def _names_by_index(self) -> dict[int, str]:
        names: dict[int, str] = {}
        for (number, name), position in self._positions.items():
            if number is not None:
                known = names.setdefault(number - self._first_number, name)
                if known != name:
                    cause = f"index {number} is both {quoted(known)} and {quoted(name)}"
                    raise self._text.error(position, cause)
        unnumbered = [
            name
            for number, name in self._positions
            if number is None and name not in names.values()
        ]
        if all(name.isdecimal() for name in unnumbered):
            unnumbered.sort(key=natural_key)
        return names | dict(enumerate(unnumbered, max(names, default=-1) + 1))

    def scheme_names(self) -> tuple[str, ...]:
        """Return `names` with its gaps filled from a built-in scheme that fits, or with numbers."""
        count = max(self.names) + 1
        if len(self.names) < count:
            for scheme in builtin_schemes().values():
                if self.names.items() <= set(enumerate(scheme.names)):
                    return scheme.names
        numbers = Scheme.numbered(count).names
        return tuple(self.names.get(index) or number for index, number in enumerate(numbers))

    def are_in(self, scheme: Scheme) -> bool:
        """Whether the scheme has each of `names`."""
        return set(map(composed, self.names.values())) <= set(map(composed, scheme.names))

    def match(self, scheme: Scheme) -> dict[int | str, int]:
        """Return the index in `scheme` for each `LandmarkCells.key`. Raises if one has none."""
        index_of: dict[int | str, int] = {}
        for index, name in enumerate(scheme.names):
            index_of[composed(name)] = index
        if not self.are_in(scheme):
            # Landmarks that have only a number go by their place.
            for index, name in self.names.items():
                if (name.isdecimal() or not name) and index < len(scheme):
                    index_of[name or index + self._first_number] = index
        for cells, position in self._positions.items():
            if cells.key not in index_of:
                raise self._text.error(position, f"{cells.key} is no landmark of the set")
        return index_of

    def cells_for(self, scheme: Scheme, index_of: Mapping[int | str, int]) -> list[LandmarkCells]:
        """Return how a new row is to name each landmark: as other rows do, if there are any."""
        cells = [LandmarkCells(*pair) for pair in enumerate(scheme.names, self._first_number)]
        for in_use in self._positions:
            cells[index_of[in_use.key]] = in_use
        return cells


def _in_first_spelling(landmarks: Mapping[LandmarkCells, int]) -> dict[LandmarkCells, int]:
    """Spell each name as its first row does, whichever way the others store its accents."""
    spellings: dict[str, str] = {}
    positions: dict[LandmarkCells, int] = {}
    for (number, name), position in landmarks.items():
        name = spellings.setdefault(composed(name), name)
        positions.setdefault(LandmarkCells(number, name), position)
    return positions
