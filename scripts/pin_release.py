"""Write the files that a release leaves on a user's disk, for later releases to be tested on.

Run it with the release's own code, from a checkout of that release:

    PYTHONPATH=. python PATH/TO/pin_release.py PATH/TO/tests/release/0.1.0

All data is made up. `tests/release/test_release.py` states what each file must still mean.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

import landmark_studio as studio
from landmark_studio import Author, Edit, Instance, OpenOptions, Scheme, Settings, State, Workspace
from landmark_studio.workspace.audits import audit_for_review
from landmark_studio.workspace.directories import cache_directory, data_directory
from landmark_studio.workspace.reference import Reference
from landmark_studio.workspace.review import keep
from landmark_studio.workspace.settings import adopt_settings

TRIANGLE = np.array([(10.0, 10.0), (30.0, 10.0), (20.0, 30.0)])
KITE = np.array([(-33.0, 0.0), (6.0, -19.0), (36.0, 2.0), (8.0, 22.0)])

# Ids out of order, further fields and odd spellings, which only the original bytes give back.
COCO = """{
 "images": [
  {"id": 1, "file_name": "a.png", "width": 160, "height": 48},
  {"id": 2, "file_name": "b.png", "width": 160, "height": 48},
  {"id": 3, "file_name": "c.png", "width": 160, "height": 48},
  {"id": 4, "file_name": "d.png", "width": 160, "height": 48},
  {"id": 5, "file_name": "e.png", "width": 160, "height": 48}
 ],
 "categories": [{"id": 1, "name": "moth", "keypoints": ["left", "right", "tail"]}],
 "annotations": [
  {"id": 31, "image_id": 1, "category_id": 1, "bbox": [5, 5, 30, 30], "num_keypoints": 3,
   "keypoints": [10.00, 10.00, 2, 30.00, 10.00, 2, 20.00, 30.00, 2]},
  {"id": 17, "image_id": 1, "category_id": 1, "bbox": [55, 5, 30, 30], "num_keypoints": 3,
   "keypoints": [60.0, 1e1, 2, 80.50, 10, 2, 70, 30, 1],
   "segmentation": [[55, 5, 85, 5, 70, 35]], "attributes": {"tag": "red"}},
  {"id": 25, "image_id": 1, "category_id": 1, "bbox": [105, 5, 30, 30], "num_keypoints": 3,
   "keypoints": [110.00, 10.00, 2, 130.00, 10.00, 2, 120.00, 30.00, 2]},
  {"id": 40, "image_id": 2, "category_id": 1, "bbox": [5, 5, 30, 30], "num_keypoints": 3,
   "keypoints": [10.00, 10.00, 2, 30.00, 10.00, 2, 20.00, 30.00, 2]},
  {"id": 41, "image_id": 2, "category_id": 1, "bbox": [55, 5, 30, 30], "num_keypoints": 3,
   "keypoints": [60.00, 10.00, 2, 80.00, 10.00, 2, 70.00, 30.00, 2]},
  {"id": 50, "image_id": 3, "category_id": 1, "bbox": [5, 5, 30, 30], "num_keypoints": 3,
   "keypoints": [10.00, 10.00, 2, 30.00, 10.00, 2, 20.00, 30.00, 2]}
 ]
}
"""


def triangle(shift: float, author: Author = Author.USER) -> Instance:
    return Instance.of(TRIANGLE + np.array([shift, 0]), authors=author)


def write_blank_images(folder: Path, names: str) -> None:
    folder.mkdir()
    for name in names:
        cv2.imwrite(str(folder / f"{name}.png"), np.zeros((48, 160), np.uint8))


def write_pts(path: Path, points: np.ndarray) -> None:
    rows = "".join(f"{x:.3f} {y:.3f}\n" for x, y in points)
    path.write_bytes(f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n".encode())


def put(workspace: Workspace, title: str, image: str, number: int, *new: Instance) -> None:
    """One undo step that puts `new` in the place of an image's instance."""
    instances = list(workspace.instances(image))
    instances[number : number + 1] = new
    workspace.apply(Edit(title, {image: tuple(instances)}))


def move(workspace: Workspace, image: str, number: int, index: int, xy: tuple) -> None:
    moved = workspace.instances(image)[number].placed([index], xy)
    put(workspace, f"Move in {image}", image, number, moved)


def keep_edited_set(folder: Path, out: Path) -> None:
    """The journal is kept apart, since its folder tells git to ignore it."""
    shutil.copytree(folder, out / "saved", ignore=shutil.ignore_patterns(".landmark-studio"))
    shutil.copy(folder / ".landmark-studio" / "journal.sqlite", out)


def pin_coco(folder: Path, out: Path) -> None:
    write_blank_images(folder, "abcde")
    (folder / "moths.json").write_bytes(COCO.encode())
    shutil.copytree(folder, out / "original")
    with Workspace.open(folder) as workspace:
        put(workspace, "Remove in a.png", "a.png", 1)
        workspace.save()
        shutil.copytree(folder, out / "first-save", ignore=shutil.ignore_patterns(".landmark-*"))

        move(workspace, "b.png", 1, 0, (62.25, 11.5))
        workspace.propose({"d.png": (triangle(5, Author.PROPOSAL),)})
        put(workspace, "Accept in d.png", "d.png", 0, workspace.instances("d.png")[0].accepted())
        workspace.save()

        move(workspace, "a.png", 1, 2, (121.5, 33.25))
        put(workspace, "Remove in b.png", "b.png", 0)
        put(workspace, "Add in c.png", "c.png", 1, triangle(100))
        occluded = workspace.instances("c.png")[0].marked([1], State.OCCLUDED)
        put(workspace, "Mark in c.png", "c.png", 0, occluded)
        workspace.propose({"e.png": (triangle(50, Author.PROPOSAL),)})
        move(workspace, "d.png", 0, 1, (36.0, 12.0))
        workspace.undo()

        keep(workspace, "a.png", workspace.instances("a.png")[0])
        workspace.set_mark("excluded", "b.png", True)
        adopt_settings(workspace, Settings().updated({"bilbo_weight": 2, "mirror": False}))
    keep_edited_set(folder, out)


def pin_pts(folder: Path, out: Path) -> None:
    write_blank_images(folder, "abcd")
    for name in "abc":
        write_pts(folder / f"{name}.pts", TRIANGLE)
    shutil.copytree(folder, out / "original")
    with Workspace.open(folder) as workspace:
        move(workspace, "a.png", 0, 0, (12.25, 11.5))
        put(workspace, "Remove in b.png", "b.png", 0)
        put(workspace, "Add in d.png", "d.png", 0, triangle(50))
        workspace.save()
        move(workspace, "c.png", 0, 2, (21.5, 33.25))
    keep_edited_set(folder, out)


def pin_kites(folder: Path, out: Path) -> None:
    """A model and an audit of twelve kites. The third point of 05.png is wrong."""
    folder.mkdir()
    random = np.random.default_rng(0)
    for number in range(12):
        corners = KITE + random.normal(0, 1, (4, 2)) + random.uniform((65, 50), (95, 70))
        pixels = np.full((120, 160), 60, np.uint8)
        cv2.fillConvexPoly(pixels, np.rint(corners * 16).astype(np.int32), 200, cv2.LINE_AA, 4)
        cv2.circle(pixels, np.rint(corners.mean(axis=0)).astype(int), 5, 90, -1)
        cv2.imwrite(str(folder / f"{number:02}.png"), pixels)
        if number == 5:
            corners[2] += (-12, 14)
        write_pts(folder / f"{number:02}.pts", corners)
    shutil.copytree(folder, out / "set")
    settings = Settings().updated({"bilbo_weight": 2})
    studio.train(folder, out / "kites.model", settings, exclude=["05.png", "11.png"])
    with Workspace.open(folder) as workspace:
        list(audit_for_review(Reference.to(workspace), afresh=True))
    [stored] = (cache_directory() / "audits").iterdir()
    shutil.copy(stored, out / "audit.npz")


def pin_choices(folder: Path, out: Path) -> None:
    """One file is for the path that was opened, and one for its .pts labels."""
    write_blank_images(folder, "a")
    write_pts(folder / "a.pts", TRIANGLE)
    with Workspace.open(folder, OpenOptions(origin=1, exif=False)) as workspace:
        workspace.set_scheme(Scheme("Moth", ("left", "right", "tail"), edges=((0, 2), (1, 2))))
    out.mkdir()
    for kind in "path", "pts":
        [file] = (data_directory() / "choices").glob(f"*-{kind}.json")
        shutil.copy(file, out / f"{kind}.json")


def pin_window(folder: Path, out: Path) -> None:
    from PySide6.QtGui import QKeySequence
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from landmark_studio.gui.preferences import remember
    from landmark_studio.gui.window import Window

    application = QApplication([])
    window = Window(Workspace.open(folder), "starter")
    window.showNormal()
    window.resize(780, 560)
    while not window.bench.is_settled:
        QTest.qWait(50)
    window.commands.run("theme-dark")
    window.commands.remap("next", QKeySequence("J"))
    window.bench.session.set_view(layers=frozenset({"labels", "troll"}))
    window.close()
    application.processEvents()
    remember("recent", ["sets/moths", "sets/kites"])
    shutil.copy(data_directory() / "window.ini", out)


def main(out: Path) -> None:
    out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["LANDMARK_STUDIO_HOME"] = str(scratch / "home")
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        pin_choices(scratch / "choices", out / "choices")
        pin_coco(scratch / "coco", out / "coco")
        pin_pts(scratch / "pts", out / "pts")
        pin_kites(scratch / "kites", out / "kites")
        pin_window(scratch / "kites", out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
