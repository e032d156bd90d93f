"""Times jobs through the window, and prints one line of JSON. `features.py` calls this under Xvfb.

    python benchmarks/window_jobs.py DATASET JOB...

The jobs edit the set, and use the working folder. Each lasts until the window is at rest again.
"""

import json
import shutil
import sys
import time
from itertools import pairwise
from pathlib import Path

from processor_time import cpu_seconds
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from landmark_studio.cli import main
from landmark_studio.gui.features.files.crops import write_crops
from landmark_studio.gui.features.files.export_dialog import start_export
from landmark_studio.gui.features.opinions.sources import OtherSources
from landmark_studio.gui.features.sharing.merge_dialog import start_merge
from landmark_studio.labels import Edit
from landmark_studio.support.directories import cache_directory

TICK_MS = 10
TICKS_AT_REST = 5  # in a row, since one job may start the next after a delay
STEPS = 10
PAGES = 5


class Driver:
    """Runs the window, and notes the time at each turn of its event loop."""

    def __init__(self, window, path):
        self.window = window
        self.path = path
        self.turns = []

    @property
    def page(self):
        return self.window.page

    @property
    def session(self):
        return self.page.session

    def run(self, command):
        self.window.commands.run(command)

    def until(self, condition):
        loop = QEventLoop()
        timer = QTimer(interval=TICK_MS)
        timer.timeout.connect(loop.quit)
        timer.start()
        while True:
            loop.exec()
            self.turns.append((time.thread_time(), time.perf_counter()))
            if condition():
                return

    def settle(self):
        ticks = 0

        def is_at_rest():
            nonlocal ticks
            is_idle = self.page and self.page.is_settled and not self.session.jobs.running
            ticks = ticks + 1 if is_idle else 0
            return ticks >= TICKS_AT_REST

        self.until(is_at_rest)
        notice = self.page.notices.notice
        assert not notice or notice.level != "error", notice

    def dialog(self):
        self.until(QApplication.activeModalWidget)
        return QApplication.activeModalWidget()

    def measure(self, job):
        self.turns = [(time.thread_time(), time.perf_counter())]
        before = cpu_seconds()
        job(self)
        self.settle()
        on_cpu, on_clock = zip(*self.turns, strict=True)
        seconds = cpu_seconds() - before
        return {"cpu_s": seconds, "stall_ms": longest_ms(on_cpu), "wait_ms": longest_ms(on_clock)}


def longest_ms(times):
    return round(1000 * max(later - earlier for earlier, later in pairwise(times)))


def open_set(driver):
    # Without a model, no training or predicting adds its time to a job's.
    driver.window.open_path(driver.path, model="none")


def export(driver):
    start_export(driver.page.context, Path("out/points.csv").absolute(), "csv")


def export_frames(driver):
    start_export(driver.page.context, Path("out/project").absolute(), "dlc")
    driver.settle()
    if question := QApplication.activeModalWidget():  # about what the format cannot hold
        next(each for each in question.buttons() if "Anyway" in each.text()).click()


def move_a_point(driver, image):
    first, *others = driver.session.workspace.instances(image)
    driver.session.document.apply(Edit("Move", {image: (first.placed([0], (100, 100)), *others)}))


def save_one(driver):
    move_a_point(driver, driver.session.scene.image)
    driver.run("save")


def save(driver):
    for image in driver.session.workspace.images:
        move_a_point(driver, image)
        driver.until(lambda: True)
    driver.run("save")


def train(driver):
    shutil.rmtree(cache_directory() / "models", ignore_errors=True)
    driver.run("train")
    driver.settle()
    driver.session.predictor.use("none")


def compare(driver):
    driver.page.context.get(OtherSources).add(Path("other.csv").absolute())
    driver.page.drawer.open("opinions")


def repeat(driver, command):
    for _ in range(STEPS):
        driver.run(command)
        driver.settle()


def hand_over(driver):
    driver.run("hand-over")
    driver.dialog().accept()


def merge(driver):
    start_merge(driver.page.context, Path("other.csv").absolute())
    dialog = driver.dialog()
    dialog.all_theirs.click()
    dialog.ok.click()
    driver.until(lambda: not QApplication.activeModalWidget())
    driver.run("save")


def change_scheme(driver):
    page = driver.page
    driver.run("change-scheme")
    dialog = driver.dialog()
    dialog.editor.name.setText("tip")
    dialog.editor.name.returnPressed.emit()
    driver.until(dialog.apply_button.isEnabled)
    dialog.apply_button.click()
    driver.until(lambda: driver.page is not page)


def accept_pages(driver):
    driver.run("pages")
    dialog = driver.dialog()
    for _ in range(PAGES):
        driver.until(dialog.accept_page.isEnabled)
        dialog.accept_page.click()
    dialog.accept()


def swap(driver):
    driver.run("swap")
    driver.settle()
    driver.run("save")


JOBS = {
    "open-again": open_set,
    "export": export,
    "save": save,
    "crops": lambda driver: write_crops(driver.session, 256, Path("out/crops").absolute()),
    "train": train,
    "audit": lambda driver: driver.run("audit"),
    "evaluate": lambda driver: driver.page.drawer.open("evaluation").run(),
    "tune": lambda driver: driver.page.drawer.open("tuning").run(),
    "compare": compare,
    "step": lambda driver: repeat(driver, "next-suspect"),  # needs compare, as does the next
    "agreement": lambda driver: driver.page.drawer.open("agreement").run(),
    "hand-over": hand_over,
    "merge": merge,
    "scheme": change_scheme,
    "pages": accept_pages,
    "step-frame": lambda driver: repeat(driver, "next"),
    "pick-frames": lambda driver: driver.run("suggest"),
    "suggest": lambda driver: repeat(driver, "suggest"),
    "export-frames": export_frames,
    "save-one": save_one,
    "swap": swap,
    "carry": lambda driver: driver.run("propagate"),
}


def measure(app):
    path, *names = sys.argv[1:]
    window = next(each for each in app.topLevelWidgets() if hasattr(each, "page"))
    driver = Driver(window, Path(path))
    welcomed = time.perf_counter() + 1  # the window prepares while the user chooses a set
    driver.until(lambda: time.perf_counter() > welcomed)
    timings = {"open": driver.measure(open_set)}
    for name in names:
        if name in JOBS:
            driver.until(lambda: driver.page.preloader.is_done)
            timings[name] = driver.measure(JOBS[name])
    window.page.stop()
    print(json.dumps({name: timings[name] for name in names if name in timings}))
    return 0


if __name__ == "__main__":
    QApplication.exec = measure
    main([])
