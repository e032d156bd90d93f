"""Which label sources the user has worked on, picked or exported.

Where a folder holds several, this helps to decide which one to open.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.choosing.precedence import Usage
from landmark_studio.media.listing import absolute
from landmark_studio.support.directories import data_directory, hashed_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.workspace.journal import JOURNAL_REACH, UncheckedJournal
from landmark_studio.workspace.journal.outputs import edit_times, save_times
from landmark_studio.workspace.journalled_source import split_scope
from landmark_studio.workspace.remembered.moves import follow_move
from landmark_studio.workspace.remembered.output_records import (
    OutputRecord,
    records_at,
    records_beside,
)

VERSION = 1


class _Work(NamedTuple):
    """The last edit, or the last save, to one label source."""

    format: str
    path: Path
    time: float
    is_save: bool


class RecordedUsage(Usage):
    """Answers the questions that choosing a label source asks about its use.

    Work is read from the journals beside the data, and picks and outputs from the user's data
    directory. Each journal and note is read once, so make a new one for each opening.
    """

    def __init__(self) -> None:
        self.has_followed_move = False  # if so, choices have come to light meanwhile
        self._work: dict[Path, list[_Work]] = {}
        self._records: dict[Path, list[OutputRecord]] = {}

    def recognise(self, label_file: Path) -> None:
        self.has_followed_move |= follow_move(label_file)

    def last_used(self, format: str, path: Path) -> float:
        latest = max(self.last_worked_on(format, path), _picked_at(format, path))
        # Work on a file that an output has since replaced was work on other labels.
        if latest and path.is_file() and any(one.time > latest for one in self._outputs(path)):
            return 0.0
        return latest

    def last_worked_on(self, format: str, path: Path) -> float:
        """Return when the labels at or below `path` were last edited or saved, or 0 for never."""
        return max((work.time for work in self._work_on(format, path)), default=0.0)

    def is_output(self, label_file: Path) -> bool:
        """Whether this program wrote the file from another data set.

        It stops counting as an output when that set is deleted, since it is then all that is left.
        """
        return any(map(self._has_its_set, self._outputs(label_file)))

    def is_unsaved_table_in_use(self, table: Path, label_files: Sequence[Path]) -> bool:
        work = [one for one in self._work_at(table.parent) if one.path == table]
        if work:
            return not any(one.is_save for one in work)  # else the user has deleted the table
        provenances = (record.provenance for file in label_files for record in self._outputs(file))
        return any(not one.existed and Path(one.path) == table.resolve() for one in provenances)

    def _has_its_set(self, record: OutputRecord) -> bool:
        """Whether the data set that an output was made from is still there."""
        path = Path(record.provenance.path)
        if path.exists() or not record.provenance.existed:
            return True
        if not path.suffix:
            return False
        # An older file of the same kind in its folder may be the set under a new name.
        for file in path.parent.glob("*"):
            is_alike = file.suffix == path.suffix and file.is_file()
            if is_alike and file.stat().st_mtime < record.time and not any(self._outputs(file)):
                return True
        return False

    def _work_on(self, format: str, path: Path) -> Iterator[_Work]:
        roots = [path] if path.is_dir() else []
        for root in [*roots, *path.parents[:JOURNAL_REACH]]:
            for work in self._work_at(root):
                if work.format == format and work.path.is_relative_to(path):
                    yield work

    def _work_at(self, root: Path) -> list[_Work]:
        if root not in self._work:
            self._work[root] = _read_work(root)
        return self._work[root]

    def _outputs(self, file: Path) -> Iterator[OutputRecord]:
        """Yield the notes on the outputs that wrote this file."""
        for destination in (file, *file.parents):
            if destination not in self._records:
                self._records[destination] = records_at(destination) or records_beside(destination)
            yield from (record for record in self._records[destination] if record.digest_of(file))


def note_pick(format: str, path: Path) -> None:
    """Note that the user has chosen these labels over the others in their folder."""
    stored = {"version": VERSION, "time": time.time()}
    replace_file(_pick_file(format, path), json.dumps(stored).encode())


def _read_work(root: Path) -> list[_Work]:
    try:
        with closing(UncheckedJournal(root)) as journal:
            edits = edit_times(journal)
            saves = save_times(journal)
    except StudioError, OSError:  # a damaged journal is reported if its own set is opened
        return []
    work = []
    for times, is_save in (edits, False), (saves, True):
        for scope, when in times.items():
            format, name, _ = split_scope(scope, root)
            work.append(_Work(format, absolute(root / name), when, is_save))
    return work


def _picked_at(format: str, path: Path) -> float:
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(_pick_file(format, path).read_bytes())
        if stored["version"] == VERSION:
            return float(stored["time"])
    return 0.0


def _pick_file(format: str, path: Path) -> Path:
    return data_directory() / "picks" / f"{hashed_name(path)}-{format}.json"
