"""How far each method's points lie from the labels, and on which images."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QComboBox

import landmark_studio as studio
from landmark_studio.analysis.evaluation import figures
from landmark_studio.analysis.evaluation.scores import ALL, Evaluation
from landmark_studio.gui.features.evaluation.base_panel import MeasuringPanel
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.controls import choice, column, row
from landmark_studio.gui.widgets.dialogs import choose_file, choose_folder
from landmark_studio.labels.matching import known_mean
from landmark_studio.locate import starter_model
from landmark_studio.support.progress import Progress

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

HINT = (
    "Press Evaluate to measure each method against your labels.\n"
    "Every image is judged by a model that did not train on it."
)
SOURCES = {
    "Cross-validation": "folds",
    "Starter face model": "starter",
    "Model file…": "model",
    "Loaded predictions": "loaded",
    "Predictions file…": "file",
    "Predictions folder…": "folder",
}
TABLES = ("Methods", "Worst images", "Groups", "Landmarks", "Subsets", "TROLL passes")
CHARTS = {"Cumulative error": figures.cumulative_chart, "Improvement": figures.improvement_chart}
WORST_ROWS = 1000


@dataclass(frozen=True)
class Shown:
    """`rows` has the evaluation's object for each row of the table, where there is one."""

    table: figures.Table
    rows: list[int | None]
    chart: figures.Chart
    caption: str
    ranking: dict[str, float]


class EvaluationPanel(MeasuringPanel):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench, "Evaluation", "Evaluate", HINT)
        self._subject: dict[str, Any] = {}
        self._shown: Shown | None = None
        self._drawing: Job | None = None
        self._source = 0
        self.source = choice("What to evaluate", SOURCES, self._choose_source)
        self.table_kind = choice("Table", {name: name for name in TABLES}, self._redraw)
        self.chart_kind = choice("Chart", {name: name for name in CHARTS}, self._redraw)
        self.group = choice("Group of landmarks", {"All landmarks": ALL}, self._redraw)
        self.subset = choice("Subset of images", {"All images": ALL}, self._redraw)
        self._views = (self.table_kind, self.group, self.subset, self.chart_kind)
        for box in (self.source, *self._views):
            box.setMinimumContentsLength(8)
            box.setMaximumWidth(170)
            box.setVisible(box is self.source)
        left, right = (self.source, self.run_button, self.options_button), self.export_button
        controls = row(*left, None, *self._views, right)
        for box in (self.source, *self._views):
            controls.setStretchFactor(box, 100)
        layout = column(controls, self.body, self.caption, margin=4)
        layout.setSpacing(3)
        self.setLayout(layout)
        self.table.clicked.connect(self._open_row)
        self.table.activated.connect(self._open_row)
        self.chart.picked.connect(self._open)

    def task(self) -> Callable[..., Any]:
        return partial(studio.evaluate, protocol=self.protocol, **self._subject)

    def show_result(self) -> None:
        _offer(self.group, [name for name in self.result.groups if name != ALL])
        _offer(self.subset, [*self.result.subsets])
        for box in self._views:
            box.setVisible(box.count() > 1)
        self._shown = None  # its rows are those of the last result
        self._redraw()

    def _choose_source(self, kind: str) -> None:
        index, foreign = self.source.currentIndex(), self.bench.features["debugger.commands"]
        self.source.setCurrentIndex(self._source)  # until a file is chosen

        def use(**subject: Any) -> None:
            self._subject, self._source = subject, index
            self.source.setCurrentIndex(index)
            self.run()

        def use_predictions(path: Path) -> None:
            use(predictions=path, bilbo=True)
            foreign.load(path)

        if kind == "folds":
            use()
        elif kind == "starter":
            use(model=starter_model())
        elif kind == "loaded" and foreign.path:
            use(predictions=foreign.path, bilbo=True)
        elif kind == "model":
            choose_file(self, "Evaluate a model file", lambda path: use(model=path))
        else:
            choose = choose_folder if kind == "folder" else choose_file
            choose(self, "Evaluate predictions made elsewhere", use_predictions)

    def _redraw(self, *_: object) -> None:
        """In a thread, since the figures of a large set take longer than a frame."""
        if self._drawing:
            self._drawing.cancel()
        views = [box.currentData() for box in self._views]
        self._drawing = self.session.jobs.start(
            "Drawing", _figures, self.result, *views, done=self._show, in_process=False
        )

    def _show(self, shown: Shown) -> None:
        self._shown = shown
        self.rows.set_table(shown.table)
        self.chart.show_chart(shown.chart)
        self.set_caption(shown.caption, self.result)
        self.body.setCurrentWidget(self.figures)
        self.bench.images.offer_ranking("Evaluated error", shown.ranking)

    def _open_row(self, index: QModelIndex) -> None:
        if self._shown and (number := self._shown.rows[index.row()]) is not None:
            self._open(number)

    def _open(self, number: int) -> None:
        if self._shown:
            self.session.show(self.result.images[number])
            # Evaluation counts only the instances that have labels.
            labelled = [i for i in self.session.instances if i.confirmed().present.any()]
            for instance in labelled[self.result.instances[number] :][:1]:
                self.session.select(self.session.selected, instance.key)


def _offer(box: QComboBox, names: list[str]) -> None:
    """Replace all entries but the first, and keep the choice if it is still there."""
    chosen = box.currentData()
    while box.count() > 1:
        box.removeItem(1)
    for name in names:
        box.addItem(name, name)
    box.setCurrentIndex(max(0, box.findData(chosen)))


def _figures(
    evaluation: Evaluation, table: str, group: str, subset: str, chart: str, progress: Progress
) -> Shown:
    """A row that sums up many objects leads to the worst of them."""
    best, _ = evaluation.best_method, evaluation.all_notes  # cached here, off the UI thread

    def worst(errors: np.ndarray, subset: str = subset) -> int | None:
        rows = evaluation.measurable(subset=subset)
        rows = rows[np.isfinite(errors[rows])]
        return int(rows[errors[rows].argmax()]) if len(rows) else None

    def means(errors: np.ndarray) -> np.ndarray:
        return known_mean(errors[:, evaluation.groups[group]])

    errors = means(evaluation.errors[best])
    rows: list[int | None]
    if table in ("Methods", "Groups"):  # one table in the report, but too wide for the panel
        whole, split = (
            figures.method_table(evaluation, subset, group),
            len(figures.SCORE_COLUMNS) + 1,
        )
        kept = range(split) if table == "Methods" else [0, 1, *range(split, len(whole.header))]
        cells = [[line[i] for i in kept] for line in whole.rows]
        shown = figures.Table(table, [whole.header[i] for i in kept], cells)
        rows = [worst(means(each)) for each in evaluation.errors.values()]
    elif table == "Landmarks":
        shown = figures.landmark_table(evaluation, subset)
        rows = [worst(each) for each in evaluation.errors[best].T]
    elif table == "Subsets":
        shown = figures.subset_table(evaluation, group)
        rows = [worst(errors, name) for name in evaluation.subsets]
    elif table == "TROLL passes":
        shown = figures.pass_table(evaluation, subset)
        rows = [worst(means(each)) for each in evaluation.pass_errors]
    else:
        order = figures.worst_first(evaluation, best, group, subset)[:WORST_ROWS]
        shown, rows = figures.object_table(evaluation, order, group), order.tolist()
    ranking: dict[str, float] = {}
    for image, error in zip(
        evaluation.images, np.nan_to_num(errors, nan=np.inf).tolist(), strict=True
    ):
        ranking[image] = max(error, ranking.get(image, 0))
    lacking = {"Subsets": "Choose subsets under Options.", "TROLL passes": "TROLL was not run."}
    caption = f"{evaluation.title}, in {evaluation.unit}." if shown.rows else lacking.get(table, "")
    return Shown(shown, rows, CHARTS[chart](evaluation, group, subset), caption, ranking)
