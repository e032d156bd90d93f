"""Which label sources the user has worked on, picked or had written."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.choosing.precedence import Usage
from landmark_studio.media.listing import absolute
from landmark_studio.support.directories import data_directory, name_for
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.workspace.journal import Glance
from landmark_studio.workspace.journal.outputs import edit_times, save_times
from landmark_studio.workspace.journalled_source import split_view_name
from landmark_studio.workspace.remembered.output_records import OutputRecord, records_at

VERSION = 1
JOURNAL_REACH = 4  # folders above its labels that a set's journal is looked for in


class _Work(NamedTuple):
    format: str
    path: Path
    time: float
    is_save: bool


class RecordedUsage(Usage):
    """Work is read from the journals beside the data, picks and outputs from the data directory.

    Each journal and record is read once, so make a new one for each opening.
    """

    def __init__(self) -> None:
        self._work: dict[Path, list[_Work]] = {}
        self._records: dict[Path, list[OutputRecord]] = {}

    def last_used(self, format: str, path: Path) -> float:
        latest = max(self.last_worked_on(format, path), _picked_at(format, path))
        # Work on a file that an output has since replaced was work on other labels.
        if latest and path.is_file() and any(one.time > latest for one in self._outputs(path)):
            return 0.0
        return latest

    def last_worked_on(self, format: str, path: Path) -> float:
        """When the labels at or below `path` were last edited or saved, or 0 for never."""
        return max((work.time for work in self._work_on(format, path)), default=0.0)

    def is_output(self, label_file: Path) -> bool:
        """An export stops being one when its set is deleted: it is then all that is left."""
        return any(map(self._has_its_set, self._outputs(label_file)))

    def is_awaited(self, table: Path, label_files: Sequence[Path]) -> bool:
        work = [one for one in self._work_at(table.parent) if one.path == table]
        if work:
            return not any(one.is_save for one in work)  # else the user has deleted the table
        provenances = (record.provenance for file in label_files for record in self._outputs(file))
        return any(not one.existed and Path(one.path) == table.resolve() for one in provenances)

    def _has_its_set(self, record: OutputRecord) -> bool:
        path = Path(record.provenance.path)
        if path.exists() or not record.provenance.existed:
            return True
        # An older file of the same kind in its place may be the set under a new name.
        for file in path.parent.glob("*") if path.suffix else ():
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
            self._work[root] = _work_in(root)
        return self._work[root]

    def _outputs(self, file: Path) -> Iterator[OutputRecord]:
        for place in (file, *file.parents):
            if place not in self._records:
                self._records[place] = records_at(place)
            yield from (record for record in self._records[place] if record.digest_of(file))


def note_pick(format: str, path: Path) -> None:
    """The user has chosen these labels over the others in their folder."""
    stored = {"version": VERSION, "time": time.time()}
    replace_file(_pick_file(format, path), json.dumps(stored).encode())


def _work_in(root: Path) -> list[_Work]:
    try:
        with closing(Glance(root)) as journal:
            edits, saves = edit_times(journal), save_times(journal)
    except (StudioError, OSError):  # a damaged journal is reported if its own set is opened
        return []
    work = []
    for rows, is_save in (edits, False), (saves, True):
        for view, when in rows:
            format, name, _ = split_view_name(view, root)
            work.append(_Work(format, absolute(root / name), when, is_save))
    return work


def _picked_at(format: str, path: Path) -> float:
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(_pick_file(format, path).read_bytes())
        if stored["version"] == VERSION:
            return float(stored["time"])
    return 0.0


def _pick_file(format: str, path: Path) -> Path:
    return data_directory() / "picks" / f"{name_for(path)}-{format}.json"
