"""One folder's labels in a DeepLabCut project: a CSV and its HDF5 twin, which must agree."""

from __future__ import annotations

from itertools import islice
from math import isnan
from pathlib import Path

import numpy as np

from landmark_studio.formats.builtin.dlc.hdf import (
    Grid,
    Key,
    level_names,
    read_grid,
    row_name,
    written,
)
from landmark_studio.formats.record import Style
from landmark_studio.formats.syntax.delimited import Row, Sheet, cell_for, is_formula
from landmark_studio.formats.syntax.text import Patch, Text
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_SET_FILE_BYTES
from landmark_studio.support.wording import readable


class Labels:
    """The CSV: three or four header rows, then a row for each image."""

    def __init__(self, text: Text) -> None:
        self.text, self.sheet = text, Sheet(text)
        rows = self.sheet.rows()
        header = _header(text, list(islice(rows, 12)))
        coords = header[-1].values
        self.key_width = next((i for i, word in enumerate(coords) if word.lower() == "x"), 0)
        self.width = max(i for i, word in enumerate(coords) if word) + 1
        # A body part above the image's columns has lost its x, and its numbers would join the key.
        lacks_x = any(header[-2].values[1 : self.key_width])
        if not self.key_width or lacks_x or any(len(r.values) < self.width for r in header):
            raise text.error(header[-1].span[0], "the header rows do not name x and y columns")
        columns = [
            (*(readable(row.values[i]) for row in header[:-1]), coords[i].lower())
            for i in range(self.key_width, self.width)
        ]
        # Where the x and y of each individual's body parts are. One animal has no name.
        self.individuals: dict[str, dict[str, list[int]]] = {}
        position = {column[1:]: i for i, column in enumerate(columns, self.key_width)}
        for *owner, part, axis in position:
            if axis == "x" and (*owner, part, "y") in position:
                parts = self.individuals.setdefault("".join(owner), {})
                parts[part] = [position[*owner, part, "x"], position[*owner, part, "y"]]
                text.within_limit(len(parts), header[0].span[0])
        paired = 2 * sum(map(len, self.individuals.values()))
        if not paired or paired != sum(column[-1] in ("x", "y") for column in columns):
            raise text.error(header[0].span[0], "each body part needs one x and one y column")
        self.rows = list(self.sheet.rows(header[-1].span[1]))
        self.grid = self._grid(columns)
        words = [word for row in self.rows[:50] for word in row.values[self.key_width :]]
        self.style = Style(comma=self.sheet.has_decimal_commas(words))

    def _grid(self, columns: list[Key]) -> Grid:
        keys, values = dict[Key, None](), np.full((len(self.rows), len(columns)), np.nan)
        for index, (span, words) in enumerate(self.rows):
            key = tuple(map(readable, words[: self.key_width]))
            if len(key) < self.key_width or not key[-1] or "\0" in "".join(key) or key in keys:
                raise self.text.error(span[0], "the row names no image, or one that has a row")
            if any(words[self.width :]):
                raise self.text.error(span[0], "the row has more cells than the header")
            keys[key] = None
            numbers = [self.text.value_of(w, span[0]) for w in words[self.key_width : self.width]]
            values[index, : len(numbers)] = numbers
        return Grid(list(keys), columns, values)

    @classmethod
    def of(cls, path: Path, grid: Grid, key_width: int = 3) -> Labels:
        """The CSV that DeepLabCut would write for these values."""
        gap = [""] * ((len(grid.rows[0]) if grid.rows else key_width) - 1)
        names = level_names(len(grid.columns[0]))
        rows = [[name, *gap, *(c[i] for c in grid.columns)] for i, name in enumerate(names)]
        for key, values in zip(grid.rows, grid.values.tolist(), strict=True):
            rows.append([*key, *("" if isnan(value) else repr(value) for value in values)])
        return cls(Text(path, "".join(",".join(map(cell_for, row)) + "\n" for row in rows)))

    def key_for(self, image: str) -> list[str]:
        """The first cells of a new row."""
        parts = image.rsplit("/", self.key_width - 1)
        # DeepLabCut joins the cells into a path, which ./ leaves as it is.
        parts = [f"./{part}" if is_formula(part) else part for part in parts]
        if self.key_width == 1 and self.rows and "\\" in self.rows[0].values[0]:
            return [parts[0].replace("/", "\\")]
        return [""] * (self.key_width - len(parts)) + parts


class Twins:
    """`preferred` is the suffix of the copy that counts where they disagree, if the user chose."""

    def __init__(self, path: Path, preferred: str | None, blank: Labels | None = None) -> None:
        self.csv, self.hdf = path, path.with_suffix(".h5")
        self.preferred, self.stored = preferred, None
        self.disagreement: str | None = None
        if blank:
            self.labels = blank
            return
        if self.hdf.exists():
            try:
                self.stored = read_grid(self.hdf)
            except StudioError as error:
                if preferred == ".h5" or not self.csv.exists():
                    raise
                self.disagreement = str(error)
        if self.stored and not self.csv.exists():
            self.labels = Labels.of(self.csv, self.stored)
            return
        self.labels = Labels(Text.read(self.csv, MAX_SET_FILE_BYTES))
        if self.stored and (image := self.labels.grid.first_difference(self.stored)):
            self.disagreement = f"{self.csv}: differs from its HDF5 twin, first at {image}"
            if preferred == ".h5":
                self.labels = Labels.of(self.csv, self.stored)

    def problem(self) -> str | None:
        if not self.disagreement:
            return None
        if self.preferred:
            return f"{self.disagreement}; a save keeps the {self.preferred} and rewrites the other."
        return f"{self.disagreement}; to save, open the one of the two files that is right."

    def files(self, patch: Patch) -> dict[Path, bytes | None]:
        if self.disagreement and not self.preferred:
            raise StudioError(self.problem())
        files = {self.csv: patch.data()}
        if self.hdf.exists() or self.csv.name.startswith("CollectedData"):
            files[self.hdf] = written(self.hdf, Labels(patch.result).grid, self.stored)
        return files

    def image_names(self) -> list[str]:
        names = [
            row_name(row).lstrip("/") if len(row) > 1 else row_name(row)
            for row in self.labels.grid.rows
        ]
        return [name.replace("/./", "/").removeprefix("./") for name in names]


def _header(text: Text, rows: list[Row]) -> list[Row]:
    firsts = [row.values[0].lower() for row in rows]
    start = firsts.index("scorer") if "scorer" in firsts else 0
    for names in map(level_names, (3, 4)):
        if firsts[start : start + len(names)] == names:
            return rows[start : start + len(names)]
    raise text.error(0, "expected header rows that start with scorer, bodyparts and coords")
