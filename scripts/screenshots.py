"""Makes the pictures in docs/images, from the demo's portraits alone.

xvfb-run -s "-screen 0 1600x1000x24" python scripts/screenshots.py
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from landmark_studio.gui.shell.dataset_page import Bench
from landmark_studio.gui.shell.window import Window
from landmark_studio.gui.widgets.theme import apply_theme
from landmark_studio.labels import Edit
from landmark_studio.tasks.demo import LABELS, build_demo
from landmark_studio.workspace import Workspace

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def open_window(path: Path) -> tuple[Window, Bench]:
    window = Window(Workspace.open(path))
    window.resize(1366, 800)
    window.show()
    assert window.bench is not None
    settle(window.bench)
    return window, window.bench


def settle(bench: Bench, until: Callable[[], object] = lambda: True) -> None:
    calm = 0
    while calm < 5:
        QTest.qWait(60)
        calm = calm + 1 if bench.is_settled and not bench.session.jobs.running and until() else 0


def shoot(bench: Bench, name: str) -> None:
    settle(bench)
    bench.notices.hide()
    bench.window().grab().save(str(IMAGES / f"{name}.png"))


def correcting(demo: Path) -> None:
    window, bench = open_window(demo)
    session, names = bench.session, bench.session.scheme.names
    bench.canvas.fit_instance()
    session.set_view(heat_of_all=True)
    session.select([names.index("right_brow_outer")])
    shoot(bench, "window")

    session.set_view(heat_of_all=False)
    session.select([names.index("left_mouth_corner")])
    counts = bench.drawer.open("bilbo").controls.counts
    settle(bench, lambda: counts.tally)
    for panel in ("bilbo", "troll", "model"):
        bench.drawer.open(panel)
        shoot(bench, panel)

    bench.drawer.open("review")
    bench.commands.run("next-suspect")
    shoot(bench, "review")
    window.close()


def labelling(demo: Path) -> None:
    """Takes the demo's labels one image at a time, as a user would make them."""
    folder = shutil.copytree(
        demo, demo.parent / "portraits", ignore=shutil.ignore_patterns(LABELS, ".*")
    )
    window, bench = open_window(folder)
    bench.drawer.open("labelling")
    with Workspace.open(demo, mode="look") as labelled:
        for number in (2, 3, 6, 10, 8, 9):
            for image in (f"collins_{number:02}.jpg", f"hopper_{number - 1:02}.jpg"):
                bench.session.apply(Edit("Label", {image: labelled.instances(image)}))
            settle(bench)
    bench.session.show("hopper_03.jpg")
    bench.canvas.fit_instance()
    bench.session.show_layer("heatmap", False)
    shoot(bench, "labelling")
    window.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["LANDMARK_STUDIO_HOME"] = home
        IMAGES.mkdir(exist_ok=True)
        app = QApplication([])
        demo = build_demo()
        for theme, scene in (("dark", correcting), ("light", labelling)):
            apply_theme(theme)
            scene(demo)
        app.quit()


if __name__ == "__main__":
    main()
