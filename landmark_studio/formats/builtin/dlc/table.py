"""The CSV of a DeepLabCut project: three or four header rows, then a row for each image.

    scorer,,,me,me,me,me
    bodyparts,,,snout,snout,tail,tail
    coords,,,x,y,x,y
    labeled-data,video,img001.png,10.5,20,30,40

A project with several animals has a header row of individuals too.
"""

from itertools import islice
from math import isnan
from pathlib import Path

import numpy as np

from landmark_studio.formats.builtin.dlc.grid import LEVEL_NAMES, CoordinateGrid, Key, row_name
from landmark_studio.formats.syntax.delimited import DelimitedText, Row, cell_for, is_formula
from landmark_studio.formats.syntax.text import Text
from landmark_studio.support.wording import printable

NEW_KEY_WIDTH = 3  # a new table parts an image's path into labeled-data, video and file name

_ROWS_SEARCHED_FOR_HEADER = 12
_ROWS_SAMPLED = 50


class DlcTable:
    """A checked DeepLabCut CSV.

    The first `key_width` columns name the image, and there are `width` columns in all.
    `individuals` has the columns of x and y, by individual and body part. In a project with a
    single animal, that has the name "".
    """

    def __init__(self, text: Text) -> None:
        self.text = text
        self.delimited = DelimitedText(text)
        header = _find_header(text, list(islice(self.delimited.rows(), _ROWS_SEARCHED_FOR_HEADER)))
        *name_rows, axis_row = header
        axes = [word.lower() for word in axis_row.values]
        self.key_width = axes.index("x") if "x" in axes else 0
        self.width = max(column for column, word in enumerate(axes) if word) + 1
        # A body part above the image's columns has lost its x, and its numbers would join the key.
        lacks_x = any(name_rows[-1].values[1 : self.key_width])
        if not self.key_width or lacks_x or any(len(row.values) < self.width for row in header):
            raise text.error(axis_row.span[0], "the header rows do not name x and y columns")

        columns = [
            (*(printable(row.values[column]) for row in name_rows), axes[column])
            for column in range(self.key_width, self.width)
        ]
        self.individuals = self._pair_columns(columns, header_start=header[0].span[0])
        self.rows = list(self.delimited.rows(axis_row.span[1]))
        self.grid = self._read_grid(columns)
        words = [word for row in self.rows[:_ROWS_SAMPLED] for word in row.values[self.key_width :]]
        self.has_decimal_commas = self.delimited.has_decimal_commas(words)

    @classmethod
    def of(cls, path: Path, grid: CoordinateGrid, key_width: int = NEW_KEY_WIDTH) -> DlcTable:
        """Make the CSV that DeepLabCut would write. `key_width` counts only if it has no rows."""
        if grid.rows:
            key_width = len(grid.rows[0])
        rows = []
        for level, name in enumerate(LEVEL_NAMES[len(grid.columns[0])]):
            padding = [""] * (key_width - 1)
            rows.append([name, *padding, *(column[level] for column in grid.columns)])
        for key, values in zip(grid.rows, grid.values.tolist(), strict=True):
            rows.append([*key, *("" if isnan(value) else repr(value) for value in values)])
        return cls(Text(path, "".join(",".join(map(cell_for, row)) + "\n" for row in rows)))

    def image_names(self) -> list[str]:
        """Return the image of each row, relative to the project."""
        names = []
        for key in self.grid.rows:
            name = row_name(key)
            if len(key) > 1:  # its first parts may be empty
                name = name.lstrip("/")
            names.append(name.replace("/./", "/").removeprefix("./"))
        return names

    def key_for(self, image: str) -> list[str]:
        """Return the first cells of a new row, which name the image as the other rows do."""
        parts = image.rsplit("/", self.key_width - 1)
        # DeepLabCut joins the cells into a path, which ./ leaves as it is.
        parts = [f"./{part}" if is_formula(part) else part for part in parts]
        if self.key_width == 1 and self.rows and "\\" in self.rows[0].values[0]:
            return [parts[0].replace("/", "\\")]
        return [""] * (self.key_width - len(parts)) + parts

    def _pair_columns(
        self, columns: list[Key], header_start: int
    ) -> dict[str, dict[str, list[int]]]:
        individuals: dict[str, dict[str, list[int]]] = {}
        without_scorer = (column[1:] for column in columns)
        number_of = {key: number for number, key in enumerate(without_scorer, self.key_width)}
        for key, x_column in number_of.items():
            *individual, part, axis = key
            y_key = *individual, part, "y"
            if axis == "x" and y_key in number_of:
                parts = individuals.setdefault("".join(individual), {})
                parts[part] = [x_column, number_of[y_key]]
                self.text.within_limit(len(parts), header_start)
        paired = 2 * sum(map(len, individuals.values()))
        if not paired or paired != sum(column[-1] in ("x", "y") for column in columns):
            raise self.text.error(header_start, "each body part needs one x and one y column")
        return individuals

    def _read_grid(self, columns: list[Key]) -> CoordinateGrid:
        keys: dict[Key, None] = {}
        values = np.full((len(self.rows), len(columns)), np.nan)
        for index, ((start, _), words) in enumerate(self.rows):
            key = tuple(map(printable, words[: self.key_width]))
            if len(key) < self.key_width or not key[-1] or "\0" in "".join(key) or key in keys:
                raise self.text.error(start, "the row names no image, or one that has a row")
            if any(words[self.width :]):
                raise self.text.error(start, "the row has more cells than the header")
            keys[key] = None
            coordinates = words[self.key_width : self.width]
            values[index, : len(coordinates)] = [self.text.value_of(w, start) for w in coordinates]
        return CoordinateGrid(list(keys), columns, values)


def _find_header(text: Text, rows: list[Row]) -> list[Row]:
    first_cells = [row.values[0].lower() for row in rows]
    start = first_cells.index("scorer") if "scorer" in first_cells else 0
    for names in LEVEL_NAMES.values():
        if first_cells[start : start + len(names)] == names:
            return rows[start : start + len(names)]
    raise text.error(0, "expected header rows that start with scorer, bodyparts and coords")
