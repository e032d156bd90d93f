"""One page of proposals, each on a crop of its whole instance."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QPointF, QRect, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent

from landmark_studio.assist.refining.machine_labels import Proposal
from landmark_studio.gui.canvas.insets import Align, draw_caption
from landmark_studio.gui.canvas.markers import draw_doubts, draw_edges, draw_markers
from landmark_studio.gui.canvas.tiles import TILE_GAP, Tile, TileGrid, TileRegion
from landmark_studio.gui.session.image_cache import ImageCache
from landmark_studio.gui.widgets.layer_styles import (
    DOUBT_RING_STYLE,
    LABEL_STYLE,
    PROPOSAL_STYLE,
    LayerStyle,
)
from landmark_studio.gui.widgets.theme import ERROR, translucent
from landmark_studio.labels import Scheme, State
from landmark_studio.media.video.names import short_name
from landmark_studio.support.wording import printable

# The margin round an instance, as a share of its extent. Few points need more to be judged by.
MARGIN_SHARE = 0.08
WIDE_MARGIN_SHARE = 0.3
FEW_POINTS = 8
LEAST_HALF_WIDTH = 24  # image pixels
MOST_COLOURS = 32  # more landmarks than this could not be told apart by colour
MARKER_RADIUS = 4  # screen pixels, in a tile of USUAL_SIDE or less
USUAL_SIDE = 180
POINTING_DISTANCE = 10  # screen pixels
LEAST_SURE_STYLE = LayerStyle("Least sure", "#ffffff", "square")


class Enlarged(NamedTuple):
    """The key of a tile that is shown as large as the page."""

    place: int  # on the page
    region: TileRegion
    side: int


class PageGrid(TileGrid):
    """Fits `page_size` tiles into its area. A click marks a tile as bad, or as good again."""

    changed = Signal()  # a mark, or the tiles that have arrived
    pointed_at = Signal(str)  # a description of what is under the mouse

    def __init__(self, images: ImageCache, scheme: Scheme, page_size: int) -> None:
        super().__init__(images, "Proposals", USUAL_SIDE)
        self.page_size = page_size
        self.proposals: Sequence[Proposal] = ()
        self.is_bad = np.zeros(0, bool)
        self.doubtful_below = 0.0
        self.hides_doubtful = False
        self._coming: Sequence[Proposal] = ()
        self._enlarged: Enlarged | None = None  # while the right button is down
        self._scheme = scheme
        self._styles = _landmark_styles(len(scheme))
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setMouseTracking(True)

    def show_page(self, proposals: Sequence[Proposal], coming: Sequence[Proposal] = ()) -> None:
        """Show these proposals, and cut the tiles of those that are `coming` ahead of time."""
        self.proposals = proposals
        self._coming = coming
        self._enlarged = None
        self.is_bad = np.zeros(len(proposals), bool)
        self._fit()
        self.set_count(len(proposals))

    @property
    def is_drawn(self) -> bool:
        """Whether every tile has arrived, or has failed to."""
        return all(self.tiles.get(self.key(index)) is not None for index in range(self.count))

    @property
    def is_good(self) -> list[bool]:
        """For each proposal whether to accept it. One without a picture cannot have been judged."""
        return [
            not is_bad and isinstance(self.tiles.get(self.key(index)), Tile)
            for index, is_bad in enumerate(self.is_bad)
        ]

    def mark_all(self) -> None:
        """Mark all tiles as bad, or as good again if all are bad."""
        self.is_bad[:] = not self.is_bad.all()
        self.changed.emit()

    def key(self, index: int) -> TileRegion:
        return _region(self.proposals[index])

    def wanted_keys(self) -> list[Hashable]:
        regions = [_region(proposal) for proposal in (*self.proposals, *self._coming)]
        return [self._enlarged, *regions] if self._enlarged else [*regions]

    def region(self, key: TileRegion | Enlarged) -> TileRegion:
        return key.region if isinstance(key, Enlarged) else key

    def side_of(self, key: TileRegion | Enlarged) -> int:
        return key.side if isinstance(key, Enlarged) else self.side

    def caption(self, index: int) -> str:
        proposal = self.proposals[index]
        words = [short_name(proposal.image), proposal.instance.track]
        lowest = np.fmin.reduce(self._shown_confidences(proposal))
        if np.isfinite(lowest):
            words.append(f"{lowest:.0%}")
        return printable(" · ".join(filter(None, words)))

    def draw_over(self, painter: QPainter, index: int, rect: QRect, region: TileRegion) -> None:
        proposal = self.proposals[index]
        instance = proposal.instance
        points = region.to_tile(instance.points, rect)
        is_doubtful = proposal.confidences < self.doubtful_below
        if self.hides_doubtful:
            points[is_doubtful] = np.nan
        radius = MARKER_RADIUS * math.sqrt(max(rect.width() / USUAL_SIDE, 1))
        if len(points) > MOST_COLOURS:
            radius /= 2
        draw_edges(painter, points, self._scheme.edges, translucent("white", 130), radius)
        is_occluded = instance.states == State.OCCLUDED
        for style, landmarks in self._styles.items():
            draw_markers(painter, points[landmarks & ~is_occluded], style, radius)
            occluded_style = style._replace(marker="occluded")
            draw_markers(painter, points[landmarks & is_occluded], occluded_style, radius)
        if len(points) <= MOST_COLOURS:
            draw_doubts(painter, points[is_doubtful], radius)
        else:  # question marks would hide the shape
            draw_markers(painter, points[is_doubtful], DOUBT_RING_STYLE, radius)
        weakest = proposal.weakest_unmarked(self.doubtful_below)
        draw_markers(painter, points[weakest], LEAST_SURE_STYLE, 2 * radius)
        if self.is_bad[index]:
            painter.fillRect(rect, translucent("black", 110))
            painter.setPen(QPen(ERROR, 8))
            painter.drawRect(rect)
            draw_caption(painter, rect.toRectF(), "Bad", Align.AlignTop | Align.AlignLeft)

    def tile_arrived(self, key: Hashable) -> None:
        super().tile_arrived(key)
        self.changed.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.index_at(event.position())
        if index is None or self._enlarged:
            return
        if event.button() == Qt.MouseButton.LeftButton:
            self.is_bad[index] = not self.is_bad[index]
        elif event.button() == Qt.MouseButton.RightButton:
            side = min(self.viewport().width(), self.viewport().height())
            self._enlarged = Enlarged(index, self.key(index), side)
        self.changed.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self._enlarged = None
            self.changed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._enlarged is None:
            return
        index, region, side = self._enlarged
        tile = self.tiles.get(self._enlarged) or self.tiles.get(region)  # blurred, until it is cut
        if isinstance(tile, Tile):
            rect = QRect(0, 0, side, side)
            rect.moveCenter(self.viewport().rect().center())
            with QPainter(self.viewport()) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.fillRect(self.viewport().rect(), translucent("black", 170))
                painter.drawImage(rect, tile.pixels)
                self.draw_over(painter, index, rect, region)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointed_at.emit(self._description(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed_at.emit("")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()
        super().resizeEvent(event)

    def _shown_confidences(self, proposal: Proposal) -> NDArray[np.float64]:
        confidences = proposal.confidences
        is_hidden = self.hides_doubtful & (confidences < self.doubtful_below)
        return np.where(is_hidden, np.nan, confidences)

    def _description(self, position: QPointF) -> str:
        index = self.index_at(position)
        if index is None:
            return ""
        image, instance, confidences = self.proposals[index]
        points = self.key(index).to_tile(instance.points, self.rect_of(index))
        distances = np.linalg.norm(points - (position.x(), position.y()), axis=1)
        nearest = int(np.nanargmin(distances))
        if distances[nearest] > POINTING_DISTANCE:
            return printable(image)
        sure = f", {confidences[nearest]:.0%} sure" if np.isfinite(confidences[nearest]) else ""
        return printable(f"{self._scheme.names[nearest]}{sure} · {image}")

    def _fit(self) -> None:
        """Make the tiles as large as a whole page allows."""
        width = self.viewport().width() - TILE_GAP
        height = self.viewport().height() - TILE_GAP
        caption_height = self.fontMetrics().height()
        sides = (
            min(width // columns, height // math.ceil(self.page_size / columns) - caption_height)
            for columns in range(1, self.page_size + 1)
        )
        side = max(max(sides) - TILE_GAP, 1)
        if side != self.side:
            self.side = side
            self.tiles.forget()
            self.changed.emit()


def _region(proposal: Proposal) -> TileRegion:
    instance = proposal.instance
    points = instance.points[instance.present]
    extent = float(np.ptp(points, axis=0).max())
    share = WIDE_MARGIN_SHARE if len(points) < FEW_POINTS else MARGIN_SHARE
    margin = max(share * extent, LEAST_HALF_WIDTH - extent / 2)
    return TileRegion.around(proposal.image, points, margin)


def _landmark_styles(count: int) -> dict[LayerStyle, NDArray[np.bool_]]:
    """Give each landmark its own colour, so that two that are swapped stand out on a page."""
    if count > MOST_COLOURS:
        return {LABEL_STYLE._replace(colour=PROPOSAL_STYLE.colour): np.ones(count, bool)}
    return {
        LABEL_STYLE._replace(colour=QColor.fromHsvF(0.85 * index / count, 0.65, 1).name()): mask
        for index, mask in enumerate(np.eye(count, dtype=bool))
    }
