"""Time the window on videos: stepping back, the timeline of an hour, and swapping individuals.

python benchmarks/timeline.py [DATA]
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from long_clip import FRAMES_A_MINUTE, write_looped
from PySide6.QtWidgets import QApplication

from landmark_studio.gui.features.timeline.bar import Timeline
from landmark_studio.gui.shell.dataset_page import DatasetPage
from landmark_studio.gui.shell.window import MainWindow
from landmark_studio.media.video.clip import Clip
from landmark_studio.workspace import Workspace

STEPS = range(640, 440, -1)  # across a key frame
LABELLED = 50_000  # frames, of two instances each


def wait(condition: Callable[[], object]) -> float:
    """Run the window until the condition holds. Returns the most CPU ms of one turn."""
    longest = 0.0
    while not condition():
        start = time.thread_time()
        QApplication.processEvents()
        longest = max(longest, time.thread_time() - start)
        time.sleep(0.003)
    return 1000 * longest


def cpu_ms(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return 1000 * (time.process_time() - start)


@contextmanager
def opened(path: Path) -> Iterator[tuple[DatasetPage, Timeline]]:
    window = MainWindow(Workspace.open(path), "starter")
    window.resize(1366, 768)
    window.show()
    page = window.page
    assert page is not None
    wait(lambda: page.is_open)
    timeline = page.context.get(Timeline)
    wait(lambda: timeline.clip.is_settled and page.is_settled)
    yield page, timeline
    window.close()


def step_back(page: DatasetPage, timeline: Timeline) -> float:
    """Return the CPU time in ms from one painted frame to the one before it."""
    timeline.player.seek(STEPS[0] + 1)
    wait(lambda: timeline.clip.frame == STEPS[0] + 1 and page.is_settled)
    start = time.process_time()
    for _ in STEPS:
        page.commands.run("previous")
        wait(lambda: not page.session.scene.is_loading)
        QApplication.processEvents()
    return 1000 * (time.process_time() - start) / len(STEPS)


def print_flies(data: Path, folder: Path) -> None:
    for name in ("clip.mp4", "clip.slp"):
        shutil.copyfile(data / "video" / name, folder / name)
    clip = Clip(folder / "clip.mp4")
    alone = cpu_ms(lambda: [clip.pixels(frame).shape for frame in STEPS]) / len(STEPS)
    with opened(folder / "clip.slp") as (page, timeline):
        step = step_back(page, timeline)
        print(
            f"| Step back in the window, painted | {step:.1f} ms, of which decoding {alone:.1f} |"
        )
        page.commands.run("first")
        wait(lambda: page.is_settled)
        start = time.process_time()
        page.commands.run("swap")
        held = wait(lambda: not page.session.document.is_busy)
        seconds = time.process_time() - start
        print(f"| Swap two in 1,500 frames | {seconds:.1f} s; longest turn {held:.0f} ms |")


def print_hour(data: Path, folder: Path) -> None:
    write_looped(data / "treadmill/videos/test_vid.mp4", folder / "hour.mp4", 60 * FRAMES_A_MINUTE)
    rows = (
        f"hour.mp4,{number},{index},{name},{frame % 50 + index},{10 + 20 * number},"
        f"visible,{track},{frame}\n"
        for frame in range(LABELLED)
        for number, track in enumerate(["ann", "bob"])
        for index, name in enumerate(["nose", "tail"])
    )
    table = folder / "hour.csv"
    table.write_text("image,instance,index,landmark,x,y,state,track,frame\n" + "".join(rows))
    with opened(table) as (page, timeline):
        timeline.strip.redraw()
        painting = cpu_ms(timeline.strip.repaint)
        print(f"| An hour with 100,000 labels: paint the timeline anew | {painting:.0f} ms |")
        jump = cpu_ms(lambda: page.commands.run("next-mark"))
        print(f"| The same: jump to the next mark | {jump:.0f} ms |")
        print(f"| The same: step back, painted | {step_back(page, timeline):.1f} ms |")


def print_rows(data: Path) -> None:
    app = QApplication.instance() or QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        print_flies(data, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        print_hour(data, Path(folder))
    app.processEvents()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LANDMARK_STUDIO_HOME"] = home
        print("| | CPU time |\n|---|---|")
        print_rows(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
