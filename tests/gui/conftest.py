import gc
import shutil
import threading

import pytest
from driver import Driver
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication
from small_hub import hub, small_weights  # noqa: F401

from landmark_studio.gui.session.display import remember_view
from landmark_studio.gui.shell.window import MainWindow
from landmark_studio.gui.widgets.views import View
from landmark_studio.tasks.demo import build_demo
from landmark_studio.workspace import Workspace


@pytest.fixture(scope="session")
def pristine_demo(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LANDMARK_STUDIO_HOME", str(tmp_path_factory.mktemp("demo-home")))
        return build_demo()


@pytest.fixture(autouse=True)
def qt_garbage():
    """A window turns the collector off. What it leaves must not die on a later test's thread."""
    yield
    gc.collect()
    gc.freeze()  # the modules that were imported meanwhile, which would slow every collection
    gc.enable()


@pytest.fixture
def demo(pristine_demo, tmp_path):
    return shutil.copytree(pristine_demo, tmp_path / "demo")


@pytest.fixture
def few(demo):
    """Five of the demo's pictures."""
    kept = ("collins_01", "collins_02", "collins_04", "collins_03", "hopper_03")
    header, *lines = (demo / "landmarks.csv").read_text().splitlines(keepends=True)
    (demo / "landmarks.csv").write_text(header + "".join(x for x in lines if x.startswith(kept)))
    for image in demo.glob("*.jpg"):
        if image.stem not in kept:
            image.unlink()
    return demo


@pytest.fixture
def unlabelled(pristine_demo, tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for name in ("collins_02.jpg", "collins_03.jpg", "hopper_03.jpg"):
        shutil.copy(pristine_demo / name, folder)
    return folder


@pytest.fixture
def start(qtbot):
    """Opens a window. It uses the starter model, as training takes seconds; `model=None` trains."""
    windows, threads = [], set(threading.enumerate())

    def start(path=None, model="starter", wait=True, view=None):
        if view:
            remember_view(View(view))
        window = MainWindow(Workspace.open(path) if path else None, model)
        windows.append(window)
        if model == "starter":  # also for the sets that this window opens later
            show = window._show_workspace
            window._show_workspace = lambda opened, model=None: show(opened, model or "starter")
        window.showNormal()
        window.resize(1366, 768)
        window.activateWindow()
        driver = Driver(window, qtbot)
        driver.until(lambda: window.isActiveWindow() or QApplication.activeModalWidget())
        if path and wait:
            driver.settle()
        return driver

    yield start
    for window in windows:
        window.close()
        window.deleteLater()
    leaked = [thread for thread in set(threading.enumerate()) - threads if not thread.daemon]
    for thread in leaked:
        thread.join(2)
    windows.clear()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not [thread for thread in leaked if thread.is_alive()]
