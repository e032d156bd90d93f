"""What the evaluation and tuning panels share: a job, its options, and a table beside a chart."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QMenu,
    QSpinBox,
    QSplitter,
    QStackedWidget,
    QWidget,
)

import landmark_studio as studio
from landmark_studio.analysis.evaluation import figures
from landmark_studio.analysis.evaluation.evaluate import Protocol
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.gui.features.evaluation.figure_views import ChartView, TableRows, table_view
from landmark_studio.gui.features.files.outputs import write_if_allowed
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.controls import Line, button, column, label, row, tooltip
from landmark_studio.gui.widgets.dialogs import choose_file, choose_new_file
from landmark_studio.labels import Scheme
from landmark_studio.support.errors import StudioError

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

RULE_HINT = r"folder, a table, or a name pattern such as ^(\w+)_"


class MeasuringPanel(QWidget):
    """A subclass lays out these widgets, and gives `task` and `show_result`."""

    def __init__(self, bench: Bench, name: str, verb: str, hint: str) -> None:
        super().__init__()
        self.bench, self.session, self._name, self._verb = bench, bench.session, name, verb
        self.protocol = Protocol()
        self.result: Any = None
        self._job: Job | None = None
        self.run_button = button(verb, self._run_or_stop)
        self.options_button = button("Options…", self._ask_for_options)
        self.export_button = button("Export", lambda: None)
        self.export_button.setEnabled(False)
        menu = QMenu(self)
        for title, suffix in (("Report with Plots (HTML)…", ".html"), ("Figures (JSON)…", ".json")):
            menu.addAction(title, partial(self._ask_where_to_export, suffix))
        self.export_button.setMenu(menu)
        self.caption = Line(muted=True)
        self.caption.setMinimumHeight(self.caption.sizeHint().height())
        self.rows = TableRows()
        self.table, self.chart = table_view(f"{name} table", self.rows), ChartView(f"{name} chart")
        self._advice, self._hint = hint, label(hint, muted=True, wrap=True)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.figures = QSplitter(childrenCollapsible=False)
        self.figures.addWidget(self.table)
        self.figures.addWidget(self.chart.with_legend())
        self.figures.setSizes([4400, 5600])
        self.body = QStackedWidget()
        self.body.addWidget(self._hint)
        self.body.addWidget(self.figures)

    def task(self) -> Callable[..., Any]:
        raise NotImplementedError

    def show_result(self) -> None:
        raise NotImplementedError

    def set_caption(self, text: str, evaluation: Evaluation) -> None:
        """What does not fit the line is in its tooltip."""
        self.caption.set_text(" ".join([text, *evaluation.all_notes]))
        self.caption.setToolTip(tooltip("\n".join([text, *figures.captions(evaluation)])))

    def run(self) -> None:
        if self._job:
            self._job.cancel()
        try:
            task = self.task()
        except StudioError as error:
            self.session.complain(str(error))
            return

        def ended() -> None:
            if self._job is job:
                self._job = None
                self.run_button.setText(self._verb)
                self._hint.setText(self._advice)

        job = self._job = self.session.start_task(self._name, task, done=self._take, ended=ended)
        self.run_button.setText("Stop")
        self._hint.setText("Working in the background; the status bar shows the progress.")

    def _run_or_stop(self) -> None:
        if self._job:
            self._job.cancel()
        else:
            self.run()

    def _take(self, result: Any) -> None:
        self.result = result
        self.export_button.setEnabled(True)
        self.show_result()

    def _ask_for_options(self) -> None:
        dialog = ProtocolDialog(self, self.protocol, self.session.scheme)
        dialog.accepted.connect(lambda: self._use(dialog.protocol()))
        dialog.open()

    def _use(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.run()

    def _ask_where_to_export(self, suffix: str) -> None:
        suggestion = self.session.output_path(f"-{self._name.lower()}{suffix}")
        chosen = partial(write_if_allowed, self.session, self, self.export)
        choose_new_file(self, f"Export the {self._name.lower()}", chosen, suggestion)

    def export(self, path: Path, force: bool = False) -> None:
        task = partial(studio.write_report, result=self.result, path=path, force=force)
        self.session.start_task(
            "Exporting", task, done=lambda _: self.session.tell(f"Wrote {path}")
        )


class ProtocolDialog(QDialog):
    def __init__(self, parent: QWidget, protocol: Protocol, scheme: Scheme) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("How errors are measured")
        self._protocol = protocol
        self.points = _text_choice(
            protocol.points, [*scheme.groups], "All; or names, groups, NAME=A+B"
        )
        self.ruler = _text_choice(
            None if protocol.measure.ruler == "auto" else protocol.measure.ruler,
            ["pixels", "size", "box"],
            "The scheme's; or pixels, size, box, or A,B",
        )
        self.failure = QDoubleSpinBox(maximum=10_000, value=protocol.measure.failure)
        self.folds = QSpinBox(minimum=2, maximum=50, value=protocol.folds)
        self.group_by = _text_choice(protocol.group_by, ["folder"], RULE_HINT)
        self.subsets = _text_choice(protocol.subsets, ["folder"], RULE_HINT)
        form = QFormLayout()
        form.addRow("Landmarks", self.points)
        form.addRow("Normalising distance", self.ruler)
        form.addRow("Failure above", self.failure)
        form.addRow("Folds", self.folds)
        for title, rule in (("Keep in one fold", self.group_by), ("Subsets", self.subsets)):
            take = partial(_take_path, rule)
            browse = button(
                "Table…", partial(choose_file, self, "A CSV of image and subject", take)
            )
            browse.setAutoDefault(False)
            form.addRow(title, row(rule, browse))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Run", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        note = label("Near-duplicate images share a fold too.", muted=True)
        self.setLayout(column(form, note, buttons, margin=12))

    def protocol(self) -> Protocol:
        ruler, points, group_by, subsets = (
            box.currentText().strip() or None
            for box in (self.ruler, self.points, self.group_by, self.subsets)
        )
        measure, folds = studio.Measure(ruler or "auto", self.failure.value()), self.folds.value()
        return replace(
            self._protocol,
            points=points,
            measure=measure,
            folds=folds,
            group_by=group_by,
            subsets=subsets,
        )


def _text_choice(text: str | None, offered: list[str], hint: str) -> QComboBox:
    box = QComboBox(editable=True)
    box.addItems(["", *offered])
    box.setEditText(text or "")
    box.setMinimumWidth(box.fontMetrics().horizontalAdvance(RULE_HINT) + 44)
    if edit := box.lineEdit():
        edit.setPlaceholderText(hint)
    return box


def _take_path(box: QComboBox, path: Path) -> None:
    box.setEditText(str(path))
