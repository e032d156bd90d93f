"""Importing code while the window is idle, so that opening a set or a panel need not wait."""

import threading
import time
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from landmark_studio.formats.registry import FORMATS, format_named
from landmark_studio.gui.features import registry

START_MS = 2000  # after a data set has opened, by when its first overlays are there
WELCOME_MS = 100  # after the welcome page has appeared
PAUSE_MS = 10
SLICE_SECONDS = 0.004

_QT_MODULES = ("QtCore", "QtGui", "QtWidgets", "QtSvg", "QtTest", "QtOpenGL", "QtOpenGLWidgets")


def preload_for_opening() -> None:
    """Import what the first data set will need, while the user is still choosing it."""
    for name in registry.FIRST_FEATURES:
        registry.load(name)
    format_named("csv")  # which a plain folder gets
    import_module("PIL.Image")


class Preloader(QObject):
    """Imports the panels, their plot library and the formats, in two stages.

    pyqtgraph touches every class of Qt, which PySide builds on first use. That is not safe on
    another thread, so it is done here first, in short slices. A thread then does the importing.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = threading.Thread(target=_import_rest, name="Preloading")
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._work)

    @property
    def is_done(self) -> bool:
        return self._thread.ident is not None and not self._thread.is_alive()

    def start(self) -> None:
        self._timer.start(START_MS)

    def stop(self) -> None:
        self._timer.stop()
        if self._thread.is_alive():
            self._thread.join()

    def _work(self) -> None:
        end = time.monotonic() + SLICE_SECONDS
        is_dragging = bool(QApplication.mouseButtons())
        while not is_dragging and time.monotonic() < end:
            if next(_qt_classes(), None) is None:
                self._thread.start()
                return
        self._timer.start(PAUSE_MS)


@cache
def _qt_classes() -> Iterator[str]:
    """Build one of Qt's classes at each step, and yield its name."""
    for module_name in _QT_MODULES:
        try:
            module = import_module(f"PySide6.{module_name}")
        except ImportError:  # the system has no OpenGL
            continue
        for name in dir(module):
            getattr(module, name)
            yield name


def _import_rest() -> None:
    for spec in registry.PANELS:
        registry.load(spec.widget)
    for name in FORMATS:  # the dialogs of an export and a hand-over list their titles
        format_named(name)
