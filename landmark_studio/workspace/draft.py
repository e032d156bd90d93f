"""One window's edits, laid over the labels on disk."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from landmark_studio.labels import Instances
from landmark_studio.labels.differences import Difference, differences, is_same, is_unsaved
from landmark_studio.labels.merge import Conflict, Merged, Side, merge, merge_change
from landmark_studio.support.errors import StudioError
from landmark_studio.support.locks import Lock
from landmark_studio.workspace.identity.matching import Reading
from landmark_studio.workspace.journal import Store
from landmark_studio.workspace.journalled_source import View
from landmark_studio.workspace.options import MarkKind


class Draft:
    """For each changed instance the journal holds what it is now and what it started from.

    A lock gives a draft to one window at a time. Hold the journal's guard round each call.
    """

    def __init__(self, view: View, number: int | None = None) -> None:
        self.view, self.journal, self.number = view, view.journal, number
        self.revision = 0
        self.touched: set[str] = set()
        self.unsaved: set[str] = set()
        self.lost: set[str] = set()  # images with unsaved edits that the set no longer has
        self._lock: Lock | None = None
        # An edit is made against what was shown, so that must not change under the user.
        self._shown: dict[str, Reading] = {}
        self._shown_before: dict[str, Reading] = {}
        self._changes: dict[str, dict[int, Difference]] = {}
        self._merged: dict[str, Merged] = {}

    @classmethod
    def resume(cls, view: View) -> Draft:
        """The oldest draft that no window has, after it took in the other such drafts."""
        drafts = (cls(view, number) for number in view.store.drafts.numbers())
        free = [draft for draft in drafts if draft.claim()]
        first, *others = sorted(free, key=lambda draft: not draft._is_cut_short()) or [cls(view)]
        for other in others:
            with closing(other), suppress(StudioError):  # on a full disk it waits its turn
                if not other._is_cut_short():
                    first._adopt(other)
                    other.close()
                    view.journal.remove_lock(f"draft-{other.number}")
        if view.store.marks.of_kind(MarkKind.APPLIED) == {"draft": first.number}:
            with suppress(StudioError):
                view.store.marks.set(
                    MarkKind.APPLIED, "draft", None
                )  # it is a window's from now on
        return first

    @classmethod
    def left_by_apply(cls, view: View) -> Draft:
        """The draft in which `apply` left what the format could not hold, or else a new one."""
        draft = cls(view, view.store.marks.of_kind(MarkKind.APPLIED).get("draft"))
        return draft if draft.number is not None and draft.claim() else cls(view)

    @property
    def store(self) -> Store:
        return self.view.store

    def claim(self) -> bool:
        if not self.journal.is_copy:
            self._lock = self.journal.lock(f"draft-{self.number}")
            if self._lock is None:
                return False
        if self.number not in self.store.drafts.numbers():  # another window has adopted it
            self.close()
            return False
        self.recount()
        return True

    def close(self) -> None:
        if self._lock is not None:
            self._lock.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.journal.guard:
            while self.number is None:
                self.number = self.store.drafts.create()
                if not self.claim():  # a window that opened just now was quicker
                    self.number = None
            try:
                with self.journal.transaction():
                    yield
            except BaseException:
                self.recount()
                raise
            finally:
                self.revision += 1

    def recount(self) -> None:
        """Forget what was worked out from the journal."""
        images = self.store.drafts.images(self.number)
        self.touched = {*images, *self.store.steps.images_of_draft(self.number)} - self.lost
        self.unsaved = {image for image, unsaved in images.items() if unsaved} - self.lost
        self._changes, self._merged = {}, {}

    def changes(self, image: str) -> dict[int, Difference]:
        if image not in self.touched and image not in self.lost:
            return {}
        if image not in self._changes:
            self._changes[image] = self.store.drafts.changes(self.number, image)
        return self._changes[image]

    def reading(self, image: str, *, remember: bool = True) -> Reading:
        """The labels on disk as they were first seen, or as last saved."""
        if (shown := self._shown.get(image)) is not None:
            return shown
        added = [new for _, _, old, new in self.changes(image).values() if old is None and new]
        reading = self.view.read(image, self._shown_before.get(image), added)
        if remember:
            self.show(image, reading)
        return reading

    def last_reading(self, image: str) -> Reading | None:
        return self._shown.get(image) or self._shown_before.get(image)

    def show(self, image: str, reading: Reading) -> None:
        self._shown[image] = reading
        self._shown_before.pop(image, None)
        self._merged.pop(image, None)

    def forget(self, images: Iterable[str] | None = None) -> None:
        """Have these images, or all, read again."""
        for image in list(self._shown) if images is None else images:
            self._merged.pop(image, None)
            if image in self._shown:
                self._shown_before[image] = self._shown.pop(image)
        self.revision += 1

    def start_afresh(self, images: Collection[str] | None = None) -> None:
        """As `forget`, where what was read is no guide any more: the names stand for others now."""
        self.forget(images)
        for image in list(self._shown_before) if images is None else images:
            self._shown_before.pop(image, None)
        self.recount()

    def merged(self, image: str, choices: Mapping[Conflict, Side] | None = None) -> Merged:
        if not choices and (merged := self._merged.get(image)):
            return merged
        merged = self.laid_over(image, self.reading(image), choices)
        if merged.changes and not choices:
            self._merged[image] = merged
        return merged

    def laid_over(
        self, image: str, reading: Reading, choices: Mapping[Conflict, Side] | None = None
    ) -> Merged:
        return merge(image, self.changes(image), reading.instances, reading.doubtful, choices)

    def present(self, image: str) -> Merged:
        """As `merged`, but a label file that has broken since does not block undo."""
        try:
            return self.merged(image)
        except StudioError:
            records, changes = self.store.records, self.changes(image)
            listed = {known.key for known in records.roster(image) or ()}
            known = records.instances(image).values()
            return merge(image, changes, tuple(one for one in known if one.key in listed))

    def edit(self, image: str, instances: Instances) -> list[Difference]:
        """Let the image have these instances. Returns how they differ from those that it had."""
        found = list(differences(self.merged(image).instances, instances))
        seen = [each.key for each in found if each.key not in self.changes(image)]
        self.change(image, found)
        self.settle_doubts(image, seen)  # the user has the record before their eyes
        if any(each.old is None or each.new is None for each in found):
            self._keep_places(image, instances)
        return found

    def change(self, image: str, found: Collection[Difference]) -> None:
        """Let these instances be `new`. Their `old` is what was shown."""
        if not found:
            return
        merged = self.present(image).changes
        if image in self._shown:
            self._shown[image] = self.view.note(image, self._shown[image], [d.key for d in found])
        self.put(
            image, [d._replace(old=merged[d.key].old) if d.key in merged else d for d in found]
        )

    def put(self, image: str, changes: Collection[Difference]) -> None:
        """Journal these changes, whose `old` is the file's side."""
        void = {each.key for each in changes if is_same(each.old, each.new)}
        standing = {each.key: each for each in changes if each.key not in void}
        held, cached = self.changes(image), self._merged.pop(image, None)
        self.store.drafts.drop(self.number, image, void & held.keys())
        self.store.drafts.put(self.number, image, standing.values())
        self._changes[image] = {key: held[key] for key in held if key not in void} | standing
        if image not in self.lost:
            self.touched.add(image)
            rows = [*standing.values(), *self._changes[image].values()]
            has_edits = any(is_unsaved(each.old, each.new) for each in rows)
            (self.unsaved.add if has_edits else self.unsaved.discard)(image)
        if cached is not None:  # in a crowd with many changes, merge only these again
            reading = self._shown[image]
            done = {k: d for k, d in cached.changes.items() if k not in void and k not in standing}
            open_ones = [conflict for conflict in cached.conflicts if conflict.key in done]
            settled = Merged((), done, open_ones)
            self._merged[image] = merge(
                image, standing, reading.instances, reading.doubtful, None, settled
            )

    def yield_shared_removals(self, image: str) -> None:
        """What another program has removed as well, undo does not bring back."""
        held = self.changes(image)
        shared = [
            each
            for each in self.present(image).changes.values()
            if each.old is None and each.new is None and held[each.key].new is None
        ]
        for each in shared:
            self.store.steps.forget_removal(self.number, image, each.key)
        if shared:
            self.put(image, shared)

    def settle_doubts(self, image: str, keys: Iterable[int]) -> None:
        """The records that were guessed for these keys are the right ones."""
        reading = self._shown.get(image)
        if reading and (settled := reading.doubtful.intersection(keys)):
            self.store.records.set_doubtful(image, settled, False)
            self.show(image, replace(reading, doubtful=reading.doubtful - settled))

    def record(
        self, title: str, images: Mapping[str, Collection[Difference]], *, amend: bool = False
    ) -> int:
        """Make an undo step, or with `amend` join the last. Returns its number."""
        steps = self.store.steps
        may_join = amend and not steps.next(self.number, undone=True)
        last = steps.next(self.number, undone=False) if may_join else None
        step = last.number if last else steps.begin(self.number, title)
        for image, found in images.items():
            (steps.extend if last else steps.put)(step, image, found)
        return step

    def pending_save(self) -> int | None:
        """The number of a save that has begun and not ended."""
        return self.store.saves.pending(self.number)

    def _is_cut_short(self) -> bool:
        return bool(self.pending_save() or self.store.drafts.replaying(self.number))

    def _keep_places(self, image: str, instances: Instances) -> None:
        """Of those that are not in the file, when others have come or gone."""
        places, changes = {one.key: at for at, one in enumerate(instances)}, self.changes(image)
        added = (each for each in changes.values() if each.old is None and each.key in places)
        if shifted := [d._replace(place=places[d.key]) for d in added if d.place != places[d.key]]:
            self.put(image, shifted)

    def _adopt(self, other: Draft) -> None:
        """Take over a closed window's work. Where both moved a point, undo gives the other."""
        steps = self.store.steps
        with self.writing():
            overruled: dict[str, list[Difference]] = {}
            for image in self.store.drafts.images(other.number):
                mine, taken = self.changes(image), []
                for key, theirs in other.changes(image).items():
                    if key not in mine:
                        taken.append(theirs)
                        continue
                    both = merge_change(image, theirs, mine[key].new, False, {}, []).new
                    taken.append(theirs._replace(old=mine[key].old, new=both))
                    if is_unsaved(mine[key].old, mine[key].new):
                        step = theirs._replace(old=mine[key].new, new=both)
                        overruled.setdefault(image, []).append(step)
                self.put(image, taken)
            steps.drop_undone(other.number)
            if steps.next(other.number, undone=False):
                steps.drop_undone(self.number)
            steps.hand_over(other.number, self.number)
            self.store.drafts.delete(other.number)
            if overruled:
                self.record("Edits from another window", overruled)
            self.recount()
