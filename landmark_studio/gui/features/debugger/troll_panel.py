"""The TROLL panel: its passes side by side, each with its registered crop, movement and error."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QScrollArea, QWidget

from landmark_studio.analysis.evaluation.diagnosis import Effect, PassReport, report_passes
from landmark_studio.gui.canvas.markers import (
    OUTLINE,
    SELECTION_GAP,
    draw_markers,
    draw_moves,
    draw_outline,
    marker_radius,
)
from landmark_studio.gui.canvas.sketch import Sketch
from landmark_studio.gui.canvas.viewport import PaintContext, Viewport, to_qtransform
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.debugger.base_panel import DebuggerPanel
from landmark_studio.gui.features.debugger.effect_buttons import EffectButtons
from landmark_studio.gui.features.debugger.failure_count import FailureCount
from landmark_studio.gui.session.display import DEFAULT_PASS, PassChoice
from landmark_studio.gui.session.viewer import Viewer
from landmark_studio.gui.widgets.controls import (
    STRETCH,
    ElidedLine,
    button,
    column,
    heading,
    label,
    row,
    tooltip,
)
from landmark_studio.gui.widgets.layer_styles import (
    LABEL_STYLE,
    LAYER_STYLES,
    SELECTED_STYLE,
    LayerStyle,
)
from landmark_studio.gui.widgets.theme import ACCENT, ERROR
from landmark_studio.labels.matching import ruler_length
from landmark_studio.locate.basics.geometry import invert, transform
from landmark_studio.locate.trace import Pass

OUTSIDE_STYLE = LayerStyle("Outside its search region", ERROR.name(), "circle")
FLAG_STYLE_SHEET = (
    f"color: white; background: {ERROR.darker(125).name()}; border: none; padding: 4px"
)


class PassCard(QWidget):
    """Shows one pass. Its flag warns of labels that lay where the pass did not search."""

    clicked = Signal()
    flag_clicked = Signal()

    def __init__(self, index: int, viewer: Viewer) -> None:
        super().__init__()
        self.is_chosen = False
        self.crop = Sketch(f"Registered crop of pass {index + 1}", margin=0)
        self.crop.clicked.connect(self.clicked)
        self.facts = label()
        self.facts.setToolTip(
            "Means over the landmarks. The error is the distance from the labels."
        )
        self.flag = button("", self.flag_clicked.emit)
        self.flag.setStyleSheet(FLAG_STYLE_SHEET)
        registration = f"registered to pass {index}" if index else "in the object's box"
        subtitle = label(registration, muted=True, wrap=True)
        text = column(heading(f"Pass {index + 1}"), subtitle, self.facts, STRETCH, self.flag)
        text.addStrut(128)
        self.set_errors = ElidedLine()
        self.set_counts = EffectButtons(viewer)
        this_image = row(self.crop, text)
        this_image.setStretchFactor(self.crop, 1)
        whole_set = row(self.set_errors, self.set_counts)
        whole_set.setStretchFactor(self.set_errors, 1)
        layout = column(this_image, whole_set, margin=6)
        layout.setStretchFactor(this_image, 1)
        self.setLayout(layout)
        self.setMinimumWidth(290)

    def describe(self, report: PassReport, ruler: float, names: tuple[str, ...]) -> None:
        """Show a pass's figures. `ruler` is the reference distance in pixels, or NaN."""
        lines = [f"Moved {report.movement:.1f} px"]
        if np.isfinite(report.error):
            share = f", {report.error / ruler:.1%}" if np.isfinite(ruler) else ""
            lines.append(f"Error {report.error:.1f} px{share}")
        lines.append(f"BILBO replaced {len(report.replaced)}")
        self.facts.setText("\n".join(lines))
        count = len(report.outside)
        self.flag.setVisible(count > 0)
        if count > 1:
            self.flag.setText(f"{count} labels outside\ntheir search regions")
        else:
            self.flag.setText("1 label outside\nits search region")
        outside_names = ", ".join(names[index] for index in report.outside)
        self.flag.setToolTip(tooltip(f"Select {outside_names}"))

    def describe_set(self, effect: Effect | None, status: str) -> None:
        """Show what the pass does to the whole set, or else the status of that count."""
        self.set_counts.show_effect(effect)
        self.set_counts.setVisible(effect is not None)
        if effect:
            self.set_errors.set_text(f"Set: {effect.before:.2f} → {effect.after:.2f}%")
        else:
            self.set_errors.set_text(status)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(ACCENT, 2) if self.is_chosen else QPen(self.palette().mid(), 1))
            painter.setBrush(self.palette().base())
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 5, 5)


class TrollPanel(DebuggerPanel):
    """A row of cards, one for each pass. The canvas shows the chosen pass."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self.cards: list[PassCard] = []
        self.count = context.get(FailureCount)
        self._passes: list[Pass] = []
        self._reports: list[PassReport] = []
        self._labels = np.zeros((0, 2))  # in the model's scheme
        self._has_switched_regions_on = False  # and so has to switch that layer off again
        self._card_row = row()
        strip = QWidget()
        strip.setLayout(self._card_row)
        self._area = QScrollArea(widgetResizable=True)
        self._area.setFrameShape(QScrollArea.Shape.NoFrame)
        self._area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._area.setWidget(strip)
        self.set_body(column(self._area))
        self.count.ended.connect(self.refresh_soon)

    @property
    def _chosen_index(self) -> int:
        return min(self.scene.options.shown_pass.pass_index, len(self._passes) - 1)

    def opened(self) -> None:
        self.zoom_to_object()
        self.viewer.set_options(shown_pass=PassChoice("troll"))

    def closed(self) -> None:
        self.count.pause()
        layers = self.scene.options.layers
        if self._has_switched_regions_on:
            layers -= {"regions"}
        self._has_switched_regions_on = False
        self.viewer.set_options(shown_pass=DEFAULT_PASS, layers=layers)

    def step(self, by: int) -> None:
        if self._passes:
            self._choose(min(max(self._chosen_index + by, 0), len(self._passes) - 1))

    def _choose(self, index: int) -> None:
        """Show a pass's heatmaps and search regions on the canvas."""
        layers = self.scene.options.layers
        if "regions" not in layers:
            self._has_switched_regions_on = True
        self.viewer.set_options(
            shown_pass=PassChoice("troll", index),
            layers=layers | {"regions", "heatmap"},
            hides_overlays=False,
            shows_evidence=False,
        )
        self._area.ensureWidgetVisible(self.cards[index])

    def _select(self, landmarks: list[int]) -> None:
        if self.scene.prediction:
            self.select_from(self.scene.prediction.model_indices, landmarks)

    def _select_outside(self, index: int) -> None:
        self._choose(index)
        self._select(self._reports[index].outside.tolist())

    def _add_card(self) -> None:
        index = len(self.cards)
        card = PassCard(index, self.viewer)
        card.clicked.connect(lambda: self._choose(index))
        card.flag_clicked.connect(lambda: self._select_outside(index))
        card.crop.picked.connect(lambda landmark: self._select([landmark]))
        self.cards.append(card)
        self._card_row.addWidget(card, stretch=1)

    def show_scene(self) -> str:
        prediction = self.scene.prediction
        result = self.scene.result
        self._passes = result.passes.get("troll", []) if result else []
        if not (self._passes and prediction and prediction.model):
            return self.why_no_result()
        self._labels = prediction.in_model_scheme(self.labels())
        self._reports = report_passes(self._passes, self._labels)
        ruler = ruler_length(self.scene.scheme, self.labels())
        selected = self.selected_in(prediction.model_indices)
        while len(self.cards) < len(self._passes):
            self._add_card()
        self.count.refresh()
        effects = self.count.result.pass_effects if self.count.result else {}
        for index, card in enumerate(self.cards):
            card.describe_set(effects.get(index + 1), self.count.status)
            card.setVisible(index < len(self._passes))
            card.is_chosen = index == self._chosen_index
            card.update()
        for card, traced, report in zip(self.cards, self._passes, self._reports, strict=False):
            card.describe(report, ruler, prediction.model.scheme.names)
            card.crop.set_drawing(
                partial(self._draw_crop, traced, report, selected),
                extent=np.array([(0, 0), traced.size]) - 0.5,
                points=transform(invert(traced.to_image), traced.corrected),
            )
        return ""

    def draw_layer(self, painter: QPainter, context: PaintContext) -> None:
        traced = self._passes[self._chosen_index]
        report = self._reports[self._chosen_index]
        to_screen = context.viewport.to_screen
        if self.scene.options.shows("troll"):
            colour = LAYER_STYLES["troll"].colour
            draw_moves(painter, to_screen(report.before), to_screen(traced.corrected), colour)
        for index in report.outside:
            corners = to_screen(traced.maps[index].corners)
            draw_outline(painter, corners, OUTLINE, width=4)
            draw_outline(painter, corners, ERROR, width=2)
        labels = to_screen(self._labels)
        draw_markers(painter, labels[report.outside], OUTSIDE_STYLE, marker_radius(labels) + 7)

    def _draw_crop(
        self,
        traced: Pass,
        report: PassReport,
        selected: list[int],
        painter: QPainter,
        viewport: Viewport,
    ) -> None:
        to_crop = invert(traced.to_image)
        if self.scene.pyramid:
            image_to_screen = to_qtransform(to_crop) * viewport.transform
            screen_to_image, _ = image_to_screen.inverted()
            painter.setTransform(image_to_screen)
            visible = screen_to_image.mapRect(QRectF(painter.window()))
            self.scene.pyramid.draw(painter, visible, self.scene.options.tone)
            painter.resetTransform()
        points = viewport.to_screen(transform(to_crop, traced.corrected))
        labels = viewport.to_screen(transform(to_crop, self._labels))
        radius = marker_radius(points)
        draw_markers(painter, labels, LABEL_STYLE, radius)
        draw_markers(painter, points, LAYER_STYLES["troll"], radius)
        draw_markers(painter, labels[report.outside], OUTSIDE_STYLE, radius + SELECTION_GAP)
        draw_markers(painter, points[selected], SELECTED_STYLE, radius + SELECTION_GAP)
