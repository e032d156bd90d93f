"""TROLL's passes side by side: each one's registered crop, movement and error."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QScrollArea, QWidget

from landmark_studio.analysis.evaluation.diagnosis import PassReport, report_passes
from landmark_studio.gui.canvas.layers import SELECTED, Scene, marker_radius
from landmark_studio.gui.canvas.markers import (
    OUTLINE,
    draw_markers,
    draw_moves,
    draw_outline,
)
from landmark_studio.gui.canvas.viewport import Viewport, to_qtransform
from landmark_studio.gui.features.debugger.base_panel import DebuggerPanel
from landmark_studio.gui.features.debugger.sketch import Sketch
from landmark_studio.gui.session.display import View
from landmark_studio.gui.widgets.controls import button, column, heading, label, row, tooltip
from landmark_studio.gui.widgets.theme import ACCENT, ERROR, STYLES, Style
from landmark_studio.labels import Points
from landmark_studio.labels.matching import ruler_length
from landmark_studio.locate.basics.geometry import invert, transform
from landmark_studio.locate.trace import Pass

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

OUTSIDE = Style("Outside its search region", ERROR.name(), "circle")
FLAG_LOOK = f"color: white; background: {ERROR.darker(125).name()}; border: none; padding: 4px"
COLOUR = STYLES["troll"].colour


class PassCard(QWidget):
    def __init__(self, panel: TrollPanel, index: int) -> None:
        super().__init__()
        self._choose = partial(panel.choose, index)
        self.is_chosen = False
        self.crop = Sketch(f"Registered crop of pass {index + 1}", margin=0)
        self.crop.clicked.connect(self._choose)
        self.crop.picked.connect(lambda landmark: panel.select([landmark]))
        self.facts = label()
        self.flag = button("", partial(panel.select_outside, index))
        self.flag.setStyleSheet(FLAG_LOOK)
        frame = label(f"registered to pass {index}" if index else "in the object's box", True, True)
        text = column(heading(f"Pass {index + 1}"), frame, self.facts, None, self.flag)
        text.addStrut(128)
        layout = row(self.crop, text, margin=6)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setMinimumWidth(290)

    def describe(self, report: PassReport, ruler: float, names: tuple[str, ...]) -> None:
        lines = [f"Moved {report.movement:.1f} px"]
        if np.isfinite(report.error):
            lines.append(f"Error {report.error:.1f} px")
            lines[-1] += f", {report.error / ruler:.1%}" if np.isfinite(ruler) else ""
        lines.append(f"BILBO replaced {len(report.replaced)}")
        self.facts.setText("\n".join(lines))
        self.facts.setToolTip(
            "Means over the landmarks. The error is the distance from the labels."
        )
        count = len(report.outside)
        self.flag.setVisible(count > 0)
        self.flag.setText(
            f"{count} labels outside\ntheir search regions"
            if count > 1
            else "1 label outside\nits search region"
        )
        self.flag.setToolTip(tooltip("Select " + ", ".join(names[i] for i in report.outside)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._choose()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(ACCENT, 2) if self.is_chosen else QPen(self.palette().mid(), 1))
            painter.setBrush(self.palette().base())
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 5, 5)


class TrollPanel(DebuggerPanel):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.cards: list[PassCard] = []
        self.passes: list[Pass] = []
        self.reports: list[PassReport] = []
        self._labels = np.zeros((0, 2))  # in the model's scheme
        self._lent_regions = False  # whether that layer is on only because a pass was chosen
        self._row, strip = row(), QWidget()
        strip.setLayout(self._row)
        self._area = QScrollArea(widgetResizable=True)
        self._area.setFrameShape(QScrollArea.Shape.NoFrame)
        self._area.setFocusPolicy(strip.focusPolicy())
        self._area.setWidget(strip)
        self.set_body(column(self._area))

    @property
    def chosen(self) -> int:
        return min(self.session.view.traced[1], len(self.passes) - 1)

    def opened(self) -> None:
        self.close_in()
        self.session.set_view(traced=("troll", 0))

    def closed(self) -> None:
        layers = self.session.view.layers - ({"regions"} if self._lent_regions else set())
        self._lent_regions = False
        self.session.set_view(traced=View().traced, layers=layers)

    def choose(self, index: int) -> None:
        """Show this pass's heatmaps and search regions on the canvas."""
        layers = self.session.view.layers
        self._lent_regions |= "regions" not in layers
        self.session.set_view(
            traced=("troll", index), layers=layers | {"regions", "heatmap"}, hidden=False
        )
        self._area.ensureWidgetVisible(self.cards[index])

    def step(self, by: int) -> None:
        if self.passes:
            self.choose(min(max(self.chosen + by, 0), len(self.passes) - 1))

    def select(self, landmarks: list[int]) -> None:
        if self.session.prediction:
            self.select_from(self.session.prediction.columns, landmarks)

    def select_outside(self, index: int) -> None:
        self.choose(index)
        self.select(self.reports[index].outside.tolist())

    def follow(self) -> str:
        prediction, result = self.session.prediction, self.session.result
        self.passes = result.passes.get("troll", []) if result else []
        if not (self.passes and prediction and prediction.model):
            return self.why_no_result()
        self._labels = prediction.in_model_scheme(self.labels())
        self.reports = report_passes(self.passes, self._labels)
        ruler = ruler_length(self.session.scheme, self.labels())
        while len(self.cards) < len(self.passes):
            self.cards.append(PassCard(self, len(self.cards)))
            self._row.addWidget(self.cards[-1], 1)
        for index, card in enumerate(self.cards):
            card.setVisible(index < len(self.passes))
            card.is_chosen = index == self.chosen
            card.update()
        for card, done, report in zip(self.cards, self.passes, self.reports, strict=False):
            card.describe(report, ruler, prediction.model.scheme.names)
            card.crop.set_drawing(
                partial(self._draw_crop, done, report, self.selected_in(prediction.columns)),
                np.array([(0, 0), done.size]) - 0.5,
                transform(invert(done.to_image), done.corrected),
            )
        return ""

    def draw(self, painter: QPainter, scene: Scene) -> None:
        done, report = self.passes[self.chosen], self.reports[self.chosen]
        to_screen = scene.viewport.to_screen
        if self.session.view.shows("troll"):
            draw_moves(painter, to_screen(report.before), to_screen(done.corrected), COLOUR)
        for index in report.outside:
            corners = to_screen(done.maps[index].corners)
            for colour, width in ((OUTLINE, 4), (ERROR, 2)):
                draw_outline(painter, corners, colour, width)
        labels = to_screen(self._labels)
        draw_markers(painter, labels[report.outside], OUTSIDE, marker_radius(labels) + 7)

    def _draw_crop(
        self,
        done: Pass,
        report: PassReport,
        selected: list[int],
        painter: QPainter,
        viewport: Viewport,
    ) -> None:
        to_crop = invert(done.to_image)

        def to_screen(points: Points) -> Points:
            return viewport.to_screen(transform(to_crop, points))

        if picture := self.session.picture:
            placed = to_qtransform(to_crop) * viewport.transform
            painter.setTransform(placed)
            visible = placed.inverted()[0].mapRect(QRectF(painter.window()))
            picture.draw(painter, visible, self.session.view.tone)
            painter.resetTransform()
        points, labels = to_screen(done.corrected), to_screen(self._labels)
        radius = marker_radius(points)
        draw_markers(painter, labels, STYLES["labels"], radius)
        draw_markers(painter, points, STYLES["troll"], radius)
        draw_markers(painter, labels[report.outside], OUTSIDE, radius + 4)
        draw_markers(painter, points[selected], SELECTED, radius + 4)
