"""Opening data sets in the background, one at a time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from landmark_studio.formats import OpenOptions
from landmark_studio.gui.session.jobs import JobRunner
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.workspace import Workspace


class Opener:
    """Opens a workspace on a thread. Of several requests, only the newest is answered.

    An open workspace holds the set's unsaved edits, and a second one would not see them. So a
    request waits until the workspace of the one before it is closed again.
    """

    def __init__(self) -> None:
        self.jobs = JobRunner()
        self._waiting: Callable[[], None] | None = None
        self._opened: Workspace | None = None  # until it is handed over
        self._is_busy = False

    def open(
        self,
        path: Path,
        options: OpenOptions,
        done: Callable[[Workspace], None],
        failed: Callable[[StudioError], None],
    ) -> None:
        """Open a data set and pass its workspace to `done`, which then has to close it."""
        for job in self.jobs.running:
            job.cancel()
        if self._is_busy:
            self._waiting = partial(self.open, path, options, done, failed)
            return

        def work(progress: Progress) -> Workspace:
            self._opened = Workspace.open(path, options)
            return self._opened

        def hand_over(workspace: Workspace) -> None:
            self._opened = None
            done(workspace)

        self._is_busy = True
        self.jobs.start(
            "Opening", work, done=hand_over, failed=failed, ended=self._ended, own_process=False
        )

    def close(self) -> None:
        """Abandon the request that is running, and close what it has opened."""
        self.jobs.close()
        self._close_unwanted()

    def _ended(self) -> None:
        self._close_unwanted()
        self._is_busy = False
        request = self._waiting
        self._waiting = None
        if request is not None:
            request()

    def _close_unwanted(self) -> None:
        if self._opened is not None:
            self._opened.close()
            self._opened = None
