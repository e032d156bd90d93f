"""Finding a set's choices again after its folder was moved or copied.

Choices are kept under a set's path, and making one must write nothing into its folder. So a set
is recognised by the name and content of a label file, under which its last place is noted.
The journal of a read-only set is found in the same way, but follows only a move.
"""

import json
import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

from landmark_studio.formats.choosing.precedence import first_label_file
from landmark_studio.formats.source import Source
from landmark_studio.media.listing import absolute, relative_name
from landmark_studio.support.directories import data_directory, hashed_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.workspace.identity.fingerprints import ImageFingerprint
from landmark_studio.workspace.journal.database import bring_journal, has_journal_apart

VERSION = 1
_FOLDERS = ("choices", "picks")  # in the data directory; a path's hash begins each file's name
_PATH_KEYS = ("path", "images")  # under which those files name other files


def note_place(opened: Path, source: Source) -> None:
    """Note where the labels are, as they are now, if anything is remembered about them."""
    paths = [path for path in dict.fromkeys([source.path, opened]) if _files_about(path)]
    root = str(source.root) if has_journal_apart(source.root) else None
    if not (paths or root) or source.first_labelled() is None:  # empty sets all look alike
        return
    label_file = first_label_file(source)
    stored = {"version": VERSION, "label_file": str(label_file), "paths": list(map(str, paths))}
    content = json.dumps(stored | {"root": root}).encode()
    with suppress(StudioError, OSError):  # the set still serves where it is
        file = _place_file(label_file)
        if not (file.exists() and file.read_bytes() == content):
            replace_file(file, content)


def follow_move(label_file: Path) -> bool:
    """Give labels what was kept about them in another place, if they lack it. Return if any was."""
    with suppress(StudioError, OSError, ValueError, LookupError, TypeError):
        stored = json.loads(_place_file(label_file).read_bytes())
        if stored["version"] != VERSION:
            return False
        old = Path(stored["label_file"])
        root = stored.get("root")
        has_journal = bool(root) and bring_journal(Path(root), _moved(Path(root), old, label_file))
        places = {Path(path): _moved(Path(path), old, label_file) for path in stored["paths"]}
        if any(map(_files_about, places.values())):
            return has_journal
        follow_paths = partial(_follow_paths, old=old, new=label_file)
        for before, now in places.items():
            for file in _files_about(before):
                choices = json.loads(file.read_bytes(), object_hook=follow_paths)
                copy = file.with_name(file.name.replace(hashed_name(before), hashed_name(now)))
                replace_file(copy, json.dumps(choices).encode())
                shutil.copystat(file, copy)  # its time tells when the choice was made
        return has_journal or any(map(_files_about, places.values()))
    return False


def _follow_paths(stored: dict[str, Any], old: Path, new: Path) -> dict[str, Any]:
    """Point to the files that came along with the labels. Others have stayed where they were."""
    for key in filter(stored.get, _PATH_KEYS):
        moved = _moved(Path(stored[key]), old.resolve(), new.resolve())
        if moved.exists():
            stored[key] = str(moved)
    return stored


def _moved(path: Path, old: Path, new: Path) -> Path:
    """Return where `path` is if it went along with the file `old`, which is now `new`."""
    return absolute(new.parent / relative_name(path, old.parent))


def _files_about(path: Path) -> list[Path]:
    pattern = f"{hashed_name(path)}-*.json"
    return [file for folder in _FOLDERS for file in (data_directory() / folder).glob(pattern)]


def _place_file(label_file: Path) -> Path:
    content = ImageFingerprint.of_file(label_file)  # which is quick for a file of any size
    if content is None:
        raise FileNotFoundError(label_file)
    name = crc32(os.fsencode(label_file.name))
    return data_directory() / "places" / f"{name:x}-{content.size:x}-{content.digest:x}.json"
