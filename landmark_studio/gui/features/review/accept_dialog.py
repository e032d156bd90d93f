"""Accepting many of an audit's proposals at once, after a look at each."""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QSpinBox, QWidget

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.assist.review import Status, accepting
from landmark_studio.gui.canvas.markers import draw_markers, draw_plate
from landmark_studio.gui.canvas.tiles import Cut, TileGrid
from landmark_studio.gui.features.review.commands import draw_proposal
from landmark_studio.gui.features.review.queue import Review
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.controls import column, label, row
from landmark_studio.gui.widgets.theme import ACCENT, STYLES
from landmark_studio.support.wording import counted

AT_ONCE = 10


class Proposals(TileGrid):
    """A click leaves a proposal out, or takes it in again."""

    toggled = Signal()

    def __init__(self, session: Session, suspects: list[Suspect]) -> None:
        super().__init__(session, "Proposals", 160)
        self.suspects, self.chosen = suspects, np.ones(len(suspects), bool)
        self.empty_text = "No open suspect has a proposal."
        self.set_count(len(suspects))

    def key(self, index: int) -> Cut:
        suspect = self.suspects[index]
        longest = np.abs(np.subtract(suspect.labelled, suspect.proposed)).max()
        points = np.array([*suspect.labelled, *suspect.proposed])
        return Cut.around(suspect.image, points, 8 + longest * (2 if len(points) < 10 else 0.5))

    def caption(self, index: int) -> str:
        return self.suspects[index].image

    def draw_over(self, painter: QPainter, index: int, rect: QRect, cut: Cut) -> None:
        suspect = self.suspects[index]
        labelled, proposed = (cut.to_tile(xy, rect) for xy in (suspect.labelled, suspect.proposed))
        radius = 5 if len(labelled) < 10 else 2.5
        draw_markers(painter, labelled, STYLES["labels"], radius)
        draw_proposal(painter, labelled, proposed, radius)
        if self.chosen[index]:
            painter.setPen(QPen(ACCENT, 6))
            painter.drawRect(rect)
            return
        painter.fillRect(rect, QColor(0, 0, 0, 130))
        plate = QRect(rect.x() + 4, rect.y() + 4, 70, self.fontMetrics().height() + 4)
        draw_plate(painter, plate.toRectF())
        painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, "Left out")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := self.index_at(event.position())) is not None:
            self.chosen[index] ^= True
            self.toggled.emit()


class AcceptDialog(QDialog):
    def __init__(self, session: Session, review: Review, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        suspects = [s for s in review.suspects if s.proposed and review.status(s) is Status.OPEN]
        self.grid = Proposals(session, sorted(suspects, key=lambda suspect: -suspect.score))
        self.top = QSpinBox(maximum=len(suspects), value=len(suspects))
        self.top.setAccessibleName("How many of the most suspect to accept")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.button = buttons.addButton("", QDialogButtonBox.ButtonRole.AcceptRole)
        about = "Arrows lead from each label to its proposal. Click a picture to leave it out."
        first = row(label("Take the first"), self.top, None, buttons)
        self.setLayout(column(label(about, wrap=True), self.grid, first, margin=10))
        self.setWindowTitle("Accept Many Proposals")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(870, 620)
        self.top.valueChanged.connect(self._take_first)
        self.grid.toggled.connect(self._count)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._count()
        self.button.setDefault(True)
        self.button.setFocus()

    def _take_first(self, count: int) -> None:
        self.grid.chosen = np.arange(self.grid.count) < count
        self._count()

    def _count(self) -> None:
        count = int(self.grid.chosen.sum())
        self.button.setText(f"Accept {counted(count, 'Proposal')}")
        self.button.setEnabled(count > 0)
        self.grid.viewport().update()

    def accept(self) -> None:
        for widget in self.grid, self.top, self.button:
            widget.setEnabled(False)
        self._accept_from(list(compress(self.grid.suspects, self.grid.chosen)), 0, False)

    def _accept_from(self, chosen: list[Suspect], done: int, has_step: bool) -> None:
        """A few at a time, in one undo step, so that thousands neither stall nor outlast Cancel."""
        if not self.isVisible():
            return
        session, revision = self._session, self._session.workspace.revision
        edit = accepting(session.workspace, chosen[done : done + AT_ONCE])
        done = min(done + AT_ONCE, len(chosen))
        session.tell(f"Accepted {counted(done, 'proposal')}. {key_of('undo')} undoes all.")
        is_made = session.apply(replace(edit, title="Accept many proposals"), amend=has_step)
        if not is_made or done == len(chosen):
            super().accept()
            return
        self.button.setText(f"{done:,} of {len(chosen):,}")
        has_step |= session.workspace.revision != revision
        QTimer.singleShot(0, self, partial(self._accept_from, chosen, done, has_step))
