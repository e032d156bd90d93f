"""The journal's tables. Migration n takes a journal from version n - 1 to version n.

They run in one transaction, so a kill leaves the journal whole in one version or the other.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from sqlite3 import Connection

import numpy as np

from landmark_studio.labels import Instance
from landmark_studio.labels.differences import Difference, differences, is_unsaved
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.identity.matching import Known
from landmark_studio.workspace.journal.blobs import pack_instance, pack_roster

_VERSION_1 = """
CREATE TABLE frames (id INTEGER PRIMARY KEY, view, origin, scheme, UNIQUE (view, origin, scheme));
CREATE TABLE drafts (id INTEGER PRIMARY KEY AUTOINCREMENT, view);
CREATE TABLE entries (draft, image, unsaved, base, state, PRIMARY KEY (draft, image));
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, draft, time, title, undone);
CREATE INDEX steps_by_draft ON steps (draft, undone, id);
CREATE TABLE step_images (step, image, old, new, PRIMARY KEY (step, image));
CREATE TABLE marks (view, kind, key, value, PRIMARY KEY (view, kind, key));
CREATE TABLE written (view, image, instances, PRIMARY KEY (view, image));
CREATE TABLE saves (id INTEGER PRIMARY KEY AUTOINCREMENT, source, view, draft, time, pending);
CREATE TABLE save_images (save, image, files, old, new, pending, PRIMARY KEY (save, image));
CREATE TABLE save_files (
    save, path, existed, digest, link, follows, delta, original, PRIMARY KEY (save, path)
);
CREATE INDEX save_files_by_path ON save_files (path, save)
"""

# Version 2 has a row for each instance that changed, where version 1 had all of its image.
_VERSION_2 = """
ALTER TABLE frames RENAME TO frames_1;
CREATE TABLE frames (id INTEGER PRIMARY KEY, view, origin, scheme);
INSERT INTO frames SELECT * FROM frames_1;
ALTER TABLE drafts ADD COLUMN replaying;
CREATE TABLE changes (draft, image, key, place, base, state, unsaved, UNIQUE (draft, image, key));
CREATE TABLE step_changes (
    step, image, key, place, old, new, time, title, UNIQUE (step, image, key)
);
CREATE TABLE step_marks (step, kind, key, old, new, UNIQUE (step, kind, key));
CREATE TABLE rosters (view, image, roster, picture, UNIQUE (view, image));
CREATE TABLE records (view, image, key, instance, excerpt, doubtful, UNIQUE (view, image, key));
CREATE TABLE stranded (view, image, key, place, state, UNIQUE (view, image, key));
ALTER TABLE save_images RENAME TO save_images_1;
CREATE TABLE save_images (save, image, files, vacancy, pending, UNIQUE (image, save));
CREATE INDEX save_images_by_save ON save_images (save);
INSERT INTO save_images SELECT save, image, files, NULL, pending FROM save_images_1;
CREATE TABLE save_records (
    save, image, key, old, new, asked, before, after, moves, UNIQUE (image, key, save)
);
CREATE INDEX save_records_by_save ON save_records (save, image)
"""


def _create(connection: Connection) -> None:
    _run_all(connection, _VERSION_1)


def _keep_only_differences(connection: Connection) -> None:
    _run_all(connection, _VERSION_2)
    old = _Version1(connection)
    row: tuple
    query = "SELECT draft, image, base, state FROM entries ORDER BY rowid"
    for draft, image, base, state in connection.execute(query):
        for each in old.differences(base, state):
            blobs = old.pack(base, each.old), old.pack(state, each.new)
            row = draft, image, each.key, each.place, *blobs, is_unsaved(each.old, each.new)
            connection.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    for step, image, before, after in connection.execute("SELECT * FROM step_images"):
        for each in map(Difference.narrowed, old.differences(before, after)):
            row = (
                step,
                image,
                each.key,
                each.place,
                old.pack(before, each.old),
                old.pack(after, each.new),
            )
            connection.execute(
                "INSERT INTO step_changes VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)", row
            )
    query = "SELECT save, image, old, new FROM save_images_1 ORDER BY rowid"
    for save, image, before, after in connection.execute(query):
        for each in old.differences(before, after):
            saved = old.pack(after, each.new)
            row = save, image, each.key, old.pack(before, each.old), saved, saved
            connection.execute(
                "INSERT INTO save_records VALUES (?, ?, ?, ?, ?, ?, NULL, NULL, 0)", row
            )
    for (view, image), known in old.known().items():
        roster = pack_roster([Known(key) for key in known])
        connection.execute("INSERT INTO rosters VALUES (?, ?, ?, NULL)", (view, image, roster))
        rows = [(view, image, key, blob) for key, blob in known.items()]
        connection.executemany("INSERT INTO records VALUES (?, ?, ?, ?, NULL, 0)", rows)
    for table in "frames_1", "entries", "step_images", "written", "save_images_1":
        connection.execute(f"DROP TABLE {table}")


class _Version1:
    """Its blobs are a frame's number, then the key, points, states and authors of each instance."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        frames = connection.execute("SELECT id, scheme FROM frames")
        self._sizes = {number: len(json.loads(scheme)["names"]) for number, scheme in frames}

    def unpack(self, blob: bytes) -> list[Instance]:
        size = self._sizes[int.from_bytes(blob[:4])]
        flags = [(name, "u1", (size,)) for name in ("states", "authors")]
        layout = np.dtype([("key", "<i8"), ("points", "<f8", (size, 2)), *flags])
        return [
            Instance(row["points"], row["states"], row["authors"], int(row["key"]))
            for row in np.frombuffer(blob, layout, offset=4)
        ]

    def pack(self, source: bytes, instance: Instance | None) -> bytes | None:
        """In the frame of the blob that it came from."""
        return None if instance is None else pack_instance(int.from_bytes(source[:4]), instance)

    def differences(self, old: bytes, new: bytes) -> Iterator[Difference]:
        return differences(self.unpack(old), self.unpack(new))

    def known(self) -> dict[tuple[str, str], dict[int, bytes | None]]:
        """By view and image: the instances that were last saved, or else last seen in the file."""
        known: dict[tuple[str, str], dict[int, bytes | None]] = {}
        bases = "SELECT view, image, base FROM entries JOIN drafts ON draft = id ORDER BY id DESC"
        for query in "SELECT * FROM written", bases:
            for view, image, blob in self._connection.execute(query):
                of_image = known.setdefault((view, image), {})
                for one in self.unpack(blob):
                    of_image.setdefault(one.key, self.pack(blob, one))
        return known


_MIGRATIONS: list[Callable[[Connection], None]] = [_create, _keep_only_differences]
VERSION = len(_MIGRATIONS)


def migrate(connection: Connection, file: Path | str) -> None:
    def version() -> int:
        return connection.execute("PRAGMA user_version").fetchone()[0]

    if version() > VERSION:
        raise StudioError(f"{file}: made by a newer Landmark Studio; update the program")
    if version() < VERSION:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for migration in _MIGRATIONS[version() :]:  # none if another window got there first
                migration(connection)
            connection.execute(f"PRAGMA user_version = {VERSION}")


def _run_all(connection: Connection, statements: str) -> None:
    for statement in statements.split(";"):  # `executescript` would commit
        connection.execute(statement)
