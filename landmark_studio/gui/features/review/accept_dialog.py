"""Accepting many of an audit's proposals at once, after a look at each."""

from dataclasses import replace
from functools import partial
from itertools import chain, compress

import numpy as np
from PySide6.QtCore import QRect, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QDialogButtonBox, QSpinBox, QWidget

from landmark_studio.assist.review.decisions import acceptance_edit
from landmark_studio.assist.review.fixes import distances
from landmark_studio.gui.canvas.insets import Align, draw_caption
from landmark_studio.gui.canvas.markers import draw_markers, draw_tag_in
from landmark_studio.gui.canvas.tiles import TileGrid, TileRegion
from landmark_studio.gui.features.review.suspects import Fix, draw_fix, points_of, tile_note
from landmark_studio.gui.session.image_cache import ImageCache
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.controls import STRETCH, column, label, row
from landmark_studio.gui.widgets.dialogs import Dialog, StandardButton
from landmark_studio.gui.widgets.layer_styles import LABEL_STYLE
from landmark_studio.gui.widgets.theme import ACCENT, translucent
from landmark_studio.labels import Edit
from landmark_studio.support.progress import Progress, with_progress
from landmark_studio.support.wording import counted

TILE_SIDE = 160
STILL_MARGIN = 30  # image pixels round a fix that moves no point
FEW_POINTS = 10  # a tile with fewer shows more of their surroundings, and larger markers


class ProposalGrid(TileGrid):
    """A tile for each fix. A click leaves it out, or takes it in again."""

    toggled = Signal()

    def __init__(self, images: ImageCache, fixes: list[Fix]) -> None:
        super().__init__(images, "Proposals", TILE_SIDE)
        self.fixes = fixes
        self.chosen = np.ones(len(fixes), bool)
        self.set_count(len(fixes))

    def key(self, index: int) -> TileRegion:
        fix = self.fixes[index]
        points = points_of(fix)
        moves = distances(fix[0].labelled, fix[0].proposed) if fix[0].proposed else np.zeros(0)
        longest_move = moves[np.isfinite(moves)].max(initial=0)
        moves_of_margin = 2 if len(points) < FEW_POINTS and len(fix) == 1 else 0.5
        margin = 8 + longest_move * moves_of_margin if longest_move else STILL_MARGIN
        return TileRegion.around(fix[0].image, points, margin)

    def caption(self, index: int) -> str:
        return self.fixes[index][0].image

    def draw_over(self, painter: QPainter, index: int, rect: QRect, region: TileRegion) -> None:
        fix = self.fixes[index]
        to_tile = partial(region.to_tile, rect=rect)
        radius = 5 if len(fix[0].labelled) < FEW_POINTS else 2.5
        for suspect in fix:
            draw_markers(painter, to_tile(suspect.labelled), LABEL_STYLE, radius)
            draw_fix(painter, suspect, to_tile, radius)
        if note := tile_note(fix[0]):
            draw_caption(painter, rect.toRectF(), note, Align.AlignBottom | Align.AlignLeft)
        if self.chosen[index]:
            painter.setPen(QPen(ACCENT, 6))
            painter.drawRect(rect)
            return
        painter.fillRect(rect, translucent("black", 130))
        plate = QRect(rect.x() + 4, rect.y() + 4, 70, self.fontMetrics().height() + 4)
        draw_tag_in(painter, plate.toRectF(), "Left out")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.index_at(event.position())
        if index is not None:
            self.chosen[index] = not self.chosen[index]
            self.toggled.emit()


class AcceptDialog(Dialog):
    """Shows fixes under a `heading`, if there is one, and accepts the chosen as one undo step."""

    def __init__(
        self, session: Session, fixes: list[Fix], parent: QWidget, title: str, heading: str = ""
    ) -> None:
        super().__init__(title, parent)
        self._session = session
        self.grid = ProposalGrid(session.images, fixes)
        self.how_many = QSpinBox(maximum=len(fixes), value=len(fixes))
        self.how_many.setAccessibleName("How many of the most suspect to accept")
        buttons = self.button_box(StandardButton.NoButton)
        self.button = buttons.addButton("", QDialogButtonBox.ButtonRole.AcceptRole)
        about = "Arrows lead from each label to its proposal. Click a picture to leave it out."
        about = f"{heading}\n{about}" if heading else about
        footer = row(label("Take the first"), self.how_many, STRETCH, buttons)
        self.setLayout(column(label(about, wrap=True), self.grid, footer, margin=10))
        self.resize(870, 620)
        self.how_many.valueChanged.connect(self._choose_first)
        self.grid.toggled.connect(self._refresh)
        self._refresh()
        self.button.setDefault(True)
        self.button.setFocus()

    def _choose_first(self, count: int) -> None:
        self.grid.chosen = np.arange(self.grid.count) < count
        self._refresh()

    def _refresh(self) -> None:
        count = int(self.grid.chosen.sum())
        self.button.setText(f"Accept {counted(count, 'Proposal')}")
        self.button.setEnabled(count > 0)
        self.grid.viewport().update()

    def accept(self) -> None:
        session = self._session
        chosen = list(compress(self.grid.fixes, self.grid.chosen))
        accepted = f"Accepted {counted(len(chosen), 'proposal')}. {key_of('undo')} undoes all."

        def make(progress: Progress) -> Edit:
            fixes = with_progress(chosen, "Reading labels", progress)
            edit = acceptance_edit(session.workspace, chain.from_iterable(fixes))
            return replace(edit, title="Accept many proposals")

        super().accept()
        session.document.apply_in_background(
            "Accepting proposals", make, lambda _: session.messages.tell(accepted)
        )
