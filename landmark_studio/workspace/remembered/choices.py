"""Opening a label source with the options that the user once chose for it, such as its origin.

Choices are stored twice: for the path that the user opened, and for the labels that it led to.
So they apply whether the set is next opened by its folder, its label file or one of its images.
A hand-over folder brings its sender's choices, which hold until the user makes others.
"""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from landmark_studio.formats import AmbiguousTable, open_source
from landmark_studio.formats.choosing.precedence import first_label_file
from landmark_studio.formats.hand_over import header_for_opening
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.registry import FOLDER_TABLES
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels import Scheme
from landmark_studio.support.directories import data_directory, hashed_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.workspace.remembered.usage import RecordedUsage, note_pick

VERSION = 1


def open_as_chosen(path: Path, given: OpenOptions) -> tuple[Source, OpenOptions]:
    """Open `path` with the remembered options, overridden by those `given`.

    Returns the source and all the options that applied. Those are pinned to the source: with
    them, `path` opens the same labels again.
    """
    usage = RecordedUsage()
    usage.recognise(path)
    try:
        source, options = _open_as_remembered(path, given, usage)
        usage.recognise(first_label_file(source))
        if not usage.has_followed_move:
            return source, options
    except StudioError:
        if not usage.has_followed_move:
            raise
    return _open_as_remembered(path, given, RecordedUsage())


def _open_as_remembered(
    path: Path, given: OpenOptions, usage: RecordedUsage
) -> tuple[Source, OpenOptions]:
    remembered = _load(_file_for_path(path))
    if _are_for_other_labels(remembered, given):
        remembered = OpenOptions()
    hand_over = header_for_opening(path)
    handed_over = hand_over.options if hand_over else OpenOptions()
    if _are_for_other_labels(handed_over, _overridden(remembered, given)):
        handed_over = OpenOptions()
    try:
        source, options = _open(path, _overridden(handed_over, remembered), given, usage)
        relies_on_memory = remembered != OpenOptions() and not given.pinned
        is_outdated = relies_on_memory and _is_outdated(path, source, usage)
    except StudioError as error:  # the labels that were picked may be gone
        is_outdated = bool(remembered.format) and not given.format and path.is_dir()
        if not is_outdated or isinstance(error, AmbiguousTable):
            raise
    if is_outdated:
        source, options = _open(path, OpenOptions(), given, usage)
    for_labels = _load(_file_for_labels(source))
    for_labels = replace(for_labels, format=None, category=None)
    final = _overridden(_overridden(options, for_labels), given)
    if final != options:
        source = open_source(path, _pinned(final, source), usage)
    if hand_over:
        hand_over.add_unlisted(source)
    return source, _pinned(final, source)


def remember(path: Path, source: Source, options: OpenOptions) -> None:
    """Store the options with which `path` has opened `source`.

    Options that name a format also pick these labels over the others in their folder.
    """
    for file in _file_for_path(path), _file_for_labels(source):
        _store(file, options)
    if options.format:
        for picked in {path, source.path}:
            note_pick(source.format, picked)


def remember_if_emptied(path: Path, source: Source) -> None:
    """Store how to read a set whose last label is gone, as its files may not tell."""
    if source.path.name not in FOLDER_TABLES and source.first_labelled() is None:
        layout = source.options.layout if isinstance(source, PatchingSource) else None
        learned = OpenOptions(source.format, scheme=source.scheme, layout=layout)
        with suppress(StudioError):  # the save itself has succeeded
            for file in _file_for_path(path), _file_for_path(source.path):
                _store(file, _overridden(_load(file), learned))


def _are_for_other_labels(remembered: OpenOptions, given: OpenOptions) -> bool:
    if given.format not in (None, remembered.format):
        return True
    if not given.pinned:
        return False
    pinned_format, _ = given.pinned
    return pinned_format != remembered.format


def _open(
    path: Path, remembered: OpenOptions, given: OpenOptions, usage: RecordedUsage
) -> tuple[Source, OpenOptions]:
    options = _overridden(remembered, given)
    try:
        return open_source(path, options, usage), options
    except AmbiguousTable as error:
        if options.layout is not None:
            raise
        # The user may have chosen a layout when they opened the table itself.
        for_table = _load(_file_for_path(error.path))
        if for_table.layout is None:
            raise
        options = _overridden(for_table, given)
        return open_source(path, options, usage), options


def _is_outdated(path: Path, source: Source, usage: RecordedUsage) -> bool:
    """Whether the choices for a folder were made for other labels than those now in use."""
    others = [
        (other.options.format, other.path)
        for other in source.alternatives
        if other.options.format and other.options.category is None
    ]
    if not others or (source.path == path and path.is_file()):
        return False
    file = _file_for_path(path)
    if not (_load(file).format or _file_for_labels(source).exists()):
        return True
    chosen_at = max(file.stat().st_mtime, usage.last_used(source.format, source.path))
    return any(usage.last_used(format, other) > chosen_at for format, other in others)


def _pinned(options: OpenOptions, source: Source) -> OpenOptions:
    return replace(options, pinned=(source.format, source.path))


def _overridden(options: OpenOptions, by: OpenOptions) -> OpenOptions:
    overrides = {name: value for name, value in vars(by).items() if value is not None}
    if by.layout and by.layout.json_path:  # which chooses a category, as `category` does
        overrides["category"] = by.category
    return replace(options, **overrides)


def _store(file: Path, options: OpenOptions) -> None:
    stored = {**vars(options), "version": VERSION}
    del stored["pinned"], stored["truth"], stored["clip"]
    if options.images:
        stored["images"] = str(options.images.absolute())
    if options.scheme is not None:
        stored["scheme"] = options.scheme.to_json()
    if options.layout:
        stored["layout"] = options.layout.to_json()
    if _load(file) != options:
        replace_file(file, json.dumps(stored).encode())


def _load(file: Path) -> OpenOptions:
    stored = json.loads(file.read_bytes()) if file.exists() else {}
    if stored.pop("version", None) != VERSION:
        return OpenOptions()
    has_image_folder = stored["images"] and Path(stored["images"]).is_dir()
    stored["images"] = Path(stored["images"]) if has_image_folder else None
    if stored["scheme"]:
        stored["scheme"] = Scheme.from_json(stored["scheme"])
    return OpenOptions(**stored)


def _file_for_path(path: Path) -> Path:
    return data_directory() / "choices" / f"{hashed_name(path)}-path.json"


def _file_for_labels(source: Source) -> Path:
    return data_directory() / "choices" / f"{hashed_name(source.path)}-{source.format}.json"
