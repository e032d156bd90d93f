"""What a feature is given to work with."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from landmark_studio.formats import OpenOptions
from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import CommandRegistry
from landmark_studio.gui.widgets.controls import column
from landmark_studio.gui.widgets.drawer import Drawer
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS


class FeatureContext:
    """The parts of the window that a feature may use while one data set is open.

    Attributes:
        session: The state of the data set.
        canvas: Takes the feature's layers and tools.
        commands: Takes the feature's menu entries and keys.
        drawer: Opens the panels under the canvas.
        page: The widget that holds all of this. Use it as the parent of dialogs.
        open_path: Closes this data set and opens a path, with `OpenOptions` if they are given.
        under_canvas: Takes a widget that is to stay under the canvas.
        closing: Takes what is to be called before the data set closes.
    """

    def __init__(
        self,
        session: Session,
        canvas: Canvas,
        commands: CommandRegistry,
        drawer: Drawer,
        page: QWidget,
        open_path: Callable[..., None],
    ) -> None:
        self.session = session
        self.canvas = canvas
        self.commands = commands
        self.drawer = drawer
        self.page = page
        self.open_path = open_path
        self.under_canvas = column()
        self.closing: list[Callable[[], object]] = []
        self._built: dict[Callable[[FeatureContext], Any], Any] = {}

    def get[T](self, kind: Callable[[FeatureContext], T]) -> T:
        """Return this data set's one object of a class, such as `context.get(Saver)`.

        This is how one feature reaches another. The first call builds the object as
        `kind(context)`.
        """
        if kind not in self._built:
            self._built[kind] = kind(self)
        return self._built[kind]

    def open_later(self, path: Path, options: OpenOptions = DEFAULT_OPTIONS) -> None:
        """As `open_path`, once the caller has ended, which may still need the open data set."""
        QTimer.singleShot(0, self.page, partial(self.open_path, path, options))
