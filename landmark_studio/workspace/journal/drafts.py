"""The journal's drafts. A draft is one window's unsaved changes, and is known by a number."""

from collections.abc import Collection, Iterable

from landmark_studio.labels.differences import Difference
from landmark_studio.workspace.journal.blobs import unpack_instance
from landmark_studio.workspace.journal.conventions import ConventionTable
from landmark_studio.workspace.journal.database import Journal


class DraftTable:
    """For each instance that a draft has changed: what it is now, and what the file had.

    A `draft` of None stands for a window that has not edited anything yet, and has no rows.
    """

    def __init__(self, journal: Journal, scope: str, conventions: ConventionTable) -> None:
        self._journal = journal
        self._scope = scope
        self._conventions = conventions

    def numbers(self) -> list[int]:
        """Return the numbers of the scope's drafts, oldest first."""
        return self._journal.column("SELECT id FROM drafts WHERE view = ? ORDER BY id", self._scope)

    def create(self) -> int:
        """Add an empty draft, and return its number."""
        with self._journal.transaction():
            # This makes the scope known to the journal, even if it only ever gets marks.
            self._conventions.current_number()
            return self._journal.insert("INSERT INTO drafts (view) VALUES (?)", self._scope)

    def delete(self, draft: int | None) -> None:
        self._journal.run("DELETE FROM changes WHERE draft = ?", draft)
        self._journal.run("DELETE FROM drafts WHERE id = ?", draft)

    def images(self, draft: int | None) -> dict[str, bool]:
        """Map each image that has changes to whether a save would write any of them."""
        query = "SELECT image, max(unsaved) FROM changes WHERE draft = ? GROUP BY image"
        return {image: bool(unsaved) for image, unsaved in self._journal.run(query, draft)}

    def changes(self, draft: int | None, image: str) -> dict[int, Difference]:
        """Return an image's changes by key. Their `old` is the instance as the file had it."""
        query = "SELECT key, place, base, state FROM changes WHERE draft = ? AND image = ?"
        decode = self._conventions.decode
        changes = {}
        for key, place, old_blob, new_blob in self._journal.run(query, draft, image):
            new = decode(new_blob, key)
            adds_no_points = old_blob is None and new is not None and not new.present.any()
            if adds_no_points and unpack_instance(new_blob).rows.size:
                continue  # it was made under another scheme, and all its landmarks are gone
            changes[key] = Difference(key, place, decode(old_blob, key), new)
        return changes

    def put(
        self, draft: int | None, image: str, changes: Iterable[Difference], unsaved: Collection[int]
    ) -> None:
        """Store these changes in place of any earlier ones to the same instances.

        `unsaved` has the keys of those that a save would write.
        """
        encode = self._conventions.encode
        rows = [
            (draft, image, key, place, encode(old), encode(new), key in unsaved)
            for key, place, old, new in changes
        ]
        self._journal.run_many("REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def drop(self, draft: int | None, image: str, keys: Iterable[int]) -> None:
        """Delete the changes to the instances with these keys."""
        query = "DELETE FROM changes WHERE draft = ? AND image = ? AND key = ?"
        self._journal.run_many(query, [(draft, image, key) for key in keys])

    def replaying(self, draft: int | None) -> int | None:
        """Return the step whose undo or redo has begun and not ended, if there is one."""
        return self._journal.value("SELECT replaying FROM drafts WHERE id = ?", draft)

    def set_replaying(self, draft: int | None, step: int | None) -> None:
        self._journal.run("UPDATE drafts SET replaying = ? WHERE id = ?", step, draft)
