"""Giving a table columns for the body parts and individuals that its project has gained.

They are added at the right when the first such point is saved, and go again if that is undone.
"""

from collections.abc import Sequence

from landmark_studio.formats.builtin.dlc.grid import Key
from landmark_studio.formats.builtin.dlc.table import DlcTable
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Text


def widened(table: DlcTable, columns: Sequence[Key]) -> Text:
    """Return the table's text with these further columns, which are empty."""
    patch = Patch(table.text)
    for level, row in enumerate(table.header.rows):
        words = [column[level] for column in columns]
        table.delimited.write(patch, row.span, dict(enumerate(words, table.width)))
    empty_cells = table.delimited.line([""] * len(columns))
    for row in table.rows:
        if len(row.values) == table.width:
            patch.insert(row.span[1], table.delimited.delimiter + empty_cells)
    return patch.result


def narrowed(table: DlcTable, width: int) -> Text:
    """Return the table's text with only so many columns, unless the others hold anything."""
    if any(any(row.values[width:]) for row in table.rows):
        return table.text
    patch = Patch(table.text)
    for row in [*table.header.rows, *table.rows]:
        if len(row.values) > width:
            _, end = table.delimited.cells(row.span, width)[width - 1]
            cut = table.text.string.index(table.delimited.delimiter, end)
            patch.replace((cut, row.span[1]), "")
    return patch.result
