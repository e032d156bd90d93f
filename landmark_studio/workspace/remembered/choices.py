"""Opening a label source with what the user once chose for it, such as its origin."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from landmark_studio.formats import AmbiguousTable, open_source
from landmark_studio.formats.registry import PLAIN_TABLE
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels import Scheme
from landmark_studio.support.directories import data_directory, name_for
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.workspace.remembered.usage import RecordedUsage, note_pick

VERSION = 1


def open_as_chosen(path: Path, given: OpenOptions) -> tuple[Source, OpenOptions]:
    """`given` options override the remembered ones. Returns the source and all that applied.

    The options returned are pinned to the source: with them, `path` opens the same labels again.
    """
    usage, remembered = RecordedUsage(), _recall(_file(path))
    if given.format not in (None, remembered.format):
        remembered = OpenOptions()  # those were for other labels in the same place
    if given.pinned and given.pinned[0] != remembered.format:
        remembered = OpenOptions()
    try:
        source, options = _open(path, remembered, given, usage)
        is_outdated = (
            remembered != OpenOptions() and not given.pinned and _is_outdated(path, source, usage)
        )
    except StudioError as error:  # the labels that were picked may be gone
        is_outdated = bool(remembered.format) and not given.format and path.is_dir()
        if not is_outdated or isinstance(error, AmbiguousTable):
            raise
    if is_outdated:
        source, options = _open(path, OpenOptions(), given, usage)
    # The same labels may have been opened by another path: their folder, file or an image.
    kept = replace(_recall(_file(source.path, source.format)), format=None, category=None)
    settled = _overridden(_overridden(options, kept), given)
    if settled != options:
        source = open_source(path, _pinned(settled, source), usage)
    return source, _pinned(settled, source)


def _open(
    path: Path, remembered: OpenOptions, given: OpenOptions, usage: RecordedUsage
) -> tuple[Source, OpenOptions]:
    options = _overridden(remembered, given)
    try:
        return open_source(path, options, usage), options
    except AmbiguousTable as error:  # it may have been settled when the table itself was opened
        if options.layout is not None or _recall(_file(error.path)).layout is None:
            raise
        options = _overridden(_recall(_file(error.path)), given)
        return open_source(path, options, usage), options


def _is_outdated(path: Path, source: Source, usage: RecordedUsage) -> bool:
    """Whether the choices for a folder were made for other labels than those now in use."""
    others = [
        (how.format, other)
        for _, other, how in source.alternatives
        if how.format and how.category is None
    ]
    if not others or (source.path == path and path.is_file()):
        return False
    if not (_recall(_file(path)).format or _file(source.path, source.format).exists()):
        return True
    chosen_at = max(_file(path).stat().st_mtime, usage.last_used(source.format, source.path))
    return any(usage.last_used(format, other) > chosen_at for format, other in others)


def _pinned(options: OpenOptions, source: Source) -> OpenOptions:
    return replace(options, pinned=(source.format, source.path))


def remember(path: Path, source: Source, options: OpenOptions) -> None:
    """Options that name a format also pick these labels over the others in their folder."""
    for file in _file(path), _file(source.path, source.format):
        _store(file, options)
    if options.format:
        for place in {path, source.path}:
            note_pick(source.format, place)


def remember_if_emptied(path: Path, source: Source) -> None:
    """Once its last label is gone, a set's files may tell neither its format nor its scheme."""
    if source.path.name != PLAIN_TABLE and source.first_labelled() is None:
        with suppress(StudioError):  # the save itself has succeeded
            for file in _file(path), _file(source.path):
                _store(file, replace(_recall(file), format=source.format, scheme=source.scheme))


def _store(file: Path, options: OpenOptions) -> None:
    record = {**vars(options), "version": VERSION}
    del record["pinned"]
    record["images"] = options.images and str(options.images.absolute())
    record["scheme"] = None if options.scheme is None else options.scheme.to_json()
    record["layout"] = options.layout and options.layout.to_json()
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
