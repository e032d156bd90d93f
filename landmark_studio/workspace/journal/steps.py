"""The journal's undo steps. Each holds the points and marks that it changed, before and after."""

import json
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from landmark_studio.labels.differences import Difference
from landmark_studio.workspace.journal.conventions import ConventionTable
from landmark_studio.workspace.journal.database import Journal

MOST_STEPS = 5000  # of a draft; older ones are folded into one
FOLDED_TITLE = "Earlier edits"


class UndoStep(NamedTuple):
    """One entry of a draft's undo history, without its changes."""

    number: int
    title: str
    is_undone: bool


class MarkChange(NamedTuple):
    """The JSON value of a mark before and after a step. None is a mark that is not set."""

    old: Any
    new: Any


type MarkChanges = Mapping[tuple[str, str], MarkChange]
"""Changes to marks, by the mark's kind and key."""


class PastChange(NamedTuple):
    """One instance's change in the history, with the time, title and source of its step."""

    seconds: float  # since 1970
    title: str
    source: str  # see `Edit.source`
    image: str
    change: Difference


class StepTable:
    """The undo steps of one scope's drafts. An undone step stays until a new step replaces it."""

    def __init__(self, journal: Journal, scope: str, conventions: ConventionTable) -> None:
        self._journal = journal
        self._scope = scope
        self._conventions = conventions

    def next_to_undo(self, draft: int | None) -> UndoStep | None:
        return self._first_where("draft = ? AND undone = 0 ORDER BY id DESC", draft)

    def next_to_redo(self, draft: int | None) -> UndoStep | None:
        return self._first_where("draft = ? AND undone = 1 ORDER BY id", draft)

    def numbered(self, step: int) -> UndoStep:
        query = "SELECT id, title, undone FROM steps WHERE id = ?"
        return UndoStep(*self._journal.run(query, step)[0])

    def add(
        self,
        draft: int | None,
        title: str,
        changes: Mapping[str, Collection[Difference]],
        *,
        amend: bool = False,
        source: str = "",
    ) -> int:
        """Make an undo step of these changes, which are by image, and return its number.

        A new step takes the place of those that were undone. With `amend` the changes join the
        last step instead, unless something has been undone since.
        """
        if amend and self.next_to_redo(draft) is None:
            last = self.next_to_undo(draft)
            if last is not None:
                for image, of_image in changes.items():
                    self.extend(last.number, image, of_image)
                return last.number
        self.drop_undone(draft)
        insert = "INSERT INTO steps VALUES (NULL, ?, ?, ?, 0, ?)"
        step = self._journal.insert(insert, draft, time.time(), title, source)
        for image, of_image in changes.items():
            self.put(step, image, of_image)
        return step

    def set_undone(self, step: int, undone: bool) -> None:
        self._journal.run("UPDATE steps SET undone = ? WHERE id = ?", undone, step)

    def drop_undone(self, draft: int | None) -> None:
        query = "SELECT id FROM steps WHERE draft = ? AND undone = 1"
        self._delete(self._journal.column(query, draft))

    def hand_over(self, draft: int | None, to: int | None) -> None:
        """Give all the steps of one draft to another."""
        self._journal.run("UPDATE steps SET draft = ? WHERE draft = ?", to, draft)

    def images(self, step: int) -> list[str]:
        query = "SELECT image FROM step_changes WHERE step = ? ORDER BY rowid"
        return list(dict.fromkeys(self._journal.column(query, step)))

    def images_of_draft(self, draft: int | None) -> list[str]:
        query = "SELECT DISTINCT image FROM steps JOIN step_changes ON step = id WHERE draft = ?"
        return self._journal.column(query, draft)

    def size(self, step: int) -> int:
        """Count the instances and marks that a step changes."""
        query = "SELECT count(*) FROM {} WHERE step = ?"
        tables = ("step_changes", "step_marks")
        return sum(self._journal.value(query.format(table), step) for table in tables)

    def changes(self, step: int, image: str) -> list[Difference]:
        """Return a step's changes to one image, narrowed to the points that changed."""
        query = "SELECT key, place, old, new FROM step_changes WHERE step = ? AND image = ?"
        return [self._decode(*row) for row in self._journal.run(query, step, image)]

    def put(self, step: int, image: str, changes: Iterable[Difference]) -> None:
        """Store these changes in place of what the step has for the same instances."""
        encode = self._conventions.encode
        rows = [
            (step, image, key, place, encode(old), encode(new))
            for key, place, old, new in map(Difference.narrowed, changes)
        ]
        self._journal.run_many(
            """INSERT INTO step_changes VALUES (?, ?, ?, ?, ?, ?, NULL, NULL, NULL)
            ON CONFLICT DO UPDATE SET old = excluded.old, new = excluded.new""",
            rows,
        )

    def extend(self, step: int, image: str, changes: Iterable[Difference]) -> None:
        """Add these changes to a step, as made after what it has for the same instances."""
        earlier = {change.key: change for change in self.changes(step, image)}
        combined = [
            earlier[change.key].then(change) if change.key in earlier else change
            for change in map(Difference.narrowed, changes)
        ]
        self.put(step, image, combined)

    def forget_removal(self, draft: int | None, image: str, key: int) -> None:
        """Take the last removal of this instance out of its step, so that undo leaves it be."""
        last = """SELECT max(id) FROM steps JOIN step_changes ON step = id
            WHERE draft = ? AND NOT undone AND image = ? AND key = ? AND new IS NULL"""
        step = self._journal.value(last, draft, image, key)
        delete = "DELETE FROM step_changes WHERE step = ? AND image = ? AND key = ?"
        self._journal.run(delete, step, image, key)

    def marks(self, step: int) -> MarkChanges:
        query = "SELECT kind, key, old, new FROM step_marks WHERE step = ? ORDER BY rowid"
        return {
            (kind, key): MarkChange(json.loads(old), json.loads(new))
            for kind, key, old, new in self._journal.run(query, step)
        }

    def extend_marks(self, step: int, marks: MarkChanges) -> None:
        """Add these changes to a step, as made after what it has for the same marks."""
        rows = [
            (step, kind, key, json.dumps(change.old), json.dumps(change.new))
            for (kind, key), change in marks.items()
        ]
        insert = "INSERT INTO step_marks VALUES (?, ?, ?, ?, ?)"
        self._journal.run_many(f"{insert} ON CONFLICT DO UPDATE SET new = excluded.new", rows)

    def history(self) -> Iterator[PastChange]:
        """Yield the changes of all the scope's drafts that are not undone, oldest first."""
        query = """SELECT coalesce(step_changes.time, steps.time),
                coalesce(step_changes.title, steps.title),
                coalesce(step_changes.source, steps.source, ''), image, key, place, old, new
            FROM step_changes JOIN steps ON step = steps.id JOIN drafts ON draft = drafts.id
            WHERE view = ? AND NOT undone ORDER BY step, step_changes.time, step_changes.rowid"""
        for seconds, title, source, image, *row in self._journal.run(query, self._scope):
            yield PastChange(seconds, title, source, image, self._decode(*row))

    def fold(self, draft: int | None) -> None:
        """Join the steps before the newest `MOST_STEPS` into one, to keep the journal small."""
        journal = self._journal
        query = """SELECT id FROM steps WHERE draft = ? AND undone = 0
            ORDER BY id DESC LIMIT -1 OFFSET ?"""
        old_steps = journal.column(query, draft, MOST_STEPS)[::-1]
        if len(old_steps) <= 1 + MOST_STEPS // 10:  # too few to be worth it
            return
        first, *others = old_steps
        # For the history, each change keeps the time, title and source of its last step.
        copy_from_step = """UPDATE step_changes
            SET (time, title, source) = (SELECT time, title, source FROM steps WHERE id = ?)
            WHERE step = ? AND image = ? AND key = ? AND (time IS NULL OR ?)"""
        with journal.transaction():
            for step in old_steps:
                is_later = step != first
                for image in self.images(step):
                    changes = self.changes(step, image)
                    if is_later:
                        self.extend(first, image, changes)
                    rows = [(step, first, image, change.key, is_later) for change in changes]
                    journal.run_many(copy_from_step, rows)
                self.extend_marks(first, self.marks(step))
            journal.run("UPDATE steps SET title = ? WHERE id = ?", FOLDED_TITLE, first)
            self._delete(others)

    def _first_where(self, condition: str, draft: int | None) -> UndoStep | None:
        query = f"SELECT id, title, undone FROM steps WHERE {condition} LIMIT 1"
        rows = self._journal.run(query, draft)
        return UndoStep(*rows[0]) if rows else None

    def _delete(self, steps: list[int]) -> None:
        rows = [(step,) for step in steps]
        self._journal.run_many("DELETE FROM step_changes WHERE step = ?", rows)
        self._journal.run_many("DELETE FROM step_marks WHERE step = ?", rows)
        self._journal.run_many("DELETE FROM steps WHERE id = ?", rows)

    def _decode(self, key: int, place: int, old: bytes | None, new: bytes | None) -> Difference:
        decode = self._conventions.decode
        return Difference(key, place, decode(old, key), decode(new, key))
