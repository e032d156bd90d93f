"""Saying which animal a new instance is, in a set that has columns for each individual."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QPainter

from landmark_studio.gui.canvas.layers import Scene
from landmark_studio.gui.canvas.markers import draw_tag
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.dialogs import ask, choose_from
from landmark_studio.labels import Edit, Instance

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

MOST_BUTTONS = 5


class Individuals(QObject):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._bench, self._session = bench, bench.session
        self._tracks = bench.session.workspace.source.tracks
        self._asked: set[int] = set()  # keys; whoever declines can use the menu later
        self._question = QTimer(self, singleShot=True)
        self._question.timeout.connect(self._ask)
        if self._session.workspace.source.holds_tracks:
            bench.canvas.layers.append(self._draw)
        if len(self._tracks) > 1:
            bench.commands.add([self._command(track) for track in self._tracks])
            self._session.labels_changed.connect(self._labels_changed)

    def _command(self, track: str) -> Command:
        session = self._session

        def assign() -> None:
            assert session.instance is not None
            self._assign(session.image, session.instance.key, track, amend=False)

        def is_possible() -> bool:
            one = session.instance
            if not session.can_edit or one is None:
                return False
            return one.track == track or (track in self._free() and not self._is_saved(one))

        def is_checked() -> bool:
            return session.instance is not None and session.instance.track == track

        menu = "Edit#instance/Individual"
        return Command(f"individual-{track}", menu, track, assign, (), is_possible, is_checked)

    def _free(self) -> list[str]:
        taken = {one.track for one in self._session.instances}
        return [track for track in self._tracks if track not in taken]

    def _is_saved(self, instance: Instance) -> bool:
        stored = self._session.workspace.saved_instances(self._session.image)
        return any(one.key == instance.key for one in stored)

    def _labels_changed(self, images: Collection[str]) -> None:
        if self._session.image in images:
            self._question.start(0)  # once the gesture has ended

    def _ask(self) -> None:
        """As soon as an instance has a label. The last one left needs no question."""
        session, free = self._session, self._free()
        nameless = (one for one in session.instances if not one.track)
        waiting = [one.key for one in nameless if one.confirmed().present.any()]
        key = next((key for key in waiting if key not in self._asked), None)
        if key is None or not (free and session.can_edit):
            return
        self._asked.add(key)
        assign = partial(self._assign, session.image, key, amend=not session.can_redo)
        title, text = (
            "Which individual?",
            "Which individual is the instance that you just labelled?",
        )
        if len(free) == len(waiting) == 1:
            assign(free[0])
        elif len(free) <= MOST_BUTTONS:
            ask(self._bench, title, text, {track: partial(assign, track) for track in free})
        else:
            choose_from(self._bench, title, text, free, assign)

    def _assign(self, image: str, key: int, track: str, amend: bool) -> None:
        session = self._session
        shown = session.instances if image == session.image else session.workspace.instances(image)
        instances = tuple(replace(one, track=track) if one.key == key else one for one in shown)
        if session.apply(Edit(f"Assign to {track}", {image: instances}), amend):
            self._asked.discard(key)  # so that it is asked again after an undo
            session.tell(f"This instance is {track}.")

    def _draw(self, painter: QPainter, scene: Scene) -> None:
        if self._session.view.shows("labels"):
            for one in self._session.instances:
                if one.track and one.present.any():
                    points = scene.viewport.to_screen(one.points[one.present])
                    draw_tag(painter, points[points[:, 1].argmin()] - (0, 14), one.track)
