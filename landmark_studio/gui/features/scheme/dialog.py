"""The dialog that changes the landmarks of a set with labels, and previews what that does."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QDialogButtonBox, QPlainTextEdit, QWidget

from landmark_studio.gui.features.scheme.editor import SchemeEditor
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import button, column, heading, problem_label, row
from landmark_studio.gui.widgets.dialogs import Dialog
from landmark_studio.gui.widgets.ui_thread import DelayedCall
from landmark_studio.labels import Points
from landmark_studio.locate.basics.geometry import procrustes_mean
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.support.wording import counted
from landmark_studio.tasks.scheme import change_scheme
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.scheme_changes.planning import SchemeReport
from landmark_studio.workspace.training_set import training_set

PREVIEW_DELAY_MS = 250
_IMAGES_AVERAGED = 100
_MOST_FILES_NAMED = 3
_NOTHING_YET = "Nothing yet. No file changes until you apply, and File > Restore takes it back."


class ChangeSchemeDialog(Dialog):
    """Calls `done` once the set has the new scheme, in which it must then be opened again."""

    def __init__(self, session: Session, done: Callable[[], object], parent: QWidget) -> None:
        super().__init__("Change landmarks", parent)
        self._session = session
        self._done = done
        self._is_applying = False
        self._previewing: Job | None = None
        self._preview_later = DelayedCall(self, self._start_preview, PREVIEW_DELAY_MS)

        self.editor = SchemeEditor(session.workspace.scheme)
        self.editor.changed.connect(self._changed)
        self.preview = QPlainTextEdit(readOnly=True)
        self.preview.setAccessibleName("What will change")
        self.preview.setFixedHeight(7 * self.fontMetrics().lineSpacing())
        self.problem = problem_label()
        self.editor.refused.connect(self.problem.setText)
        self.undo_button = button("Undo", self.editor.undo)
        buttons = self.button_box()
        self.apply_button = buttons.button(QDialogButtonBox.StandardButton.Ok)
        self.apply_button.setText("Apply")
        bottom = row(self.undo_button, self.problem, buttons)
        bottom.setStretch(1, 1)
        self.setLayout(
            column(self.editor, heading("What will change"), self.preview, bottom, margin=12)
        )
        self.resize(980, 660)
        self.editor.name.setFocus()
        self._changed()
        self._averaging = session.jobs.start(
            "Averaging the shapes",
            _mean_shape,
            session.workspace,
            done=self.editor.shape.set_mean,
            own_process=False,
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter ends the typing of a name, and must not also apply everything."""
        if event.matches(QKeySequence.StandardKey.Undo):
            self.editor.undo()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def accept(self) -> None:
        # The window's own workspace stays in the old scheme, in which its widgets still draw.
        workspace = self._session.workspace
        task = partial(change_scheme, workspace.path, self.editor.change, options=workspace.options)
        self._set_applying(True)
        self._session.jobs.start(
            "Changing the landmarks", task, done=self._applied, failed=self._failed
        )

    def done(self, result: int) -> None:
        if not self._is_applying:
            self._stop_preview()
            self._averaging.cancel()
            super().done(result)

    def _set_applying(self, is_applying: bool) -> None:
        self._is_applying = is_applying
        self.setEnabled(not is_applying)
        self.apply_button.setText("Applying…" if is_applying else "Apply")

    def _applied(self, report: SchemeReport) -> None:
        self._set_applying(False)
        super().accept()
        self._done()

    def _failed(self, error: StudioError) -> None:
        self._set_applying(False)
        self._show([f"This cannot be done. {error}"])
        self.problem.setText("Nothing was changed.")

    # The preview

    def _changed(self) -> None:
        self._stop_preview()
        self.problem.clear()
        self.undo_button.setEnabled(self.editor.can_undo)
        self.apply_button.setEnabled(False)
        if self.editor.change.sentences():
            self._show(["Checking the files…"])
            self._preview_later.postpone()
        else:
            self.preview.setPlainText(_NOTHING_YET)

    def _stop_preview(self) -> None:
        self._preview_later.stop()
        if self._previewing is not None:
            self._previewing.cancel()

    def _start_preview(self) -> None:
        self._previewing = self._session.jobs.start_task(
            "Checking the files",
            partial(change_scheme, change=self.editor.change, dry_run=True),
            self._session.workspace,
            done=self._show_report,
            failed=self._failed,
        )

    def _show_report(self, report: SchemeReport) -> None:
        names = ", ".join(path.name for path in report.files[:_MOST_FILES_NAMED])
        if len(report.files) > _MOST_FILES_NAMED:
            names = f"{counted(len(report.files), 'file')}, such as {names}"
        effect = f"This rewrites {names}." if names else "No label file changes."
        if report.lost_points:
            effect += f" It deletes {counted(report.lost_points, 'labelled point')}."
        self._show([effect, *report.notes])
        self.apply_button.setEnabled(True)

    def _show(self, lines: list[str]) -> None:
        self.preview.setPlainText("\n".join([" ".join(self.editor.change.sentences()), *lines]))


def _mean_shape(workspace: Workspace, progress: Progress) -> Points:
    samples = training_set(workspace, progress, most=_IMAGES_AVERAGED).samples
    shapes = [one.points for sample in samples for one in sample.instances if one.present.sum() > 1]
    if not shapes:
        return np.full((len(workspace.scheme), 2), np.nan)
    return procrustes_mean(np.array(shapes))
