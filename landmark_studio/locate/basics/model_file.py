"""A model on disk: a NumPy archive of plain numeric arrays and one JSON header.

A model file may come from anyone, so reading it runs no code, and checks the shape and range of
each array.
"""

import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from landmark_studio.support.errors import StudioError

FORMAT = "landmark-studio model"
VERSION = 3
READABLE_VERSIONS = 2, 3
MOST_BYTES = 2 << 30  # that a file may unpack to

type Arrays = Mapping[str, NDArray]
"""The arrays of a model file by name, such as "shape/mean"."""

_DEFAULT_LIMITS = -1e12, 1e12
_ZIP_MAGIC = b"PK"

# What a damaged archive raises, and what arrays with senseless values do.
_UNPACKING_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError
_VALUE_ERRORS = ValueError, TypeError, IndexError, AttributeError, ArithmeticError
_DAMAGE = _UNPACKING_ERRORS + _VALUE_ERRORS


class StoredFields:
    """A base for dataclasses whose arrays and numbers go into a model file.

    The fields' names are the names in the file, so renaming one changes the file format.

    `SHAPES` lists the stored fields with their axes, such as "n 2", or "" for a single number. A
    letter stands for the same length wherever it occurs, and `n` is the number of landmarks.
    `LIMITS` has the least and greatest value of the fields that could make a run huge or senseless.
    """

    SHAPES: ClassVar[dict[str, str]]
    LIMITS: ClassVar[dict[str, tuple[float, float]]] = {}

    def arrays(self, prefix: str) -> dict[str, NDArray]:
        """Return the stored fields, each named "prefix/field"."""
        return {f"{prefix}/{name}": np.asarray(getattr(self, name)) for name in self.SHAPES}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str, landmarks: int = 0, **unstored: Any) -> Self:
        """Check the stored fields and build the object. `unstored` gives any other fields."""
        lengths = {"n": landmarks}
        values = {}
        for name, axes in cls.SHAPES.items():
            key = f"{prefix}/{name}"
            array = arrays[key]
            if not _has_axes(array, axes.split(), lengths):
                raise ValueError(f"{key} has the wrong shape")
            if cls.__annotations__.get(name) in ("int", int) and array.dtype.kind != "i":
                raise ValueError(f"{key} is not a whole number")
            low, high = cls.LIMITS.get(name, _DEFAULT_LIMITS)
            if not ((array >= low) & (array <= high)).all():
                raise ValueError(f"{key} is out of range")
            values[name] = array if array.ndim else array.item()
        return cls(**values, **unstored)

    def __getstate__(self) -> dict[str, Any]:
        return field_values(self)


def _has_axes(array: NDArray, axes: list[str], lengths: dict[str, int]) -> bool:
    """Check an array's shape. The length of a letter that is new is added to `lengths`."""
    if array.ndim != len(axes) or not array.size:
        return False
    for axis, length in zip(axes, array.shape, strict=True):
        wanted = int(axis) if axis.isdigit() else lengths.setdefault(axis, length)
        if length != wanted:
            return False
    return True


def field_values(data: Any) -> dict[str, Any]:
    """Return what to pickle of a dataclass: its fields, but not its large cached properties."""
    return {each.name: getattr(data, each.name) for each in fields(data)}


def arrays_under(arrays: Arrays, prefix: str) -> dict[str, NDArray]:
    """Return the arrays that are named "prefix/...", without that part of their names."""
    start = f"{prefix}/"
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}


def write(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    """Write a model file. An earlier file is replaced only once the new one is complete."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **header})
    contents: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    temporary = path.parent / f".{path.name}.{secrets.token_hex(4)}.tmp"
    try:
        with temporary.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **contents)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise StudioError(f"{path}: cannot save the model: {error.strerror}") from error
    finally:
        if temporary.exists():
            temporary.unlink()


@contextmanager
def reading(path: Path) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Give the header and the arrays of a model file to a `with` block.

    An error inside the block is taken for damage, and becomes a `StudioError` that names the file.
    """
    try:
        with path.open("rb") as file:
            if file.read(len(_ZIP_MAGIC)) != _ZIP_MAGIC:
                raise StudioError("not a Landmark Studio model")
            with zipfile.ZipFile(file) as archive:
                header, arrays = _read(archive)
        yield header, arrays
    except StudioError as error:
        raise StudioError(f"{path}: {error}") from error
    except OSError as error:
        raise StudioError(f"{path}: cannot read the model: {error.strerror or error}") from error
    except KeyError as error:
        raise StudioError(f"{path}: damaged model: it lacks {error}") from error
    except _DAMAGE as error:
        one_line = " ".join(str(error).split())
        raise StudioError(f"{path}: damaged model: {one_line}") from error


def _read(archive: zipfile.ZipFile) -> tuple[dict[str, Any], Arrays]:
    def read_array(name: str) -> NDArray:
        with archive.open(name) as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
        raise StudioError(f"a model may unpack to at most {MOST_BYTES >> 30} GiB")
    names = archive.namelist()
    header = json.loads(read_array("header.npy").tobytes()) if "header.npy" in names else {}
    if header.get("format") != FORMAT:
        raise StudioError("not a Landmark Studio model")
    if header["version"] not in READABLE_VERSIONS:
        raise StudioError(
            f"the model has version {header['version']!r}, and this program reads "
            f"{READABLE_VERSIONS[0]} to {VERSION}: "
            "train it again, or update Landmark Studio"
        )
    return header, {name.removesuffix(".npy"): read_array(name) for name in names}
