"""DeepLabCut's HDF5 files, through h5py. pandas would run code from their attributes."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of, read_file
from landmark_studio.support.limits import MAX_SET_FILE_BYTES

Key = tuple[str, ...]

_GROUP = "df_with_missing"
_TOLERANCE = 1e-5  # px; the two copies of a number differ in their last digits


@dataclass(frozen=True)
class Grid:
    """A table of coordinates. Columns are (scorer, [individual,] body part, x or y)."""

    rows: list[Key]
    columns: list[Key]
    values: NDArray[np.float64]

    def at(self, rows: list[Key], columns: list[Key]) -> NDArray[np.float64]:
        """The values in another table's order, NaN where this one has none."""
        row_of = {row_name(row): index for index, row in enumerate(self.rows)}
        column_of = {column[1:]: index for index, column in enumerate(self.columns)}
        padded = np.pad(self.values, (0, 1), constant_values=np.nan)
        picked = padded[[row_of.get(row_name(row), -1) for row in rows]]
        return picked[:, [column_of.get(column[1:], -1) for column in columns]]

    def first_difference(self, other: Grid) -> str | None:
        """An image on whose labels the two tables disagree."""
        for one, two in ((self, other), (other, self)):
            for index in np.flatnonzero(_differ(one.values, two.at(one.rows, one.columns)).any(1)):
                return row_name(one.rows[index])
        return None

    def keys(self) -> tuple[set[str], set[Key]]:
        return set(map(row_name, self.rows)), set(self.columns)


def row_name(row: Key) -> str:
    return "/".join(row).replace("\\", "/")


def level_names(depth: int) -> list[str]:
    return ["scorer", *["individuals"] * (depth == 4), "bodyparts", "coords"]


def read_grid(path: Path) -> Grid:
    with _opened(path, read_file(path, MAX_SET_FILE_BYTES)) as file:
        return _grid_in(file)


def written(path: Path, grid: Grid, old: Grid | None) -> bytes:
    """The file with these values. If it has the same rows already, only numbers change."""
    with _opened(path, read_file(path, MAX_SET_FILE_BYTES) if old else None) as file:
        frame = _frame_in(file) if old else None
        if not (frame and old and old.keys() == grid.keys() and _patch(frame, grid)):
            name = frame.name if frame else _GROUP
            file.pop(name, None)
            _write_frame(file.create_group(name), grid)
        if image := grid.first_difference(_grid_in(file)):
            raise ValueError(f"{image} would not read back as written")
        file.flush()
        return file.id.get_file_image()


@contextmanager
def _opened(path: Path, data: bytes | None) -> Iterator[Any]:
    """A copy in memory, or a new file there."""
    import h5py

    try:
        with h5py.File.in_memory(data) as file:
            yield file
    except Exception as error:  # damage shows as any kind of error
        raise StudioError(f"{path}: is no DeepLabCut table: {cause_of(error)}") from error


def _member(group: Any, name: str) -> Any:
    """Refuses whatever would reach beyond the file, or unpack beyond the limit."""
    import h5py

    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise ValueError(f"it does not itself hold {name}")
    member = group[name]
    if isinstance(member, h5py.Dataset):
        if member.external or member.is_virtual:
            raise ValueError(f"it does not itself hold {name}")
        if member.nbytes > MAX_SET_FILE_BYTES:
            raise ValueError(f"{name} is beyond the limit of {MAX_SET_FILE_BYTES >> 20} MB")
    return member


def _frame_in(file: Any) -> Any:
    return _member(file, _GROUP if _GROUP in file else next(iter(file), _GROUP))


def _grid_in(file: Any) -> Grid:
    rows, blocks = _layout(_frame_in(file))
    columns = [column for _, _, names in blocks for column in names]
    values = np.hstack([_values(data, field) for data, field, _ in blocks]).astype(np.float64)
    if values.shape != (len(rows), len(columns)) or set(map(len, columns)) not in ({3}, {4}):
        raise ValueError("it holds no table of body parts")
    return Grid(rows, columns, values)


def _layout(frame: Any) -> tuple[list[Key], list[tuple[Any, str | None, list[Key]]]]:
    """The rows, and each block of columns: its data set, its field in that, and its names."""
    if "table" in frame:
        table = _member(frame, "table")
        fields = [field for field in table.dtype.names if field.startswith("values_block")]
        rows: list[Key] = [(_text(name),) for name in table["index"]]
        return rows, [(table, f, _listed_columns(table.attrs[f"{f}_kind"])) for f in fields]
    return _axis(frame, "axis1"), [
        (_member(frame, f"block{block}_values"), None, _axis(frame, f"block{block}_items"))
        for block in range(int(frame.attrs["nblocks"]))
    ]


def _axis(frame: Any, name: str) -> list[Key]:
    if _text(frame.attrs[f"{name}_variety"]) != "multi":
        return [(_text(key),) for key in _member(frame, name)[()]]
    levels = [
        _member(frame, f"{name}_level{level}")[()][_member(frame, f"{name}_label{level}")[()]]
        for level in range(int(frame.attrs[f"{name}_nlevels"]))
    ]
    return [tuple(map(_text, key)) for key in zip(*levels, strict=True)]


class _PlainData(pickle.Unpickler):
    """Reads lists, tuples and strings. With no way to name a class or function, it calls none."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError("its column names hold code")


def _listed_columns(attribute: bytes) -> list[Key]:
    columns = _PlainData(io.BytesIO(attribute)).load()
    return [tuple(map(_text, column)) for column in columns]


def _text(value: Any) -> str:
    if not isinstance(value, bytes | str | int | np.integer):
        raise ValueError("a row or column has no plain name")
    return value.decode() if isinstance(value, bytes) else str(value)


def _values(data: Any, field: str | None) -> NDArray[Any]:
    values = data[field] if field else data[()]
    if values.dtype.kind not in "fi":
        raise ValueError("its values are not stored as numbers")
    return values.reshape(len(values), -1)


def _differ(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.bool_]:
    return ~np.isclose(one, other, rtol=1e-7, atol=_TOLERANCE, equal_nan=True)


def _patch(frame: Any, grid: Grid) -> bool:
    rows, blocks = _layout(frame)
    for data, field, columns in blocks:
        old, new = _values(data, field), grid.at(rows, columns)
        if old.dtype.kind != "f":
            return False
        changed = _differ(old, new)
        for row in np.flatnonzero(changed.any(axis=1)):
            # The field alone: writing a whole row would cut the last letter off its name.
            data[(row, field) if field else row] = np.where(changed[row], new[row], old[row])
    return True


def _write_frame(frame: Any, grid: Grid) -> None:
    """pandas' "fixed" layout, which is what DeepLabCut writes."""
    _mark(frame, pandas_type="frame", pandas_version="0.15.2", encoding="UTF-8", errors="strict")
    frame.attrs.update(ndim=2, nblocks=1)
    for name in ("axis0", "block0_items"):
        _write_axis(frame, name, grid.columns, level_names(len(grid.columns[0])))
    _write_axis(frame, "axis1", grid.rows, [])
    frame.create_dataset("block0_values", data=grid.values).attrs["transposed"] = np.uint8(1)


def _write_axis(frame: Any, name: str, keys: list[Key], names: list[str]) -> None:
    levels = [np.array([word.encode() for word in level]) for level in zip(*keys, strict=True)]
    _mark(frame, **{f"{name}_variety": "multi" if len(levels) > 1 else "regular"})
    unnamed = "N."  # how PyTables spells None
    if len(levels) == 1:
        _mark(frame.create_dataset(name, data=levels[0]), kind="string", name=unnamed)
        return
    frame.attrs[f"{name}_nlevels"] = len(levels)
    for level, words in enumerate(levels):
        distinct, codes = np.unique(words, return_inverse=True)
        data = frame.create_dataset(f"{name}_level{level}", data=distinct)
        _mark(data, kind="string", name=names[level] if names else unnamed)
        frame.create_dataset(f"{name}_label{level}", data=codes)


def _mark(node: Any, **attributes: str) -> None:
    import h5py

    for key, word in attributes.items():
        node.attrs.create(key, word.encode(), dtype=h5py.string_dtype("utf-8", len(word.encode())))
