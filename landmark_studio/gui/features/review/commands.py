"""The Review menu."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from landmark_studio.analysis.audit.report import Audit
from landmark_studio.assist.review.decisions import Status
from landmark_studio.assist.review.unlabelled_objects import ObjectStatus
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.outputs import choose_output
from landmark_studio.gui.features.images.panel import ImagesPanel
from landmark_studio.gui.features.individuals.commands import IndividualCommands
from landmark_studio.gui.features.review.further import FurtherSuspects, recent_finds
from landmark_studio.gui.features.review.groups import SuspectGroups
from landmark_studio.gui.features.review.heatmaps import AuditHeatmaps
from landmark_studio.gui.features.review.queue import NONE_VISITED, ReviewQueue
from landmark_studio.gui.features.review.stepping import LandmarkStepper
from landmark_studio.gui.features.review.suspect_layer import SuspectLayer
from landmark_studio.gui.features.review.unlabelled_layer import UnlabelledLayer
from landmark_studio.gui.widgets.commands import Command, key_of
from landmark_studio.support.wording import counted


class ReviewFeature(QObject):
    """Installs the review: its queue of suspects, its commands and its layers of the canvas."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._context = context
        self._queue = context.get(ReviewQueue)
        self._stepper = context.get(LandmarkStepper)
        self._objects = self._queue.unlabelled
        self._further = context.get(FurtherSuspects)
        self._groups = context.get(SuspectGroups)
        self._ranked_audit: Audit | None = None
        context.get(SuspectLayer)
        context.get(UnlabelledLayer)
        context.get(AuditHeatmaps)
        context.commands.add(self._commands())
        self._queue.listed.connect(self._suspects_listed)
        self._queue.exhausted.connect(self._report_end)
        self._objects.changed.connect(context.commands.refresh)

    def _commands(self) -> Iterator[Command]:
        queue = self._queue
        scheme = self._context.session.scene.scheme

        def is_kept() -> bool:
            if self._objects.status_in_view is ObjectStatus.DISMISSED:
                return True
            return queue.in_view is not None and queue.status(queue.in_view) is Status.KEPT

        def can_keep() -> bool:
            is_object = self._objects.status_in_view in (ObjectStatus.OPEN, ObjectStatus.DISMISSED)
            return is_object or queue.in_view is not None

        yield self._extended_accept()
        yield Command("next-suspect", "Review#go", "Next Suspect", self._next, keys=("Space",))
        yield Command(
            "previous-suspect",
            "Review#go",
            "Previous Suspect",
            self._previous,
            keys=("Shift+Space",),
            enabled=lambda: queue.suspects or self._objects.row,
        )
        yield Command(
            "further-suspects",
            "Review#go",
            "Go On Below the Threshold",
            self._further.list_more,
            keys=("M",),
            enabled=lambda: self._further.is_possible,
        )
        yield Command(
            "keep",
            "Review#decide",
            "Keep the Label",
            self._keep,
            keys=("K",),
            enabled=can_keep,
            checked=is_kept,
        )
        yield Command(
            "accept-many",
            "Review#decide",
            "Accept Many Proposals…",
            self._groups.preview_all,
            keys=("Shift+Return",),
            enabled=lambda: queue.decided_count < len(queue.suspects),
        )
        yield Command(
            "fix-group",
            "Review#decide",
            "Fix the Suspect's Group…",
            self._groups.preview_in_view,
            keys=("Ctrl+Return",),
            enabled=lambda: self._groups.in_view,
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
        queue = self._queue
        plain = self._context.commands.by_id["accept"]

        def accept() -> None:
            if self._objects.status_in_view is ObjectStatus.OPEN:
                self._objects.add()
            elif editor.has_proposals:
                plain.run()
            elif names := queue.switch:
                self._context.get(IndividualCommands).swap(
                    self._context.session.scene.image, *names
                )
            elif queue.fixes():
                queue.accept()
            elif queue.awaits_fix(queue.in_view):
                self._context.session.messages.tell("The audit is still looking for the fix.")
            else:
                self._context.session.messages.tell("No proposal: nothing was moved.")

        def can_accept() -> bool:
            is_object = self._objects.status_in_view is ObjectStatus.OPEN
            return is_object or editor.has_proposals or queue.awaits_decision

        return plain._replace(run=accept, enabled=can_accept)

    def _keep(self) -> None:
        if self._objects.row is None:
            self._queue.toggle_kept()
            return
        self._objects.toggle_dismissed()
        if self._objects.status_in_view is ObjectStatus.DISMISSED:
            self._next()

    def _next(self) -> None:
        """Go to the next suspect. The unlabelled objects have their turn after the last one."""
        queue = self._queue
        drawer = self._context.drawer
        if queue.row == NONE_VISITED and not drawer.current:
            drawer.open("review")
        is_objects_turn = self._objects.row is not None or not (queue.job or queue.has_open)
        row = self._objects.next_open_row() if is_objects_turn else None
        if row is None:
            queue.next()
        else:
            self._objects.visit(row)

    def _previous(self) -> None:
        if row := self._objects.row:
            self._objects.visit(row - 1)
        else:
            self._queue.previous()

    def _report_end(self) -> None:
        """Say that no suspect is open, and what the user can do now."""
        queue = self._queue
        session = self._context.session
        sentences = ["The audit found no suspects."]
        if queue.suspects:
            done = f"Done: {counted(len(queue.suspects), 'suspect')} reviewed."
            sentences = [done, recent_finds(queue)]
        if self._objects.next_open_row() is not None:
            sentences.append(f"{key_of('next-suspect')} goes to the objects without a label.")
        elif self._further.is_possible:
            sentences.append(f"{key_of('further-suspects')} goes on below the threshold.")
        if session.workspace.unsaved:
            sentences.append(f"{key_of('save')} saves the corrections.")
        session.messages.tell(" ".join(sentences))

    def _audit_again(self) -> None:
        drawer = self._context.drawer
        self._queue.start_audit(afresh=True)
        drawer.open(drawer.current or "review")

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
