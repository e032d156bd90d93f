"""The widget that shows a video's length. A drag scrubs, and the wheel zooms."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QWheelEvent
from PySide6.QtWidgets import QWidget

from landmark_studio.gui.canvas.markers import blank_pixmap
from landmark_studio.gui.canvas.zooming import WHEEL_NOTCH
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.timeline.chart import GUTTER, Chart, Scale, Series
from landmark_studio.gui.features.timeline.clip import CurrentClip
from landmark_studio.gui.features.timeline.player import Player
from landmark_studio.gui.widgets.theme import ACCENT, translucent

MOST_LANES = 4
SUSPECT_HEIGHT = 7
PLOT_HEIGHT = 48
GAP = 2
FEWEST_FRAMES = 20  # that zooming leaves in view
ZOOM_PER_NOTCH = 1.6
SNAP = 3  # pixels, within which a click goes to a mark
OTHERS_ALPHA = 120


class PlotKind(StrEnum):
    """What the plot shows. The value is the title."""

    PATH = "Path"
    CONFIDENCE = "Confidence"


class _Lane(NamedTuple):
    title: str
    colour: QColor
    rows: NDArray[np.bool_]  # a mask of the rows in view


class Strip(QWidget):
    """All but the playhead is painted into a pixmap and kept, so that a step costs little."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self.plot = PlotKind.PATH
        self._scene = context.session.scene
        self._colours = context.session.viewer.colours
        self._clip = context.get(CurrentClip)
        self._player = context.get(Player)
        self._zoomed: tuple[float, float] | None = None  # the start and span
        self._pixmap = QPixmap()
        self._painted_from: object = None
        self.setAccessibleName("Timeline")
        self.setToolTip("Drag to go through the video. The wheel zooms.")
        self._clip.changed.connect(self.redraw)
        self._clip.moved.connect(self._follow_frame)
        context.session.viewer.selection_changed.connect(self.update)
        self.redraw()

    @property
    def scale(self) -> Scale:
        length = self._clip.length
        start, span = self._zoomed or (0, length)
        span = min(span, length)
        return Scale(min(max(start, -0.5), length - 0.5 - span), span, self.width())

    def redraw(self) -> None:
        self._painted_from = None
        lanes = min(max(len(self._clip.labels.names), 1), MOST_LANES)
        line = self.fontMetrics().height()
        self.setFixedHeight(line + SUSPECT_HEIGHT + lanes * line + PLOT_HEIGHT + 2 * GAP)
        self.update()

    def _follow_frame(self) -> None:
        start, span, _ = self.scale
        if self._zoomed and not start <= self._clip.frame <= start + span:
            self._zoomed = self._clip.frame - span / 2, span
        self.update()

    # The mouse

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or event.position().x() < GUTTER - SNAP:
            return
        scale = self.scale
        marks = self._clip.marks()
        distances = np.abs(scale.x_of(marks) - event.position().x())
        if scale.per_frame < SNAP and len(marks) and distances.min() <= SNAP:
            self._player.seek(int(marks[distances.argmin()]))
        else:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            start, span, _ = scale = self.scale
            frame = np.clip(scale.frame_at(event.position().x()), start + 0.5, start + span - 0.5)
            self._player.seek(round(frame))

    def wheelEvent(self, event: QWheelEvent) -> None:
        start, span, _ = scale = self.scale
        notches = event.angleDelta().toPointF() / WHEEL_NOTCH
        new_span = max(span / ZOOM_PER_NOTCH ** notches.y(), FEWEST_FRAMES)
        anchor = scale.frame_at(event.position().x())
        start = anchor - (anchor - start) * new_span / span - notches.x() * span / 10
        self._zoomed = (start, new_span) if new_span < self._clip.length else None
        self.update()

    # Painting

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange):
            self.redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        scale = self.scale
        ratio = self.devicePixelRatioF()
        inputs = scale, ratio, self.plot, self._scene.selected, self._scene.track
        if inputs != self._painted_from:
            self._painted_from = inputs
            self._pixmap = blank_pixmap(self.size(), ratio, self.palette().window().color())
            with QPainter(self._pixmap) as painter:
                font = self.font()
                font.setPointSizeF(0.9 * font.pointSizeF())
                painter.setFont(font)
                self._paint_chart(Chart(painter, scale, self.palette()), scale)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._pixmap)
            x = round(float(scale.x_of(self._clip.frame)))
            if x >= GUTTER:
                painter.fillRect(QRectF(x - 1, 2, 2, self.height() - 4), self.palette().text())

    def _paint_chart(self, chart: Chart, scale: Scale) -> None:
        clip = self._clip
        labels = clip.labels
        line = self.fontMetrics().height()
        chart.ruler(scale.band(0, line), clip.length)
        chart.suspects(scale.band(line, SUSPECT_HEIGHT), clip.suspects)
        top = line + SUSPECT_HEIGHT
        rows = labels.rows_between(scale.start - 1, scale.start + scale.span + 1)
        frames = labels.frames[rows]
        is_proposed = labels.is_proposed[rows]
        lanes = self._lanes(labels.tracks[rows])
        for lane in lanes:
            labelled, proposed = frames[lane.rows & ~is_proposed], frames[lane.rows & is_proposed]
            chart.lane(
                scale.band(top + GAP, line - 3 * GAP), lane.title, lane.colour, labelled, proposed
            )
            top += line
        band = scale.band(top, PLOT_HEIGHT)
        if self.plot is PlotKind.CONFIDENCE:
            self._paint_confidence(chart, band)
        else:
            self._paint_paths(chart, band, rows, lanes)

    def _lanes(self, tracks: NDArray[np.str_]) -> list[_Lane]:
        """Of many individuals, the current and the most frequent ones get a lane of their own."""
        all_names = self._clip.labels.names
        names = [name for name in all_names if name]
        if len(all_names) > MOST_LANES:
            names = sorted(names, key=lambda name: name != self._scene.track)[: MOST_LANES - 1]
        lanes = [
            _Lane(name, QColor(self._colours.of(name)), tracks == name) for name in sorted(names)
        ]
        if not names:
            return [_Lane("Labels", ACCENT, tracks == "")]
        if len(names) < len(all_names):
            grey = self.palette().placeholderText().color()
            lanes.append(_Lane("Others", grey, ~np.isin(tracks, names)))
        return lanes

    def _paint_confidence(self, chart: Chart, band: QRectF) -> None:
        clip = self._clip
        if np.isnan(clip.confidences).all():
            chart.hint(band, "A model's confidence shows here once it has proposed points.")
            return
        start, span, _ = self.scale
        shown = slice(*clip.frames.searchsorted([start - 1, start + span + 1]))
        series = Series(
            clip.frames[shown], clip.confidences[shown], self.palette().placeholderText().color()
        )
        chart.plot(band, "0 to 1", [series], (0, 1))

    def _paint_paths(self, chart: Chart, band: QRectF, rows: slice, lanes: list[_Lane]) -> None:
        """Plot x and y of the one selected point, or else of the instances' centres."""
        labels = self._clip.labels
        if not len(labels.frames):
            chart.hint(band, "The selected point's path shows here once frames have labels.")
            return
        selected = [each for each in self._scene.selected if each < labels.points.shape[1]]
        points = labels.points[rows, selected[0]] if len(selected) == 1 else labels.centres[rows]
        current = self._scene.track
        half = (band.height() - GAP) / 2
        for axis, name in enumerate("xy"):
            series = [
                Series(
                    labels.frames[rows][lane.rows],
                    points[lane.rows, axis],
                    translucent(lane.colour, 255 if current in ("", lane.title) else OTHERS_ALPHA),
                )
                for lane in sorted(lanes, key=lambda lane: lane.title == current)
            ]
            chart.plot(self.scale.band(band.top() + axis * (half + GAP), half), name, series)
