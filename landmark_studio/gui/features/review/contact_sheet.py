"""The contact sheet: a close-up of one landmark in every instance, most suspect first."""

from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPen, QShowEvent
from PySide6.QtWidgets import QWidget

from landmark_studio.analysis.audit.alignment import robust_poses
from landmark_studio.analysis.audit.report import Audit
from landmark_studio.assist.review.decisions import find_audited, key_now
from landmark_studio.assist.review.first_tiles import FirstTiles, first_tiles
from landmark_studio.gui.canvas.gestures import CLICK_SLOP
from landmark_studio.gui.canvas.markers import draw_markers
from landmark_studio.gui.canvas.tiles import Tile, TileGrid, TileRegion
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.controls import (
    STRETCH,
    button,
    choice,
    column,
    label,
    row,
    slider,
    width_for_entries,
)
from landmark_studio.gui.widgets.layer_styles import LABEL_STYLE
from landmark_studio.gui.widgets.theme import ACCENT, WARNING
from landmark_studio.labels import Edit, Points
from landmark_studio.locate.basics.geometry import extent
from landmark_studio.locate.basics.handedness import is_mirror_image
from landmark_studio.media.video.names import short_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import printable

MEASURED_CAPTIONS = 100  # the first ones decide whether captions get a second line
TILE_SIDE = 90
HALF_WIDTH_SHARE = 0.16  # of the shape's extent, from a tile's centre to its edge, before zooming
LONE_HALF_WIDTH = 24  # the same in image pixels, where a single point gives no scale
TILE_GRAB_DISTANCE = 14  # screen pixels
TILE_ZOOM_STEP = 1.25


class LandmarkTileKey(NamedTuple):
    """What one tile of the contact sheet shows."""

    image: str
    key: int  # of the instance
    landmark: int
    half_width_share: float


class TilePress(NamedTuple):
    """A press of the mouse on a tile."""

    tile: LandmarkTileKey
    start: QPointF
    grabbed: Points | None = None  # the label in image coordinates, if the press was on its ring
    region: TileRegion | None = None  # what the tile showed then


class ContactSheet(TileGrid):
    """Tiles that are centred on the label, and turned and scaled so that all look alike.

    A click goes to the tile's image, and dragging the ring in a tile moves the label.
    """

    def __init__(self, session: Session, queue: ReviewQueue) -> None:
        super().__init__(session.images, "Contact sheet", TILE_SIDE)
        self.audit: Audit | FirstTiles | None = None
        self.landmark = 0
        self.half_width_share = HALF_WIDTH_SHARE
        self.press: TilePress | None = None
        self._session = session
        self._queue = queue
        self._audit_rows = np.zeros(0, int)  # for each tile
        self._cursor = QPointF()
        self._edited_images: set[str] = set()  # where a label may have left its tile's centre
        session.document.labels_changed.connect(self._labels_changed)
        session.viewer.image_changed.connect(self.viewport().update)
        queue.listed.connect(self.viewport().update)

    def arrange(self, audit: Audit | FirstTiles | None, landmark: int) -> None:
        """Show a landmark of all instances that have it, in the order of the audit's scores."""
        self.audit = audit
        self.landmark = landmark
        scores = audit.point_scores[:, landmark].astype(np.float32) if audit else np.zeros(0)
        self._audit_rows = np.argsort(-scores, stable=True)[: np.isfinite(scores).sum()]  # NaN last
        self.tiles.forget()
        self._edited_images.clear()
        self.verticalScrollBar().setValue(0)
        captions = map(self.caption, range(min(len(self._audit_rows), MEASURED_CAPTIONS)))
        widest = max(map(self.fontMetrics().horizontalAdvance, captions), default=0)
        self.caption_lines = 2 if widest > self.side else 1
        self.set_count(len(self._audit_rows))

    def key(self, index: int) -> LandmarkTileKey:
        assert self.audit is not None
        row = self._audit_rows[index]
        image = self.audit.images[row]
        return LandmarkTileKey(
            image, int(self.audit.keys[row]), self.landmark, self.half_width_share
        )

    def region(self, tile: LandmarkTileKey) -> TileRegion:
        instance = find_audited(self._session.workspace, tile.image, tile.key)
        audit = self.audit
        if audit is None or instance is None or not instance.present[tile.landmark]:
            raise StudioError("The point was removed")
        half_width = complex(tile.half_width_share / HALF_WIDTH_SHARE * LONE_HALF_WIDTH)
        is_mirrored = bool(is_mirror_image(audit.mean, instance.points))
        if np.isfinite(audit.mean).any():
            mean = audit.mean * [1, -1] if is_mirrored else audit.mean
            pose = robust_poses(mean, instance.points[None])[0]
            if np.isfinite(pose).all():
                half_width = complex(*pose[:, 0]) * tile.half_width_share * extent(audit.mean)
        centre = complex(*instance.points[tile.landmark])
        return TileRegion(tile.image, centre, half_width, is_mirrored)

    def caption(self, index: int) -> str:
        image = self.key(index).image
        return printable(str(PurePosixPath(image).with_name(short_name(image))))

    def draw_over(self, painter: QPainter, index: int, rect: QRect, region: TileRegion) -> None:
        tile = self.key(index)
        press = self.press
        if press is not None and press.tile == tile and press.grabbed is not None:
            point = self._dragged_point(press)
        else:
            point = self._label(tile, region)
        draw_markers(painter, region.to_tile(point, rect), LABEL_STYLE, radius=5)
        scene = self._session.scene
        current_key = None if scene.instance is None else scene.instance.key
        key = key_now(self._session.workspace, tile.image, tile.key)
        is_current = tile.image == scene.image and key == current_key
        if is_current or self._queue.doubts(tile.image, key, tile.landmark):
            painter.setPen(QPen(ACCENT if is_current else WARNING, 5))
            painter.drawRect(rect)

    def _label(self, tile: LandmarkTileKey, region: TileRegion) -> Points:
        """Return where the tile's label is now, in image coordinates."""
        if tile.image not in self._edited_images:
            return np.array([region.centre.real, region.centre.imag])
        instance = find_audited(self._session.workspace, tile.image, tile.key)
        return np.full(2, np.nan) if instance is None else instance.points[tile.landmark]

    def _labels_changed(self, images: Collection[str]) -> None:
        self._edited_images.update(images)
        self.viewport().update()

    def _dragged_point(self, press: TilePress) -> Points:
        assert press.grabbed is not None
        assert press.region is not None
        moved = self._cursor - press.start
        offset = press.region.move_in_image(complex(moved.x(), moved.y()) * 2 / self.side)
        return np.add(press.grabbed, (offset.real, offset.imag))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        self._cursor = position
        index = self.index_at(position)
        if index is None or event.button() != Qt.MouseButton.LeftButton:
            return
        key = self.key(index)
        self.press = TilePress(key, position)
        tile = self.tiles.get(key)
        if isinstance(tile, Tile):
            point = self._label(key, tile.region)
            x, y = tile.region.to_tile(point, self.rect_of(index))[0]
            if np.hypot(x - position.x(), y - position.y()) <= TILE_GRAB_DISTANCE:
                self.press = TilePress(key, position, point, tile.region)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._cursor = event.position()
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        press = self.press
        self.press = None
        self._cursor = event.position()
        if press is None:
            return
        session = self._session
        image, audited_key, landmark, _ = press.tile
        key = key_now(session.workspace, image, audited_key)
        session.viewer.show(image)
        session.viewer.select([landmark], key)
        has_moved = (self._cursor - press.start).manhattanLength() >= CLICK_SLOP
        if has_moved and press.grabbed is not None and not session.scene.label_error:
            point = self._dragged_point(press)
            instances = tuple(
                instance.placed([landmark], point) if instance.key == key else instance
                for instance in session.workspace.instances(image)
            )
            title = f"Move {session.scene.scheme.names[landmark]}"
            session.document.apply(Edit(title, {image: instances}))
        self.viewport().update()


class ContactSheetPanel(QWidget):
    """The contact sheet of the selected landmark, with its controls."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        viewer = context.session.viewer
        self._session = context.session
        self._scene = viewer.scene
        self._queue = context.get(ReviewQueue)
        self.sheet = ContactSheet(context.session, self._queue)
        names = {name: index for index, name in enumerate(self._scene.scheme.names)}
        self.landmark = choice("Landmark", names, lambda index: viewer.select([index]))
        self.sort = button("Sort by the New Results", self._arrange)
        self.about = label(muted=True, wrap=True)
        zoom = row(label("Zoom"), slider("Zoom", -4, 6, 0, self._zoom))
        controls = QWidget()
        controls.setFixedWidth(max(170, width_for_entries(self.landmark, names)))
        controls.setLayout(column(self.landmark, zoom, self.about, self.sort, STRETCH))
        self.setLayout(row(controls, self.sheet, margin=6))
        self._queue.listed.connect(self._refresh)
        viewer.selection_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        if self._queue.audit is None and self.sheet.audit is None:
            session = self._session
            session.jobs.start(
                "Reading labels",
                first_tiles,
                session.workspace,
                done=self._show_first,
                own_process=False,
            )
        self._queue.ensure_audit()
        self._refresh()

    def _show_first(self, labels: FirstTiles) -> None:
        if self.sheet.audit is None and labels.images:
            self.sheet.arrange(labels, self.landmark.currentIndex())
            self._refresh()

    @property
    def _has_new_audit(self) -> bool:
        return self._queue.audit is not None and self._queue.audit is not self.sheet.audit

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        sheet = self.sheet
        if len(self._scene.selected) == 1:
            self.landmark.setCurrentIndex(self._scene.selected[0])
        # New results never reorder tiles that the user has scrolled to, or is working on.
        is_touched = sheet.verticalScrollBar().value() or sheet.underMouse() or sheet.press
        is_in_use = is_touched and sheet.count > 0
        is_other_landmark = self.landmark.currentIndex() != sheet.landmark
        if is_other_landmark or (self._has_new_audit and not is_in_use):
            self._arrange()
        self.sort.setVisible(self._has_new_audit)
        sheet.empty_text = self._why_empty()
        self._describe()

    def _describe(self) -> None:
        is_unsorted = isinstance(self.sheet.audit, FirstTiles)
        order = "The first labels, not yet audited" if is_unsorted else "Most suspect first"
        keys = f"{key_of('previous-landmark')} and {key_of('next-landmark')}"
        if is_unsorted and self._queue.error:
            order = self._queue.error.removesuffix(".")
        self.about.setText(f"{order}. Drag a ring to correct it. {keys} change the landmark.")

    def _why_empty(self) -> str:
        if self._queue.error:
            return self._queue.error
        if self._queue.job:
            return "Reading the labels…"
        return "No instance has this landmark." if self.sheet.audit else "The audit was stopped."

    def _arrange(self) -> None:
        self.sheet.arrange(self._queue.audit or self.sheet.audit, self.landmark.currentIndex())
        self.sort.hide()
        self._describe()

    def _zoom(self, steps: int) -> None:
        self.sheet.half_width_share = HALF_WIDTH_SHARE / TILE_ZOOM_STEP**steps
        self.sheet.viewport().update()
