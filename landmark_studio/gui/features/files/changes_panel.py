"""The Changes panel: what the next save would write, old beside new. Any of it can be reverted."""

from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex, QRect, Qt
from PySide6.QtGui import QHideEvent, QPainter, QShowEvent
from PySide6.QtWidgets import QWidget

from landmark_studio.gui.canvas.markers import draw_markers
from landmark_studio.gui.canvas.tiles import TILE_GAP, TileGrid, TileRegion
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.session.image_cache import ImageCache
from landmark_studio.gui.session.prefetch import Prefetcher
from landmark_studio.gui.widgets.controls import STRETCH, button, column, heading, label, row
from landmark_studio.gui.widgets.layer_styles import LABEL_STYLE
from landmark_studio.gui.widgets.text_rows import FLEXIBLE, TextRows
from landmark_studio.labels import Author, Instance, Points, State
from landmark_studio.labels.lengths import length_text
from landmark_studio.labels.matching import shape_radius
from landmark_studio.labels.specimen import FIELD_TITLES
from landmark_studio.support.wording import counted
from landmark_studio.workspace.pending import PendingChange, pending_changes, revert_edit

TILE_SIDE = 124
COLUMN_WIDTHS = {
    "Image": FLEXIBLE,
    "Points": FLEXIBLE,
    "In the file": 135,
    "Now": 135,
    "Moved": 75,
    "By": 80,
}


class ChangeTiles(TileGrid):
    """Two close-ups of one change: the points as the file has them, and as they are now."""

    def __init__(self, images: ImageCache) -> None:
        super().__init__(images, "Old beside new", TILE_SIDE)
        self.change: PendingChange | None = None
        self.empty_text = "Choose a change to see it."
        self.setFixedWidth(2 * TILE_SIDE + 3 * TILE_GAP)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def set_change(self, change: PendingChange | None) -> None:
        self.change = change
        self.set_count(2 if change and change.landmarks else 0)

    def key(self, index: int) -> TileRegion:
        change = self.change
        assert change is not None
        radius = max(shape_radius(side.points) for side in (change.old, change.new) if side)
        points = np.vstack(_old_and_new_points(change))
        return TileRegion.around(change.image, points, margin=0.3 * radius + 8)

    def caption(self, index: int) -> str:
        return "In the file" if index == 0 else "Now"

    def draw_over(self, painter: QPainter, index: int, rect: QRect, region: TileRegion) -> None:
        assert self.change is not None
        points = region.to_tile(_old_and_new_points(self.change)[index], rect)
        draw_markers(painter, points, LABEL_STYLE, radius=6 if len(points) == 1 else 2.5)


class ChangesPanel(QWidget):
    """Lists the unsaved changes, which it reads in the background while it is visible."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._session = context.session
        self._lists = Prefetcher(self._read, self._arrived, threads=1)
        self._request_number = 0  # only the newest request is answered
        self.rows = TextRows("Pending changes", COLUMN_WIDTHS, self._cells)
        self.counter = heading("")
        self.tiles = ChangeTiles(context.session.images)
        self.empty = label("Nothing is waiting to be saved. Edits are listed here.", muted=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.revert = button("Revert", lambda: self._revert(self._selected_changes()))
        self.revert_all = button("Revert All", lambda: self._revert(list(self.rows.items)))
        self.save = button("Save", partial(context.commands.run, "save"))
        history = button("Export History…", partial(context.commands.run, "history"))
        top = row(self.counter, STRETCH, self.revert, self.revert_all, self.save, history)
        layout = column(top, row(self.rows.view, self.empty, self.tiles), margin=6)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.rows.view.selectionModel().currentRowChanged.connect(self._go_to_change)
        self.rows.view.selectionModel().selectionChanged.connect(self._enable_buttons)
        self._session.document.labels_changed.connect(self._request_list)
        self._show_list([])

    def showEvent(self, event: QShowEvent) -> None:
        self._request_list()

    def hideEvent(self, event: QHideEvent) -> None:
        # Stop the reading, and give back its thread.
        self._request_number += 1
        self._lists.close()
        self._lists = Prefetcher(self._read, self._arrived, threads=1)

    def _request_list(self) -> None:
        if self.isVisible():
            self._request_number += 1
            self._lists.want([self._request_number])

    def _read(self, request_number: int) -> list[PendingChange]:
        changes = []
        for change in pending_changes(self._session.workspace):
            if request_number != self._request_number:
                break
            changes.append(change)
        return changes

    def _arrived(self, request_number: int) -> None:
        changes = self._lists.get(request_number)
        if request_number == self._request_number and isinstance(changes, list):
            self._show_list(changes)

    def _show_list(self, changes: list[PendingChange]) -> None:
        self.rows.set_items(changes)
        images = counted(len({change.image for change in changes}), "image")
        self.counter.setText(f"{counted(len(changes), 'change')} in {images}" if changes else "")
        here = (change for change in changes if change.image == self._session.scene.image)
        self.tiles.set_change(next(here, None))
        self.empty.setVisible(not changes)
        self.rows.view.setVisible(bool(changes))
        self.tiles.setVisible(bool(changes))
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        self.revert.setEnabled(self.rows.view.selectionModel().hasSelection())
        self.revert_all.setEnabled(bool(self.rows.items))
        self.save.setEnabled(bool(self.rows.items))

    def _selected_changes(self) -> list[PendingChange]:
        selected = self.rows.view.selectionModel().selectedRows()
        return [self.rows.items[index.row()] for index in selected]

    def _revert(self, changes: list[PendingChange]) -> None:
        workspace = self._session.workspace
        self._session.document.apply_in_background(
            "Reverting", lambda progress: revert_edit(workspace, changes)
        )

    def _go_to_change(self, index: QModelIndex) -> None:
        if index.isValid():
            change = self.rows.items[index.row()]
            self.tiles.set_change(change)
            self._session.viewer.show(change.image)
            self._session.viewer.select(change.landmarks if change.new else (), change.key)

    def _cells(self, change: PendingChange) -> list[str]:
        if change.field:
            texts = change.old_position, change.new_position
            return [change.image, f"({FIELD_TITLES[change.field]})", *texts, "", "you"]
        landmarks = list(change.landmarks)
        if len(landmarks) == 1:
            points = self._session.scene.scheme.names[landmarks[0]]
        else:
            points = counted(len(landmarks), "point")
        old_points, new_points = _old_and_new_points(change)
        distances = np.linalg.norm(old_points - new_points, axis=1)
        moved = ""
        if change.new is not None and (distances > 0).any():
            unit = self._session.workspace.unit
            moved = length_text(np.nanmax(distances), change.new.specimen.scale, unit)
        old = (
            "absent"
            if change.old is None
            else _position_text(change.old, landmarks, change.old_position)
        )
        new = (
            "removed"
            if change.new is None
            else _position_text(change.new, landmarks, change.new_position)
        )
        return [change.image, points, old, new, moved, _author_text(change)]


def _author_text(change: PendingChange) -> str:
    if change.new is None:
        return "you"
    is_accepted = change.new.authors[list(change.landmarks)] == Author.ACCEPTED
    if is_accepted.all():
        return "model"
    return "you, model" if is_accepted.any() else "you"


def _old_and_new_points(change: PendingChange) -> list[Points]:
    """Return the changed points before and after, as NaN where there is no instance."""
    landmarks = list(change.landmarks)
    missing = np.full((len(landmarks), 2), np.nan)
    sides = (change.old, change.new)
    return [missing if side is None else side.points[landmarks] for side in sides]


def _position_text(instance: Instance, landmarks: list[int], position: str) -> str:
    """Say where a point is, or where the centre of several is."""
    if not position:
        return "missing"
    if len(landmarks) > 1:
        position = f"≈ {position}"
    is_occluded = (instance.states[landmarks] == State.OCCLUDED).all()
    return f"occluded, {position}" if is_occluded else position
