"""Getting things done on the UI thread: from other threads, or a moment later."""

import gc
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal


class Mailbox(QObject):
    """Runs calls from any thread on the UI thread, until it is closed."""

    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.is_open = True
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def post(self, function: Callable[..., object], *args: object) -> None:
        if self.is_open:
            self._posted.emit(partial(function, *args))

    def _deliver(self, call: Callable[[], object]) -> None:
        if self.is_open:
            call()


class Soon(QTimer):
    """Runs `function` a moment after a request, once for all requests meanwhile.

    For what may trail the picture by a frame.
    """

    def __init__(
        self, parent: QObject, function: Callable[[], object], milliseconds: int = 15
    ) -> None:
        super().__init__(parent, singleShot=True, interval=milliseconds)
        self.timeout.connect(function)

    def request(self) -> None:
        if not self.isActive():
            self.start()


def collect_garbage_on_ui_thread(parent: QObject) -> None:
    """Python collects on whichever thread allocates, and a Qt object that dies there crashes."""

    def collect() -> None:
        counts, limits = gc.get_count(), gc.get_threshold()
        if due := [age for age in range(3) if counts[age] > limits[age]]:
            gc.collect(max(due))

    gc.disable()
    timer = QTimer(parent, interval=200)
    timer.timeout.connect(collect)
    timer.start()
