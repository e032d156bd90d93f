"""Undo steps. Each holds only the points and marks that it changed, before and after."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from landmark_studio.labels.differences import Difference
from landmark_studio.workspace.journal.conventions import Frames
from landmark_studio.workspace.journal.database import Journal

MOST_STEPS = 5000  # of a draft; older ones are folded into one
FOLDED_TITLE = "Earlier edits"

MarkChanges = Mapping[tuple[str, str], tuple[Any, Any]]
"""By kind and key, the value before and after."""


class Step(NamedTuple):
    number: int
    title: str
    is_undone: bool


class Steps:
    def __init__(self, journal: Journal, view: str, frames: Frames) -> None:
        self._journal, self._view, self._frames = journal, view, frames

    def next(self, draft: int | None, *, undone: bool) -> Step | None:
        """The step to redo, or to undo."""
        query = "SELECT id, title, undone FROM steps WHERE draft = ? AND undone = ? ORDER BY id"
        rows = self._journal.run(f"{query} {'' if undone else 'DESC'} LIMIT 1", draft, undone)
        return Step(*rows[0]) if rows else None

    def numbered(self, step: int) -> Step:
        return Step(*self._journal.run("SELECT id, title, undone FROM steps WHERE id = ?", step)[0])

    def begin(self, draft: int | None, title: str) -> int:
        """A new step, which takes the place of those that were undone."""
        self.drop_undone(draft)
        self._journal.run("INSERT INTO steps VALUES (NULL, ?, ?, ?, 0)", draft, time.time(), title)
        return self._journal.value("SELECT last_insert_rowid()")

    def set_undone(self, step: int, undone: bool) -> None:
        self._journal.run("UPDATE steps SET undone = ? WHERE id = ?", undone, step)

    def drop_undone(self, draft: int | None) -> None:
        self._delete(
            self._journal.column("SELECT id FROM steps WHERE draft = ? AND undone = 1", draft)
        )

    def hand_over(self, draft: int | None, to: int | None) -> None:
        self._journal.run("UPDATE steps SET draft = ? WHERE draft = ?", to, draft)

    def images(self, step: int) -> list[str]:
        query = "SELECT image FROM step_changes WHERE step = ? ORDER BY rowid"
        return list(dict.fromkeys(self._journal.column(query, step)))

    def images_of_draft(self, draft: int | None) -> list[str]:
        query = "SELECT DISTINCT image FROM steps JOIN step_changes ON step = id WHERE draft = ?"
        return self._journal.column(query, draft)

    def size(self, step: int) -> int:
        """How many instances it changes."""
        return self._journal.value("SELECT count(*) FROM step_changes WHERE step = ?", step)

    def changes(self, step: int, image: str) -> list[Difference]:
        query = "SELECT key, place, old, new FROM step_changes WHERE step = ? AND image = ?"
        return [self._difference(*row) for row in self._journal.run(query, step, image)]

    def put(self, step: int, image: str, changes: Iterable[Difference]) -> None:
        """In place of what the step has for these instances."""
        encode = self._frames.encode
        rows = [
            (step, image, key, place, encode(old), encode(new))
            for key, place, old, new in map(Difference.narrowed, changes)
        ]
        self._journal.run_many(
            """INSERT INTO step_changes VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)
            ON CONFLICT DO UPDATE SET old = excluded.old, new = excluded.new""",
            rows,
        )

    def extend(self, step: int, image: str, changes: Iterable[Difference]) -> None:
        """After what the step has for these instances."""
        earlier = {each.key: each for each in self.changes(step, image)}
        narrowed = map(Difference.narrowed, changes)
        self.put(step, image, [earlier[d.key].then(d) if d.key in earlier else d for d in narrowed])

    def forget_removal(self, draft: int | None, image: str, key: int) -> None:
        """Take the last removal of this instance out of its step."""
        last = """SELECT max(id) FROM steps JOIN step_changes ON step = id
            WHERE draft = ? AND NOT undone AND image = ? AND key = ? AND new IS NULL"""
        step = self._journal.value(last, draft, image, key)
        delete = "DELETE FROM step_changes WHERE step = ? AND image = ? AND key = ?"
        self._journal.run(delete, step, image, key)

    def marks(self, step: int) -> MarkChanges:
        query = "SELECT kind, key, old, new FROM step_marks WHERE step = ? ORDER BY rowid"
        rows = self._journal.run(query, step)
        return {(kind, key): (json.loads(old), json.loads(new)) for kind, key, old, new in rows}

    def extend_marks(self, step: int, marks: MarkChanges) -> None:
        rows = [(step, *name, *map(json.dumps, values)) for name, values in marks.items()]
        insert = "INSERT INTO step_marks VALUES (?, ?, ?, ?, ?)"
        self._journal.run_many(f"{insert} ON CONFLICT DO UPDATE SET new = excluded.new", rows)

    def history(self) -> Iterator[tuple[float, str, str, Difference]]:
        """Time, title, image and change of all that stands in any draft, oldest first."""
        query = """SELECT coalesce(step_changes.time, steps.time),
                coalesce(step_changes.title, steps.title), image, key, place, old, new
            FROM step_changes JOIN steps ON step = steps.id JOIN drafts ON draft = drafts.id
            WHERE view = ? AND NOT undone ORDER BY step, step_changes.time, step_changes.rowid"""
        for seconds, title, image, *row in self._journal.run(query, self._view):
            yield seconds, title, image, self._difference(*row)

    def fold(self, draft: int | None) -> None:
        """Make one step of all but the newest, with what they come to for each instance."""
        journal = self._journal
        query = (
            "SELECT id FROM steps WHERE draft = ? AND undone = 0 ORDER BY id DESC LIMIT -1 OFFSET ?"
        )
        old = journal.column(query, draft, MOST_STEPS)[::-1]
        if len(old) <= 1 + MOST_STEPS // 10:  # not for each few steps
            return
        first, *others = old
        stamp = """UPDATE step_changes
            SET (time, title) = (SELECT time, title FROM steps WHERE id = ?)
            WHERE step = ? AND image = ? AND key = ? AND (time IS NULL OR ?)"""
        with journal.transaction():
            for step in old:
                for image in self.images(step):
                    changes = self.changes(step, image)
                    if step != first:
                        self.extend(first, image, changes)
                    rows = [(step, first, image, each.key, step != first) for each in changes]
                    journal.run_many(stamp, rows)
                self.extend_marks(first, self.marks(step))
            journal.run("UPDATE steps SET title = ? WHERE id = ?", FOLDED_TITLE, first)
            self._delete(others)

    def _delete(self, steps: list[int]) -> None:
        rows = [(step,) for step in steps]
        self._journal.run_many("DELETE FROM step_changes WHERE step = ?", rows)
        self._journal.run_many("DELETE FROM step_marks WHERE step = ?", rows)
        self._journal.run_many("DELETE FROM steps WHERE id = ?", rows)

    def _difference(self, key: int, place: int, old: bytes | None, new: bytes | None) -> Difference:
        return Difference(key, place, self._frames.decode(old, key), self._frames.decode(new, key))
