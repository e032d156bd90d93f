"""The drafts of a view: for each changed instance, what it is now and what it started from."""

from collections.abc import Iterable

from landmark_studio.labels.differences import Difference, is_unsaved
from landmark_studio.workspace.journal.blobs import unpack_instance
from landmark_studio.workspace.journal.conventions import Frames
from landmark_studio.workspace.journal.database import Journal


class Drafts:
    def __init__(self, journal: Journal, view: str, frames: Frames) -> None:
        self._journal, self._view, self._frames = journal, view, frames

    def numbers(self) -> list[int]:
        return self._journal.column("SELECT id FROM drafts WHERE view = ? ORDER BY id", self._view)

    def create(self) -> int:
        with self._journal.transaction():
            self._frames.number()  # so that the view is known, even if it gets only marks
            self._journal.run("INSERT INTO drafts (view) VALUES (?)", self._view)
            return self._journal.value("SELECT last_insert_rowid()")

    def delete(self, draft: int | None) -> None:
        self._journal.run("DELETE FROM changes WHERE draft = ?", draft)
        self._journal.run("DELETE FROM drafts WHERE id = ?", draft)

    def images(self, draft: int | None) -> dict[str, bool]:
        """Those with changes, and whether a save would write any of them."""
        query = "SELECT image, max(unsaved) FROM changes WHERE draft = ? GROUP BY image"
        return {image: bool(unsaved) for image, unsaved in self._journal.run(query, draft)}

    def changes(self, draft: int | None, image: str) -> dict[int, Difference]:
        """By key. `old` is the instance as the file had it."""
        query = "SELECT key, place, base, state FROM changes WHERE draft = ? AND image = ?"
        decode, changes = self._frames.decode, {}
        for key, place, base, state in self._journal.run(query, draft, image):
            new = decode(state, key)
            is_void = base is None and new is not None and not new.present.any()
            if not (is_void and unpack_instance(state)[0].size):  # made under another scheme
                changes[key] = Difference(key, place, decode(base, key), new)
        return changes

    def put(self, draft: int | None, image: str, changes: Iterable[Difference]) -> None:
        encode = self._frames.encode
        rows = [
            (draft, image, key, place, encode(old), encode(new), is_unsaved(old, new))
            for key, place, old, new in changes
        ]
        self._journal.run_many("REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def drop(self, draft: int | None, image: str, keys: Iterable[int]) -> None:
        query = "DELETE FROM changes WHERE draft = ? AND image = ? AND key = ?"
        self._journal.run_many(query, [(draft, image, key) for key in keys])

    def replaying(self, draft: int | None) -> int | None:
        """The step whose undo or redo has begun and not ended."""
        return self._journal.value("SELECT replaying FROM drafts WHERE id = ?", draft)

    def set_replaying(self, draft: int | None, step: int | None) -> None:
        self._journal.run("UPDATE drafts SET replaying = ? WHERE id = ?", step, draft)
