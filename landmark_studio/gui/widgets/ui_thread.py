"""Getting things done on the UI thread: from other threads, or a moment later."""

import gc
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal

GARBAGE_CHECK_MS = 200


class Mailbox(QObject):
    """Lets any thread post a call, which then runs on the UI thread."""

    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._is_open = True
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def post(self, function: Callable[..., object], *args: object) -> None:
        if self._is_open:
            self._posted.emit(partial(function, *args))

    def close(self) -> None:
        """Drop the calls that are waiting, and all that are posted from now on."""
        self._is_open = False

    def _deliver(self, call: Callable[[], object]) -> None:
        if self._is_open:
            call()


class DelayedCall(QTimer):
    """Calls a function after a short delay, once for all the requests that came meanwhile.

    It suits work that may lag a little behind the canvas, such as updating a table.
    """

    def __init__(self, parent: QObject, function: Callable[[], object], milliseconds: int) -> None:
        super().__init__(parent, singleShot=True, interval=milliseconds)
        self.timeout.connect(function)

    def request(self) -> None:
        """Schedule the call, unless it is scheduled already."""
        if not self.isActive():
            self.start()

    def postpone(self) -> None:
        """Schedule the call, and count the delay from now even if it was scheduled already."""
        self.start()


def collect_garbage_on_ui_thread(parent: QObject) -> None:
    """Replace Python's automatic garbage collection by a timer, which lives as long as `parent`.

    Python collects on whichever thread happens to allocate, and a Qt object that is destroyed
    on another thread than its own crashes the program.
    """

    def collect() -> None:
        counts = gc.get_count()
        thresholds = gc.get_threshold()
        for generation in (2, 1, 0):  # collecting one includes the younger ones
            if counts[generation] > thresholds[generation]:
                gc.collect(generation)
                return

    gc.disable()
    timer = QTimer(parent, interval=GARBAGE_CHECK_MS)
    timer.timeout.connect(collect)
    timer.start()
