"""Giving a table with columns for each landmark those of another scheme."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from landmark_studio.formats.syntax.delimited import DelimitedText, cell_for
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.relisting import relist
from landmark_studio.formats.syntax.text import Span
from landmark_studio.labels.scheme_change import NEW


class Column(NamedTuple):
    """A column of the new table."""

    old: int  # where it stood; for a new landmark, the column that it is made like
    landmark: int | None = None  # its new index, if it belongs to one
    axis: int = 0  # its place among that landmark's columns: x, y, and then any others
    is_new: bool = False


def rearranged_columns(
    columns: Sequence[Column], groups: Sequence[Sequence[int]], order: Sequence[int]
) -> list[Column]:
    """Put the landmarks of `order` in the places of the old ones, whose columns are `groups`.

    Other `columns` stay where they are. If all x come before all y, that stays so.
    """
    is_by_axis = len(groups) > 1 and min(groups[0]) < groups[1][0] < max(groups[0])
    last = max(groups, key=max)
    at: dict[int, list[Column]] = {column: [] for column in chain(*groups)}
    places = sorted(groups, key=min)
    for index, old in enumerate(order):
        source = last if old == NEW else groups[old]
        place = places[min(index, len(places) - 1)]
        for column in sorted(source):
            axis = source.index(column)
            target = place[min(axis, len(place) - 1)] if is_by_axis else max(place)
            at[target].append(Column(column, index, axis, old == NEW))
    return [new for column in columns for new in _in_place_of(column, at)]


def _in_place_of(column: Column, at: dict[int, list[Column]]) -> list[Column]:
    return [column] if column.is_new else at.get(column.old, [column])


def all_columns(width: int) -> list[Column]:
    return list(map(Column, range(width)))


def rewrite_row(
    patch: Patch, table: DelimitedText, row: Span, cells: Sequence[int | str], width: int
) -> None:
    """Make a row of these cells: each is an old column to copy, or a value.

    `width` is that of the old table. Whatever the row has beyond it stays at its end.
    """
    spans = list(map(table.with_quotes, table.cells(row, len(table.values(row)))))
    old = [table.text[span] for span in spans] + [""] * (width - len(spans))
    items = [
        old[cell] if isinstance(cell, int) else cell_for(cell, table.delimiter) for cell in cells
    ]
    relist(patch, spans, items + old[width:], table.delimiter)
