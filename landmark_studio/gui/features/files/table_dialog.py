"""How to read an ambiguous table, with the points drawn as each choice would read them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from landmark_studio.formats import AmbiguousTable, OpenOptions, open_source
from landmark_studio.formats.table_layout import TableLayout
from landmark_studio.gui.canvas.insets import draw_caption
from landmark_studio.gui.canvas.markers import draw_markers
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.features.files.source_dialog import ORIGINS
from landmark_studio.gui.session.prefetch import Prefetcher
from landmark_studio.gui.session.pyramid import Picture, Tone
from landmark_studio.gui.widgets.controls import column, label, row
from landmark_studio.gui.widgets.theme import CANVAS, STYLES
from landmark_studio.labels import Points
from landmark_studio.support.errors import StudioError

CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "y_axis": (
        "y counts",
        {"down": "Down from the top", "up": "Up from the bottom", "centre": "Up from the middle"},
    ),
    "columns": ("Order", {"xyxy": "x, y, x, y", "xxyy": "All x, then all y", "yxyx": "y, x, y, x"}),
    "units": ("Units", {"pixels": "Pixels", "fractions": "Fractions of the image"}),
    "origin": ("Origin", ORIGINS),
}
COUNTS = {
    "image": ("Image column", 1),
    "first": ("First coordinate column", 1),
    "points": ("Points", 0),
}
Button = QDialogButtonBox.StandardButton
Shown = tuple[Picture | None, Points]


class Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.shown: Shown | StudioError | None = None
        self.setMinimumSize(480, 340)

    def paintEvent(self, event: QPaintEvent) -> None:
        screen = QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(screen, CANVAS)
            if not isinstance(self.shown, tuple):
                draw_caption(
                    painter, screen, str(self.shown or "Reading…"), Qt.AlignmentFlag.AlignCenter
                )
                return
            picture, points = self.shown
            corners = [(0, 0), (picture.width, picture.height) if picture else (0, 0)]
            viewport = Viewport.fitting(np.vstack([corners, points]), screen.adjusted(8, 8, -8, -8))
            if picture is not None:
                painter.setTransform(viewport.transform)
                picture.draw(painter, viewport.visible(screen), Tone())
                painter.resetTransform()
            draw_markers(painter, viewport.to_screen(points), STYLES["labels"], 5)


class TableDialog(QDialog):
    def __init__(
        self,
        table: AmbiguousTable,
        options: OpenOptions,
        use: Callable[[OpenOptions], None],
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"How to read {table.path.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._table, self._options = table, options
        self._readings = Prefetcher(self._read, lambda key: self._show(), threads=1)
        self.preview, form = Preview(), QFormLayout(verticalSpacing=8)
        self.choices: dict[str, QComboBox] = {}
        self.counts: dict[str, QSpinBox] = {}
        guess = table.layout.to_json()
        for key, (title, values) in CHOICES.items():
            box = self.choices[key] = QComboBox()
            for value, text in values.items():
                box.addItem(text, value)
            box.setCurrentIndex(max(0, box.findData(guess.get(key, options.origin))))
            box.currentIndexChanged.connect(self._show)
            form.addRow(title, box)
        for key, (title, first) in COUNTS.items():
            if key in guess:
                count = self.counts[key] = QSpinBox(
                    minimum=1, maximum=9999, value=guess[key] + first
                )
                count.valueChanged.connect(self._show)
                form.addRow(title, count)
        self.buttons = QDialogButtonBox(Button.Open | Button.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        advice = label(
            "The table can be read in several ways. Choose one that puts the points right."
        )
        middle = row(self.preview, form)
        middle.setStretch(0, 1)
        layout = column(advice, middle, self._first_rows(), self.buttons, margin=12)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.resize(900, 600)
        self.accepted.connect(lambda: use(self._options_for(self._chosen())))
        self.finished.connect(self._readings.close)
        self._show()

    def _first_rows(self) -> QTableWidget:
        rows = self._table.rows[:3]
        view = QTableWidget(len(rows), max(map(len, rows), default=0))
        view.setHorizontalHeaderLabels(self._table.header)
        view.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        view.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        for number, cells in enumerate(rows):
            for place, cell in enumerate(cells):
                view.setItem(number, place, QTableWidgetItem(cell))
        view.resizeColumnsToContents()
        view.setFixedHeight(5 * (self.fontMetrics().height() + 6) + 4)
        return view

    def _chosen(self) -> tuple[tuple[str, Any], ...]:
        counts = ((key, box.value() - COUNTS[key][1]) for key, box in self.counts.items())
        return *((key, box.currentData()) for key, box in self.choices.items()), *counts

    def _options_for(self, chosen: tuple[tuple[str, Any], ...]) -> OpenOptions:
        layout = dict(chosen)
        origin = layout.pop("origin")
        return replace(self._options, origin=origin, layout=TableLayout(**layout))

    def _read(self, chosen: tuple[tuple[str, Any], ...]) -> Shown:
        source = open_source(self._table.path, self._options_for(chosen))
        labelled = list(islice(filter(source.has_labels, source.images), 50))
        if not labelled:
            raise StudioError("Read like this, the table has no points")
        image = next(filter(source.has_image, labelled), None)
        points = np.vstack(
            [np.empty((0, 2)), *(i.points for i in source.read(image or labelled[0]))]
        )
        return Picture(source.reference(image).pixels()) if image else None, points

    def _show(self) -> None:
        self._readings.want([chosen := self._chosen()])
        if (shown := self._readings.get(chosen)) is not None:
            self.preview.shown = shown
            self.preview.update()
