"""The BILBO panel: its steps, under trial settings and on points that the user has moved.

In each step BILBO projects the measured points onto the learned shapes, and replaces those that lie
further from their projection than a threshold.
"""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QSignalBlocker
from PySide6.QtGui import QPainter

from landmark_studio.gui.canvas.gestures import Gesture, PanGesture, Tool
from landmark_studio.gui.canvas.markers import (
    draw_edges,
    draw_lines,
    draw_markers,
    draw_moves,
    marker_radius,
)
from landmark_studio.gui.canvas.sketch import Sketch, draw_legend, nearest_point
from landmark_studio.gui.canvas.viewport import PaintContext, Viewport
from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.debugger.base_panel import DebuggerPanel
from landmark_studio.gui.features.debugger.bilbo.controls import BilboControls
from landmark_studio.gui.features.debugger.bilbo.input import BilboInput, source_input, traced_input
from landmark_studio.gui.features.debugger.bilbo.residuals import ResidualBars
from landmark_studio.gui.features.opinions.added_source import AddedSource
from landmark_studio.gui.features.opinions.sources import OtherSources
from landmark_studio.gui.session.display import DEFAULT_PASS, PassChoice
from landmark_studio.gui.widgets.controls import (
    ElidedLine,
    checkbox,
    choice,
    flat_button,
    row,
    slider,
)
from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES, SELECTED_STYLE, LayerStyle
from landmark_studio.gui.widgets.theme import ERROR, translucent
from landmark_studio.labels import Points
from landmark_studio.labels.matching import mean_distance
from landmark_studio.locate import bilbo
from landmark_studio.locate.trace import BilboStep

PROJECTED_STYLE = LayerStyle("Projected", LAYER_STYLES["bilbo"].colour, "circle")
REPLACED_STYLE = LayerStyle("Replaced", ERROR.name(), "circle")
OUTCOME_LAYERS = {"MLLL": "bilbo", "MAP": "map-bilbo"}


class WhatIfGesture(Gesture):
    """Passes to `put` where a point of the image would be if it moved as the mouse does."""

    def __init__(
        self, canvas: Canvas, start: QPointF, point: Points, put: Callable[[Points], None]
    ) -> None:
        super().__init__(canvas, start)
        self._grab_offset = point - canvas.viewport.to_image(start)
        self._put = put

    def moved(self, previous: QPointF) -> None:
        self._put(self.view.viewport.to_image(self.position) + self._grab_offset)


class BilboPanel(DebuggerPanel):
    """Runs BILBO on the current object, and shows one step in a sketch and on the canvas."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context)
        self.given: BilboInput | None = None
        self.steps: list[BilboStep] = []
        self.corrected: Points = np.zeros((0, 2))
        self._sources = context.get(OtherSources)
        self._source_inputs: dict[str, AddedSource] = {}  # by the input's title
        self._moved_points: dict[int, Points] = {}  # by the user, in what-if mode
        self._subject: object = None  # stands for the object that those points belong to
        self._passes: dict[str, PassChoice] = {}  # to show on the canvas, by the input's title
        self._tool = Tool("What if: drag an input point. No label changes. Esc ends.", self._press)

        self.input = choice(
            "The points that BILBO corrects", {"MLLL": None}, lambda _: self._choose_input()
        )
        self.input.setMinimumWidth(135)
        self.step_slider = slider("Step", 0, 0, 0, lambda _: self.refresh_soon())
        self.step_slider.setPageStep(1)
        self.step_slider.setFixedWidth(70)
        self.back = flat_button("◀", lambda: self.step(-1))
        self.forward = flat_button("▶", lambda: self.step(1))
        for widget, name in ((self.back, "Previous step"), (self.forward, "Next step")):
            widget.setAccessibleName(name)
            widget.setToolTip(name)
        self.caption = ElidedLine()
        self.what_if = checkbox("What if", self._set_what_if)
        self.what_if.setToolTip("Drag BILBO's input on the canvas, without touching any label")
        self.sketch = Sketch("Measured and projected shape", has_legend=True)
        self.sketch.setFixedWidth(240)
        self.bars = ResidualBars()
        self.controls = BilboControls(context.session)
        header = row(
            self.input,
            self.back,
            self.step_slider,
            self.forward,
            self.caption,
            self.what_if,
            self.controls.reset,
            self.controls.adopt,
        )
        header.setStretchFactor(self.caption, 1)
        self.set_body(row(self.sketch, self.bars, self.controls), header)

        self.sketch.picked.connect(self._select)
        self.bars.picked.connect(self._select)
        self.controls.changed.connect(self._try_settings)
        self.viewer.trial.changed.connect(self.refresh)
        self.canvas.tool_changed.connect(self._tool_changed)
        self._sources.changed.connect(self.refresh_soon)

    @property
    def shown_step(self) -> BilboStep:
        return self.steps[self.step_slider.value()]

    def step(self, by: int) -> None:
        self.step_slider.setValue(self.step_slider.value() + by)

    def opened(self) -> None:
        self.zoom_to_object()
        self._choose_input()

    def closed(self) -> None:
        self._set_what_if(False)
        self.controls.counts.pause()
        self.viewer.trial.try_out({})
        self.viewer.set_options(shown_pass=DEFAULT_PASS)

    def show_scene(self) -> str:
        self._list_inputs()
        source = self._source_inputs.get(self.input.currentText())
        if source is not None:
            self._sources.fit_shape_models(source)
            given = source_input(self.session, source, self.labels())
        else:
            given = traced_input(self.scene, self.labels()) or self.why_no_result()
        if isinstance(given, str):
            self.given = None
            self.caption.set_text("")
            return given
        self.given = given
        points = self._with_moved_points(given)
        settings = self.controls.trial_settings(given)
        self._try_settings()
        cases = source.shape_models.cases if source and source.shape_models else None
        self.controls.counts.count(self.controls.trial_values, cases)
        box = given.shape_model.box_of(points) if given.box is None else given.box
        self.corrected, self.steps = bilbo.correct(given.shape_model, points, box, settings)
        self._show_step(given)
        before = mean_distance(points, given.labels)
        after = mean_distance(self.corrected, given.labels)
        if np.isfinite(before):
            self.controls.this_image.set_text(f"This image: error {before:.2f} → {after:.2f} px")
        else:
            self.controls.this_image.set_text("This object has no labels to compare with")
        return ""

    def _try_settings(self) -> None:
        self.viewer.trial.try_out(self.controls.trial_values)

    def _with_moved_points(self, given: BilboInput) -> Points:
        """Return the input's points with the user's moves, which another object starts without."""
        instance = self.scene.instance
        subject = (self.scene.image, instance.key if instance else None, given.scheme.names)
        if subject != self._subject:
            self._subject = subject
            self._moved_points = {}
            self.step_slider.setValue(0)
        points = given.points.copy()
        for index, point in self._moved_points.items():
            points[index] = point
        return points

    def _list_inputs(self) -> None:
        model = self.scene.prediction.model if self.scene.prediction else None
        sources = {source.name: source for source in self._sources.ready}
        if model is None and self._passes and sources == self._source_inputs:
            return  # the list keeps still between two predictions
        passes = {"MLLL": PassChoice("mlll"), "MAP": PassChoice("map")}
        if model is not None:
            for index in range(1, model.settings.troll_passes):  # the first pass is MLLL's
                passes[f"TROLL pass {index + 1}"] = PassChoice("troll", index)
        self._source_inputs = sources
        passes |= dict.fromkeys(sources, DEFAULT_PASS)
        if passes != self._passes:
            self._passes = passes
            chosen = self.input.currentText()
            self.input.clear()
            self.input.addItems(list(passes))
            self.input.setCurrentText(chosen)
            self._choose_input()

    def _choose_input(self) -> None:
        self._subject = None
        self.viewer.set_options(shown_pass=self._passes.get(self.input.currentText(), DEFAULT_PASS))

    def _show_step(self, given: BilboInput) -> None:
        last_index = len(self.steps) - 1
        with QSignalBlocker(self.step_slider):
            self.step_slider.setMaximum(last_index)
        index = self.step_slider.value()
        step = self.steps[index]
        self.back.setEnabled(index > 0)
        self.forward.setEnabled(index < last_index)
        self.caption.set_text(
            f"Step {index + 1} of {len(self.steps)}, iteration {step.iteration}: "
            f"threshold {step.threshold:.3f}, {step.replaced.sum() or 'none'} replaced"
        )
        highest = max(np.nanmax([*each.residuals, each.threshold]) for each in self.steps)
        self.bars.set_step(step, given.scheme.names, self.selected_in(given.indices), highest)
        extent = np.vstack([self.steps[0].measured, self.steps[0].projected])
        self.sketch.set_drawing(self._draw_sketch, extent, step.measured)

    def _select(self, index: int) -> None:
        if self.given:
            self.select_from(self.given.indices, [index])

    # What if

    def _set_what_if(self, is_wanted: bool) -> None:
        is_on = self.canvas.tool is self._tool
        if is_wanted != is_on:
            self.canvas.set_tool(self._tool if is_wanted else None)

    def _tool_changed(self) -> None:
        self.what_if.setChecked(self.canvas.tool is self._tool)
        self._moved_points = {}
        self.refresh_soon()

    def _press(self, position: QPointF) -> Gesture:
        points = self.steps[0].measured if self.given else np.zeros((0, 2))
        index = nearest_point(self.canvas.viewport.to_screen(points), position)
        if index is None:
            return PanGesture(self.canvas, position)

        def put(point: Points) -> None:
            self._moved_points[index] = point
            self.refresh()

        self._select(index)
        self.step_slider.setValue(0)
        return WhatIfGesture(self.canvas, position, points[index], put)

    # Drawing

    def draw_layer(self, painter: QPainter, context: PaintContext) -> None:
        assert self.given is not None
        before = context.viewport.to_screen(self.steps[0].measured)
        after = context.viewport.to_screen(self.corrected)
        radius = marker_radius(before)
        self._draw_step(painter, context.viewport, radius)
        # The outcome of a trial is drawn here only if no layer of the canvas shows it.
        title = self.input.currentText()
        source = self._source_inputs.get(title)
        layer = source.corrected_layer if source else OUTCOME_LAYERS.get(title)
        is_on_canvas = layer is not None and context.scene.options.shows(layer)
        if self.what_if.isChecked() or (self.controls.trial_values and not is_on_canvas):
            style = LAYER_STYLES["bilbo"]
            draw_markers(painter, before, self.given.style, radius * 1.2)
            draw_markers(painter, after[(after != before).any(axis=1)], style, radius)
            draw_moves(painter, before, after, style.colour)

    def _draw_step(self, painter: QPainter, viewport: Viewport, radius: float) -> None:
        assert self.given is not None
        step = self.shown_step
        measured = viewport.to_screen(step.measured)
        projected = viewport.to_screen(step.projected)
        colour = PROJECTED_STYLE.colour
        draw_edges(painter, projected, self.given.scheme.edges, translucent(colour, 150))
        draw_lines(painter, measured, projected, colour)
        draw_lines(painter, measured[step.replaced], projected[step.replaced], ERROR, width=2)
        draw_markers(painter, projected, PROJECTED_STYLE, max(2.5, radius * 0.45))
        draw_markers(painter, measured[step.replaced], REPLACED_STYLE, radius + 3)

    def _draw_sketch(self, painter: QPainter, viewport: Viewport) -> None:
        if self.given is None:
            return
        measured = viewport.to_screen(self.shown_step.measured)
        selected = measured[self.selected_in(self.given.indices)]
        radius = min(marker_radius(measured) + 1, 5)
        self._draw_step(painter, viewport, radius)
        draw_markers(painter, measured, self.given.style, radius)
        draw_markers(painter, selected, SELECTED_STYLE, radius + 5)
        measured_style = self.given.style._replace(title="Measured")
        draw_legend(painter, [measured_style, PROJECTED_STYLE, REPLACED_STYLE])
