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
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.outputs.own_files import OwnFiles

if TYPE_CHECKING:
    from landmark_studio.gui.shell.window import Window

SWITCH_SECONDS = 0.0005  # how long a background thread may keep the UI thread waiting at a time


def run(
    path: Path | None, options: OpenOptions, model: Path | None, screenshot: Path | None
) -> int:
    gc.disable()  # launching makes many objects and little garbage
    check_environment()
    workspace = question = None
    try:
        workspace = Workspace.open(path, options) if path else None
    except (AmbiguousLabels, AmbiguousTable) as error:
        if screenshot is not None:
            raise
        question = error
    if workspace is not None and screenshot is not None:
        OwnFiles(workspace.source).refuse([screenshot])

    # Only now, since a missing system library makes these imports fail.
    from PySide6.QtWidgets import QApplication

    from landmark_studio.gui.shell.window import TITLE, Window
    from landmark_studio.gui.widgets.preferences import recall
    from landmark_studio.gui.widgets.theme import apply_theme

    sys.setswitchinterval(SWITCH_SECONDS)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # safe: every edit is journalled
    app = QApplication.instance() or QApplication([TITLE])
    apply_theme(recall("theme", "system"))
    window = Window(workspace, model)
    window.show()
    gc.freeze()  # later collections, which stall the window, need not look at these
    if screenshot is not None:
        return _take_screenshot(window, screenshot)
    report_exceptions(window)
    if question is not None:
        window.open_failed(options, question)
    return app.exec()


def report_exceptions(window: "Window") -> None:
    """An unexpected exception is shown and logged, and the program goes on."""
    path = data_directory() / "errors.log"

    def report(
        kind: type[BaseException], error: BaseException, stack: TracebackType | None
    ) -> None:
        if isinstance(error, StudioError):
            window.complain(str(error))
            return
        with suppress(OSError), path.open("a", encoding="utf-8") as log:
            print(time.strftime("%Y-%m-%d %H:%M:%S"), file=log)
            traceback.print_exception(error, file=log)
        summary = f"{kind.__name__}: {str(error).strip().rpartition(chr(10))[2]}"
        window.complain(
            f"Something went wrong ({summary}). Your edits are safe. Details are in {path}"
        )

    sys.excepthook = report


def _take_screenshot(window: "Window", path: Path) -> int:
    from PySide6.QtTest import QTest

    calm = 0
    while calm < 3:
        QTest.qWait(50)
        calm = calm + 1 if window.bench is None or window.bench.is_settled else 0
    is_saved = window.grab().save(str(path))
    window.close()
    if not is_saved:
        raise StudioError(f"{path}: cannot write a picture there")
    return 0
