"""What the window asks and tells about a set that it has just opened."""

import numpy as np
import pytest
from clips import moving_pattern, write_clip
from driver import LEFT
from PIL import Image
from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QPixmap, QRegion
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox, QLabel, QPushButton, QWidget
from small_sets import pts_set

from landmark_studio.gui.features.files.source_dialog import SourceDialog
from landmark_studio.gui.features.labelling.scheme_dialog import SchemeDialog
from landmark_studio.labels import builtin_scheme


def click_notice(user, title):
    [button] = [
        each for each in user.page.notices.findChildren(QPushButton) if each.text() == title
    ]
    QTest.mouseClick(button, LEFT)


def confirm(dialog):
    QTest.mouseClick(dialog.buttons.button(QDialogButtonBox.StandardButton.Ok), LEFT)


def test_a_folder_without_faces_asks_for_its_points(start, tmp_path):
    Image.new("L", (80, 60)).save(tmp_path / "a.png")
    (tmp_path / "a.mat").write_bytes(b"\1")
    user = start(tmp_path, model=None)
    assert not user.session.scene.scheme
    assert "no face was found" in user.notice and "a.mat" in user.notice
    user.window.open_path(tmp_path, user.session.workspace.options)
    assert not user.window.is_settled  # a screenshot would be of the welcome page
    user.settle()

    user.press("N")
    dialog = user.dialog(SchemeDialog)
    QTest.keyClicks(dialog.fields[0], "3")
    confirm(dialog)
    user.until(lambda: user.page and len(user.session.scene.scheme) == 3)


def test_a_folder_of_faces_keeps_the_starters_points(start, unlabelled):
    user = start(unlabelled, model=None)
    assert user.session.scene.scheme == builtin_scheme("starter-face")
    assert user.session.scene.instance.proposed.all()


def test_a_scheme_with_as_many_points_is_offered(start, tmp_path):
    Image.new("L", (80, 60)).save(tmp_path / "a.png")
    rows = "".join(f"{x} {y}\n" for x, y in np.random.default_rng(0).integers(1, 60, (21, 2)))
    (tmp_path / "a.pts").write_text(f"{{\n{rows}}}\n")
    user = start(tmp_path)
    assert user.session.scene.scheme.is_numbered and "Hand 21" in user.notice
    click_notice(user, "Choose a Scheme…")
    dialog = user.dialog(SchemeDialog)
    QTest.keyClick(dialog.start, Qt.Key.Key_Down)
    confirm(dialog)
    user.until(lambda: user.page and user.session.scene.scheme == builtin_scheme("hand-21"))


def test_every_problem_can_be_read(start, pts):
    names = [f"points.{suffix}" for suffix in ("mat", "npy", "ods", "pkl", "rds", "xls", "zip")]
    for name in names:
        (pts / name).write_bytes(b"\1")
    user = start(pts)
    assert names[0] in user.notice and "all 7 problems" in user.notice
    click_notice(user, "Details…")
    problems = user.dialog(SourceDialog).problems
    user.until(problems.isVisible)
    assert all(name in problems.toPlainText() for name in names)


@pytest.mark.parametrize("others", [[], ["walk.mp4"]])
def test_a_lost_video_is_named_once_and_can_be_looked_for(start, tmp_path, others):
    for video in others:
        write_clip(tmp_path / video, moving_pattern(2))
    rows = "".join(f"{video},0,0,nose,5,5,visible,,0\n" for video in ["run.mp4", *others])
    table = tmp_path / "video-landmarks.csv"
    table.write_text("image,instance,index,landmark,x,y,state,track,frame\n" + rows)
    user = start(table)
    assert user.notice.count("run.mp4") == 1
    assert user.page.notices.notice.button.title == "Find Them…"
    user.session.viewer.show("run.mp4#0")
    user.until(lambda: "Data Set Settings" in user.session.scene.image_error)
    assert not any("--images" in each.text() for each in user.page.findChildren(QLabel))


def test_a_folder_of_images_can_start_without_the_labels_outside_it(start, tmp_path):
    (images := tmp_path / "set" / "images").mkdir(parents=True)
    Image.new("L", (80, 60)).save(images / "a.png")
    labels = tmp_path / "set" / "CollectedData.csv"
    text = "scorer,me,me,me,me\nbodyparts,a,a,b,b\ncoords,x,y,x,y\nimages/a.png,9,9,40,30\n"
    labels.write_text(text)
    user = start(images)
    assert user.session.workspace.source.path == labels
    assert "CollectedData.csv, outside the folder" in user.notice
    user.press("Ctrl+I")
    dialog = user.dialog(SourceDialog)
    assert dialog.labels.itemText(1) == "None: start new labels in images"
    dialog.reject()

    click_notice(user, "Start Without Them")
    user.until(lambda: user.page and not user.session.scene.scheme)
    user.settle()
    assert user.session.workspace.source.path == images / "landmarks.csv"
    assert labels.read_text() == text


def test_no_notice_covers_the_image_or_its_note(start, tmp_path):
    def image_area():
        (left, top), (right, bottom) = canvas.viewport.to_screen(user.session.scene.image_corners())
        return QRectF(left, top, right - left, bottom - top).toRect()

    def picture():
        pixmap = QPixmap(canvas.size())
        canvas.render(pixmap, QPoint(), QRegion(), QWidget.RenderFlag.DrawWindowBackground)
        return pixmap.toImage()

    user = start(pts_set(tmp_path / "set"))
    canvas, bar = user.canvas, user.page.notices
    user.press("H")  # which has a hint
    bar.hide()
    with_hint = picture()
    user.session.messages.tell("Undone.")
    assert picture() != with_hint
    bar.hide()
    assert picture() == with_hint
    user.press("H")
    undisturbed = image_area()
    user.session.messages.tell("Undone.")
    assert image_area() == undisturbed and not undisturbed.intersects(bar.geometry())
    assert canvas.childAt(bar.geometry().center()) is None  # a click goes through

    user.session.messages.warn("Something is amiss. " * 20)
    assert not image_area().intersects(bar.geometry())
    without_flag = picture()
    user.page.commands.actions["flag"].trigger()
    user.session.messages.warn("Something is amiss. " * 20)
    top = canvas.rect()
    top.setBottom(bar.geometry().bottom())
    assert picture() != without_flag and picture().copy(top) == without_flag.copy(top)
    click_notice(user, "Close")
    assert image_area() == undisturbed
