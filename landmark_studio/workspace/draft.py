"""One window's edits and undo steps, laid over the labels on disk."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from landmark_studio.errors import StudioError
from landmark_studio.labels import Edit, Instances
from landmark_studio.workspace.locks import Lock
from landmark_studio.workspace.merge import (
    Conflict,
    Merged,
    Side,
    by_key,
    count_edits,
    merge,
    recognise,
)
from landmark_studio.workspace.view import View

APPLIED = "applied"  # the kind of mark that names the draft of the last `apply`


class Draft:
    """For each edited image the journal holds its `state` and the `base` that it started from.

    A lock gives a draft to one window at a time. Hold the journal's guard round each call.
    """

    def __init__(self, view: View, number: int | None = None) -> None:
        self.view, self.journal, self.number = view, view.journal, number
        self.revision = 0
        self._lock: Lock | None = None
        # An edit is made against what was shown, so that must not change under the user.
        self._shown: dict[str, Instances] = {}
        self.touched: set[str] = set()
        self.unsaved: set[str] = set()

    @classmethod
    def resume(cls, view: View) -> Draft:
        """The oldest draft that no window has, after it took in the other such drafts."""
        rows = view.journal.run("SELECT id FROM drafts WHERE view = ? ORDER BY id", view.name)
        free = [draft for (number,) in rows if (draft := cls(view, number)).claim()]
        first, *others = sorted(free, key=lambda draft: not draft.pending_save()) or [cls(view)]
        for other in others:
            with closing(other), suppress(StudioError):  # on a full disk it waits its turn
                if not other.pending_save():
                    first._adopt(other)
        if view.marks(APPLIED) == {"draft": first.number}:
            with suppress(StudioError):
                view.set_mark(APPLIED, "draft", None)  # it is a window's from now on
        return first

    @classmethod
    def left_by_apply(cls, view: View) -> Draft:
        """The draft in which `apply` left what the format could not hold, or else a new one."""
        draft = cls(view, view.marks(APPLIED).get("draft"))
        if draft.number is not None and draft.claim():
            return draft
        draft.close()
        return cls(view)

    def claim(self) -> bool:
        if not self.journal.is_copy:
            self._lock = self.journal.lock(f"draft-{self.number}")
            if self._lock is None:
                return False
        self._count()
        return bool(self.journal.value("SELECT 1 FROM drafts WHERE id = ?", self.number))

    def close(self) -> None:
        if self._lock is not None:
            self._lock.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.journal.guard:
            while self.number is None:
                with self.journal.transaction():
                    self.journal.run("INSERT INTO drafts (view) VALUES (?)", self.view.name)
                    number = self.journal.value("SELECT last_insert_rowid()")
                self.number = number
                if not self.claim():  # a window that opened just now was quicker
                    self.number = None
            try:
                with self.journal.transaction():
                    yield
            except BaseException:
                self._count()
                raise
            finally:
                self.revision += 1

    def entry(self, image: str) -> tuple[Instances, Instances] | None:
        """The image's base and state."""
        if image not in self.touched:
            return None
        query = "SELECT base, state FROM entries WHERE draft = ? AND image = ?"
        [(base, state)] = self.journal.run(query, self.number, image)
        return self.view.decode(base), self.view.decode(state)

    def disk(self, image: str, *, remember: bool = True) -> Instances:
        """The labels on disk as they were first seen, or as last saved."""
        if (shown := self._shown.get(image)) is not None:
            return shown
        instances = self._read(image)
        if remember:
            self._shown[image] = instances
        return instances

    def forget(self, images: Iterable[str] | None = None) -> None:
        """Have these images, or all, read again."""
        for image in list(self._shown) if images is None else images:
            self._shown.pop(image, None)
        self.revision += 1

    def merged(
        self, image: str, choices: Mapping[Conflict, Side] | None = None, *, remember: bool = True
    ) -> Merged:
        disk, entry = self.disk(image, remember=remember), self.entry(image)
        return merge(*entry, disk, image, choices) if entry else Merged(disk, disk, [])

    def put(self, image: str, base: Instances, state: Instances) -> None:
        unsaved = count_edits(base, state) > 0
        row = self.number, image, unsaved, self.view.encode(base), self.view.encode(state)
        self.journal.run("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", *row)
        self.touched.add(image)
        (self.unsaved.add if unsaved else self.unsaved.discard)(image)

    def apply(self, edit: Edit, *, amend: bool = False) -> None:
        with self.writing():
            old = {image: self.merged(image) for image in edit.images}
            for image, instances in edit.images.items():
                self.put(image, old[image].base, instances)
            self.record(edit, {image: was.instances for image, was in old.items()}, amend=amend)

    def record(self, edit: Edit, old: Mapping[str, Instances], *, amend: bool = False) -> None:
        """Make an undo step, which takes the place of those that were undone."""
        run, encode = self.journal.run, self.view.encode
        last = self.step(undone=False) if amend and not self.step(undone=True) else None
        self._drop_undone(self.number)
        if last is None:
            run("INSERT INTO steps VALUES (NULL, ?, ?, ?, 0)", self.number, time.time(), edit.title)
        step = last[0] if last else self.journal.value("SELECT last_insert_rowid()")
        insert = "INSERT INTO step_images VALUES (?, ?, ?, ?)"
        for image, new in edit.images.items():
            row = step, image, encode(old[image]), encode(new)
            run(f"{insert} ON CONFLICT (step, image) DO UPDATE SET new = excluded.new", *row)

    def step(self, *, undone: bool) -> tuple[int, str] | None:
        """The number and title of the step that is next to redo, or to undo."""
        query = "SELECT id, title FROM steps WHERE draft = ? AND undone = ? ORDER BY id"
        rows = self.journal.run(f"{query} {'' if undone else 'DESC'} LIMIT 1", self.number, undone)
        return rows[0] if rows else None

    def replay(self, *, undone: bool) -> Edit | None:
        """Redo or undo a step. It is a merge, so that others' changes since then stay."""
        if (step := self.step(undone=undone)) is None:
            return None
        (number, title), images = step, {}
        start, goal = ("old", "new") if undone else ("new", "old")
        run, decode = self.journal.run, self.view.decode
        with self.writing():
            query = f"SELECT image, {start}, {goal} FROM step_images WHERE step = ?"
            for image, was, wanted in run(query, number):
                now, base, _ = self._present(image)
                images[image] = merge(decode(was), decode(wanted), now).instances
                self.put(image, base, images[image])
                # Going back again then gives the point as saved, not as it was before rounding.
                update = (
                    f"UPDATE step_images SET {start} = ?, {goal} = ? WHERE step = ? AND image = ?"
                )
                run(update, self.view.encode(now), self.view.encode(images[image]), number, image)
            run("UPDATE steps SET undone = ? WHERE id = ?", not undone, number)
        return Edit(title, images)

    def pending_save(self) -> int | None:
        """The number of a save that has begun and not ended."""
        return self.journal.value("SELECT id FROM saves WHERE pending AND draft = ?", self.number)

    def _present(self, image: str) -> Merged:
        """As `merged`, but a label file that broke since does not block the undo stack."""
        try:
            return self.merged(image)
        except StudioError:
            base, state = self.entry(image) or ((), ())
            return Merged(state, base, [])

    def _read(self, image: str) -> Instances:
        entry, written = self.entry(image), self.view.written(image)
        if entry and self._is_being_saved(image):
            return entry[0]
        read = self.view.source.read(image)
        if written is not None:
            read = recognise(read, written)
        if entry is None:
            return read
        base, state = entry
        return recognise(read, base, tuple(one for one in state if one.key not in by_key(base)))

    def _is_being_saved(self, image: str) -> bool:
        query = "SELECT pending FROM save_images WHERE save = ? AND image = ?"
        return bool(self.journal.value(query, self.pending_save(), image))

    def _adopt(self, other: Draft) -> None:
        """Take over a closed window's work. Where both moved a point, undo gives the other."""
        with self.writing():
            edits = {}
            query = "SELECT image FROM entries WHERE draft = ? AND base != state"
            for (image,) in self.journal.run(query, other.number):
                state, base, conflicts = other._present(image)
                mine, my_base, _ = (
                    self._present(image) if image in self.touched else (base, base, [])
                )
                both = merge(base, state, mine).instances
                if image in self.unsaved:
                    edits[image] = mine, both
                self.put(image, base if conflicts else my_base, both)
            self._drop_undone(other.number)
            if other.step(undone=False):
                self._drop_undone(self.number)
            self.journal.run(
                "UPDATE steps SET draft = ? WHERE draft = ?", self.number, other.number
            )
            self.journal.run("DELETE FROM entries WHERE draft = ?", other.number)
            self.journal.run("DELETE FROM drafts WHERE id = ?", other.number)
            if edits:
                edit = Edit("Edits from another window", {i: new for i, (_, new) in edits.items()})
                self.record(edit, {image: old for image, (old, _) in edits.items()})

    def _drop_undone(self, draft: int | None) -> None:
        undone = "FROM steps WHERE draft = ? AND undone = 1"
        self.journal.run(f"DELETE FROM step_images WHERE step IN (SELECT id {undone})", draft)
        self.journal.run(f"DELETE {undone}", draft)

    def _count(self) -> None:
        rows = self.journal.run("SELECT image, unsaved FROM entries WHERE draft = ?", self.number)
        self.touched = {image for image, _ in rows}
        self.unsaved = {image for image, unsaved in rows if unsaved}
