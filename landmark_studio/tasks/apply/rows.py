"""Reading the rows of a point table in terms of a data set's landmarks and individuals."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from landmark_studio.formats.point_table import PointRow
from landmark_studio.formats.source import Source
from landmark_studio.labels import Author, Instance, State
from landmark_studio.support.errors import StudioError

_MAX_LINES_NAMED = 8  # in one message


class TableInstance(NamedTuple):
    """The points that a table gives under one instance number of one image."""

    instance: Instance  # a landmark without a row is missing here
    listed: list[int]  # the indices of the landmarks that have a row


def is_predicted(row: PointRow) -> bool:
    """Whether the row holds a model's guess, as those that `predict` writes do."""
    return row.extra.get("source", "").lower() == "model"


class RowReader:
    """Turns rows of the table at `path` into instances, and words the errors about them."""

    def __init__(self, path: Path, source: Source) -> None:
        self._path = path
        self._source = source
        self._scheme = source.scheme
        self._index_by_name = {name: index for index, name in enumerate(self._scheme.names)}
        # A spreadsheet drops the leading zeros of names that are numbers.
        self._index_by_number = {
            int(name): index for name, index in self._index_by_name.items() if name.isdecimal()
        }

    def instances(self, rows: Sequence[PointRow], author: Author) -> dict[int, TableInstance]:
        """Gather rows of one image into instances, in the order of their numbers."""
        grouped: dict[int, dict[int, PointRow]] = {}
        for row in rows:
            by_landmark = grouped.setdefault(row.instance, {})
            first = by_landmark.setdefault(self.landmark_index(row), row)
            if first is not row and _point_text(first) != _point_text(row):
                raise self.error(row, f"line {first.line} gives the same point differently")
        return {number: self._instance(grouped[number], author) for number in sorted(grouped)}

    def landmark_index(self, row: PointRow) -> int:
        """Find the row's landmark in the scheme: by name, or by index if the row has no name."""
        name = row.landmark
        if name in self._index_by_name:
            return self._index_by_name[name]
        if name.isdecimal() and int(name) in self._index_by_number and not is_predicted(row):
            return self._index_by_number[int(name)]
        if not name and row.index is not None and row.index < len(self._scheme):
            return row.index
        cause = f"{self._scheme.title} has no landmark {name or row.index!r}"
        raise self.error(row, f"{cause}, so the table is of another scheme")

    def error(self, row: PointRow, cause: str) -> StudioError:
        """Make the error for a fault in one row."""
        return StudioError(f"{self._path}, line {row.line}: {cause}")

    def image_error(self, rows: Sequence[PointRow], cause: str) -> StudioError:
        """Make the error for rows that do not fit the instances of their image."""
        lines = ", ".join(str(row.line) for row in rows[:_MAX_LINES_NAMED])
        if len(rows) > _MAX_LINES_NAMED:
            lines += " and more"
        noun = "lines" if len(rows) > 1 else "line"
        return StudioError(f"{self._path}, {noun} {lines}: in {rows[0].image.name}, {cause}")

    def _instance(self, by_landmark: dict[int, PointRow], author: Author) -> TableInstance:
        listed = list(by_landmark)
        rows = list(by_landmark.values())
        points = np.zeros((len(self._scheme), 2))
        points[listed] = [(row.x, row.y) for row in rows]
        states = np.full(len(self._scheme), State.MISSING.value)
        states[listed] = [row.state for row in rows]
        return TableInstance(Instance.of(points, states, author, track=self._track(rows)), listed)

    def _track(self, rows: Sequence[PointRow]) -> str | None:
        """Return the individual that one instance's rows name, if the data set can hold that."""
        tracks = {row.extra["track"] for row in rows if row.extra.get("track")}
        if len(tracks) > 1:
            raise self.image_error(rows, "one instance has several tracks")
        if not tracks or not self._source.holds_tracks:
            return None
        [track] = tracks
        if self._source.tracks and track not in self._source.tracks:
            raise self.error(rows[0], f"the set has no individual {track!r}")
        return track


def _point_text(row: PointRow) -> str:
    # Compared as text, since the NaN of a missing point does not equal itself.
    return repr((row.x, row.y, row.state))
