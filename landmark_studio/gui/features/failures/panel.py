"""The Failures panel: the set's failed points by cause and by landmark, and their images."""

from dataclasses import replace

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QDoubleSpinBox, QTableView

from landmark_studio.analysis.causes.explanation import Cause
from landmark_studio.analysis.evaluation import failures
from landmark_studio.analysis.evaluation.failures import Failure
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.analysis.reports.tables import Cell, Table
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.debugger.base_panel import DebuggerPanel
from landmark_studio.gui.features.debugger.failure_count import FailureCount
from landmark_studio.gui.features.debugger.why.panel import WhyPanel
from landmark_studio.gui.features.evaluation.figure_views import FigureRows, figure_table
from landmark_studio.gui.features.images.panel import ImagesPanel
from landmark_studio.gui.widgets.controls import ElidedLine, button, label, row
from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES
from landmark_studio.support.wording import counted

FILTER_TITLE = "Failures"  # in the image list


class FailuresPanel(DebuggerPanel):
    """Has two tables of counts. The second divides one row of the first among the landmarks."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self.count = context.get(FailureCount)
        self._images = context.get(ImagesPanel)
        self._why = context.get(WhyPanel)
        self._evaluation: Evaluation | None = None  # that the tables show
        self._causes: list[Cause | None] = []  # for each row of the first; None is any cause
        self._cause: Cause | None = None  # that the second is for
        self._landmarks: list[int] = []  # for each row of the second
        self._listed: dict[str, Failure] = {}  # by image
        self._listed_method = ""
        self._listed_caption = ""
        self._visited_image = ""

        self.limit = QDoubleSpinBox(minimum=0.5, maximum=100, decimals=1)
        self.limit.setKeyboardTracking(False)
        self.limit.setSuffix("%")
        self.limit.setValue(self.scene.options.failure_limit)
        self.limit.setAccessibleName("Limit")
        self.limit.setToolTip("A point fails if it lies further from its label than this")
        self.limit.valueChanged.connect(lambda limit: self.viewer.set_options(failure_limit=limit))
        self.limit.editingFinished.connect(self.canvas.setFocus)
        self.caption = ElidedLine()
        self.show_all = button("List All Images", self._images.clear_filter)
        self.cause_rows = FigureRows()
        self.landmark_rows = FigureRows()
        self.by_cause = _count_table("Failures by cause", self.cause_rows)
        self.by_landmark = _count_table("Failures by landmark", self.landmark_rows)
        header = row(label("Limit"), self.limit, self.caption, self.show_all)
        header.setStretchFactor(self.caption, 1)
        tables = row(self.by_cause, self.by_landmark)
        tables.setSpacing(16)
        self.set_body(tables, header)

        for signal in (self.by_cause.clicked, self.by_cause.activated):
            signal.connect(self._cause_clicked)
        for signal in (self.by_landmark.clicked, self.by_landmark.activated):
            signal.connect(self._landmark_clicked)
        self.count.ended.connect(self.refresh_soon)
        self.viewer.order_changed.connect(self.refresh_soon)
        self.viewer.image_changed.connect(self._select_failure)

    @property
    def _is_listing(self) -> bool:
        return self._images.filter.currentData() == FILTER_TITLE

    def closed(self) -> None:
        self.count.pause()

    def show_scene(self) -> str:
        self.count.refresh()
        self.show_all.setVisible(self._is_listing)
        counts = self.count.result
        if counts is None:
            return self.count.status
        evaluation = counts.evaluation
        if evaluation is not self._evaluation:
            self._evaluation = evaluation
            self._show_causes(evaluation)
        objects = counted(len(evaluation.images), "object")
        summary = f"{evaluation.unit.removeprefix('% ')}; {objects}. Click a count for its images."
        caption = self._listed_caption if self._is_listing else " ".join([summary, *counts.notes])
        self.caption.set_text(self.count.status or caption)
        return "" if self._causes[1:] else "No point is further from its label than the limit."

    def _show_causes(self, evaluation: Evaluation) -> None:
        self._causes = [None, *failures.causes_found(evaluation)]
        table = failures.cause_table(evaluation)
        self.cause_rows.set_table(replace(table, header=_header("Failed points", evaluation)))
        self._show_landmarks(evaluation, self._cause if self._cause in self._causes else None)

    def _show_landmarks(self, evaluation: Evaluation, cause: Cause | None) -> None:
        self._cause = cause
        counts = failures.landmark_counts(evaluation, cause)
        self._landmarks = list(counts)
        names = evaluation.points.scheme.names
        rows: list[list[Cell]] = [[names[landmark], *each] for landmark, each in counts.items()]
        header = _header(failures.title_of(cause), evaluation)
        self.landmark_rows.set_table(Table("Failed points by landmark", header, rows))

    def _cause_clicked(self, index: QModelIndex) -> None:
        assert self._evaluation is not None
        self._show_landmarks(self._evaluation, self._causes[index.row()])
        self._list_images(self._evaluation, index.column(), None)

    def _landmark_clicked(self, index: QModelIndex) -> None:
        assert self._evaluation is not None
        self._list_images(self._evaluation, index.column(), self._landmarks[index.row()])

    def _list_images(self, evaluation: Evaluation, column: int, landmark: int | None) -> None:
        """List the images behind a count, and go to the worst. A row's name is no count."""
        if column == 0:
            return
        method = list(evaluation.causes)[column - 1]
        listed = failures.failures_by_image(evaluation, method, self._cause, landmark)
        if not listed:
            return
        which = [LAYER_STYLES[method].title]
        if landmark is not None:
            which.append(evaluation.points.scheme.names[landmark])
        images = counted(len(listed), "image")
        self._listed_caption = (
            f"{failures.title_of(self._cause)} ({', '.join(which)}): {images} listed, worst first."
        )
        self._listed = listed
        self._listed_method = method
        self._images.list_only(FILTER_TITLE, list(listed), "Worst first")
        self.viewer.show(next(iter(listed)))
        self._visited_image = ""
        self._select_failure()

    def _select_failure(self) -> None:
        """On coming to a listed image, select the point that it is listed for."""
        scene = self.scene
        failure = self._listed.get(scene.image)
        is_new = scene.image != self._visited_image
        self._visited_image = scene.image
        if not (failure and is_new and self._is_listing and failure.landmark in scene.scheme.names):
            return
        keys = scene.labelled_keys
        if failure.instance < len(keys):
            landmark = scene.scheme.names.index(failure.landmark)
            self._why.ask(keys[failure.instance], landmark, self._listed_method)


def _header(first: str, evaluation: Evaluation) -> list[str]:
    return [first, *(LAYER_STYLES[method].title for method in evaluation.causes)]


def _count_table(name: str, rows: FigureRows) -> QTableView:
    view = figure_table(name, rows)
    view.setSelectionBehavior(QTableView.SelectionBehavior.SelectItems)
    view.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
    return view
