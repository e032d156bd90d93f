"""What the next save would write, old beside new. Any of it can be reverted."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QModelIndex, QRect, Qt
from PySide6.QtGui import QHideEvent, QPainter, QShowEvent
from PySide6.QtWidgets import QWidget

from landmark_studio.gui.canvas.markers import draw_markers
from landmark_studio.gui.canvas.tiles import GAP, Cut, TileGrid
from landmark_studio.gui.session.prefetch import Prefetcher
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import button, column, heading, label, row
from landmark_studio.gui.widgets.text_rows import TextRows
from landmark_studio.gui.widgets.theme import STYLES
from landmark_studio.labels import Author, Instance, Points, State
from landmark_studio.labels.matching import shape_radius
from landmark_studio.support.wording import counted
from landmark_studio.workspace.pending import PendingChange, pending_changes, reverting

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

SIDE = 150


class OldAndNew(TileGrid):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Old beside new", SIDE)
        self.change: PendingChange | None = None
        self.empty_text = "Choose a change to see it."
        self.setFixedWidth(2 * SIDE + 3 * GAP)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def set_change(self, change: PendingChange | None) -> None:
        self.change = change
        self.set_count(2 if change and change.landmarks else 0)

    def key(self, index: int) -> Cut:
        change = self.change
        assert change is not None
        radius = max(shape_radius(one.points) for one in (change.old, change.new) if one)
        return Cut.around(change.image, np.vstack(_sides(change)), 0.3 * radius + 8)

    def caption(self, index: int) -> str:
        return ("In the file", "Now")[index]

    def draw_over(self, painter: QPainter, index: int, rect: QRect, cut: Cut) -> None:
        assert self.change is not None
        points = cut.to_tile(_sides(self.change)[index], rect)
        draw_markers(painter, points, STYLES["labels"], 6 if len(points) == 1 else 2.5)


class ChangesPanel(QWidget):
    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self._session, self._workspace = bench.session, bench.session.workspace
        self._lists = Prefetcher(self._read, self._arrived, threads=1)
        self._version = 0
        widths = {"Image": 0, "Points": 0, "In the file": 105, "Now": 105, "Moved": 65, "By": 55}
        self.rows = TextRows("Pending changes", widths, self._cells)
        self.counter, self.pictures = heading(""), OldAndNew(bench.session)
        self.empty = label("Nothing is waiting to be saved. Edits are listed here.", muted=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.revert = button("Revert", lambda: self._revert(self._selected()))
        self.revert_all = button("Revert All", lambda: self._revert(list(self.rows.items)))
        self.save = button("Save", partial(bench.commands.run, "save"))
        history = button("Export History…", partial(bench.commands.run, "history"))
        top = row(self.counter, None, self.revert, self.revert_all, self.save, history)
        layout = column(top, row(self.rows.view, self.empty, self.pictures), margin=6)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.rows.view.selectionModel().currentRowChanged.connect(self._show)
        self.rows.view.selectionModel().selectionChanged.connect(self._enable)
        self._session.labels_changed.connect(self._ask)
        self._list([])

    def showEvent(self, event: QShowEvent) -> None:
        self._ask()

    def hideEvent(self, event: QHideEvent) -> None:
        self._version += 1
        self._lists.close()
        self._lists = Prefetcher(self._read, self._arrived, threads=1)

    def _ask(self) -> None:
        if self.isVisible():
            self._version += 1
            self._lists.want([self._version])

    def _read(self, version: int) -> list[PendingChange]:
        changes = []
        for change in pending_changes(self._workspace):
            if version != self._version:
                break
            changes.append(change)
        return changes

    def _arrived(self, version: int) -> None:
        if version == self._version and isinstance(changes := self._lists.get(version), list):
            self._list(changes)

    def _list(self, changes: list[PendingChange]) -> None:
        self.rows.show(changes)
        images = counted(len({change.image for change in changes}), "image")
        self.counter.setText(f"{counted(len(changes), 'change')} in {images}" * bool(changes))
        here = (change for change in changes if change.image == self._session.image)
        self.pictures.set_change(next(here, None))
        self.empty.setVisible(not changes)
        for widget in (self.rows.view, self.pictures):
            widget.setVisible(bool(changes))
        self._enable()

    def _enable(self) -> None:
        self.revert.setEnabled(self.rows.view.selectionModel().hasSelection())
        for widget in (self.revert_all, self.save):
            widget.setEnabled(bool(self.rows.items))

    def _selected(self) -> list[PendingChange]:
        return [self.rows.items[i.row()] for i in self.rows.view.selectionModel().selectedRows()]

    def _revert(self, changes: list[PendingChange]) -> None:
        self._session.apply(reverting(self._workspace, changes))

    def _show(self, index: QModelIndex) -> None:
        if index.isValid():
            change = self.rows.items[index.row()]
            self.pictures.set_change(change)
            self._session.show(change.image)
            self._session.select(change.landmarks if change.new else (), change.key)

    def _cells(self, change: PendingChange) -> list[str]:
        which, new = list(change.landmarks), change.new
        names = self._session.scheme.names
        points = names[which[0]] if len(which) == 1 else counted(len(which), "point")
        moves = np.linalg.norm(np.subtract(*_sides(change)), axis=1)
        moved = f"{np.nanmax(moves):.1f} px" if (moves > 0).any() else ""
        is_models = new is not None and (new.authors[which] == Author.ACCEPTED).all()
        old_text, new_text = _place(change.old, which, "absent"), _place(new, which, "removed")
        return [change.image, points, old_text, new_text, moved, "model" if is_models else "you"]


def _sides(change: PendingChange) -> list[Points]:
    which = list(change.landmarks)
    nowhere = np.full((len(which), 2), np.nan)
    return [nowhere if one is None else one.points[which] for one in (change.old, change.new)]


def _place(instance: Instance | None, which: list[int], otherwise: str) -> str:
    """Of several points, their centre."""
    if instance is None:
        return otherwise
    if not instance.present[which].any():
        return "missing"
    x, y = np.nanmean(instance.points[which], axis=0)
    is_occluded = (instance.states[which] == State.OCCLUDED).all()
    return f"occluded, {x:.1f}, {y:.1f}" if is_occluded else f"{x:.1f}, {y:.1f}"
