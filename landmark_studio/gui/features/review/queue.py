"""Going through an audit's suspects: one key for each."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal

from landmark_studio.analysis.audit.report import Audit, Suspect
from landmark_studio.assist import review
from landmark_studio.assist.review import Status
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace.address import WorkspaceAddress

if TYPE_CHECKING:
    from landmark_studio.assist.audits import Statuses
    from landmark_studio.gui.session.session import Session

Place = tuple[str, int]  # image, key


class Review(QObject):
    """The suspects in the order of review. As results stream in, those passed keep their rows."""

    listed = Signal()  # other suspects, or the audit started or ended
    decided = Signal()
    visited = Signal()  # the user was taken to a suspect

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._workspace = session, session.workspace
        self.audit: Audit | None = None
        self.suspects: Sequence[Suspect] = ()
        self.row = -1  # of the suspect that was visited last
        self.job: Job | None = None
        self.error = ""
        self._rows: dict[str, dict[int, int]] = {}  # by image and key
        self._statuses: dict[Place, Status] = {}
        self._changed: set[str] = set()  # images, since the audit read their labels
        self._is_waiting = False  # for a suspect to go to
        session.labels_changed.connect(self._labels_changed)
        session.image_changed.connect(self._image_changed)

    # The audit

    def begin(self) -> None:
        """Make sure that there is an audit, or that one is on its way."""
        if self.audit is None and self.job is None:
            self.start(afresh=False)

    def start(self, afresh: bool = True) -> None:
        from landmark_studio.assist.audits import audit_for_review

        def failed(error: StudioError) -> None:
            self.error = str(error)

        def ended() -> None:
            self.job = None
            self.listed.emit()
            if self._is_waiting and self.audit is not None:
                self.next()
            self._is_waiting = False

        self.audit, self.row, self.error = None, -1, ""
        self._changed.clear()
        self.job = self._session.jobs.start(
            "Auditing",
            audit_for_review,
            WorkspaceAddress.to(self._workspace),
            afresh,
            item=lambda item: self._adopt(*item),
            failed=failed,
            ended=ended,
        )
        self._list((), {})

    def _adopt(self, audit: Audit, statuses: Statuses) -> None:
        fresh = {(suspect.image, suspect.key): suspect for suspect in audit.suspects}
        decided, passed = {}, []
        for row, old in enumerate(self.suspects):
            place, status = (old.image, old.key), self.status(old)
            if status is not Status.OPEN:
                decided[place] = status
            if row <= self.row or status is not Status.OPEN:
                # What is on screen, or was acted on, must not change under the user's hands.
                new = fresh.pop(place, None)
                is_frozen = status is not Status.OPEN or row == self.row
                passed += [(row, old)] if is_frozen else [(row, new)] if new else []
        self.row = sum(row <= self.row for row, _ in passed) - 1
        self.audit = audit
        self._list([*(suspect for _, suspect in passed), *fresh.values()], {**statuses, **decided})
        if self._is_waiting and self._next_open() is not None:
            self.next()

    def _list(self, suspects: Sequence[Suspect], statuses: Statuses) -> None:
        self.suspects, self._statuses, self._rows = suspects, dict(statuses), {}
        for row, suspect in enumerate(suspects):
            self._rows.setdefault(suspect.image, {})[suspect.key] = row
        self._update(self._changed)
        self.listed.emit()

    # What was decided

    def status(self, suspect: Suspect) -> Status:
        return self._statuses.get((suspect.image, suspect.key), Status.OPEN)

    def doubts(self, image: str, key: int, landmark: int) -> bool:
        """Whether an open suspect names this point."""
        row = self._rows.get(image, {}).get(key)
        if row is None or self.status(self.suspects[row]) is not Status.OPEN:
            return False
        return landmark in self.suspects[row].landmarks

    @property
    def done(self) -> int:
        return sum(status is not Status.OPEN for status in self._statuses.values())

    def _labels_changed(self, images: Collection[str]) -> None:
        self._changed.update(images)
        self._update([*images, self._session.image])
        self.decided.emit()

    def _image_changed(self) -> None:
        image = self._session.image
        if image in self._rows:  # another program may have changed it
            self._labels_changed([image])

    def _update(self, images: Collection[str]) -> None:
        for image in self._rows.keys() & images:
            for key, row in self._rows[image].items():
                self._statuses[image, key] = review.status_of(self._workspace, self.suspects[row])

    # The suspect in view

    @property
    def row_in_view(self) -> int | None:
        session = self._session
        instance = session.instance if session.can_edit else None
        return None if instance is None else self._rows.get(session.image, {}).get(instance.key)

    @property
    def in_view(self) -> Suspect | None:
        return None if (row := self.row_in_view) is None else self.suspects[row]

    def offer(self) -> Suspect | None:
        """The suspect in view, cut down to the points that Enter would move."""
        suspect, instance = self.in_view, self._session.instance
        if not (suspect and suspect.proposed and instance) or self.status(suspect) is Status.KEPT:
            return None
        left = np.flatnonzero(review.unmoved(suspect, instance)).tolist()
        columns = ("landmarks", "labelled", "proposed")
        parts = {name: [getattr(suspect, name)[i] for i in left] for name in columns}
        return suspect._replace(**parts) if left else None  # type: ignore[arg-type]

    def visit(self, row: int) -> None:
        suspect, self.row, self._is_waiting = self.suspects[row], row, False
        self._session.show(suspect.image)
        self._session.select(suspect.landmarks[:1], suspect.key)
        self.visited.emit()

    def next(self) -> None:
        self.begin()
        self._is_waiting = False
        if (row := self._next_open()) is not None and (row != self.row_in_view or not self.job):
            self.visit(row)
        elif self.job is not None:
            self._is_waiting = True
        elif self.suspects:
            count = counted(len(self.suspects), "suspect")
            saving = f" {key_of('save')} saves the corrections." * bool(self._workspace.unsaved)
            self._session.tell(f"Done: {count} reviewed.{saving}")
        else:
            self._session.tell("The audit found no suspects.")

    def previous(self) -> None:
        """Decided or not, so that the user can look again."""
        self.visit((max(self.row, 0) - 1) % len(self.suspects))

    def _next_open(self) -> int | None:
        count = len(self.suspects)
        rows = ((self.row + step) % count for step in range(1, count + 1))
        return next((row for row in rows if self.status(self.suspects[row]) is Status.OPEN), None)

    def accept(self) -> None:
        offer = self.offer()
        assert offer is not None
        self._session.apply(review.accepting(self._workspace, [offer]))
        self._go_on()

    def toggle_kept(self) -> None:
        suspect, instance = self.in_view, self._session.instance
        assert suspect and instance
        kept = self.status(suspect) is not Status.KEPT
        review.keep(self._workspace, suspect.image, instance, kept)
        self._session.reload_labels([suspect.image])
        if kept:
            self._go_on()

    def _go_on(self) -> None:
        """Unless the user came upon this suspect while browsing."""
        if self.row_in_view == self.row and self.status(self.suspects[self.row]) is not Status.OPEN:
            self.next()
