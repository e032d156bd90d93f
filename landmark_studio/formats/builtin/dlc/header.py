"""The header rows of a DeepLabCut CSV, and what they say about each column."""

from landmark_studio.formats.builtin.dlc.grid import LEVEL_NAMES, Key
from landmark_studio.formats.syntax.delimited import Row, cell_at
from landmark_studio.formats.syntax.text import Text
from landmark_studio.media.listing import has_image_suffix
from landmark_studio.support.wording import printable

_PANDAS_BLANK = "Unnamed: "  # starts what pandas writes for a header cell that it read as empty


class Header:
    """The three or four header rows, found among the first `rows` of a table.

    `key_columns` name the image, in the order of the parts of its path. `names` has the cells
    above each other column. `first_row` holds the values of the row that follows the header.
    """

    def __init__(self, text: Text, rows: list[Row]) -> None:
        self.rows, title_column = _find_header(text, rows)
        following = rows[rows.index(self.rows[-1]) + 1 :]
        self.first_row = following[0].values if following else []
        self.width = max(
            column + 1 for row in self.rows for column, word in enumerate(row.values) if word
        )
        self.key_columns = self._find_key_columns(title_column)
        self.width = max(self.width, max(self.key_columns) + 1)
        self.names = {
            column: self._name_of(column)
            for column in range(self.width)
            if column not in self.key_columns
        }

    def _name_of(self, column: int) -> Key:
        *names, axis = (printable(cell_at(row.values, column)) for row in self.rows)
        return *names, axis.lower()

    def _find_key_columns(self, title_column: int) -> list[int]:
        """They begin under the rows' titles and go on to the right, or in a mirrored table left."""
        columns = [title_column]
        is_last = title_column > 0 and title_column == self.width - 1
        step = -1 if is_last and not cell_at(self.first_row, self.width) else 1
        while not has_image_suffix(cell_at(self.first_row, columns[-1])):
            column = columns[-1] + step
            is_in_table = 0 <= column < max(self.width, len(self.first_row))
            if not (is_in_table and self._is_untitled(column)):
                break
            columns.append(column)
        return columns

    def _is_untitled(self, column: int) -> bool:
        scorer, *_, part, axis = (cell_at(row.values, column) for row in self.rows)
        words = {part, axis} - {"", scorer}
        return all(word.startswith(_PANDAS_BLANK) for word in words)


def _find_header(text: Text, rows: list[Row]) -> tuple[list[Row], int]:
    """Return the header rows, and the column that has their titles."""
    for start, row in enumerate(rows):
        words = [word.lower() for word in row.values]
        if "scorer" in words:
            column = words.index("scorer")
            titles = [cell_at(later.values, column).lower() for later in rows[start:]]
            for names in LEVEL_NAMES.values():
                if titles[: len(names)] == names:
                    return rows[start : start + len(names)], column
    raise text.error(0, "expected header rows that start with scorer, bodyparts and coords")
