"""Long work with progress, which the user can cancel."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from landmark_studio.gui.widgets.ui_thread import Mailbox
from landmark_studio.support.errors import Cancelled, StudioError


@dataclass(eq=False)
class Job:
    """Once a job is cancelled, only its `ended` callback is still called."""

    title: str
    stage: str = ""
    done: int = 0
    total: int = 0
    is_cancelled: bool = False
    thread: threading.Thread = field(init=False)

    def cancel(self) -> None:
        self.is_cancelled = True

    def progress(self, stage: str, done: int, total: int) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.stage, self.done, self.total = stage, done, total


class Jobs(QObject):
    """The long work that the status bar shows and can cancel."""

    changed = Signal()
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.running: list[Job] = []
        self._mailbox = Mailbox()

    def start(
        self,
        title: str,
        function: Callable[..., Any],
        *args: Any,
        done: Callable[[Any], object] = lambda result: None,
        item: Callable[[Any], object] = lambda item: None,
        failed: Callable[[StudioError], object] | None = None,
        ended: Callable[[], object] = lambda: None,
        in_process: bool = True,
    ) -> Job:
        """Run `function(*args, progress=...)`, and pass its result to `done`.

        In a process, function and arguments must pickle, and a generator streams to `item`.
        A thread suits only work that is brief or mostly waits, as it competes with the window.
        """
        job = Job(title)

        def deliver(callback: Callable[[Any], object], value: Any) -> None:
            if not job.is_cancelled:
                callback(value)

        def finish(callback: Callable[[Any], object], value: Any) -> None:
            self.running.remove(job)
            try:
                deliver(callback, value)
            finally:  # an unexpected error must not leave its owner waiting for good
                ended()
                self.changed.emit()

        def work() -> None:
            from landmark_studio.assist.jobs import run_in_process

            on_item = partial(self._mailbox.post, deliver, item)
            run = partial(run_in_process, function, on_item=on_item) if in_process else function
            try:
                self._mailbox.post(finish, done, run(*args, progress=job.progress))
            except StudioError as error:
                self._mailbox.post(finish, failed or self._report, error)
            except Exception as error:
                self._mailbox.post(finish, _raise, error)

        job.thread = threading.Thread(target=work, name=title)
        self.running.append(job)
        job.thread.start()
        self.changed.emit()
        return job

    def close(self) -> None:
        self._mailbox.is_open = False
        for job in self.running:
            job.cancel()
        while self.running:
            self.running.pop().thread.join()

    def _report(self, error: StudioError) -> None:
        self.failed.emit(str(error))


def _raise(error: Exception) -> None:
    raise error
