"""The contact sheet: one landmark across the whole set, most suspect first."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPen, QShowEvent
from PySide6.QtWidgets import QWidget

from landmark_studio.analysis.audit.report import Audit
from landmark_studio.analysis.audit.usual import robust_poses
from landmark_studio.assist.review import instance_of
from landmark_studio.gui.canvas.gestures import SLOP
from landmark_studio.gui.canvas.markers import draw_markers
from landmark_studio.gui.canvas.tiles import Cut, Tile, TileGrid
from landmark_studio.gui.features.review.queue import Review
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.controls import button, choice, column, label, row, slider
from landmark_studio.gui.widgets.theme import ACCENT, STYLES, WARNING
from landmark_studio.labels import Edit, Points
from landmark_studio.locate.basics.geometry import extent
from landmark_studio.support.errors import StudioError

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

REACH = 0.16  # of the shape's extent, from a tile's centre to its edge
LONE_REACH = 24  # pixels, where one point gives no scale
GRAB = 14  # screen pixels


class Spot(NamedTuple):
    image: str
    key: int
    landmark: int
    reach: float


class Held(NamedTuple):
    """A press on a tile. `point` is None unless the landmark was grabbed."""

    spot: Spot
    start: QPointF
    point: Points | None
    step: complex  # in the image, for one screen pixel to the right


class Sheet(TileGrid):
    """Tiles are turned and scaled as their shapes are, and centred on the label."""

    def __init__(self, session: Session, review: Review) -> None:
        super().__init__(session, "Contact sheet", 90)
        self.audit: Audit | None = None
        self.landmark, self.reach, self.rows = 0, REACH, np.zeros(0, int)
        self.held: Held | None = None
        self._review, self._pointer = review, QPointF()
        self._edited: set[str] = set()  # images in which a label may have left its tile's centre
        session.labels_changed.connect(self._labels_changed)
        session.image_changed.connect(self.viewport().update)
        review.listed.connect(self.viewport().update)

    def arrange(self, audit: Audit | None, landmark: int) -> None:
        self.audit, self.landmark = audit, landmark
        scores = audit.point_scores[:, landmark].astype(np.float32) if audit else np.zeros(0)
        self.rows = np.argsort(-scores)[: np.isfinite(scores).sum()]
        self.tiles.forget()
        self._edited.clear()
        self.verticalScrollBar().setValue(0)
        self.set_count(len(self.rows))

    def key(self, index: int) -> Spot:
        assert self.audit is not None
        row = self.rows[index]
        return Spot(self.audit.images[row], int(self.audit.keys[row]), self.landmark, self.reach)

    def cut(self, key: Spot) -> Cut:
        instance, audit = instance_of(self.session.workspace, key.image, key.key), self.audit
        if audit is None or instance is None or not instance.present[key.landmark]:
            raise StudioError("The point was removed")
        across = complex(key.reach / REACH * LONE_REACH)
        if np.isfinite(audit.mean).any():
            pose = robust_poses(audit.mean, instance.points[None])[0]
            if np.isfinite(pose).all():
                across = complex(*pose[:, 0]) * key.reach * extent(audit.mean)
        return Cut(key.image, complex(*instance.points[key.landmark]), across)

    def caption(self, index: int) -> str:
        return self.key(index).image.rpartition(".")[0]

    def draw_over(self, painter: QPainter, index: int, rect: QRect, cut: Cut) -> None:
        spot, session, held = self.key(index), self.session, self.held
        point = self._point(spot, cut)
        if held is not None and held.spot == spot and held.point is not None:
            point = self._dragged(held)
        draw_markers(painter, cut.to_tile(point, rect), STYLES["labels"], 5)
        is_shown = spot.image == session.image and getattr(session.instance, "key", 0) == spot.key
        if is_shown or self._review.doubts(spot.image, spot.key, spot.landmark):
            painter.setPen(QPen(ACCENT if is_shown else WARNING, 5))
            painter.drawRect(rect)

    def _point(self, spot: Spot, cut: Cut) -> Points:
        if spot.image not in self._edited:
            return np.array([cut.centre.real, cut.centre.imag])
        instance = instance_of(self.session.workspace, spot.image, spot.key)
        return np.full(2, np.nan) if instance is None else instance.points[spot.landmark]

    def _labels_changed(self, images: Collection[str]) -> None:
        self._edited.update(images)
        self.viewport().update()

    def _dragged(self, held: Held) -> Points:
        moved = self._pointer - held.start
        offset = complex(moved.x(), moved.y()) * held.step
        return np.add(held.point, (offset.real, offset.imag))  # type: ignore[arg-type]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer = at = event.position()
        index = self.index_at(at)
        if index is None or event.button() != Qt.MouseButton.LeftButton:
            return
        spot, self.held = self.key(index), Held(self.key(index), at, None, 0)
        if isinstance(tile := self.tiles.get(spot), Tile):
            point = self._point(spot, tile.cut)
            x, y = tile.cut.to_tile(point, self.rect_of(index))[0]
            if np.hypot(x - at.x(), y - at.y()) <= GRAB:
                self.held = Held(spot, at, point, tile.cut.across * 2 / self.side)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        held, self.held, self._pointer, session = self.held, None, event.position(), self.session
        if held is None:
            return
        image, key, landmark, _ = held.spot
        session.show(image)
        session.select([landmark], key)
        has_moved = (self._pointer - held.start).manhattanLength() >= SLOP
        if has_moved and held.point is not None and not session.label_error:
            instances = tuple(
                one.placed([landmark], self._dragged(held)) if one.key == key else one
                for one in session.workspace.instances(image)
            )
            session.apply(Edit(f"Move {session.scheme.names[landmark]}", {image: instances}))
        self.viewport().update()


class SheetPanel(QWidget):
    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self._session = session = bench.session
        self._review: Review = bench.features["review.commands"].review
        self.sheet = Sheet(session, self._review)
        names = {name: index for index, name in enumerate(session.scheme.names)}
        self.landmark = choice("Landmark", names, lambda index: session.select([index]))
        self.sort = button("Sort by the New Results", self._arrange)
        keys = f"{key_of('previous-landmark')} and {key_of('next-landmark')}"
        about = f"Most suspect first. Drag a ring to correct it. {keys} change the landmark."
        zoom = row(label("Zoom"), slider("Zoom", -4, 6, 0, self._zoom))
        side = QWidget()
        side.setLayout(column(self.landmark, zoom, label(about, True, True), self.sort, None))
        side.setFixedWidth(170)
        self.setLayout(row(side, self.sheet, margin=6))
        self._review.listed.connect(self._follow)
        session.selection_changed.connect(self._follow)

    def showEvent(self, event: QShowEvent) -> None:
        self._review.begin()
        self._follow()

    def _follow(self) -> None:
        """New results never reorder tiles that the user has scrolled to, or is working on."""
        if not self.isVisible():
            return
        review, sheet, selected = self._review, self.sheet, self._session.selected
        if len(selected) == 1:
            self.landmark.setCurrentIndex(selected[0])
        is_new = review.audit not in (None, sheet.audit)
        is_in_use = sheet.verticalScrollBar().value() or sheet.underMouse() or sheet.held
        if self.landmark.currentIndex() != sheet.landmark or (
            is_new and not (is_in_use and sheet.count)
        ):
            self._arrange()
        self.sort.setVisible(review.audit not in (None, sheet.audit))
        lacking = "No instance has this landmark." if sheet.audit else "The audit was stopped."
        sheet.empty_text = review.error or ("Reading the labels…" if review.job else lacking)

    def _arrange(self) -> None:
        self.sheet.arrange(self._review.audit or self.sheet.audit, self.landmark.currentIndex())
        self.sort.hide()

    def _zoom(self, steps: int) -> None:
        self.sheet.reach = REACH / 1.25**steps
        self.sheet.viewport().update()
