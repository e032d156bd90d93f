"""The Review panel: the audit's suspects and findings, and how far their review has come."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QPushButton, QWidget

from landmark_studio.analysis.audit.report import Convention, Finding, Suspect
from landmark_studio.assist.review.unlabelled_objects import ObjectStatus
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.further import recent_finds
from landmark_studio.gui.features.review.groups import SuspectGroups
from landmark_studio.gui.features.review.queue import NONE_VISITED, ReviewQueue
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
OBJECT_WIDTHS = {"Objects without a label": FLEXIBLE, "Status": 80}
CELL_PADDING = 12


class ReviewPanel(QWidget):
    """Lists the suspects, and beside them groups, findings and the objects without a label."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._viewer = context.session.viewer
        self._queue = context.get(ReviewQueue)
        self._objects = self._queue.unlabelled
        self._groups = context.get(SuspectGroups)
        self.counter = heading("")
        self.about = ElidedLine(muted=True)
        self.bar = progress_bar(90)
        self.empty = centred_message()

        self.suspects = TextRows("Suspects", COLUMN_WIDTHS, self._cells, self._colour)
        self.suspects.view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.suspects.view.selectionModel().currentRowChanged.connect(self._row_chosen)
        self.suspects.view.clicked.connect(lambda index: self._queue.visit(index.row()))

        self.findings = TextRows(
            "Findings", {"Also found": FLEXIBLE}, self._finding_cells, self._finding_colour
        )
        self.findings.view.setShowGrid(True)
        self.findings.view.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        row_header = self.findings.view.verticalHeader()
        row_header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.findings.view.clicked.connect(self._show_finding)

        # Its items are row numbers.
        self.objects = TextRows("Objects", OBJECT_WIDTHS, self._object_cells, self._object_colour)
        self.objects.view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.objects.view.selectionModel().currentRowChanged.connect(self._object_chosen)
        self.objects.view.clicked.connect(lambda index: self._objects.visit(index.row()))
        self.beside = QWidget()
        self.beside.setLayout(column(self.findings.view, self.objects.view))

        self.finds = ElidedLine()
        more = f"Go On Below the Threshold ({key_of('further-suspects')})"
        self.more = _command_button(context.commands, "further-suspects", more)
        end_of_list = row(self.finds, self.more)
        end_of_list.setStretchFactor(self.finds, 1)

        top = row(self.counter, self.bar, self.about, *_buttons(context.commands))
        top.setStretchFactor(self.about, 1)
        ranking = column(self.suspects.view, self.empty, end_of_list)
        ranking.setStretchFactor(self.suspects.view, 1)
        ranking.setStretchFactor(self.empty, 1)
        lists = row()
        lists.addLayout(ranking, stretch=5)
        lists.addWidget(self.beside, stretch=2)
        layout = column(top, lists, margin=6)
        layout.setStretchFactor(lists, 1)
        self.setLayout(layout)
        self._queue.listed.connect(self._show_lists)
        self._queue.decided.connect(self._show_progress)
        self._queue.visited.connect(self._highlight_visited)
        self._objects.changed.connect(self._highlight_visited)
        self._show_lists()

    def showEvent(self, event: QShowEvent) -> None:
        self._queue.ensure_audit()

    def _cells(self, suspect: Suspect) -> list[str]:
        image = suspect.image
        if suspect.number > 0:
            image += f" ({suspect.number + 1})"
        points = named_points(suspect, self._viewer.scene.scheme)
        status = self._queue.status(suspect)
        return [image, points, self._queue.verdict(suspect), f"{suspect.score:.1f}", status.value]

    def _colour(self, suspect: Suspect) -> QColor | None:
        return None if self._queue.is_open(suspect) else self.palette().placeholderText().color()

    def _finding_cells(self, finding: Finding | Convention) -> list[str]:
        if isinstance(finding, Finding):
            advice = "\nEach click goes to the next." if len(finding.images) > 1 else ""
            return [finding.text + advice]
        count = len(self._groups.open_fixes(finding))
        advice = f"Click to see {counted(count, 'proposal')}." if count else "None is left to fix."
        return [f"{finding.text}\n{advice}"]

    def _finding_colour(self, finding: Finding | Convention) -> QColor | None:
        return self.palette().link().color() if isinstance(finding, Convention) else None

    def _object_cells(self, row: int) -> list[str]:
        return [self._objects.objects[row].image, self._objects.status(row).value]

    def _object_colour(self, row: int) -> QColor | None:
        is_open = self._objects.status(row) is ObjectStatus.OPEN
        return None if is_open else self.palette().placeholderText().color()

    def _fit_reasons(self) -> None:
        verdicts = {suspect.verdict for suspect in self._queue.suspects}
        widths = [self.fontMetrics().horizontalAdvance(text) + CELL_PADDING for text in verdicts]
        place = list(COLUMN_WIDTHS).index("Reason")
        self.suspects.view.setColumnWidth(place, max([COLUMN_WIDTHS["Reason"], *widths]))

    def _show_lists(self) -> None:
        queue = self._queue
        scroll_bar = self.suspects.view.verticalScrollBar()
        scrolled_to = scroll_bar.value()
        self.suspects.set_items(queue.suspects)
        self._fit_reasons()
        self.objects.set_items(range(len(self._objects.objects)))
        self._highlight_visited()
        scroll_bar.setValue(scrolled_to)
        audit = queue.audit
        findings = [*audit.conventions, *audit.findings[:MOST_FINDINGS]] if audit else []
        self.findings.set_items(findings)
        self.findings.view.setVisible(bool(findings))
        self.objects.view.setVisible(bool(self._objects.objects))
        self.beside.setVisible(bool(findings or self._objects.objects))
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
        self.finds.set_text(recent_finds(queue))
        for rows in (self.suspects, self.findings, self.objects):
            rows.view.viewport().update()

    def _highlight_visited(self) -> None:
        """Highlight the suspect or the object that was visited last."""
        object_row = self._objects.row
        suspect_row = self._queue.row if object_row is None else NONE_VISITED
        self.suspects.view.setCurrentIndex(self.suspects.index(suspect_row, 0))
        shown_row = NONE_VISITED if object_row is None else object_row
        self.objects.view.setCurrentIndex(self.objects.index(shown_row, 0))

    def _object_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and index.row() != self._objects.row:
            self._objects.visit(index.row())

    def _row_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and index.row() != self._queue.row:
            self._queue.visit(index.row())

    def _show_finding(self, index: QModelIndex) -> None:
        finding = self.findings.items[index.row()]
        if isinstance(finding, Convention):
            self._groups.preview(finding)
        elif finding.images:
            self._viewer.show_next_of(finding.images)


def _buttons(commands: CommandRegistry) -> Iterator[QPushButton]:
    """Yield buttons for the review's commands."""
    titles = {
        "next-suspect": f"Next ({key_of('next-suspect')})",
        "accept": f"Accept ({key_of('accept')})",
        "keep": f"Keep ({key_of('keep')})",
        "accept-many": "Accept Many…",
        "audit": "Audit Again",
    }
    for command_id, title in titles.items():
        yield _command_button(commands, command_id, title)


def _command_button(commands: CommandRegistry, command_id: str, title: str) -> QPushButton:
    """Make a button that is enabled whenever its command is."""
    widget = button(title, partial(commands.run, command_id))
    action = commands.actions[command_id]
    action.enabledChanged.connect(widget.setEnabled)
    widget.setEnabled(action.isEnabled())
    return widget
