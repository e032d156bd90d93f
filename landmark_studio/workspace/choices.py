"""Opening a label source with what the user once chose for it, such as its origin."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from landmark_studio.errors import StudioError
from landmark_studio.formats import AmbiguousTable, open_source
from landmark_studio.formats.files import replace_file
from landmark_studio.formats.registry import PLAIN_TABLE
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels import Scheme
from landmark_studio.workspace.directories import data_directory, name_for

VERSION = 1


def open_as_chosen(path: Path, given: OpenOptions) -> tuple[Source, OpenOptions]:
    """`given` options override the remembered ones. Returns the source and all that applied."""
    options = _recall(_file(path))
    if given.format not in (None, options.format):
        options = OpenOptions()  # those were for other labels in the same place
    options = _overridden(options, given)
    try:
        source = open_source(path, options)
    except AmbiguousTable as error:  # it may have been settled when the table itself was opened
        if options.layout is not None or _recall(_file(error.path)).layout is None:
            raise
        options = _overridden(_recall(_file(error.path)), given)
        source = open_source(path, options)
    # The same labels may have been opened by another path: their folder, file or an image.
    kept = replace(_recall(_file(source.path, source.format)), format=None, category=None)
    if (settled := _overridden(_overridden(options, kept), given)) != options:
        source = open_source(path, settled)
    return source, settled


def remember(path: Path, source: Source, options: OpenOptions) -> None:
    for file in _file(path), _file(source.path, source.format):
        _store(file, options)


def remember_if_emptied(path: Path, source: Source) -> None:
    """Once its last label is gone, a set's files may tell neither its format nor its scheme."""
    if source.path.name != PLAIN_TABLE and source.first_labelled() is None:
        with suppress(StudioError):  # the save itself has succeeded
            for file in _file(path), _file(source.path):
                _store(file, replace(_recall(file), format=source.format, scheme=source.scheme))


def _store(file: Path, options: OpenOptions) -> None:
    record = {**vars(options), "version": VERSION}
    record["images"] = options.images and str(options.images.absolute())
    record["scheme"] = None if options.scheme is None else options.scheme.to_json()
    if _recall(file) != options:
        replace_file(file, json.dumps(record).encode())


def _recall(file: Path) -> OpenOptions:
    record = json.loads(file.read_bytes()) if file.exists() else {}
    if record.pop("version", None) != VERSION:
        return OpenOptions()
    images = record["images"] and Path(record["images"])
    record["images"] = images if images and images.is_dir() else None
    record["scheme"] = record["scheme"] and Scheme.from_json(record["scheme"])
    return OpenOptions(**record)


def _overridden(options: OpenOptions, by: OpenOptions) -> OpenOptions:
    return replace(
        options, **{name: value for name, value in vars(by).items() if value is not None}
    )


def _file(path: Path, format: str = "path") -> Path:
    return data_directory() / "choices" / f"{name_for(path)}-{format}.json"
