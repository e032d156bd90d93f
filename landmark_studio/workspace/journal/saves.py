"""What each save did to records and to files, so that it can be finished or taken back."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.labels import Instance
from landmark_studio.workspace.journal.blobs import pack_excerpt, unpack_excerpt
from landmark_studio.workspace.journal.conventions import Frames
from landmark_studio.workspace.journal.database import Journal

_OF_VIEW = "JOIN saves ON save = saves.id WHERE view = ? AND NOT saves.pending"


class SavedRecord(NamedTuple):
    """One instance in one save. None is an instance that is not in the file."""

    key: int
    old: Instance | None
    new: Instance | None
    asked: Instance | None = None  # `new` before it was rounded; kept until the save ends
    before: Excerpt | None = None  # of a record that returns: its text when it left
    after: Excerpt | None = None


class Saves:
    def __init__(self, journal: Journal, view: str, frames: Frames) -> None:
        self._journal, self._view, self._frames = journal, view, frames

    def begin(self, source: str, draft: int | None) -> int:
        row = source, self._view, draft, time.time()
        self._journal.run("INSERT INTO saves VALUES (NULL, ?, ?, ?, ?, 1)", *row)
        return self._journal.value("SELECT last_insert_rowid()")

    def pending(self, draft: int | None) -> int | None:
        """The draft's save that has begun and not ended."""
        return self._journal.value("SELECT id FROM saves WHERE pending AND draft = ?", draft)

    def drafts_cut_short(self) -> list[int]:
        return self._journal.column(
            "SELECT draft FROM saves WHERE pending AND view = ?", self._view
        )

    def is_of_view(self, save: int) -> bool:
        return self._journal.value("SELECT view FROM saves WHERE id = ?", save) == self._view

    def add_image(
        self,
        save: int,
        image: str,
        files: Sequence[str],
        vacancy: str | None,
        records: Iterable[SavedRecord],
    ) -> None:
        journal, encode = self._journal, self._frames.encode
        row = save, image, json.dumps(files), vacancy
        journal.run("INSERT INTO save_images VALUES (?, ?, ?, ?, 1)", *row)
        rows = [
            (save, image, key, encode(old), encode(new), encode(asked), pack_excerpt(before))
            for key, old, new, asked, before, _ in records
        ]
        journal.run_many("INSERT INTO save_records VALUES (?, ?, ?, ?, ?, ?, ?, NULL, 0)", rows)

    def files_by_image(self, save: int) -> dict[str, list[str]]:
        query = "SELECT image, files FROM save_images WHERE save = ? ORDER BY rowid"
        return {image: json.loads(files) for image, files in self._journal.run(query, save)}

    def images_in(self, save: int, file: str) -> list[str]:
        """Those of the save whose labels are in this file."""
        query = "SELECT image FROM save_images WHERE save = ? AND instr(files, ?)"
        return self._journal.column(query, save, json.dumps(file))

    def files_of(self, image: str) -> set[str]:
        query = f"SELECT files FROM save_images {_OF_VIEW} AND image = ?"
        lists = self._journal.column(query, self._view, image)
        return {name for files in lists for name in json.loads(files)}

    def is_pending(self, save: int | None, image: str) -> bool:
        query = "SELECT pending FROM save_images WHERE save = ? AND image = ?"
        return bool(self._journal.value(query, save, image))

    def settle(self, save: int, image: str, records: Iterable[SavedRecord]) -> None:
        """The image has read back, with these excerpts as `after`."""
        where = "WHERE save = ? AND image = ?"
        rows = [(pack_excerpt(each.after), _moves(each), save, image, each.key) for each in records]
        update = f"UPDATE save_records SET asked = NULL, after = ?, moves = ? {where} AND key = ?"
        self._journal.run_many(update, rows)
        self._journal.run(f"UPDATE save_images SET pending = 0 {where}", save, image)

    def end(self, save: int) -> None:
        """What has not read back is no part of it."""
        unsettled = "FROM save_images WHERE save = ? AND pending"
        delete = f"DELETE FROM save_records WHERE save = ? AND image IN (SELECT image {unsettled})"
        self._journal.run(delete, save, save)
        self._journal.run(f"DELETE {unsettled}", save)
        self._journal.run("UPDATE saves SET pending = 0 WHERE id = ?", save)

    def records(self, save: int, image: str) -> list[SavedRecord]:
        query = "SELECT key, old, new, asked, before, after FROM save_records"
        rows = self._journal.run(
            f"{query} WHERE save = ? AND image = ? ORDER BY rowid", save, image
        )
        return [self._record(*row) for row in rows]

    def keys_saved(self, image: str) -> set[int]:
        query = f"SELECT key FROM save_records {_OF_VIEW} AND image = ?"
        return set(self._journal.column(query, self._view, image))

    def history(self, image: str, key: int) -> list[SavedRecord]:
        """Of one record, oldest first."""
        query = f"SELECT key, old, new, NULL, before, after FROM save_records {_OF_VIEW}"
        rows = self._journal.run(
            f"{query} AND image = ? AND key = ? ORDER BY save", self._view, image, key
        )
        return [self._record(*row) for row in rows]

    def moves(self) -> Iterator[tuple[int, str, SavedRecord]]:
        """Save, image and record wherever text came into a file or left it, oldest first."""
        query = (
            f"SELECT save, image, key, old, new, NULL, before, after FROM save_records {_OF_VIEW}"
        )
        for save, image, *row in self._journal.run(f"{query} AND moves ORDER BY save", self._view):
            yield save, image, self._record(*row)

    def vacancy(self, image: str) -> str | None:
        """How the file last listed the image without instances."""
        query = f"SELECT vacancy FROM save_images {_OF_VIEW} AND image = ? AND vacancy NOT NULL"
        return self._journal.value(f"{query} ORDER BY save DESC", self._view, image)

    def _record(self, key: int, *blobs: bytes | None) -> SavedRecord:
        old, new, asked = (self._frames.decode(blob, key) for blob in blobs[:3])
        with self._journal.decoding():
            return SavedRecord(key, old, new, asked, *map(unpack_excerpt, blobs[3:]))


def _moves(record: SavedRecord) -> bool:
    before = record.before.pieces.keys() if record.before and record.old is not None else set()
    return before != (record.after.pieces.keys() if record.after else set())


def last_save(journal: Journal, source: str | None) -> int | None:
    """Of this label source, or with None of any."""
    query = "SELECT max(id) FROM saves WHERE source = ? OR (? AND draft NOT NULL)"
    return journal.value(query, source, source is None)


def delete_save(journal: Journal, save: int) -> None:
    with journal.transaction():
        for table in "save_files", "save_images", "save_records":
            journal.run(f"DELETE FROM {table} WHERE save = ?", save)
        journal.run("DELETE FROM saves WHERE id = ?", save)
