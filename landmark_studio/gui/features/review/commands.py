"""The Review menu."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from landmark_studio.analysis.audit.report import Audit
from landmark_studio.assist.decisions import Status
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.outputs import choose_output
from landmark_studio.gui.features.images.panel import ImagesPanel
from landmark_studio.gui.features.review.queue import NONE_VISITED, ReviewQueue
from landmark_studio.gui.features.review.stepping import LandmarkStepper
from landmark_studio.gui.features.review.suspect_layer import SuspectLayer
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.support.wording import counted


class ReviewFeature(QObject):
    """Installs the review: its queue of suspects, its commands and its layers of the canvas."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._context = context
        self._queue = context.get(ReviewQueue)
        self._stepper = context.get(LandmarkStepper)
        self._ranked_audit: Audit | None = None
        context.get(SuspectLayer)
        context.commands.add(self._commands())
        self._queue.listed.connect(self._suspects_listed)

    def _commands(self) -> Iterator[Command]:
        queue = self._queue
        scheme = self._context.session.scene.scheme

        def is_kept() -> bool:
            return queue.in_view is not None and queue.status(queue.in_view) is Status.KEPT

        yield self._extended_accept()
        yield Command("next-suspect", "Review#go", "Next Suspect", self._next, keys=("Space",))
        yield Command(
            "previous-suspect",
            "Review#go",
            "Previous Suspect",
            queue.previous,
            keys=("Shift+Space",),
            enabled=lambda: queue.suspects,
        )
        yield Command(
            "keep",
            "Review#decide",
            "Keep the Label",
            queue.toggle_kept,
            keys=("K",),
            enabled=lambda: queue.in_view,
            checked=is_kept,
        )
        yield Command(
            "accept-many",
            "Review#decide",
            "Accept Many Proposals…",
            self._accept_many,
            keys=("Shift+Return",),
            enabled=lambda: queue.decided_count < len(queue.suspects),
        )
        yield Command(
            "step-landmark",
            "Review#look",
            "Step One Landmark Through the Images",
            self._stepper.toggle,
            keys=("L",),
            enabled=lambda: len(scheme) > 0,
            checked=lambda: self._stepper.is_on,
        )
        yield Command(
            "audit", "Review#audit", "Audit Again", self._audit_again, enabled=lambda: not queue.job
        )
        yield Command(
            "history", "Review#audit", "Export the History of Corrections…", self._export_history
        )

    def _extended_accept(self) -> Command:
        """Return the Edit menu's Accept, which also takes the audit's proposal for a suspect."""
        editor = self._context.session.editor

        def accept() -> None:
            if editor.has_proposals:
                editor.accept()
            else:
                self._queue.accept()

        def can_accept() -> bool:
            return editor.has_proposals or self._queue.proposal() is not None

        return self._context.commands.by_id["accept"]._replace(run=accept, enabled=can_accept)

    def _next(self) -> None:
        drawer = self._context.drawer
        if self._queue.row == NONE_VISITED and not drawer.current:
            drawer.open("review")
        self._queue.next()

    def _audit_again(self) -> None:
        drawer = self._context.drawer
        self._queue.start_audit(afresh=True)
        drawer.open(drawer.current or "review")

    def _accept_many(self) -> None:
        from landmark_studio.gui.features.review.accept_dialog import AcceptDialog

        AcceptDialog(self._context.session, self._queue, self._context.page).open()

    def _export_history(self) -> None:
        from landmark_studio.tasks.history import export_history

        session = self._context.session

        def write(out: Path, force: bool) -> None:
            def done(count: int) -> None:
                session.messages.tell(f"Wrote {counted(count, 'correction')}: {out}")

            export = partial(export_history, session.workspace, out, force=force)
            session.jobs.start("Exporting the history", export, done=done, own_process=False)

        choose_output(self._context, "Export the History of Corrections", "-corrections.csv", write)

    def _suspects_listed(self) -> None:
        audit = self._queue.audit
        if audit is not None and audit.is_complete and audit is not self._ranked_audit:
            self._ranked_audit = audit
            # In reverse, so that an image with several suspects gets the highest score.
            scores = {suspect.image: suspect.score for suspect in reversed(audit.suspects)}
            self._context.get(ImagesPanel).offer_ranking("Suspects first", scores)
        self._context.commands.refresh()
