"""The CSV of a DeepLabCut project: three or four header rows, then a row for each image.

    scorer,,,me,me,me,me
    bodyparts,,,snout,snout,tail,tail
    coords,,,x,y,x,y
    labeled-data,video,img001.png,10.5,20,30,40

A project with several animals has a header row of individuals too.
"""

from collections.abc import Iterable
from itertools import chain, islice
from math import isnan
from pathlib import Path

import numpy as np

from landmark_studio.formats.builtin.dlc.grid import (
    LEVEL_NAMES,
    CoordinateGrid,
    Key,
    refuse_video_predictions,
    row_name,
)
from landmark_studio.formats.builtin.dlc.header import Header
from landmark_studio.formats.syntax.delimited import DelimitedText, cell_at, cell_for, is_formula
from landmark_studio.formats.syntax.text import Text, as_in_file
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import printable

NEW_KEY_WIDTH = 3  # a new table parts an image's path into labeled-data, video and file name

_ROWS_SEARCHED_FOR_HEADER = 12
_ROWS_SAMPLED = 50


class DlcTable:
    """A checked DeepLabCut CSV.

    `key_width` columns name the image, and there are `width` columns in all. `individuals` has
    the columns of x and y, by individual and body part. In a project with a single animal, that
    has the name "". Any further columns are left as they are, and listed in `other_headings`.
    Of those, `likelihoods` has a model's, by individual and body part.
    """

    def __init__(self, text: Text) -> None:
        self.text = text
        self.delimited = DelimitedText(text)
        self.header = Header(text, list(islice(self.delimited.rows(), _ROWS_SEARCHED_FOR_HEADER)))
        self.key_width = len(self.header.key_columns)
        self.width = self.header.width
        self.individuals = self._pair_columns()
        first_key = tuple(cell_at(self.header.first_row, key) for key in self.header.key_columns)
        refuse_video_predictions(text.path, [first_key], self.header.names.values())
        self.rows = list(self.delimited.rows(self.header.rows[-1].span[1]))

        # DeepLabCut's trainer takes an individual's columns to be together, and x to precede y.
        paired = [
            column for parts in self.individuals.values() for column in chain(*parts.values())
        ]
        others = sorted(self.header.names.keys() - set(paired))
        self.scorer = as_in_file(self.header.names[paired[0]][0])
        self.other_headings = [
            _heading(self.header.names[column], column)
            for column in others
            if self._is_used(column)
        ]
        numeric = list(filter(self._belongs_in_grid, others))
        self.grid = self._read_grid([*paired, *numeric])
        self.likelihoods = {
            ("".join(name[1:-2]), name[-2]): column
            for column in numeric
            if (name := self.header.names[column])[-1] == "likelihood"
        }
        words = [
            cell_at(row.values, column) for row in self.rows[:_ROWS_SAMPLED] for column in paired
        ]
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

    def lacking(self, columns: Iterable[Key]) -> list[Key]:
        """Return those of the columns that the table lacks and could have, under its own scorer."""
        return [
            (self.scorer, *column[1:])
            for column in columns
            if len(column) == len(self.header.rows)
            and printable(column[-2])
            not in self.individuals.get(printable("".join(column[1:-2])), ())
        ]

    def key_for(self, image: str) -> list[str]:
        """Return the `key_columns` of a new row, which name the image as the other rows do."""
        parts = image.rsplit("/", self.key_width - 1)
        # DeepLabCut joins the cells into a path, which ./ leaves as it is.
        parts = [f"./{part}" if is_formula(part) else part for part in parts]
        if self.key_width == 1 and self.rows and "\\" in self.grid.rows[0][0]:
            return [parts[0].replace("/", "\\")]
        return [""] * (self.key_width - len(parts)) + parts

    def _pair_columns(self) -> dict[str, dict[str, list[int]]]:
        header_start = self.header.rows[0].span[0]
        names = self.header.names
        individuals: dict[str, dict[str, list[int]]] = {}
        number_of = {name[1:]: number for number, name in names.items()}
        for key, x_column in number_of.items():
            *individual, part, axis = key
            y_key = *individual, part, "y"
            if axis == "x" and y_key in number_of:
                parts = individuals.setdefault("".join(individual), {})
                parts[part] = [x_column, number_of[y_key]]
                self.text.within_limit(len(parts), header_start)
        paired = 2 * sum(map(len, individuals.values()))
        if not paired or paired != sum(name[-1] in ("x", "y") for name in names.values()):
            cause = "the header rows do not name x and y columns once for each body part"
            raise self.text.error(header_start, cause)
        return individuals

    def _is_used(self, column: int) -> bool:
        return any(self.header.names[column]) or any(
            cell_at(row.values, column) for row in self.rows
        )

    def _belongs_in_grid(self, column: int) -> bool:
        """Whether a further column has numbers on a body part, as one of likelihoods has."""
        *individual, part, axis = self.header.names[column][1:]
        if not axis or part not in self.individuals.get("".join(individual), ()):
            return False
        try:
            for row in self.rows:
                self.text.value_of(cell_at(row.values, column), row.span[0])
        except StudioError:
            return False
        return True

    def _read_grid(self, columns: list[int]) -> CoordinateGrid:
        keys: dict[Key, None] = {}
        values = np.full((len(self.rows), len(columns)), np.nan)
        for index, ((start, _), words) in enumerate(self.rows):
            if any(words[self.width :]):
                raise self.text.error(start, "the row has more cells than the header")
            words = words + [""] * (self.width - len(words))
            key = tuple(printable(words[column]) for column in self.header.key_columns)
            if not key[-1] or "\0" in "".join(key):
                raise self.text.error(start, "the row names no image")
            if key in keys:
                raise self.text.error(start, f"{key[-1]} has a row already; remove one of the two")
            keys[key] = None
            values[index] = [self.text.value_of(words[column], start) for column in columns]
        return CoordinateGrid(list(keys), [self.header.names[column] for column in columns], values)


def refuse_formulas(path: Path, names: Iterable[str]) -> None:
    for name in filter(is_formula, names):
        raise StudioError(
            f"{path}: a spreadsheet would run the name {name!r} as a formula, "
            "and DeepLabCut's table cannot mark it as text; rename it"
        )


def _heading(name: Key, column: int) -> str:
    """Name a column by the lowest of its header cells that is filled, or else by its number."""
    return next(filter(None, reversed(name)), f"column {column + 1}")
