"""What all tasks share: taking a path or an open data set, and keeping output off its files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path

from landmark_studio.errors import StudioError
from landmark_studio.formats.files import peek
from landmark_studio.formats.point_table import COLUMNS
from landmark_studio.formats.registry import format_named
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.workspace.journal import FOLDER
from landmark_studio.workspace.workspace import Mode, Workspace

AnyPath = str | PathLike[str]
Openable = AnyPath | Workspace


def opened(
    dataset: Openable, options: OpenOptions, mode: Mode = "look"
) -> AbstractContextManager[Workspace]:
    """A workspace that was passed in stays open."""
    if isinstance(dataset, Workspace):
        return nullcontext(dataset)
    return Workspace.open(dataset, options, mode)


def images_meant(dataset: Openable, source: Source) -> Sequence[str]:
    """The path of one image, or of its label file, means that image alone."""
    if source.asked_image and not isinstance(dataset, Workspace):
        return [source.asked_image]
    return source.images


def check_outputs(source: Source, outputs: Iterable[Path]) -> None:
    """Refuse to write where a file of the data set is, or where its labels would be."""
    existing, own_path = {}, os.path.realpath(source.path)
    for path in outputs:
        if FOLDER in path.parts or os.path.realpath(path) == own_path:
            raise _belongs(path)
        if identity := _identity(path):
            if not path.is_file():
                raise StudioError(f"{path}: is there already, and is not a file")
            existing[identity] = path
    for file in _files_of(source) if existing else ():
        if (identity := _identity(file)) in existing:
            raise _belongs(existing[identity])


def check_output(source: Source, path: Path) -> None:
    """As `check_outputs`, for the one file that a long job writes at its end."""
    check_outputs(source, [path])
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise StudioError(f"{path}: cannot be written: {folder} is not a writable folder")


def _belongs(path: Path) -> StudioError:
    return StudioError(f"{path}: belongs to the data set; choose another name for the output")


def _files_of(source: Source) -> Iterator[Path]:
    for image in source.images:
        yield source.image_path(image)
    yield from {file for image in source.images for file in source.label_files(image)}
    yield from source.root.glob("*.y*ml")  # a trainer's description of the set
    for _, path, how in source.alternatives:
        if path.is_dir():
            for suffix in format_named(how.format or source.format).suffixes:
                yield from (file for file in path.rglob("*") if file.suffix.lower() == suffix)
        elif not peek(path, 100).startswith(",".join(COLUMNS)):  # unless it is an earlier output
            yield path


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of one file, whatever its links or letter case."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
