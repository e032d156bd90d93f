"""The Review panel: the audit's suspects and findings, and how far their review has come."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QPushButton, QWidget

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.gui.features.review.suspects import named_points
from landmark_studio.gui.widgets.commands import CommandRegistry, key_of
from landmark_studio.gui.widgets.controls import (
    ElidedLine,
    button,
    centred_message,
    column,
    heading,
    progress_bar,
    row,
)
from landmark_studio.gui.widgets.text_rows import FLEXIBLE, TextRows
from landmark_studio.support.wording import counted

MOST_FINDINGS = 200  # the audit command lists all
COLUMN_WIDTHS = {"Image": FLEXIBLE, "Points": FLEXIBLE, "Reason": 165, "Score": 50, "Status": 80}


class ReviewPanel(QWidget):
    """Lists the suspects, and beside them the findings: faults that no move of a point mends."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._viewer = context.session.viewer
        self._queue = context.get(ReviewQueue)
        self.counter = heading("")
        self.about = ElidedLine(muted=True)
        self.bar = progress_bar(90)
        self.empty = centred_message()

        self.suspects = TextRows("Suspects", COLUMN_WIDTHS, self._cells, self._colour)
        self.suspects.view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.suspects.view.selectionModel().currentRowChanged.connect(self._row_chosen)
        self.suspects.view.clicked.connect(lambda index: self._queue.visit(index.row()))

        self.findings = TextRows("Findings", {"Also found": FLEXIBLE}, lambda each: [each.text])
        self.findings.view.setWordWrap(True)
        self.findings.view.setShowGrid(True)
        row_header = self.findings.view.verticalHeader()
        row_header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.findings.view.clicked.connect(self._show_finding)

        top = row(self.counter, self.bar, self.about, *_buttons(context.commands))
        top.setStretchFactor(self.about, 1)
        lists = row()
        lists.addWidget(self.suspects.view, stretch=5)
        lists.addWidget(self.empty, stretch=5)
        lists.addWidget(self.findings.view, stretch=2)
        layout = column(top, lists, margin=6)
        layout.setStretchFactor(lists, 1)
        self.setLayout(layout)
        self._queue.listed.connect(self._show_lists)
        self._queue.decided.connect(self._show_progress)
        self._queue.visited.connect(self._highlight_visited)
        self._show_lists()

    def showEvent(self, event: QShowEvent) -> None:
        self._queue.ensure_audit()

    def _cells(self, suspect: Suspect) -> list[str]:
        image = suspect.image
        if suspect.number > 0:
            image += f" ({suspect.number + 1})"
        points = named_points(suspect, self._viewer.scene.scheme)
        status = self._queue.status(suspect)
        return [image, points, suspect.reason, f"{suspect.score:.1f}", status.value]

    def _colour(self, suspect: Suspect) -> QColor | None:
        return None if self._queue.is_open(suspect) else self.palette().placeholderText().color()

    def _show_lists(self) -> None:
        queue = self._queue
        scroll_bar = self.suspects.view.verticalScrollBar()
        scrolled_to = scroll_bar.value()
        self.suspects.set_items(queue.suspects)
        self._highlight_visited()
        scroll_bar.setValue(scrolled_to)
        findings = queue.audit.findings if queue.audit else ()
        self.findings.set_items(findings[:MOST_FINDINGS])
        self.findings.view.setVisible(bool(findings))
        self.suspects.view.setVisible(bool(queue.suspects))
        self.empty.setVisible(not queue.suspects)
        self._show_progress()

    def _show_progress(self) -> None:
        queue = self._queue
        if queue.job is not None:
            about = "Auditing…"
            empty = "Suspects appear here as they are found. Work on meanwhile."
        elif queue.audit is not None and queue.audit.is_complete:
            about = f"{counted(len(queue.audit.scores), 'instance')} checked"
            empty = "No label looks wrong. The contact sheet shows each landmark across the set."
        else:
            about = queue.error or "The audit was stopped"
            empty = queue.error or "Audit Again starts it anew."
        done = queue.decided_count
        total = len(queue.suspects)
        self.counter.setText(f"{done:,} of {total:,} reviewed" if total else "")
        self.bar.setRange(0, max(total, 1))
        self.bar.setValue(done)
        self.bar.setVisible(total > 0)
        self.about.set_text(about)
        self.empty.setText(empty)
        self.suspects.view.viewport().update()

    def _highlight_visited(self) -> None:
        self.suspects.view.setCurrentIndex(self.suspects.index(self._queue.row, 0))

    def _row_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and index.row() != self._queue.row:
            self._queue.visit(index.row())

    def _show_finding(self, index: QModelIndex) -> None:
        images = self.findings.items[index.row()].images
        if images:
            self._viewer.show_next_of(images)


def _buttons(commands: CommandRegistry) -> Iterator[QPushButton]:
    """Yield buttons for the review's commands, each enabled whenever its command is."""
    titles = {
        "next-suspect": f"Next ({key_of('next-suspect')})",
        "accept": f"Accept ({key_of('accept')})",
        "keep": f"Keep ({key_of('keep')})",
        "accept-many": "Accept Many…",
        "audit": "Audit Again",
    }
    for command_id, title in titles.items():
        widget = button(title, partial(commands.run, command_id))
        action = commands.actions[command_id]
        action.enabledChanged.connect(widget.setEnabled)
        widget.setEnabled(action.isEnabled())
        yield widget
