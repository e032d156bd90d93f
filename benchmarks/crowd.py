"""What an edit costs in an image with many instances, and what undoing many edits costs.

python benchmarks/crowd.py

Times are medians on the clock, and include the journal's wait for the disk.
"""

import json
import os
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from landmark_studio import Author, Edit, Instance, Workspace

POINTS, NUDGES, MERGES, ACCEPTED = 17, 60, 7, 10_000
SHAPE = np.random.default_rng(0).uniform(0, 20, (POINTS, 2))


def write_coco(folder, images, count):
    folder.mkdir()
    cv2.imwrite(str(folder / "0.png"), np.zeros((2000, 2400) if count else (60, 60), np.uint8))
    for number in range(1, images):
        os.link(folder / "0.png", folder / f"{number}.png")
    shapes = ((SHAPE + np.array([n % 60, n // 60]) * 40).round(1) for n in range(count))
    content = {
        "images": [{"id": number, "file_name": f"{number}.png"} for number in range(images)],
        "categories": [{"id": 1, "keypoints": [f"p{index}" for index in range(POINTS)]}],
        "annotations": [
            {"id": id, "image_id": 0, "keypoints": np.c_[shape, [2] * POINTS].ravel().tolist()}
            for id, shape in enumerate(shapes)
        ],
    }
    (folder / "labels.json").write_text(json.dumps(content))
    return folder


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def nudge(workspace, number):
    instances = list(workspace.instances("0.png"))
    instances[number] = instances[number].placed([0], instances[number].points[0] + 1)
    workspace.apply(Edit("Nudge", {"0.png": tuple(instances)}))


def in_python(folder):
    """A nudge's seconds and bytes, each in another instance, and the seconds of a merge."""
    journal, labels = folder / ".landmark-studio" / "journal.sqlite", folder / "labels.json"
    with Workspace.open(folder) as workspace:
        nudge(workspace, 0)
        size = journal.stat().st_size
        nudges = [seconds(nudge, workspace, number) for number in range(1, NUDGES + 1)]
        growth, merges = (journal.stat().st_size - size) / NUDGES, []
        workspace.save()
        for number in range(MERGES):
            nudge(workspace, number)
            content = json.loads(labels.read_text())
            content["annotations"].reverse()
            labels.write_text(json.dumps(content))
            merges.append(seconds(workspace.save))
    return statistics.median(nudges), growth, statistics.median(merges)


def in_window(folder, work):
    from PySide6.QtWidgets import QApplication

    from landmark_studio.gui.shell.window import MainWindow

    app = QApplication.instance() or QApplication([])
    window = MainWindow(Workspace.open(folder), "starter")
    window.show()
    window.activateWindow()
    while not window.page.is_settled or window.page.session.jobs.running:
        app.processEvents()
        time.sleep(0.005)
    result = work(app, window)
    window.close()
    return result


def press(app, window, keys):
    from PySide6.QtGui import QKeySequence
    from PySide6.QtTest import QTest

    key = QKeySequence(keys)[0]
    QTest.keyClick(window.page.canvas, key.key(), key.keyboardModifiers())
    app.processEvents()


def nudge_by_key(app, window):
    """From the key to the end of the paint."""
    press(app, window, "S")
    revision = window.page.session.workspace.revision
    times = [seconds(press, app, window, "Right") for _ in range(NUDGES)]
    assert window.page.session.workspace.revision >= revision + NUDGES
    return statistics.median(times)


def undo_by_key(app, window):
    """The longest pause of the event loop, and the time until all is undone."""
    session, ticks = window.page.session, [time.perf_counter()]
    press(app, window, "Ctrl+Z")
    while session.document.is_busy:
        ticks.append(time.perf_counter())
        time.sleep(0.002)
        app.processEvents()
    ticks.append(time.perf_counter())
    assert not session.workspace.unsaved
    return max(b - a for a, b in pairwise(ticks)), ticks[-1] - ticks[0]


def accept_proposals(folder):
    with Workspace.open(folder) as workspace:
        images = workspace.images
        workspace.propose({i: (Instance.of(SHAPE, authors=Author.PROPOSAL),) for i in images})
        accepted = {image: (workspace.instances(image)[0].accepted(),) for image in images}
        workspace.apply(Edit("Accept", accepted))


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as name:
        scratch, merges = Path(name), []
        os.environ["LANDMARK_STUDIO_HOME"] = str(scratch / "home")
        for count in 300, 3000:
            folder = write_coco(scratch / str(count), 1, count)
            nudged, growth, merge = in_python(folder)
            by_key = in_window(folder, nudge_by_key)
            merges.append(merge)
            print(
                f"{count} instances: nudge {1000 * nudged:.1f} ms, in the window "
                f"{1000 * by_key:.1f} ms, journal +{growth:.0f} B; merge {merge:.3f} s"
            )
        print(f"merge, 3000 / 300: {merges[1] / merges[0]:.1f} (target 12)")
        accept_proposals(folder := write_coco(scratch / "accepted", ACCEPTED, 0))
        stall, total = in_window(folder, undo_by_key)
        print(f"undo of {ACCEPTED} accepted: {total:.1f} s, longest stall {1000 * stall:.0f} ms")


if __name__ == "__main__":
    main()
