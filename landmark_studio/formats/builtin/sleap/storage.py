"""Opening a .slp file, and reading and writing its two kinds of data set: tables and JSON rows."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from numpy.typing import NDArray

from landmark_studio.formats.syntax.hdf5 import holds_member, open_hdf5, own_member
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of

type Table = NDArray[np.void]
"""A structured array, with the file's own columns and types."""

# JavaScript cannot write a compound type. It writes a matrix, and names the columns here.
_COLUMN_NAMES = "field_names"
_CHUNK_ROWS = 64, 4096  # the fewest and the most
_PLAIN_CAUSES = {  # by words in the library's message
    "truncated file": "it is cut short",
    "file signature not found": "it is not an HDF5 file",
}


@contextmanager
def opened(path: Path, copy: BytesIO | None = None) -> Iterator[Any]:
    """Open the file to read it, or a `copy` of it to change that. Any failure names `path`."""
    import h5py

    try:
        if copy is None:
            opening = open_hdf5(path)
        else:
            opening = h5py.File(copy, "r+" if copy.seek(0, 2) else "w")
        with opening as file:
            yield file
    except StudioError, MemoryError:
        raise
    except Exception as error:  # damage shows as any kind of error
        cause = f"it lacks {error}" if isinstance(error, KeyError) else cause_of(error)
        cause = next((plain for word, plain in _PLAIN_CAUSES.items() if word in cause), cause)
        raise StudioError(f"{path}: cannot be read as a SLEAP file: {cause}") from error


def read_table(file: Any, name: str, columns: Sequence[str] = ()) -> Table:
    """Read a table that must have numbers in these columns."""
    dataset = own_member(file, name)
    table = dataset[()]
    if table.ndim == 2:
        table = unstructured_to_structured(table, names=json.loads(dataset.attrs[_COLUMN_NAMES]))
    for column in columns:
        if column not in (table.dtype.names or ()) or table.dtype[column].kind not in "biuf":
            raise ValueError(f"{name} has no column {column}")
    return table


def write_table(file: Any, name: str, table: NDArray[Any]) -> None:
    """Give a data set these rows. Where it can keep its place in the file, it does."""
    dataset = own_member(file, name)
    if dataset.ndim == 2:
        table = structured_to_unstructured(table, dataset.dtype)
    if len(table) != len(dataset):
        if dataset.maxshape[0] is not None:
            _replace(file, name, table, dataset.dtype)
            return
        dataset.resize(len(table), axis=0)
    if len(table):
        dataset[...] = table


def read_rows(file: Any, name: str) -> list[bytes]:
    """Read a list of JSON texts, which is empty if the file has none."""
    return list(map(bytes, own_member(file, name)[()])) if holds_member(file, name) else []


def write_rows(file: Any, name: str, rows: Sequence[bytes]) -> None:
    import h5py

    _replace(file, name, np.array(rows, object), h5py.string_dtype())


def as_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _replace(file: Any, name: str, data: NDArray[Any], dtype: np.dtype[Any]) -> None:
    """Make a data set anew, with its attributes, and such that it can grow from now on."""
    attributes = []
    options: dict[str, Any] = {}
    if holds_member(file, name):
        old = own_member(file, name)
        attributes = [(key, old.attrs[key], old.attrs.get_id(key).dtype) for key in old.attrs]
        options = {"compression": old.compression, "compression_opts": old.compression_opts}
        del file[name], old
    row = data.shape[1:]
    chunk = int(np.clip(len(data), *_CHUNK_ROWS)), *row
    dataset = file.create_dataset(
        name, data=data, dtype=dtype, maxshape=(None, *row), chunks=chunk, **options
    )
    for key, value, kind in attributes:
        dataset.attrs.create(key, value, dtype=kind)
