"""Gathering the rows of one image into instances, in a table with one row for each point."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from landmark_studio.formats.builtin.tables.long_index import LandmarkCells, RowIndex, RowNumbers
from landmark_studio.formats.point_table import PointTable, PointValues, composed
from landmark_studio.formats.record import LazyCells, Record
from landmark_studio.formats.syntax.delimited import from_text
from landmark_studio.formats.syntax.text import Span, is_small_number
from landmark_studio.labels import Instance
from landmark_studio.media.listing import natural_key

_MOST_ID_DIGITS = 11

type _Rows = dict[int, tuple[Span, PointValues]]  # of one instance, by the index of the landmark


class InstanceRows(NamedTuple):
    id: str  # as in the column `instance`: a number, or the name of an individual
    spans: dict[int, Span]  # by the index of the landmark; a missing point need not have a row


def read_records(
    index: RowIndex, entries: list[RowNumbers], index_of: Mapping[int | str, int], count: int
) -> list[Record]:
    """Read instances of `count` points. For `index_of`, see `TableLandmarks.match`."""
    table = index.table
    rows_by_instance: dict[str, _Rows] = {}
    ids: dict[str, str] = {}  # as first spelled
    for numbers in entries:
        for span in index.spans_of(numbers):
            point = table.read_point(table.row_at(span))
            instance_id = ids.setdefault(composed(point.instance), point.instance or "0")
            rows = rows_by_instance.setdefault(instance_id, {})
            key = LandmarkCells(point.index, point.landmark).key
            if index_of[key] in rows:
                raise table.text.error(span[0], f"{key} comes twice in one instance")
            rows[index_of[key]] = span, point
    return [
        _record(table, instance_id, rows_by_instance[instance_id], count)
        for instance_id in sorted(rows_by_instance, key=natural_key)
    ]


def _record(table: PointTable, instance_id: str, rows: _Rows, count: int) -> Record[InstanceRows]:
    x_y_state = np.zeros((count, 3))
    spans = {}
    for index, (span, point) in rows.items():
        x_y_state[index] = point.x, point.y, point.state
        spans[index] = span
    first_row = min(spans.values())
    track = _track(table, first_row, instance_id)
    values = Instance.of(x_y_state[:, :2], x_y_state[:, 2], key=0, track=track)

    def find_cells(index: int) -> list[Span]:
        cells = table.delimited.cells(spans[index], len(table.headings))
        return [cells[table.columns["x"]], cells[table.columns["y"]]]

    extra = InstanceRows(instance_id, spans)
    return Record(table.text, first_row, LazyCells(count, find_cells), values, extra)


def id_after(last_id: str, steps: int = 1) -> str:
    """Return an id for the column `instance` that sorts `steps` after the last one, if any."""
    if not last_id:
        return str(steps - 1)
    if is_small_number(last_id, _MOST_ID_DIGITS):
        return str(int(last_id) + steps)
    return f"{last_id}_{steps}"


def is_name(instance_id: str) -> bool:
    return not re.fullmatch(r"[\d.,]*", instance_id)


def _track(table: PointTable, row: Span, instance_id: str) -> str | None:
    """Without a column for it, an instance that has a name and no number is that individual."""
    if "track" in table.headings:
        return from_text(table.value_under("track", row)) or None
    return from_text(instance_id) if is_name(instance_id) else None
