"""The queue of an audit's suspects, and what the user has decided about each."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from PySide6.QtCore import QObject, Signal

from landmark_studio.analysis.audit.report import Audit, Suspect
from landmark_studio.assist.review.decisions import (
    InstanceId,
    Status,
    acceptance_edit,
    id_of,
    keep,
    switched_names,
)
from landmark_studio.assist.review.fixes import remaining_fix, without_fix
from landmark_studio.assist.review.rereading import Reread, reread
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.unlabelled import UnlabelledQueue
from landmark_studio.gui.session.jobs import Job
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.address import WorkspaceAddress

NONE_VISITED = -1
IMAGES_AT_ONCE = 20  # whose suspects are read again on the UI thread


class ReviewQueue(QObject):
    """Runs the audit, and holds its suspects in the order of review.

    Better results stream in while the audit runs, but a suspect that the user has reached or
    decided on keeps its place.
    """

    listed = Signal()  # there are other suspects, or the audit has started or ended
    decided = Signal()  # the status of a suspect may have changed
    visited = Signal()  # the user was taken to a suspect
    revised = Signal()  # an undo has given open suspects other labels
    exhausted = Signal()  # the user has asked for the next suspect, and none is open

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.session)
        self.audit: Audit | None = None
        self.suspects: Sequence[Suspect] = ()
        self.row = NONE_VISITED  # of the suspect that was visited last
        self.job: Job | None = None
        self.error = ""  # why the audit failed
        self.unlabelled = UnlabelledQueue(context.session)
        self._session = context.session
        self._scene = context.session.scene
        self._workspace = context.session.workspace
        self._rows: dict[str, dict[int, int]] = {}  # by image and key
        self._statuses: dict[InstanceId, Status] = {}
        self._changed_images: set[str] = set()  # since the audit read their labels
        self._unread_images: set[str] = set()  # whose statuses are still being read
        self._undone_images: set[str] = set()  # whose last change was an undo, until it is read
        self._just_undone: Collection[str] = ()  # the images of an undo, during the change
        self._reading: Job | None = None
        self._audited_ids: dict[InstanceId, InstanceId] = {}  # of suspects in new records
        self._is_user_waiting = False  # has asked for the next suspect before there was one
        self._just_reopened: int | None = None  # the row of a suspect, during the change
        self._session.document.undone.connect(self._note_undone)
        self._session.document.replayed.connect(self._return_to_reopened)
        self._session.document.labels_changed.connect(self._labels_changed)
        self._session.viewer.image_changed.connect(self._image_changed)
        for signal in (self._session.changed, self.visited, self.listed):
            signal.connect(self._tell_editor)

    # The audit

    def ensure_audit(self) -> None:
        """Make sure that there is an audit, or that one is on its way."""
        if self.audit is None and self.job is None:
            self.start_audit(afresh=False)

    def start_audit(self, afresh: bool) -> None:
        """Audit in the background. Unless `afresh`, a stored audit may serve."""
        from landmark_studio.assist.review.stored_audit import audit_for_review

        def failed(error: StudioError) -> None:
            self.error = str(error)

        def ended() -> None:
            self.job = None
            self.listed.emit()
            if self._is_user_waiting and self.audit is not None:
                self.next()
            self._is_user_waiting = False

        self.audit = None
        self.row = NONE_VISITED
        self.error = ""
        self._changed_images.clear()
        self._undone_images.clear()
        self._audited_ids.clear()
        self.job = self._session.jobs.start(
            "Auditing",
            audit_for_review,
            WorkspaceAddress.to(self._workspace),
            afresh,
            item=lambda item: self._adopt(*item),
            failed=failed,
            ended=ended,
        )
        self._set_suspects((), {})

    def extend(self, suspects: Sequence[Suspect]) -> None:
        """List further suspects at the end, and go to the first of them."""
        first_row = len(self.suspects)
        self._set_suspects([*self.suspects, *suspects], self._statuses)
        self.visit(first_row)

    def _adopt(self, audit: Audit, statuses: Mapping[InstanceId, Status]) -> None:
        """Take up newer results, without leaving the suspect on screen or changing a decision."""
        fresh = {id_of(suspect): suspect for suspect in audit.suspects}
        statuses = dict(statuses)
        passed = []  # the suspects that were reached or decided on, which stay in front
        new_row = NONE_VISITED
        for row, old in enumerate(self.suspects):
            is_decided = not self.is_open(old)
            if is_decided:
                statuses.pop(self.audited_id(old), None)
                statuses[id_of(old)] = self.status(old)
            elif row > self.row:
                continue
            newer = fresh.pop(self.audited_id(old), None)
            if newer is None and row == self.row:  # it stays on screen, but its fix is withdrawn
                newer = without_fix(old)
            suspect = old if is_decided else newer
            if suspect is not None:
                passed.append(suspect)
                if row <= self.row:
                    new_row += 1
        self.row = new_row
        self.audit = audit
        self._set_suspects([*passed, *fresh.values()], statuses)
        self._read_statuses(self._changed_images)
        if self._is_user_waiting and self.has_open:
            self.next()

    def _set_suspects(
        self, suspects: Sequence[Suspect], statuses: dict[InstanceId, Status]
    ) -> None:
        self.suspects = suspects
        self._just_reopened = None
        self._statuses = statuses
        self._rows = {}
        for row, suspect in enumerate(suspects):
            self._rows.setdefault(suspect.image, {})[suspect.key] = row
        self.unlabelled.set_objects(self.audit.unlabelled if self.audit else ())
        self.listed.emit()

    # What was decided

    def status(self, suspect: Suspect) -> Status:
        return self._statuses.get(id_of(suspect), Status.OPEN)

    def is_open(self, suspect: Suspect) -> bool:
        """Whether the user has neither corrected nor kept it."""
        return self.status(suspect) is Status.OPEN

    @property
    def has_open(self) -> bool:
        return self._next_open_row() is not None

    def awaits_fix(self, suspect: Suspect | None) -> bool:
        """Whether an open suspect has no fix only because the audit is still running."""
        is_early = self.job is not None and not (self.audit and self.audit.is_complete)
        return is_early and suspect is not None and not suspect.has_fix and self.is_open(suspect)

    def verdict(self, suspect: Suspect) -> str:
        return suspect.reason if self.awaits_fix(suspect) else suspect.verdict

    def find(self, image: str, key: int) -> Suspect | None:
        """Return the suspect that an instance is, if it is one."""
        row = self._rows.get(image, {}).get(key)
        return None if row is None else self.suspects[row]

    def doubts(self, image: str, key: int, landmark: int) -> bool:
        """Whether an open suspect names this point."""
        suspect = self.find(image, key)
        return suspect is not None and self.is_open(suspect) and landmark in suspect.landmarks

    def mended_together(self, suspect: Suspect) -> list[Suspect]:
        """Return the suspect and any partner, or nothing if either has no fix or was kept."""
        together = [suspect]
        if suspect.partner is not None:
            partner = self.find(suspect.image, suspect.partner)
            if partner is None:
                return []
            together.append(partner)
        if any(each.continues for each in together):  # a fix of many frames; see `switch`
            return []
        can_mend = all(each.has_fix and self.status(each) is not Status.KEPT for each in together)
        return together if can_mend else []

    @property
    def decided_count(self) -> int:
        return sum(status is not Status.OPEN for status in self._statuses.values())

    def audited_id(self, suspect: Suspect) -> InstanceId:
        """Return the image and key by which the audit knows it, before any swap replaced it."""
        return self._audited_ids.get(id_of(suspect), id_of(suspect))

    # Keeping up with the labels

    def _labels_changed(self, images: Collection[str]) -> None:
        self._changed_images.update(images)
        self._undone_images.difference_update(images)
        self._undone_images.update(self._just_undone)
        self._read_statuses([*images, self._scene.image])
        self._just_reopened = None
        self._just_undone = ()

    def _note_undone(self, images: Collection[str]) -> None:
        self._just_undone = images
        self._undone_images.update(images)

    def _return_to_reopened(self, images: Collection[str]) -> None:
        """After an undo has taken back one decision, go to that suspect again."""
        if len(images) != 1 or self.row == NONE_VISITED:
            return
        self._read_statuses(images)
        if self._just_reopened is not None:
            self.visit(self._just_reopened)

    def _image_changed(self) -> None:
        if self._scene.image in self._rows:  # another program may have changed its labels
            self._changed_images.add(self._scene.image)
            self._read_statuses([self._scene.image])

    def _read_statuses(self, images: Collection[str]) -> None:
        """Read those of a few images at once, and those of many in the background."""
        images = self._rows.keys() & images
        self._unread_images |= images
        if len(images) <= IMAGES_AT_ONCE:
            self._take(reread(self._workspace, *self._to_reread(images)))
            return

        def taken(results: Sequence[Reread]) -> None:
            self._take(results)
            self._just_reopened = None

        if self._reading:
            self._reading.cancel()
        self._reading = self._session.jobs.start(
            "Updating the review",
            reread,
            self._workspace,
            *self._to_reread(self._rows.keys() & self._unread_images),
            done=taken,
            own_process=False,
            is_routine=True,
        )

    def _to_reread(self, images: Collection[str]) -> tuple[list[list[Suspect]], set[InstanceId]]:
        by_image = [[self.suspects[row] for row in self._rows[image].values()] for image in images]
        undone = (each for each in chain(*by_image) if each.image in self._undone_images)
        return by_image, set(map(id_of, filter(self.is_open, undone)))

    def _take(self, results: Sequence[Reread]) -> None:
        """What was read of an image in the background gives way to any later reading."""
        results = [
            each
            for each in results
            if each.listed.image in self._unread_images and self.find(*id_of(each.listed))
        ]
        replaced = {}
        reopened = []
        for listed, now, status, _ in results:
            row = self._rows[listed.image][listed.key]
            if status is Status.OPEN and not self.is_open(listed):
                reopened.append(row)
            self._statuses.pop(id_of(listed), None)
            self._statuses[id_of(now)] = status
            if now != listed:
                self._audited_ids[id_of(now)] = self.audited_id(listed)
                replaced[row] = now
            self._unread_images.discard(listed.image)
            self._undone_images.discard(listed.image)
        if replaced:
            suspects = [replaced.get(row, each) for row, each in enumerate(self.suspects)]
            self._set_suspects(suspects, self._statuses)
        # Of two partners, the first is the one to return to.
        self._just_reopened = min(reopened, default=self._just_reopened)
        if any(each.is_raised_anew for each in results):
            self.revised.emit()
        self.decided.emit()

    # The suspect in view

    @property
    def in_view(self) -> Suspect | None:
        """The suspect that the current instance is, if it is one."""
        row = self._row_in_view
        return None if row is None else self.suspects[row]

    @property
    def _row_in_view(self) -> int | None:
        instance = self._scene.instance
        if instance is None or not self._session.viewer.can_edit or self.unlabelled.row is not None:
            return None
        return self._rows.get(self._scene.image, {}).get(instance.key)

    def _tell_editor(self) -> None:
        is_visiting = self._row_in_view == self.row
        points = self.suspects[self.row].landmarks if is_visiting else None
        self._session.editor.suspect_points = points

    def fixes(self) -> list[Suspect]:
        """Return the suspect in view and its partner, cut down to what Accept would still do."""
        suspect = self.in_view
        together = [] if suspect is None else self.mended_together(suspect)
        remaining = (remaining_fix(each, self._scene.instances) for each in together)
        return [fix for fix in remaining if fix is not None]

    @property
    def switch(self) -> tuple[str, str] | None:
        """The individuals that Accept would swap, if an open identity switch is in view."""
        suspect = self.in_view
        is_open = suspect is not None and self.is_open(suspect)
        return switched_names(self._workspace, suspect) if suspect and is_open else None

    @property
    def awaits_decision(self) -> bool:
        """Whether a suspect is in view that is open, or has a part of its fix left."""
        suspect = self.in_view
        return suspect is not None and (self.is_open(suspect) or bool(self.fixes()))

    def visit(self, row: int) -> None:
        """Go to a suspect, and select its most doubtful point."""
        suspect = self.suspects[row]
        viewer = self._session.viewer
        self.row = row
        self._is_user_waiting = False
        self.unlabelled.leave()
        viewer.show(suspect.image)
        is_there = any(instance.key == suspect.key for instance in self._scene.instances)
        viewer.select(suspect.landmarks[:1] if is_there else (), suspect.key)
        self.visited.emit()

    def next(self) -> None:
        """Go to the next open suspect, as soon as the audit has found one."""
        self.ensure_audit()
        self._is_user_waiting = False
        row = self._next_open_row()
        if row is not None and (row != self._row_in_view or not self.job):
            self.visit(row)
        elif self.job is not None:
            self._is_user_waiting = True
        else:
            self.exhausted.emit()

    def previous(self) -> None:
        """Go to the suspect before, even a decided one, so that the user can look again."""
        self.visit((max(self.row, 0) - 1) % len(self.suspects))

    def accept(self) -> None:
        """Make the fix that the audit proposes for the suspect in view."""
        row = self._row_in_view  # a removed instance is in view no more
        self._session.document.apply(acceptance_edit(self._workspace, self.fixes()))
        self._go_on_from(row)

    def toggle_kept(self) -> None:
        """Declare the label in view right as it is, or take that back."""
        suspect = self.in_view
        instance = self._scene.instance
        assert suspect and instance
        is_kept = self.status(suspect) is not Status.KEPT
        keep(self._workspace, suspect.image, instance, is_kept)
        self._session.document.announce_change([suspect.image])
        if is_kept:
            self._go_on_from(self._row_in_view)

    def _next_open_row(self) -> int | None:
        count = len(self.suspects)
        rows = ((self.row + step) % count for step in range(1, count + 1))
        return next((row for row in rows if self.is_open(self.suspects[row])), None)

    def _go_on_from(self, row: int | None) -> None:
        """Go to the next suspect, unless the user came upon this one while browsing."""
        if row == self.row and not self.is_open(self.suspects[self.row]):
            self.next()
