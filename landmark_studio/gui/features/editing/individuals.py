"""Saying which animal a new instance is, in a set that has columns for each individual."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QPainter

from landmark_studio.gui.canvas.markers import draw_tag
from landmark_studio.gui.canvas.viewport import PaintContext
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.dialogs import ask, choose_from
from landmark_studio.gui.widgets.ui_thread import DelayedCall
from landmark_studio.labels import Edit, Instance

MOST_BUTTONS = 5  # with more individuals to choose from, the question shows a list
NAME_OFFSET = (0, -14)  # screen pixels from an instance's highest point


class Individuals(QObject):
    """Asks for the individual of each new instance, and shows the names on the canvas.

    The labels call an individual a "track".
    """

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._page = context.page
        self._session = context.session
        self._scene = context.session.scene
        source = context.session.workspace.source
        self._tracks = source.tracks
        self._asked_keys: set[int] = set()  # a user who declines can use the menu later
        self._ask_after_gesture = DelayedCall(self, self._ask, 0)
        if source.holds_tracks:
            context.canvas.layers.append(_draw_names)
        if len(self._tracks) > 1:
            context.commands.add([self._command(track) for track in self._tracks])
            self._session.document.labels_changed.connect(self._labels_changed)

    def _command(self, track: str) -> Command:
        scene = self._scene

        def assign() -> None:
            assert scene.instance is not None
            self._assign(scene.image, scene.instance.key, track, amend=False)

        def is_assigned() -> bool:
            return scene.instance is not None and scene.instance.track == track

        def is_possible() -> bool:
            if not self._session.viewer.can_edit or scene.instance is None:
                return False
            if is_assigned():
                return True
            return track in self._free_tracks() and not self._is_saved(scene.instance)

        return Command(
            f"individual-{track}",
            "Edit#instance/Individual",
            track,
            assign,
            enabled=is_possible,
            checked=is_assigned,
        )

    def _free_tracks(self) -> list[str]:
        taken = {instance.track for instance in self._scene.instances}
        return [track for track in self._tracks if track not in taken]

    def _is_saved(self, instance: Instance) -> bool:
        stored = self._session.workspace.saved_instances(self._scene.image)
        return any(other.key == instance.key for other in stored)

    def _labels_changed(self, images: Collection[str]) -> None:
        if self._scene.image in images:
            self._ask_after_gesture.request()

    def _ask(self) -> None:
        """Ask about the first instance that has a label and no individual."""
        free = self._free_tracks()
        nameless = [instance for instance in self._scene.instances if not instance.track]
        waiting = [instance.key for instance in nameless if instance.confirmed().present.any()]
        key = next((key for key in waiting if key not in self._asked_keys), None)
        if key is None or not (free and self._session.viewer.can_edit):
            return
        self._asked_keys.add(key)
        # The answer joins the undo step that made the label, unless an undo has led here.
        amend = not self._session.document.can_redo
        assign = partial(self._assign, self._scene.image, key, amend=amend)
        title = "Which individual?"
        text = "Which individual is the instance that you are labelling?"
        if len(free) == len(waiting) == 1:
            assign(free[0])  # the last one left needs no question
        elif len(free) <= MOST_BUTTONS:
            ask(self._page, title, text, {track: partial(assign, track) for track in free})
        else:
            choose_from(self._page, title, text, free, assign)

    def _assign(self, image: str, key: int, track: str, amend: bool) -> None:
        session = self._session
        is_shown = image == self._scene.image
        before = self._scene.instances if is_shown else session.workspace.instances(image)
        after = tuple(replace(each, track=track) if each.key == key else each for each in before)
        if session.document.apply(Edit(f"Assign to {track}", {image: after}), amend):
            self._asked_keys.discard(key)  # so that it is asked again after an undo
            session.messages.tell(f"This instance is {track}.")


def _draw_names(painter: QPainter, context: PaintContext) -> None:
    if not context.scene.options.shows("labels"):
        return
    for instance in context.scene.instances:
        if instance.track and instance.present.any():
            points = context.viewport.to_screen(instance.points[instance.present])
            highest = points[points[:, 1].argmin()]
            draw_tag(painter, highest + NAME_OFFSET, instance.track)
