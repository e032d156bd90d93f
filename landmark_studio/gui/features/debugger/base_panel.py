"""What the debugger's panels share: they follow the session, and draw on the canvas, while open."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QHideEvent, QPainter, QShowEvent
from PySide6.QtWidgets import QLayout, QStackedLayout, QWidget

from landmark_studio.gui.canvas.layers import Scene
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.controls import column, label
from landmark_studio.labels import Points

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench


class DebuggerPanel(QWidget):
    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self.bench, self.session = bench, bench.session
        self.is_open = False
        self._can_draw = False  # not while what it holds may belong to another image
        self.message = label(muted=True, wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._body, self._pages = QWidget(), QStackedLayout()
        self._pages.addWidget(self.message)
        self._pages.addWidget(self._body)
        self._soon = QTimer(self, singleShot=True)  # several signals make one refresh
        self._soon.timeout.connect(self.refresh)
        session = self.session
        for signal in (
            session.image_changed,
            session.prediction_changed,
            session.labels_changed,
            session.selection_changed,
            session.view_changed,
        ):
            signal.connect(self.refresh_soon)

    def set_body(self, body: QLayout, header: QLayout | None = None) -> None:
        """The header stays where a message takes the body's place."""
        self._body.setLayout(body)
        layout = column(*([header] if header else []), self._pages, margin=6)
        layout.setStretch(layout.count() - 1, 1)
        self.setLayout(layout)

    def follow(self) -> str:
        """Show the session's state, or return why there is nothing to show."""
        raise NotImplementedError

    def draw(self, painter: QPainter, scene: Scene) -> None:
        """The panel's layer of the canvas."""

    def opened(self) -> None:
        pass

    def closed(self) -> None:
        pass

    def refresh_soon(self) -> None:
        self._can_draw = False
        if self.is_open:
            self._soon.start()

    def refresh(self) -> None:
        self._soon.stop()
        if self.is_open:
            self.message.setText(reason := self.follow())
            self._can_draw = not reason and not self._soon.isActive()
            self._pages.setCurrentWidget(self.message if reason else self._body)
            self.bench.canvas.redraw()

    def close_in(self) -> None:
        """The panel leaves the canvas little room: give it to the object, unless zoomed in."""
        canvas, picture = self.bench.canvas, self.session.picture
        visible = canvas.viewport.visible(QRectF(canvas.rect()))
        if picture and visible.contains(QRectF(0, 0, picture.width - 1, picture.height - 1)):
            canvas.fit_instance()

    def why_no_result(self) -> str:
        session, prediction = self.session, self.session.prediction
        if session.picture_error:
            return session.picture_error
        if prediction is not None and prediction.model is None:
            is_training = session.predictor.is_training
            return "Learning from the labels…" if is_training else f"{prediction.about}."
        if not session.has_all_results or session.result is not None:
            return "Running the model…"
        return (
            "The model did not find this object. Draw a box round it "
            f"({key_of('box')}), or start from its labels ({key_of('refine')})."
        )

    def labels(self) -> Points:
        """The current instance's, NaN where it has none."""
        if (instance := self.session.instance) is None:
            return np.full((len(self.session.scheme), 2), np.nan)
        return instance.confirmed().points

    def selected_in(self, columns: Sequence[int] | np.ndarray) -> list[int]:
        """`columns` gives each landmark's index in another scheme, or -1."""
        return [int(columns[i]) for i in self.session.selected if columns[i] >= 0]

    def select_from(self, columns: Sequence[int] | np.ndarray, chosen: Iterable[int]) -> None:
        self.session.select(np.flatnonzero(np.isin(columns, list(chosen))))

    def showEvent(self, event: QShowEvent) -> None:
        if not self.is_open:
            self.is_open = True
            self.bench.canvas.layers.append(self._draw)
            self.opened()
            self.refresh_soon()

    def hideEvent(self, event: QHideEvent) -> None:
        # Not when the window itself is minimised or closed.
        if self.is_open and not self.isVisibleTo(self.bench):
            self.is_open = self._can_draw = False
            self.bench.canvas.layers.remove(self._draw)
            self.closed()
            self.bench.canvas.redraw()

    def _draw(self, painter: QPainter, scene: Scene) -> None:
        if self._can_draw:
            self.draw(painter, scene)
