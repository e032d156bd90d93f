"""A model on disk: a NumPy archive of plain numeric arrays and one JSON header."""

from __future__ import annotations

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
VERSION = 2
MOST_BYTES = 2 << 30

Arrays = Mapping[str, NDArray]


class Stored:
    """A dataclass of arrays and numbers that goes into a model file.

    `SHAPES` gives the axes of each stored field: a number, or a letter that stands for one
    length throughout. `n` is the number of landmarks. `LIMITS` bounds what sizes the work.
    """

    SHAPES: ClassVar[dict[str, str]]
    LIMITS: ClassVar[dict[str, tuple[float, float]]] = {}

    def arrays(self, prefix: str) -> dict[str, NDArray]:
        return {f"{prefix}/{name}": np.asarray(getattr(self, name)) for name in self.SHAPES}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str, landmarks: int) -> Self:
        lengths, values = {"n": landmarks}, {}
        for name, axes in cls.SHAPES.items():
            array = arrays[f"{prefix}/{name}"]
            wanted = [
                int(axis) if axis.isdigit() else lengths.setdefault(axis, length)
                for axis, length in zip(axes.split(), array.shape, strict=False)
            ]
            if array.ndim != len(axes.split()) or list(array.shape) != wanted or not array.size:
                raise ValueError(f"{prefix}/{name} has the wrong shape")
            if cls.__annotations__.get(name) in ("int", int) and array.dtype.kind != "i":
                raise ValueError(f"{prefix}/{name} is not a whole number")
            low, high = cls.LIMITS.get(name, (-1e12, 1e12))
            if not ((array >= low) & (array <= high)).all():
                raise ValueError(f"{prefix}/{name} is out of range")
            values[name] = array if array.ndim else array.item()
        return cls(**values)

    def __getstate__(self) -> dict[str, Any]:
        return own_fields(self)


def own_fields(data: Any) -> dict[str, Any]:
    """A dataclass's state without its cached properties, which are large and quickly made again."""
    return {each.name: getattr(data, each.name) for each in fields(data)}


def under(arrays: Arrays, prefix: str) -> dict[str, NDArray]:
    start = f"{prefix}/"
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}


def write(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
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
    """The header and arrays. What goes wrong while they are taken apart is blamed on the file."""
    try:
        with path.open("rb") as file:
            if file.read(2) != b"PK":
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
        raise StudioError(f"{path}: damaged model: {' '.join(str(error).split())}") from error


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError),
    *(ValueError, TypeError, IndexError, AttributeError, ArithmeticError),
)


def _read(archive: zipfile.ZipFile) -> tuple[dict[str, Any], Arrays]:
    def array(name: str) -> NDArray:
        with archive.open(name) as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
        raise StudioError(f"a model may unpack to at most {MOST_BYTES >> 30} GiB")
    header = json.loads(array("header.npy").tobytes()) if "header.npy" in archive.namelist() else {}
    if header.get("format") != FORMAT:
        raise StudioError("not a Landmark Studio model")
    if header["version"] != VERSION:
        raise StudioError(
            f"the model has version {header['version']!r}, and this program reads {VERSION}: "
            "train it again, or update Landmark Studio"
        )
    return header, {name.removesuffix(".npy"): array(name) for name in archive.namelist()}
