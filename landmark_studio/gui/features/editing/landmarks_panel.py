"""The panel that lists the current instance's landmarks, and finds them by name or part."""

from functools import partial

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex
from PySide6.QtWidgets import QWidget

from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.editing.landmark_rows import (
    NAME_COLUMN,
    DistanceColumn,
    LandmarkRows,
    Line,
    lines_for,
    listed_parts,
)
from landmark_studio.gui.features.editing.landmark_table import LandmarkTable
from landmark_studio.gui.session.display import COMMON_METHODS
from landmark_studio.gui.session.scene import Scene
from landmark_studio.gui.widgets.controls import ElidedLine, checkbox, column, heading, row
from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES, METHOD_LAYERS
from landmark_studio.gui.widgets.preferences import recall, remember
from landmark_studio.gui.widgets.search_box import SearchBox
from landmark_studio.gui.widgets.ui_thread import DelayedCall
from landmark_studio.labels import Points

LAG_MS = 55  # the table lags behind the canvas, whose overlays would otherwise wait for it


class LandmarksPanel(QWidget):
    """The landmark table at the right of the window. Its selection is that of the canvas."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        session = context.session
        self._scene = session.scene
        self._viewer = session.viewer
        self._editor = session.editor
        self._is_refreshing = False
        self._lines: list[Line] = []
        self.rows = LandmarkRows(session.scene, self._model_columns())
        self.table = LandmarkTable(self.rows)
        self.table.selectionModel().selectionChanged.connect(self._rows_chosen)
        self.table.doubleClicked.connect(self._take_point)
        self.summary = ElidedLine(muted=True)
        self.search = SearchBox("Search landmarks", context.canvas)
        self.search.setToolTip("Part of a name, a part or a number. Enter selects what is found.")
        self.search.textChanged.connect(self._list_again)
        self.search.returnPressed.connect(self._select_found)
        self.by_part = checkbox("By part", self._group_by_part)
        self.by_part.setToolTip(
            "List the landmarks under their parts, such as the eyes or the left side"
        )
        self.by_part.setChecked(recall("landmarks_by_part", True))
        title = row(heading("Landmarks"), self.summary)
        title.setStretchFactor(self.summary, 1)
        top = column(title, row(self.search, self.by_part), margin=8)
        layout = column(top, self.table, self.table.column_bar)
        layout.setSpacing(0)
        self.setLayout(layout)
        self._refresh_later = DelayedCall(self, self.refresh, LAG_MS)
        session.document.labels_changed.connect(self.refresh)
        session.viewer.selection_changed.connect(self.refresh)
        session.viewer.options_changed.connect(self.refresh)
        session.viewer.image_changed.connect(self._refresh_later.request)
        session.viewer.prediction_changed.connect(self._refresh_later.request)
        self._list_landmarks()

    @property
    def is_settled(self) -> bool:
        return not self._refresh_later.isActive()

    def add_column(self, layer: str, distances: DistanceColumn) -> None:
        """Give a feature's own layer a column. Call `refresh` when its points have changed."""
        self.rows.columns[layer] = distances
        self.refresh()

    def remove_column(self, layer: str) -> None:
        self.rows.columns.pop(layer, None)
        self.refresh()

    def refresh(self) -> None:
        """Read the scene again."""
        self._is_refreshing = True
        self.rows.refresh(self._lines)
        self.table.fit_rows()
        self._show_selection()
        self._is_refreshing = False
        self.summary.set_text(self._summary())

    def _summary(self) -> str:
        scene = self._scene
        if scene.instance is None:
            return "No instance in this image"
        if len(scene.instances) == 1:
            return "pixels from the label"
        if scene.instance.track:
            return f"of {scene.instance.track}, in pixels"
        keys = [instance.key for instance in scene.instances]
        return f"of instance {keys.index(scene.instance.key) + 1} of {len(keys)}, in pixels"

    # The columns

    def _model_columns(self) -> dict[str, DistanceColumn]:
        def column_for(layer: str, method: str) -> DistanceColumn:
            points = partial(self._points_of, method)
            return DistanceColumn(LAYER_STYLES[layer], points, partial(self._take_result, method))

        best = column_for("disagreement", "")._replace(limit=Scene.disagreeing_distance)
        return {"disagreement": best} | {name: column_for(name, name) for name in METHOD_LAYERS}

    def _points_of(self, method: str) -> Points | None:
        scene = self._scene
        if scene.prediction is None or scene.result is None:
            return None
        return scene.prediction.points_of(scene.result, method)

    def _take_result(self, method: str) -> None:
        if self._editor.has_result:
            self._editor.take_result(method, whole_shape=False)

    def _take_point(self, index: QModelIndex) -> None:
        if index.column() != NAME_COLUMN and not self.rows.lines[index.row()].heading:
            self.rows.column_at(index.column()).take()

    # Searching and grouping

    def _list_landmarks(self) -> None:
        scheme = self._scene.scheme
        self._lines = lines_for(scheme, self.search.text(), self.by_part.isChecked())
        self.by_part.setHidden(len(listed_parts(scheme)) < 2)
        # Room for the columns of Compare, so that the canvas keeps its width in every view.
        columns = sum(self.table.width_for(LAYER_STYLES[name].title) for name in COMMON_METHODS)
        scroll_bar = self.table.verticalScrollBar().sizeHint().width()
        self.table.setMinimumWidth(self.table.names_width() + columns + scroll_bar)

    def _list_again(self) -> None:
        self._list_landmarks()
        self.refresh()

    def _group_by_part(self, by_part: bool) -> None:
        remember("landmarks_by_part", by_part)
        self._list_again()

    def _select_found(self) -> None:
        if self.search.text():
            self._viewer.select(sorted({each for line in self._lines for each in line.landmarks}))

    # The selection

    def _show_selection(self) -> None:
        rows = self.rows
        selected = set(self._scene.selected)
        wanted = {
            row
            for row, line in enumerate(rows.lines)
            if not line.heading and line.landmarks[0] in selected
        }
        if wanted == self._chosen_rows():
            return
        selection = QItemSelection()
        for number in wanted:
            selection.select(rows.index(number, 0), rows.index(number, len(rows.methods)))
        replace_all = QItemSelectionModel.SelectionFlag.ClearAndSelect
        self.table.selectionModel().select(selection, replace_all)
        if 0 < len(wanted) < len(self._scene.scheme):
            for number in (max(wanted), min(wanted)):  # as many as fit, from the first on
                self.table.scrollTo(rows.index(number, NAME_COLUMN))

    def _chosen_rows(self) -> set[int]:
        return {index.row() for index in self.table.selectionModel().selectedIndexes()}

    def _rows_chosen(self) -> None:
        if not self._is_refreshing:
            lines = [self.rows.lines[row] for row in self._chosen_rows()]
            self._viewer.select(sorted({each for line in lines for each in line.landmarks}))
