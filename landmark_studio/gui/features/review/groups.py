"""Fixing many suspects at once: those that follow one other convention, or all that have a fix."""

from collections.abc import Iterable

from PySide6.QtCore import QObject

from landmark_studio.analysis.audit.report import Convention, Suspect
from landmark_studio.assist.review.decisions import InstanceId, id_of
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.gui.features.review.suspects import Fix


class SuspectGroups(QObject):
    """Opens the preview of a group's fixes, from which the user can accept them."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._context = context
        self._queue = context.get(ReviewQueue)

    @property
    def in_view(self) -> Convention | None:
        """The group that the suspect in view belongs to."""
        suspect = self._queue.in_view
        audit = self._queue.audit
        if suspect is None or audit is None:
            return None
        audited = self._queue.audited_id(suspect)
        return next((each for each in audit.conventions if audited in each.members), None)

    def open_fixes(self, group: Convention) -> list[Fix]:
        queue = self._queue
        members = set(group.members)
        return self._open_fixes(
            each for each in queue.suspects if queue.audited_id(each) in members
        )

    def preview(self, group: Convention) -> None:
        self._open_dialog(self.open_fixes(group), "Fix a Group", group.text)

    def preview_in_view(self) -> None:
        assert self.in_view is not None
        self.preview(self.in_view)

    def preview_all(self) -> None:
        self._open_dialog(self._open_fixes(self._queue.suspects), "Accept Many Proposals")

    def _open_fixes(self, suspects: Iterable[Suspect]) -> list[Fix]:
        """Return the fixes of the open suspects, most suspect first. Partners share one."""
        fixes: list[Fix] = []
        covered: set[InstanceId] = set()
        for suspect in sorted(suspects, key=lambda each: -each.score):
            fix = self._queue.mended_together(suspect)
            if fix and self._queue.is_open(suspect) and id_of(suspect) not in covered:
                fixes.append(fix)
                covered.update(map(id_of, fix))
        return fixes

    def _open_dialog(self, fixes: list[Fix], title: str, heading: str = "") -> None:
        from landmark_studio.gui.features.review.accept_dialog import AcceptDialog

        if not fixes:
            self._context.session.messages.tell("No open suspect has a proposal.")
            return
        AcceptDialog(self._context.session, fixes, self._context.page, title, heading).open()
