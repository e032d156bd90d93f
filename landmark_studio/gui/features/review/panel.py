"""The audit's suspects and findings, and how far their review has come."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QHeaderView, QWidget

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.assist.review import Status
from landmark_studio.gui.features.review.commands import named_points
from landmark_studio.gui.features.review.queue import Review
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.controls import (
    Line,
    button,
    column,
    heading,
    label,
    progress_bar,
    row,
)
from landmark_studio.gui.widgets.text_rows import TextRows
from landmark_studio.support.wording import counted

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

MOST_FINDINGS = 200  # the audit command lists all


class ReviewPanel(QWidget):
    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self._session = bench.session
        self._review: Review = bench.features["review.commands"].review
        self.counter, self.about = heading(""), Line(muted=True)
        self.bar = progress_bar(90)
        widths = {"Image": 0, "Points": 0, "Reason": 165, "Score": 50, "Status": 80}
        self.suspects = TextRows("Suspects", widths, self._cells, self._colour)
        self.findings = TextRows("Findings", {"Also found": 0}, lambda finding: [finding.text])
        self.findings.view.setWordWrap(True)
        self.findings.view.setShowGrid(True)
        self.findings.view.verticalHeader().setSectionResizeMode(
            QHeaderView.ResizeMode.ResizeToContents
        )
        self.empty = label(muted=True, wrap=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        titles = {
            "next-suspect": f"Next ({key_of('next-suspect')})",
            "accept": f"Accept ({key_of('accept')})",
            "keep": f"Keep ({key_of('keep')})",
            "accept-many": "Accept Many…",
            "audit": "Audit Again",
        }
        self.buttons = {
            id: button(title, partial(bench.commands.run, id)) for id, title in titles.items()
        }
        top = row(self.counter, self.bar, self.about, *self.buttons.values())
        top.setStretch(2, 1)
        lists = row(self.suspects.view, self.empty, self.findings.view)
        for index, share in enumerate((5, 5, 2)):
            lists.setStretch(index, share)
        layout = column(top, lists, margin=6)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        for id, widget in self.buttons.items():
            action = bench.commands.actions[id]
            action.enabledChanged.connect(widget.setEnabled)
            widget.setEnabled(action.isEnabled())
        self.suspects.view.setSelectionMode(self.suspects.view.SelectionMode.SingleSelection)
        self.suspects.view.selectionModel().currentRowChanged.connect(self._row_chosen)
        self.suspects.view.clicked.connect(lambda index: self._review.visit(index.row()))
        self.findings.view.clicked.connect(self._show_finding)
        self._review.listed.connect(self._list)
        self._review.decided.connect(self._count)
        self._review.visited.connect(self._follow)
        self._list()

    def showEvent(self, event: QShowEvent) -> None:
        self._review.begin()

    def _cells(self, suspect: Suspect) -> list[str]:
        image = suspect.image + f" ({suspect.number + 1})" * (suspect.number > 0)
        points, status = named_points(suspect, self._session.scheme), self._review.status(suspect)
        return [image, points, suspect.reason, f"{suspect.score:.1f}", status.value]

    def _colour(self, suspect: Suspect) -> QColor | None:
        is_open = self._review.status(suspect) is Status.OPEN
        return None if is_open else self.palette().placeholderText().color()

    def _list(self) -> None:
        review, bar = self._review, self.suspects.view.verticalScrollBar()
        findings, scrolled = review.audit.findings if review.audit else (), bar.value()
        self.suspects.show(review.suspects)
        self._follow()
        bar.setValue(scrolled)
        self.findings.show(findings[:MOST_FINDINGS])
        self.findings.view.setVisible(bool(findings))
        self.suspects.view.setVisible(bool(review.suspects))
        self.empty.setVisible(not review.suspects)
        self._count()

    def _count(self) -> None:
        review, audit = self._review, self._review.audit
        done, total = review.done, len(review.suspects)
        if review.job is not None:
            about, empty = "Auditing…", "Suspects appear here as they are found. Work on meanwhile."
        elif audit is not None and audit.is_complete:
            about = f"{counted(len(audit.scores), 'instance')} checked"
            empty = "No label looks wrong. The contact sheet shows each landmark across the set."
        else:
            about = review.error or "The audit was stopped"
            empty = review.error or "Audit Again starts it anew."
        self.counter.setText(f"{done:,} of {total:,} reviewed" if total else "")
        self.bar.setRange(0, max(total, 1))
        self.bar.setValue(done)
        self.bar.setVisible(total > 0)
        self.about.set_text(about)
        self.empty.setText(empty)
        self.suspects.view.viewport().update()

    def _follow(self) -> None:
        self.suspects.view.setCurrentIndex(self.suspects.index(self._review.row, 0))

    def _row_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and index.row() != self._review.row:
            self._review.visit(index.row())

    def _show_finding(self, index: QModelIndex) -> None:
        if images := self.findings.items[index.row()].images:
            self._session.show_next_of(images)
