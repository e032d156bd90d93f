"""Starts the window."""

import gc
import signal
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

from landmark_studio.formats import AmbiguousLabels, AmbiguousTable, OpenOptions
from landmark_studio.gui.shell.environment import check_environment
from landmark_studio.support.directories import data_directory
from landmark_studio.support.errors import StudioError

if TYPE_CHECKING:
    from landmark_studio.gui.shell.window import MainWindow

SWITCH_SECONDS = 0.0005  # how long a background thread may keep the UI thread waiting at a time

# A screenshot is taken once the window has been found settled so many times in a row.
SETTLED_CHECKS = 3
CHECK_INTERVAL_MS = 50


def run(
    path: Path | None, options: OpenOptions, model: Path | None, screenshot: Path | None
) -> int:
    """Open the window on a data set or on the welcome page, and return the exit code.

    With `screenshot`, save a picture of the window there once it has settled, and return.
    """
    check_environment()
    from landmark_studio.workspace import Workspace

    workspace = None
    question = None
    try:
        if path:
            workspace = Workspace.open(path, options)
    except (AmbiguousLabels, AmbiguousTable) as error:
        if screenshot is not None:
            raise
        question = error
    if workspace is not None and screenshot is not None:
        from landmark_studio.workspace.outputs.own_files import OwnFiles

        OwnFiles(workspace.source).refuse([screenshot])

    # Qt comes only after the check, since a missing system library makes its import fail.
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from landmark_studio.gui.shell.preloading import WELCOME_MS, preload_for_opening
    from landmark_studio.gui.shell.window import TITLE, MainWindow
    from landmark_studio.gui.widgets.theme import apply_theme, stored_theme

    sys.setswitchinterval(SWITCH_SECONDS)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl+C may kill: every edit is journalled
    app = QApplication.instance() or QApplication([TITLE])
    apply_theme(stored_theme())
    if screenshot is not None and model is not None:
        from landmark_studio.locate import Model

        Model.load(model)  # if it lacks its weights, nobody is there to take the window's offer
    window = MainWindow(workspace, model)
    window.show()
    gc.freeze()  # later collections, which stall the window, need not look at these objects
    if screenshot is not None:
        _take_screenshot(window, screenshot)
        return 0
    report_exceptions(window)
    if workspace is None:
        QTimer.singleShot(WELCOME_MS, window, preload_for_opening)
    if path is not None and question is not None:
        window.open_failed(path, options, question)
    return app.exec()


def report_exceptions(window: MainWindow) -> None:
    """From now on, show and log any unexpected exception, and let the program go on."""
    log_path = data_directory() / "errors.log"

    def report(
        kind: type[BaseException], error: BaseException, stack: TracebackType | None
    ) -> None:
        if isinstance(error, StudioError):
            window.complain(str(error))
            return
        with suppress(OSError), log_path.open("a", encoding="utf-8") as log:
            print(time.strftime("%Y-%m-%d %H:%M:%S"), file=log)
            traceback.print_exception(error, file=log)
        last_line = str(error).strip().split("\n")[-1]
        window.complain(
            f"Something went wrong ({kind.__name__}: {last_line}). "
            f"Your edits are safe. Details are in {log_path}"
        )

    sys.excepthook = report


def _take_screenshot(window: MainWindow, path: Path) -> None:
    from PySide6.QtCore import QEventLoop, QTimer

    if window.page is not None:  # nobody is waiting to use the window, or will go to another image
        window.page.opened.connect(window.page.preloader.stop)
        window.page.session.viewer.looks_ahead = False
        window.page.session.predictor.load_cached_models()
    settled_checks = 0
    while settled_checks < SETTLED_CHECKS:
        # QTest.qWait would hold Python's global lock, and starve the threads that are waited for.
        waiting = QEventLoop()
        QTimer.singleShot(CHECK_INTERVAL_MS, waiting.quit)
        waiting.exec()
        settled_checks = settled_checks + 1 if window.is_settled else 0
    is_saved = window.grab().save(str(path))
    window.close()
    if not is_saved:
        raise StudioError(f"{path}: cannot write a picture there")
