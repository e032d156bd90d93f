"""The Evaluation panel: how far each method's points lie from the labels, and on which images."""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QComboBox

import landmark_studio as studio
from landmark_studio.analysis.evaluation.scores import ALL
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.evaluation.base_panel import MeasuringPanel
from landmark_studio.gui.features.evaluation.contents import (
    CHARTS,
    EvaluationContents,
    TableKind,
    evaluation_contents,
)
from landmark_studio.gui.features.images.panel import ImagesPanel
from landmark_studio.gui.features.opinions.commands import OpinionsFeature
from landmark_studio.gui.features.opinions.sources import OtherSources
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.controls import STRETCH, choice, column, refill, row
from landmark_studio.gui.widgets.dialogs import choose_file, choose_folder
from landmark_studio.locate import starter_model

HINT = (
    "Press Evaluate to measure each method against your labels.\n"
    "Every image is judged by a model that did not train on it."
)


class EvaluationSubject(StrEnum):
    """What is compared with the labels. The value is the title."""

    CROSS_VALIDATION = "Cross-validation"
    STARTER_MODEL = "Starter face model"
    MODEL_FILE = "Model file…"
    PREDICTIONS_FILE = "Predictions file…"
    PREDICTIONS_FOLDER = "Predictions folder…"


SUBJECTS = {each.value: each.value for each in EvaluationSubject}


class EvaluationPanel(MeasuringPanel):
    """Runs an evaluation, and opens the image behind any row or point that is clicked."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context, "Evaluation", "Evaluate", HINT)
        self._evaluate: Callable[..., Any] = studio.evaluate  # with the subject filled in
        self._subject_index = 0
        self._contents: EvaluationContents | None = None
        self._drawing: Job | None = None
        tables = {each.value: each.value for each in TableKind}
        self.subject = choice("What to evaluate", SUBJECTS, self._choose_subject)
        self.table_kind = choice("Table", tables, self._redraw)
        self.chart_kind = choice("Chart", {name: name for name in CHARTS}, self._redraw)
        self.group = choice("Group of landmarks", {"All landmarks": ALL}, self._redraw)
        self.subset = choice("Subset of images", {"All images": ALL}, self._redraw)
        self.against = choice("Compare with", {"Against the best": None}, self._compare_with)
        self._view_choices = (
            self.table_kind,
            self.against,
            self.group,
            self.subset,
            self.chart_kind,
        )
        controls = row(
            self.subject,
            self.run_button,
            self.options_button,
            STRETCH,
            *self._view_choices,
            self.export_button,
        )
        for box in (self.subject, *self._view_choices):
            box.setMinimumContentsLength(8)
            box.setMaximumWidth(170)
            controls.setStretchFactor(box, 100)
        for box in self._view_choices:
            box.hide()  # until there is a result
        layout = column(controls, self.body, self.caption, margin=4)
        layout.setSpacing(3)
        self.setLayout(layout)
        self.table.clicked.connect(self._open_row)
        self.table.activated.connect(self._open_row)
        self.chart.picked.connect(self._open_object)
        context.get(OtherSources).changed.connect(self._list_sources)
        self._list_sources()

    def _list_sources(self) -> None:
        """Offer each added source after the fixed subjects."""
        box = self.subject
        chosen = box.currentData()
        sources = self.context.get(OtherSources).ready
        refill(box, SUBJECTS | {source.name: str(source.choice.path) for source in sources})
        if box.currentData() != chosen:
            self._evaluate = studio.evaluate
        self._subject_index = box.currentIndex()

    def task(self) -> Callable[..., Any]:
        return partial(self._evaluate, protocol=self.protocol)

    def show_result(self) -> None:
        _offer(self.group, [name for name in self.result.groups if name != ALL])
        _offer(self.subset, [*self.result.subsets])
        _offer(self.against, [*self.result.shapes])
        for box in self._view_choices:
            box.setVisible(box.count() > 1)
        self._contents = None  # its rows lead to objects of the last result
        self._compare_with(self.against.currentData())

    def _compare_with(self, method: str | None) -> None:
        self.result = replace(self.result, against=method)  # so that exports follow the choice
        self._redraw()

    def _choose_subject(self, title: str) -> None:
        """`title` is that of an `EvaluationSubject`, or else the path of an added source."""
        subject = EvaluationSubject(title) if title in EvaluationSubject else None
        index = self.subject.currentIndex()
        self.subject.setCurrentIndex(self._subject_index)  # the user may yet cancel a dialog

        def evaluate(**arguments: Any) -> None:
            self._evaluate = partial(studio.evaluate, **arguments)
            self._subject_index = index
            self.subject.setCurrentIndex(index)
            self.run()

        def evaluate_and_load(path: Path) -> None:
            evaluate(predictions=path, bilbo=True)
            self.context.get(OpinionsFeature).load_predictions(path)

        if subject is EvaluationSubject.CROSS_VALIDATION:
            evaluate()
        elif subject is EvaluationSubject.STARTER_MODEL:
            evaluate(model=starter_model())
        elif subject is EvaluationSubject.MODEL_FILE:
            choose_file(self, "Evaluate a model file", lambda path: evaluate(model=path))
        elif subject is None:
            evaluate(predictions=Path(title), bilbo=True)
        elif subject is EvaluationSubject.PREDICTIONS_FOLDER:
            choose_folder(self, "Evaluate predictions made elsewhere", evaluate_and_load)
        else:
            choose_file(self, "Evaluate predictions made elsewhere", evaluate_and_load)

    def _redraw(self, _choice: object = None) -> None:
        """Work out the figures on a thread, since those of a large set would stall the window."""
        if self._drawing:
            self._drawing.cancel()
        kind = TableKind(self.table_kind.currentData())
        self.against.setVisible(kind is TableKind.DIFFERENCES)
        work = partial(
            evaluation_contents,
            self.result,
            kind=kind,
            group=self.group.currentData(),
            subset=self.subset.currentData(),
            chart=self.chart_kind.currentData(),
        )
        self._drawing = self.session.jobs.start("Drawing", work, done=self._show, own_process=False)

    def _show(self, contents: EvaluationContents) -> None:
        self._contents = contents
        self.show_figures(contents.table, contents.chart, contents.caption, self.result)
        self.context.get(ImagesPanel).offer_ranking("Evaluated error", contents.ranking)

    def _open_row(self, index: QModelIndex) -> None:
        number = self._contents.objects[index.row()] if self._contents else None
        if number is not None:
            self._open_object(number)

    def _open_object(self, number: int) -> None:
        if self._contents is not None:
            result = self.result
            self.session.viewer.show_instance(result.images[number], result.instances[number])


def _offer(box: QComboBox, names: list[str]) -> None:
    """Replace all entries but the first, and keep the choice if it is still there."""
    refill(box, {box.itemText(0): box.itemData(0)} | {name: name for name in names})
