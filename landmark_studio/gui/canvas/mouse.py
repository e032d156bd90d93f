"""Which gesture a press of the mouse starts."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent

from landmark_studio.gui.canvas.gestures import Box, Drag, Gesture, Pan, Place
from landmark_studio.gui.session.session import Session
from landmark_studio.labels import Instance, Points

if TYPE_CHECKING:
    from landmark_studio.gui.canvas.widget import Canvas

REACH = 11  # screen pixels, whatever the zoom
REACH_WHILE_PLACING = 4
Modifier = Qt.KeyboardModifier


@dataclass(frozen=True)
class Hit:
    key: int
    index: int


def point_at(canvas: "Canvas", position: QPointF) -> Hit | None:
    """The nearest point within reach. Of points that coincide, a selected one wins."""
    session = canvas.session
    if not (session.can_edit and session.view.shows("labels")):
        return None
    if (current := session.instance) is None or not len(current):
        return None
    instances = session.instances[::-1]  # the last is drawn on top
    points = canvas.viewport.to_screen(np.concatenate([one.points for one in instances]))
    distances = np.hypot(*(points - (position.x(), position.y())).T).reshape(len(instances), -1)
    distances[np.isnan(distances)] = np.inf
    place = next(at for at, one in enumerate(instances) if one is current)
    distances[place, list(session.selected)] -= 0.5
    place, index = divmod(int(distances.argmin()), len(current))
    reach = REACH if session.to_place is None else REACH_WHILE_PLACING
    return Hit(instances[place].key, index) if distances[place, index] <= reach else None


def gesture_for(canvas: "Canvas", event: QMouseEvent) -> Gesture:
    session, at, held = canvas.session, event.position(), event.modifiers()
    if event.button() != Qt.MouseButton.LeftButton or not session.can_edit:
        return Pan(canvas, at)
    if canvas.tool is not None:
        return canvas.tool.press(at)
    if not session.view.shows("labels"):
        return Pan(canvas, at)
    hit = point_at(canvas, at)
    if held & (Modifier.ShiftModifier | Modifier.ControlModifier):
        return Box(canvas, at, partial(_select_within, session), partial(_toggle, session, hit))
    if held & Modifier.AltModifier and session.instance is not None:
        session.select(range(len(session.scheme)), hit.key if hit else None)
        return Drag(canvas, at, None, lambda: None)
    if hit is not None:
        if not _is_selected(session, hit):
            session.select([hit.index], hit.key)
        assert session.instance is not None
        grabbed = session.instance.points[hit.index]
        return Drag(canvas, at, grabbed, partial(session.select, [hit.index]))
    if session.to_place is not None:
        return Place(canvas, at)
    return Pan(canvas, at, partial(session.select, ()))


def _is_selected(session: Session, hit: Hit) -> bool:
    instance = session.instance
    return instance is not None and instance.key == hit.key and hit.index in session.selected


def _toggle(session: Session, hit: Hit | None) -> None:
    if hit is not None and session.instance is not None:
        others = set(session.selected) if session.instance.key == hit.key else set()
        session.select(sorted(others ^ {hit.index}), hit.key)


def _select_within(session: Session, corners: Points) -> None:
    def inside(instance: Instance) -> np.ndarray:
        within = (instance.points >= corners[0]) & (instance.points <= corners[2])
        return np.flatnonzero(within.all(axis=1))

    if session.instances:
        fullest = max(session.instances, key=lambda instance: len(inside(instance)))
        session.select(inside(fullest), fullest.key)
