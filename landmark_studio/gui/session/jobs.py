"""Long work in the background, whose progress the status bar shows and the user can cancel."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from landmark_studio.gui.widgets.ui_thread import Mailbox
from landmark_studio.support.errors import Cancelled, StudioError
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress


class Job:
    """One piece of background work, and how far it has come."""

    thread: threading.Thread  # does the work, or waits for the process that does

    def __init__(self, title: str, is_routine: bool) -> None:
        self.title = title
        self.is_routine = is_routine
        self.stage = ""
        self.done = 0
        self.total = 0
        self.is_cancelled = False

    def cancel(self) -> None:
        """Stop the work at its next report of progress. Only `ended` is still called."""
        self.is_cancelled = True

    def progress(self, stage: str, done: int, total: int) -> None:
        """Take a report from the work, and raise `Cancelled` in it if it is to stop."""
        if self.is_cancelled:
            raise Cancelled
        self.stage = stage
        self.done = done
        self.total = total


class JobRunner(QObject):
    """Starts jobs, keeps the list of those that run, and calls back on the UI thread."""

    changed = Signal()  # a job has started or ended
    failed = Signal(str)  # the message of an error that the job's owner does not handle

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
        own_process: bool = True,
        is_routine: bool = False,
    ) -> Job:
        """Run `function(*args, progress=...)` in the background.

        Args:
            done: Gets the function's result.
            item: Gets each value that a generator function yields in a process.
            failed: Gets a `StudioError`. By default the user sees its message.
            ended: Is called last, however the job has ended.
            own_process: Run in another process, for which function and arguments must pickle.
                A thread suits only work that is brief or mostly waits, as it slows the window.
            is_routine: The window has started it by itself, and not the user.
        """
        job = Job(title, is_routine)

        def deliver(callback: Callable[[Any], object], value: Any) -> None:
            if not job.is_cancelled:
                callback(value)

        def finish(callback: Callable[[Any], object], value: Any) -> None:
            self.running.remove(job)
            try:
                deliver(callback, value)
            finally:  # an unexpected error must not leave the job's owner waiting for good
                ended()
                self.changed.emit()

        def work() -> None:
            try:
                if own_process:
                    from landmark_studio.support.workers.background import run_in_process

                    on_item = partial(self._mailbox.post, deliver, item)
                    result = run_in_process(function, *args, on_item=on_item, progress=job.progress)
                else:
                    result = function(*args, progress=job.progress)
                self._mailbox.post(finish, done, result)
            except StudioError as error:
                self._mailbox.post(finish, failed or self._report, error)
            except Exception as error:
                self._mailbox.post(finish, _raise, error)

        job.thread = threading.Thread(target=work, name=title)
        self.running.append(job)
        job.thread.start()
        self.changed.emit()
        return job

    def start_task(
        self, title: str, task: Callable[..., Any], workspace: Workspace, **callbacks: Any
    ) -> Job:
        """Run `task(workspace, progress=...)` in a process, on a read-only view of the workspace.

        The callbacks are those of `start`.
        """
        return self.start(title, WorkspaceAddress.to(workspace).run, task, **callbacks)

    @property
    def foremost(self) -> Job | None:
        """The job that the status bar shows: the user's newest, or else the newest routine one."""
        newest_first = reversed(self.running)
        return min(newest_first, key=lambda job: (job.is_cancelled, job.is_routine), default=None)

    def cancel_foremost(self) -> None:
        if job := self.foremost:
            job.cancel()

    def close(self) -> None:
        """Cancel all jobs and wait for them. No callback is called any more."""
        self._mailbox.close()
        for job in self.running:
            job.cancel()
        while self.running:
            self.running.pop().thread.join()

    def _report(self, error: StudioError) -> None:
        self.failed.emit(str(error))


def _raise(error: Exception) -> None:
    raise error
