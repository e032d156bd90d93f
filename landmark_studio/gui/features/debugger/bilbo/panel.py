"""BILBO step by step, under settings on trial, and on points that the user has moved."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QSignalBlocker
from PySide6.QtGui import QPainter

from landmark_studio.gui.canvas.gestures import Gesture, Pan
from landmark_studio.gui.canvas.layers import SELECTED, Scene, marker_radius
from landmark_studio.gui.canvas.markers import draw_edges, draw_lines, draw_markers, draw_moves
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.canvas.widget import Canvas, Tool
from landmark_studio.gui.features.debugger.base_panel import DebuggerPanel
from landmark_studio.gui.features.debugger.bilbo.controls import BilboControls
from landmark_studio.gui.features.debugger.bilbo.input import (
    BilboInput,
    foreign_input,
    traced_input,
)
from landmark_studio.gui.features.debugger.bilbo.residuals import ResidualBars
from landmark_studio.gui.features.debugger.sketch import Sketch, draw_legend, nearest
from landmark_studio.gui.session.display import View
from landmark_studio.gui.widgets.controls import Line, checkbox, choice, flat_button, row, slider
from landmark_studio.gui.widgets.theme import ERROR, STYLES, Style
from landmark_studio.labels import Points
from landmark_studio.labels.matching import mean_distance
from landmark_studio.locate import bilbo
from landmark_studio.locate.trace import BilboStep

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

PROJECTED = Style("Projected", STYLES["bilbo"].colour, "circle")
REPLACED = Style("Replaced", ERROR.name(), "circle")
FOREIGN = "Predictions"


class WhatIfDrag(Gesture):
    """Reports where a point would be if it moved as the mouse does."""

    def __init__(
        self, canvas: Canvas, start: QPointF, point: Points, put: Callable[[Points], None]
    ) -> None:
        super().__init__(canvas, start)
        self._grip, self._put = point - canvas.viewport.to_image(start), put

    def moved(self, previous: QPointF) -> None:
        self._put(self.canvas.viewport.to_image(self.position) + self._grip)


class BilboPanel(DebuggerPanel):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.given: BilboInput | None = None
        self.steps: list[BilboStep] = []
        self.corrected: Points = np.zeros((0, 2))
        self._moved: dict[int, Points] = {}  # by the user, in what-if mode
        self._subject: object = None  # whose points those are
        self._inputs: dict[str, tuple[str, int]] = {}
        self._tool = Tool("What if: drag an input point. No label changes. Esc ends.", self._press)
        self.input = choice("The points that BILBO corrects", {"MLLL": None}, self._choose_input)
        self.input.setMinimumWidth(135)
        self.position = slider("Step", 0, 0, 0, lambda _: self.refresh_soon())
        self.position.setPageStep(1)
        self.position.setFixedWidth(70)
        self.back = flat_button("◀", lambda: self.step(-1))
        self.on = flat_button("▶", lambda: self.step(1))
        for widget, name in ((self.back, "Previous step"), (self.on, "Next step")):
            widget.setAccessibleName(name)
            widget.setToolTip(name)
        self.caption = Line()
        self.what_if = checkbox("What if", self._set_what_if)
        self.what_if.setToolTip("Drag BILBO's input on the canvas, without touching any label")
        self.sketch, self.bars = Sketch("Measured and projected shape", legend=True), ResidualBars()
        self.sketch.setFixedWidth(240)
        self.controls = BilboControls(bench)
        top = row(
            self.input,
            self.back,
            self.position,
            self.on,
            self.caption,
            self.what_if,
            *self.controls.buttons,
        )
        top.setStretchFactor(self.caption, 1)
        self.set_body(row(self.sketch, self.bars, self.controls), top)
        self.sketch.picked.connect(self._select)
        self.bars.picked.connect(self._select)
        self.controls.changed.connect(self.refresh_soon)
        bench.canvas.tool_changed.connect(self._follow_tool)
        self._foreign = bench.features["debugger.commands"]
        self._foreign.changed.connect(self.refresh_soon)

    @property
    def shown(self) -> BilboStep:
        return self.steps[self.position.value()]

    def step(self, by: int) -> None:
        self.position.setValue(self.position.value() + by)

    def opened(self) -> None:
        self.close_in()
        self._choose_input()

    def closed(self) -> None:
        self._set_what_if(False)
        self.controls.counts.pause()
        self.session.set_view(traced=View().traced)

    def follow(self) -> str:
        session, foreign = self.session, self._foreign.shapes
        self._list_inputs()
        is_foreign = self.input.currentText() == FOREIGN
        if is_foreign:
            given = foreign_input(session, foreign, self.labels())
        else:
            given = traced_input(session, self.labels()) or self.why_no_result()
        self.given = None if isinstance(given, str) else given
        if isinstance(given, str):
            self.caption.set_text("")
            return given
        subject = session.image, session.instance and session.instance.key, given.scheme.names
        if subject != self._subject:
            self._subject, self._moved = subject, {}
            self.position.setValue(0)
        points = given.points.copy()
        for index, point in self._moved.items():
            points[index] = point
        settings = self.controls.on_trial(given)
        self.controls.counts.count(settings, foreign.cases if is_foreign else None)
        box = given.shape.box_of(points) if given.box is None else given.box
        self.corrected, self.steps = bilbo.correct(given.shape, points, box, settings)
        self._show_step(given)
        before, after = (mean_distance(each, given.labels) for each in (points, self.corrected))
        self.controls.here.set_text(
            f"This image: error {before:.2f} → {after:.2f} px"
            if np.isfinite(before)
            else "This object has no labels to compare with"
        )
        return ""

    def _list_inputs(self) -> None:
        model = self.session.prediction.model if self.session.prediction else None
        if model is None and self._inputs and (FOREIGN in self._inputs) == bool(self._foreign.path):
            return  # between two predictions
        inputs = {"MLLL": ("mlll", 0), "MAP": ("map", 0)}
        for index in range(1, model.settings.troll_passes if model else 0):
            inputs[f"TROLL pass {index + 1}"] = "troll", index
        if self._foreign.path:
            inputs[FOREIGN] = "mlll", 0
        if inputs != self._inputs:
            chosen, self._inputs = self.input.currentText(), inputs
            self.input.clear()
            self.input.addItems(list(inputs))
            self.input.setCurrentText(chosen)
            self._choose_input()

    def _choose_input(self, _: object = None) -> None:
        self._subject = None
        self.session.set_view(traced=self._inputs.get(self.input.currentText(), ("mlll", 0)))

    def _show_step(self, given: BilboInput) -> None:
        with QSignalBlocker(self.position):
            self.position.setMaximum(len(self.steps) - 1)
        step, place = self.shown, self.position.value()
        self.back.setEnabled(place > 0)
        self.on.setEnabled(place < len(self.steps) - 1)
        outcome = f"threshold {step.threshold:.3f}, {step.replaced.sum() or 'none'} replaced"
        self.caption.set_text(
            f"Step {place + 1} of {len(self.steps)}, iteration {step.iteration}: {outcome}"
        )
        highest = max(np.nanmax([*each.residuals, each.threshold]) for each in self.steps)
        self.bars.set_step(step, given.scheme.names, self.selected_in(given.columns), highest)
        extent = np.vstack([self.steps[0].measured, self.steps[0].projected])
        self.sketch.set_drawing(self._draw_sketch, extent, step.measured)

    def _select(self, index: int) -> None:
        if self.given:
            self.select_from(self.given.columns, [index])

    def _set_what_if(self, wanted: bool) -> None:
        canvas = self.bench.canvas
        if wanted != (canvas.tool is self._tool):
            canvas.set_tool(self._tool if wanted else None)

    def _follow_tool(self) -> None:
        self.what_if.setChecked(self.bench.canvas.tool is self._tool)
        self._moved = {}
        self.refresh_soon()

    def _press(self, at: QPointF) -> Gesture:
        canvas = self.bench.canvas
        points = self.steps[0].measured if self.given else np.zeros((0, 2))
        if (index := nearest(canvas.viewport.to_screen(points), at.toTuple())) is None:
            return Pan(canvas, at)

        def put(point: Points) -> None:
            self._moved[index] = point
            self.refresh()

        self._select(index)
        self.position.setValue(0)
        return WhatIfDrag(canvas, at, points[index], put)

    def draw(self, painter: QPainter, scene: Scene) -> None:
        assert self.given is not None
        to_screen = scene.viewport.to_screen
        given, corrected = to_screen(self.steps[0].measured), to_screen(self.corrected)
        radius = marker_radius(given)
        self._draw_step(painter, scene.viewport, radius)
        if self.what_if.isChecked() or self.controls.changes:
            draw_markers(painter, given, self.given.style, radius * 1.2)
            draw_markers(
                painter, corrected[(corrected != given).any(axis=1)], STYLES["bilbo"], radius
            )
            draw_moves(painter, given, corrected, STYLES["bilbo"].colour)

    def _draw_step(self, painter: QPainter, viewport: Viewport, radius: float) -> None:
        assert self.given is not None
        step = self.shown
        measured, projected = viewport.to_screen(step.measured), viewport.to_screen(step.projected)
        draw_edges(painter, projected, self.given.scheme.edges, PROJECTED.colour, 150)
        draw_lines(painter, measured, projected, PROJECTED.colour)
        draw_lines(painter, measured[step.replaced], projected[step.replaced], ERROR, 2)
        draw_markers(painter, projected, PROJECTED, max(2.5, radius * 0.45))
        draw_markers(painter, measured[step.replaced], REPLACED, radius + 3)

    def _draw_sketch(self, painter: QPainter, viewport: Viewport) -> None:
        if self.given is None:
            return
        measured = viewport.to_screen(self.shown.measured)
        radius = min(marker_radius(measured) + 1, 5)
        self._draw_step(painter, viewport, radius)
        draw_markers(painter, measured, self.given.style, radius)
        draw_markers(painter, measured[self.selected_in(self.given.columns)], SELECTED, radius + 5)
        styles = {"Measured": self.given.style, "Projected": PROJECTED, "Replaced": REPLACED}
        draw_legend(painter, styles)
