"""The dialog that asks how to read an ambiguous table or JSON file, and previews each way."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDialogButtonBox,
    QFormLayout,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from landmark_studio.formats import AmbiguousTable, OpenOptions, open_source
from landmark_studio.formats.table_layout import AmbiguousJson, TableLayout
from landmark_studio.gui.canvas.insets import draw_caption
from landmark_studio.gui.canvas.markers import draw_markers
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.features.files.reading_choices import LAYOUT_FIELDS, ORIGINS, ChoiceField
from landmark_studio.gui.session.prefetch import Prefetcher
from landmark_studio.gui.session.pyramid import ImagePyramid
from landmark_studio.gui.widgets.controls import column, label, row
from landmark_studio.gui.widgets.dialogs import Dialog, StandardButton
from landmark_studio.gui.widgets.layer_styles import LABEL_STYLE
from landmark_studio.gui.widgets.theme import CANVAS
from landmark_studio.labels import Points
from landmark_studio.support.errors import StudioError

SAMPLE_ROWS = 3  # of the table, shown as text
MOST_TRIED_IMAGES = 50  # in the search for one that can be previewed


class NumberField(NamedTuple):
    """A number box of the dialog."""

    title: str
    offset: int  # added for display, since users count columns from 1


# The keys are fields of `TableLayout`.
NUMBER_FIELDS = {
    "image": NumberField("Image column", offset=1),
    "first": NumberField("First coordinate column", offset=1),
    "points": NumberField("Points", offset=0),
}


class TableAnswers(NamedTuple):
    """One way of reading the table."""

    layout: TableLayout
    origin: float


class PreviewContent(NamedTuple):
    """One image of the table, and its points as they would be read."""

    pyramid: ImagePyramid | None  # None if no image was found
    points: Points


class TablePreview(QWidget):
    """Draws its `content`, or says why there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.content: PreviewContent | StudioError | None = None
        self.setMinimumSize(480, 340)

    def paintEvent(self, event: QPaintEvent) -> None:
        screen = QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(screen, CANVAS)
            if not isinstance(self.content, PreviewContent):
                text = str(self.content or "Reading…")
                draw_caption(painter, screen, text, Qt.AlignmentFlag.AlignCenter)
                return
            pyramid, points = self.content
            size = (pyramid.width, pyramid.height) if pyramid else (0, 0)
            everything = np.vstack([(0, 0), size, points])
            viewport = Viewport.fitting(everything, screen.adjusted(8, 8, -8, -8))
            if pyramid is not None:
                painter.setTransform(viewport.transform)
                pyramid.draw(painter, viewport.visible(screen))
                painter.resetTransform()
            draw_markers(painter, viewport.to_screen(points), LABEL_STYLE, radius=5)


class TableDialog(Dialog):
    """Passes `options` to `use`, with the layout and the origin that the user has chosen."""

    def __init__(
        self,
        table: AmbiguousTable,
        options: OpenOptions,
        use: Callable[[OpenOptions], None],
        parent: QWidget,
    ) -> None:
        super().__init__(f"How to read {table.path.name}", parent)
        self._table = table
        self._options = options
        self._previews = Prefetcher(self._read, lambda answers: self._refresh(), threads=1)
        self.preview = TablePreview()
        self.choices: dict[str, QComboBox] = {}
        self.numbers: dict[str, QSpinBox] = {}
        middle = row(self.preview, self._make_form())
        middle.setStretch(0, 1)
        self.buttons = self.button_box(StandardButton.Open)
        self.sample = self._make_sample()
        if "json_path" in self.choices:
            self._tie_sample_to(self.choices["json_path"])
        name = table.path.name
        advice = label(
            f"{name} can be read in several ways. Choose one that puts the points right."
        )
        layout = column(advice, middle, self.sample, self.buttons, margin=12)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.resize(900, 600)
        self.accepted.connect(lambda: use(self._options_for(self._answers())))
        self.finished.connect(self._previews.close)
        self._refresh()

    def offer_to_skip(self, skip: Callable[[], None]) -> None:
        """Add a button for a user whose file holds no labels, and who wants just the images."""
        self.skip_button = self.buttons.addButton(
            "These Are Not Labels", QDialogButtonBox.ButtonRole.ResetRole
        )
        self.skip_button.clicked.connect(self.reject)
        self.skip_button.clicked.connect(lambda: skip())

    def _make_form(self) -> QFormLayout:
        form = QFormLayout(verticalSpacing=8)
        guess = self._table.layout.to_json()
        fields = LAYOUT_FIELDS | {"origin": ChoiceField("Origin", ORIGINS)}
        if isinstance(self._table, AmbiguousJson):
            paths = {path: path for path in self._table.json_paths}
            fields = {"json_path": ChoiceField("Points are in", paths)} | fields
        for name, field in fields.items():
            box = field.box(self._options.origin if name == "origin" else guess.get(name))
            box.currentIndexChanged.connect(self._refresh)
            form.addRow(field.title, box)
            self.choices[name] = box
        for name, (title, offset) in NUMBER_FIELDS.items():
            if name in guess:
                number = QSpinBox(minimum=1, maximum=9999, value=guess[name] + offset)
                number.valueChanged.connect(self._refresh)
                form.addRow(title, number)
                self.numbers[name] = number
        return form

    def _make_sample(self) -> QTableWidget:
        rows = self._table.rows
        if not isinstance(self._table, AmbiguousJson):
            rows = rows[:SAMPLE_ROWS]
        row_height = self.fontMetrics().height() + 6
        view = QTableWidget(len(rows), max(map(len, rows), default=0))
        view.setHorizontalHeaderLabels(self._table.header)
        view.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        view.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        view.verticalHeader().setDefaultSectionSize(row_height)
        for row_index, cells in enumerate(rows):
            for column_index, cell in enumerate(cells):
                view.setItem(row_index, column_index, QTableWidgetItem(cell))
        view.resizeColumnsToContents()
        view.setFixedHeight((SAMPLE_ROWS + 2) * row_height + 4)  # with header and scroll bar
        return view

    def _tie_sample_to(self, paths: QComboBox) -> None:
        """Each row of the sample shows a path, so the highlighted row must be the chosen one."""
        sample = self.sample
        sample.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        sample.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        sample.horizontalHeader().setStretchLastSection(True)
        sample.selectRow(paths.currentIndex())
        sample.currentCellChanged.connect(lambda index, *_: paths.setCurrentIndex(index))
        paths.currentIndexChanged.connect(sample.selectRow)

    def _answers(self) -> TableAnswers:
        values = {name: box.currentData() for name, box in self.choices.items()}
        for name, number in self.numbers.items():
            values[name] = number.value() - NUMBER_FIELDS[name].offset
        origin = values.pop("origin")
        return TableAnswers(TableLayout(**values), origin)

    def _options_for(self, answers: TableAnswers) -> OpenOptions:
        return replace(self._options, origin=answers.origin, layout=answers.layout, category=None)

    def _read(self, answers: TableAnswers) -> PreviewContent:
        source = open_source(self._table.path, self._options_for(answers))
        labelled = list(islice(filter(source.has_labels, source.images), MOST_TRIED_IMAGES))
        if not labelled:
            raise StudioError("Read like this, the file has no points")
        image = next(filter(source.has_image, labelled), None)
        instances = source.read(image or labelled[0])
        points = np.vstack([np.empty((0, 2)), *(instance.points for instance in instances)])
        pyramid = ImagePyramid(source.reference(image).pixels()) if image else None
        return PreviewContent(pyramid, points)

    def _refresh(self) -> None:
        answers = self._answers()
        self._previews.want([answers])
        content = self._previews.get(answers)
        if content is not None:
            self.preview.content = content
            self.preview.update()
