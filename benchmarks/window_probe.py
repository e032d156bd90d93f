"""Times Landmark Studio through its own window, and prints one line of JSON.

    python benchmarks/window_probe.py launch|open FOLDER [OTHER_SOURCE ...]

A time runs from the input event to the end of the event-loop turn that painted the image and
its labels. `responsiveness.py` calls this under Xvfb.
"""

import json
import os
import resource
import statistics
import sys
import time
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from landmark_studio.cli import main

LEFT, NONE, PLAIN = (
    Qt.MouseButton.LeftButton,
    Qt.MouseButton.NoButton,
    Qt.KeyboardModifier.NoModifier,
)
clock = time.perf_counter


class Probe(QObject):
    def __init__(self, window):
        super().__init__()
        self.window, self.paints = window, 0
        self.painted = self.overlaid = self.complete = None  # the image last painted so far

    def watch(self):
        self.page = self.window.page
        self.session, self.canvas = self.page.session, self.page.canvas
        self.canvas.installEventFilter(self)

    def eventFilter(self, canvas, event):
        if event.type() == QEvent.Type.Paint and self.session.scene.pyramid is not None:
            self.paints, self.painted = self.paints + 1, self.session.scene.image
            self.overlaid = self.session.scene.prediction and self.painted
            self.complete = self.session.scene.has_all_results and self.painted
        return False

    def until(self, condition):
        end = clock() + 800
        while QApplication.processEvents() or not condition():
            assert clock() < end, "the window did not answer"
            time.sleep(0.0002)

    def rest(self, seconds):
        end = clock() + seconds
        while clock() < end:
            QApplication.processEvents()
            time.sleep(0.002)

    def first_image(self):
        self.until(lambda: self.window.page)
        self.watch()
        self.until(lambda: self.painted)

    def key(self, key, held=PLAIN):
        from PySide6.QtTest import QTest

        QTest.keyClick(self.canvas, key, held)

    def steps(self, pause, count=10, overlays=None):
        times = []
        for _ in range(count):
            self.rest(pause)
            before, start = self.session.scene.image, clock()
            self.key(Qt.Key.Key_D)
            assert self.session.scene.image != before
            self.until(lambda: self.painted == self.session.scene.image)
            times.append(clock() - start)
            if overlays is not None:
                if self.overlaid != self.session.scene.image:
                    self.until(lambda: self.overlaid == self.session.scene.image)
                overlays.append(clock() - start - times[-1])
        return times

    def jumps(self):
        """From the decoding of an image that was not fetched ahead to the paint of its first
        object's overlays, and to that of all."""
        decoded, first, last = [], [], []
        self.session.viewer.image_changed.connect(lambda: decoded.append(clock()))
        for row in (2, 7, 11, 4, 9, 1, 6, 10, 3):
            self.until(lambda: self.page.is_settled)
            self.session.predictor.refresh()  # forgets the images seen before
            self.rest(0.4)
            self.session.viewer.show(self.session.viewer.order.images[row], row)
            self.until(lambda: self.overlaid == self.session.scene.image)
            first.append(clock() - decoded[-1])
            if self.complete != self.session.scene.image:
                self.until(lambda: self.complete == self.session.scene.image)
            last.append(clock() - decoded[-1])
        return first, last

    def mouse(self, kind, at):
        button = NONE if kind == QEvent.Type.MouseMove else LEFT
        down = NONE if kind == QEvent.Type.MouseButtonRelease else LEFT
        event = QMouseEvent(kind, at, self.canvas.mapToGlobal(at), button, down, PLAIN)
        QApplication.sendEvent(self.canvas, event)

    def frames(self, action, count=40):
        times = []
        for number in range(count):
            self.rest(0.017)
            paints, start = self.paints, clock()
            action(number)
            self.until(lambda paints=paints: self.paints > paints)
            times.append(clock() - start)
        return times

    def drag(self):
        points = self.session.scene.instance.points
        at = QPointF(*self.canvas.viewport.to_screen(points[min(30, len(points) - 1)]))
        self.mouse(QEvent.Type.MouseButtonPress, at)
        self.rest(0.1)
        times = self.frames(
            lambda n: self.mouse(QEvent.Type.MouseMove, at + QPointF(14 + 2 * n, 14 + n))
        )
        self.mouse(QEvent.Type.MouseButtonRelease, at + QPointF(92, 53))
        assert self.session.workspace.unsaved
        return times


def summary(times):
    return {"median": round(1e3 * statistics.median(times), 2), "worst": round(1e3 * max(times), 2)}


def age():
    """Seconds since this process started."""
    ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")


def megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def browse(probe, out):
    count = len(probe.session.viewer.order.images)
    probe.window.activateWindow()  # there is no window manager to do it
    probe.until(probe.window.isActiveWindow)
    if count > 11:
        overlays = []
        out["next_ms"] = summary(probe.steps(0.3, overlays=overlays))
        out["overlay_ms"] = summary(overlays)
        probe.key(Qt.Key.Key_Home)
        probe.until(lambda: probe.painted == probe.session.scene.image)
        out["next_nopause_ms"] = summary(probe.steps(0))
        out["overlay_after_jump_ms"], out["all_after_jump_ms"] = map(summary, probe.jumps())
    probe.until(lambda: probe.page.is_settled)
    probe.rest(0.1)
    out["heatmaps"] = len(probe.canvas.heatmaps)
    if probe.session.workspace.instances(probe.session.scene.image):
        out["drag_ms"] = summary(probe.drag())
    out["zoom_ms"] = summary(probe.frames(lambda n: probe.canvas.zoom_by(1.25 if n < 20 else 0.8)))
    if count > 3000:
        probe.steps(0, 500)
        out["rss_after_500_mb"] = megabytes()
        probe.steps(0, 1500)


def add_sources(probe, paths):
    from landmark_studio.gui.features.opinions.sources import OtherSources

    probe.until(lambda: probe.page.is_settled)
    sources = probe.page.context.get(OtherSources)
    for path in paths:
        sources.add(Path(path))
    probe.until(lambda: not probe.session.jobs.running)
    assert len(sources.ready) == len(paths)


def measure(app):
    mode, folder = sys.argv[1], Path(sys.argv[2])
    window = next(w for w in app.topLevelWidgets() if hasattr(w, "page"))
    probe, out = Probe(window), {}
    if mode == "open":
        probe.rest(0.5)
        start = clock()
        window.open_path(folder)
    probe.first_image()
    out["open_s" if mode == "open" else "launch_to_image_s"] = round(
        clock() - start if mode == "open" else age(), 3
    )
    probe.session.predictor.use("starter")
    window.commands.run("view-debug")  # the view that costs most
    if sys.argv[3:]:
        add_sources(probe, sys.argv[3:])
    browse(probe, out)
    window.close()
    print(json.dumps(out | {"peak_rss_mb": megabytes()}))
    return 0


if __name__ == "__main__":
    QApplication.exec = measure
    main([] if sys.argv[1] == "open" else [sys.argv[2]])
