"""The Shapes panel: the plot, the shape under the cursor, and their links to the images."""

import numpy as np
from PySide6.QtGui import QHideEvent, QPainter, QShowEvent
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from landmark_studio.analysis.shape_space.cloud import ShapeCloud
from landmark_studio.analysis.shape_space.components import FEWEST_POINTS, ShapeSpace
from landmark_studio.gui.canvas.markers import draw_edges, draw_lines, draw_markers, marker_radius
from landmark_studio.gui.canvas.sketch import Sketch, draw_legend
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.images.panel import ImagesPanel
from landmark_studio.gui.features.shape_space.follower import CloudFollower
from landmark_studio.gui.features.shape_space.scatter import Dots, Scatter
from landmark_studio.gui.widgets.controls import (
    ElidedLine,
    button,
    centred_message,
    choice,
    column,
    label,
    row,
)
from landmark_studio.gui.widgets.layer_styles import LABEL_STYLE, LayerStyle
from landmark_studio.gui.widgets.theme import translucent
from landmark_studio.gui.widgets.ui_thread import DelayedCall
from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Indices
from landmark_studio.support.wording import counted, printable

FILTER_TITLE = "In the box"
TOO_FEW = f"Label two instances of different shape, each with {FEWEST_POINTS} points or more."
HINT = "In standard deviations. Click a dot to open it, or drag a box to list many. Scroll to zoom."
MEAN_STYLE = LayerStyle("Mean", "#8a8f99", "circle")
SKETCH_SCALE = 1000  # since a viewport is made for pixels
SKETCH_REACH = 2  # standard deviations that fit in the sketch
LAG_MS = 15  # the plot follows the canvas, and does not hold it up


class ShapeSpacePanel(QWidget):
    """Plots each labelled instance on two components, and shows the shape at any place there."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._context = context
        self._viewer = context.session.viewer
        self._plotted: ShapeCloud | None = None
        self.follower = CloudFollower(context.session, self)
        self.axes = [
            choice(f"The component that runs {way}", {}, lambda _: self._choose_axes())
            for way in ("across", "up")
        ]
        for box in self.axes:
            box.setMinimumContentsLength(9)
        self.summary = ElidedLine(muted=True)
        self.list_all = button("List All", lambda: context.get(ImagesPanel).clear_filter())
        self.list_all.setToolTip("Show every image in the list again")
        self.plot = Scatter()
        self.caption = ElidedLine(muted=True)
        self.sketch = Sketch("The shape at the cursor", has_legend=True)
        self.sketch.setFixedWidth(220)
        self.message = centred_message()

        across, up = self.axes
        header = row(label("Across"), across, label("Up"), up, self.summary, self.list_all)
        header.setStretchFactor(self.summary, 1)
        left = column(header, self.plot, self.caption)
        left.setSpacing(3)
        self._body = QWidget()
        self._body.setLayout(row(left, self.sketch))
        self._body_or_message = QStackedWidget()
        self._body_or_message.addWidget(self.message)
        self._body_or_message.addWidget(self._body)
        self.setLayout(column(self._body_or_message, margin=4))

        self._mark_later = DelayedCall(self, self._mark_current, LAG_MS)
        self.follower.changed.connect(self._take_cloud)
        self._viewer.order_changed.connect(self._plot)
        self._viewer.image_changed.connect(self._mark_later.request)
        self._viewer.selection_changed.connect(self._mark_later.request)
        self.plot.pointed.connect(self._show_shape)
        self.plot.picked.connect(self._open)
        self.plot.boxed.connect(self._list)

    def showEvent(self, event: QShowEvent) -> None:
        self.follower.set_active(True)
        self._plot()

    def hideEvent(self, event: QHideEvent) -> None:
        self.follower.set_active(False)

    @property
    def _space(self) -> ShapeSpace | None:
        return self._plotted.space if self._plotted else None

    # Plotting

    def _take_cloud(self) -> None:
        cloud = self.follower.cloud
        self.message.setText(TOO_FEW if cloud else self.follower.problem or "Reading the labels…")
        if cloud is self._plotted:
            return
        self._plotted = cloud
        space = self._space
        self._body_or_message.setCurrentWidget(self._body if space else self.message)
        if cloud and space:
            for default, box in enumerate(self.axes):
                _offer_components(box, space, default)
            self.summary.set_text(_summary(cloud))
            self._plot()

    def _choose_axes(self) -> None:
        self.plot.show_all()
        self._plot()

    def _components(self) -> list[int]:
        """Return those that run across and up. A space with one has none to run up."""
        return [box.currentIndex() for box in self.axes if box.count()]

    def _plot(self) -> None:
        cloud, space = self._plotted, self._space
        if not (cloud and space and self.isVisible()):
            return
        scores, is_mirrored, is_partial = cloud.placement
        places = np.zeros((len(scores), 2))
        for axis, component in enumerate(self._components()):
            places[:, axis] = scores[:, component] / space.deviations[component]
        listed = self._viewer.order.images
        is_filtered = len(listed) < len(self._context.session.workspace.images)
        is_listed = cloud.is_in(listed) if is_filtered else np.ones(len(scores), bool)
        self.list_all.setEnabled(is_filtered)
        self.plot.set_dots(Dots(places, is_mirrored, is_partial, is_listed))
        self._mark_current()

    # The links to the images

    def _mark_current(self) -> None:
        if not (self._plotted and self._space and self.isVisible()):
            return
        scene = self._viewer.scene
        shapes = self._plotted.shapes
        rows = np.flatnonzero(shapes.images == scene.image)
        row_of = dict(zip(scene.labelled_keys, rows.tolist(), strict=False))
        self.plot.mark(rows, row_of.get(scene.instance.key) if scene.instance else None)
        self._show_shape()

    def _open(self, number: int) -> None:
        assert self._plotted is not None
        shapes = self._plotted.shapes
        self._viewer.show_instance(shapes.images[number], shapes.numbers[number])

    def _list(self, rows: Indices) -> None:
        """List the images of these instances, those furthest from the mean first."""
        assert self._plotted is not None
        if len(rows):
            rows = rows[np.argsort(-np.hypot(*self.plot.dots.places[rows].T), kind="stable")]
            images = list(dict.fromkeys(self._plotted.shapes.images[rows]))
            self._context.get(ImagesPanel).list_only(FILTER_TITLE, images, "Oddest first")

    # The shape under the cursor

    def shape_at(self, place: Points) -> Points:
        """Return the mean shape, warped to a place of the plot."""
        space = self._space
        assert space is not None
        scores = np.zeros(len(space.deviations))
        for axis, component in enumerate(self._components()):
            scores[component] = place[axis] * space.deviations[component]
        return SKETCH_SCALE * space.shape_at(scores)

    def _show_shape(self) -> None:
        """Warp the mean to the cursor, or while that is away, to the current instance."""
        if self._plotted is None or self._space is None:
            return
        plot = self.plot
        place, title = plot.cursor_place, "At the cursor"
        if place is None and plot.current is not None:
            place, title = plot.dots.places[plot.current], "At the ring"
        mean = self.shape_at(np.zeros(2))
        warped = mean if place is None or np.isnan(place).any() else self.shape_at(place)
        edges = self._plotted.scheme.edges
        style = LABEL_STYLE._replace(title=title)

        def draw(painter: QPainter, viewport: Viewport) -> None:
            before, after = viewport.to_screen(mean), viewport.to_screen(warped)
            draw_edges(painter, before, edges, translucent(MEAN_STYLE.colour, 130))
            draw_lines(painter, before, after, translucent(MEAN_STYLE.colour, 200))
            draw_markers(painter, before, MEAN_STYLE, 1.5)
            if warped is not mean:
                draw_edges(painter, after, edges, translucent(style.colour, 220))
                draw_markers(painter, after, style, min(marker_radius(before), 3))
            draw_legend(painter, [MEAN_STYLE] if warped is mean else [MEAN_STYLE, style])

        # The frame holds still as long as the shape fits, so that only the warp moves.
        steps = SKETCH_REACH * np.vstack([np.eye(2), -np.eye(2)])
        self.sketch.set_drawing(draw, np.vstack([warped, *map(self.shape_at, steps)]), warped)
        self.caption.set_text(HINT if plot.hovered is None else self._describe(plot.hovered))

    def _describe(self, number: int) -> str:
        assert self._plotted is not None
        shapes = self._plotted.shapes
        parts = [printable(shapes.images[number])]
        if self._has_neighbours(number):
            parts.append(f"instance {shapes.numbers[number] + 1}")
        across, up = self.plot.dots.places[number]
        return f"{', '.join(parts)}: {across:+.1f} across and {up:+.1f} up, in standard deviations"

    def _has_neighbours(self, number: int) -> bool:
        """Whether the row's image has other instances, whose rows lie next to it."""
        assert self._plotted is not None
        return bool(self._plotted.shapes.numbers[number : number + 2].any())


def _offer_components(box: QComboBox, space: ShapeSpace, default: int) -> None:
    """List the components with their shares of the variance, and keep the choice if it is there."""
    chosen = box.currentIndex()
    box.clear()
    if default < len(space.shares):
        box.addItems([f"PC {n}: {share:.0%}" for n, share in enumerate(space.shares, 1)])
        box.setCurrentIndex(chosen if 0 <= chosen < box.count() else default)
    box.setEnabled(box.count() > 1)


def _summary(cloud: ShapeCloud) -> str:
    """Count the instances, with the forms of their dots as a legend."""
    scores, is_mirrored, is_partial = cloud.placement
    unplaced = int(np.isnan(scores[:, 0]).sum())
    counts = {
        "◆ {:,} mirrored": is_mirrored.sum(),
        "○ {:,} with gaps": is_partial.sum(),
        "{:,} with too few points": unplaced,
    }
    further = [text.format(count) for text, count in counts.items() if count]
    return "   ".join([counted(len(scores) - unplaced, "instance"), *further])
