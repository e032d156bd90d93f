"""The window's questions: before it replaces files, and where labels tie."""

import shutil
import sys

import pytest
from driver import LEFT
from posed_portraits import portraits, write_table
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QPushButton

import landmark_studio as studio
from landmark_studio.gui.features.files.export_dialog import ExportDialog
from landmark_studio.gui.features.files.labels_dialog import LabelsDialog
from landmark_studio.gui.features.files.source_dialog import SourceDialog
from landmark_studio.gui.shell import app

THEIRS = b"image,instance,index,landmark,x,y,state\na.png,0,0,nose,1,2,visible\n"


@pytest.fixture
def theirs(tmp_path):
    (tmp_path / "theirs.csv").write_bytes(THEIRS)
    return tmp_path / "theirs.csv"


@pytest.fixture
def splits(demo):
    shutil.copy(demo / "landmarks.csv", demo / "train.csv")
    (demo / "landmarks.csv").rename(demo / "val.csv")
    return demo


def export_to(user, path):
    user.press("Ctrl+E")
    place = user.dialog(ExportDialog).place
    place.selectAll()
    QTest.keyClicks(place, str(path))
    QTest.keyClick(place, Qt.Key.Key_Return)


def give_file(user, path):
    dialog = user.dialog(QFileDialog)
    dialog.selectFile(str(path))
    dialog.accept()


def test_an_export_asks_before_it_replaces_labels_and_can_be_taken_back(start, demo, theirs):
    user = start(demo)
    export_to(user, theirs)
    QTest.keyClick(user.dialog(), Qt.Key.Key_Return)
    user.settle()
    assert theirs.read_bytes() == THEIRS
    export_to(user, theirs)
    assert "replaces 1 file" in user.answer("Replace")
    user.until(lambda: "Exported" in user.notice)
    assert studio.info(theirs)["counts"]["labelled_images"] == 20
    user.page.commands.actions["restore-replaced"].trigger()
    assert str(theirs) in user.answer("Restore")
    user.until(lambda: "Restored 1 file" in user.notice)
    assert theirs.read_bytes() == THEIRS


def test_an_untouched_export_is_replaced_without_a_question(start, demo, tmp_path):
    studio.export(demo, tmp_path / "out.csv")
    user = start(demo)
    user.press("S", "Q")
    export_to(user, tmp_path / "out.csv")
    user.until(lambda: "Exported" in user.notice)
    assert "occluded" in (tmp_path / "out.csv").read_text()


def test_another_output_asks_too_and_never_takes_the_sets_file(start, demo, theirs):
    user, labels = start(demo), (demo / "landmarks.csv").read_bytes()
    user.page.commands.actions["history"].trigger()
    give_file(user, demo / "landmarks.csv")
    user.until(lambda: "belongs to the data set" in user.notice)
    assert (demo / "landmarks.csv").read_bytes() == labels
    user.page.commands.actions["history"].trigger()
    give_file(user, theirs)
    user.answer("Replace")
    user.until(lambda: "Wrote 0 corrections" in user.notice)
    assert theirs.read_text().startswith("time,action")
    user.page.commands.actions["restore-replaced"].trigger()
    user.answer("Choose a File…")
    give_file(user, theirs)
    user.until(lambda: "Restored 1 file" in user.notice)
    assert theirs.read_bytes() == THEIRS


def test_saving_the_model_and_crops_ask_as_well(start, theirs, tmp_path):
    user = start(write_table(portraits(range(2)), tmp_path / "set/points.csv"), model=None)
    user.page.commands.actions["save-model"].trigger()
    give_file(user, theirs)
    user.answer("Replace")
    user.until(lambda: "Saved the model" in user.notice)
    assert studio.Model.load(theirs).scheme.names == user.session.scene.scheme.names

    (tmp_path / "crops").mkdir()
    (tmp_path / "crops/landmarks.csv").write_bytes(THEIRS)
    user.page.commands.actions["crops"].trigger()
    user.answer("128 pixels")
    dialog = user.dialog(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "crops"))  # Qt's own dialog would enter the folder
    dialog.close()
    user.answer("Replace")
    user.until(lambda: "Wrote 2 crops" in user.notice)
    studio.restore(tmp_path / "crops")
    assert [file.read_bytes() for file in tmp_path.glob("crops/[!.]*")] == [THEIRS]


def test_restore_brings_back_open_labels_that_an_export_replaced(start, splits):
    with studio.Workspace.open(splits / "train.csv") as workspace:
        image = workspace.images[0]
        [one] = workspace.instances(image)
        workspace.apply(studio.Edit("Move", {image: (one.placed([0], (5, 5)),)}))
        studio.export(workspace, splits / "val.csv", force=True)
    user = start(splits / "val.csv")
    assert user.points[0].tolist() == [5, 5]
    user.page.commands.actions["restore"].trigger()
    user.answer("Restore")
    user.until(lambda: "Restored 1 file" in user.notice)
    assert user.points[0].tolist() == one.points[0].tolist()


def test_a_screenshot_never_replaces_an_image_of_the_set(demo):
    image = demo / "collins_02.jpg"
    with pytest.raises(studio.StudioError, match="belongs to the data set"):
        app.run(demo, studio.OpenOptions(), None, image)


def test_a_tie_is_asked_once_and_the_labels_can_be_switched(start, splits):
    user = start()
    user.window.open_path(splits)
    labels = user.dialog(LabelsDialog).labels
    assert [labels.item(row).text().split()[0] for row in (0, 1)] == ["train.csv", "val.csv"]
    QTest.keyClick(labels, Qt.Key.Key_Down)
    QTest.keyClick(labels, Qt.Key.Key_Return)
    user.settle()
    assert "val.csv" in user.window.windowTitle()
    assert "Using val.csv" in user.notice and "go stale: train.csv" in user.notice
    assert studio.info(splits)["path"] == str(splits / "val.csv")

    buttons = user.page.notices.findChildren(QPushButton)
    QTest.mouseClick(next(b for b in buttons if b.text() == "Switch…"), LEFT)
    choice = user.dialog(SourceDialog).labels
    QTest.keyClick(choice, Qt.Key.Key_Down)
    QTest.keyClick(choice, Qt.Key.Key_Return)
    user.until(lambda: "train.csv" in user.window.windowTitle())
    user.settle()
    assert studio.info(splits)["path"] == str(splits / "train.csv")


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not text")
def test_the_list_spells_out_a_name_that_is_not_utf_8(start, unlabelled):
    (unlabelled / "collins_02.jpg").rename(unlabelled / "d\udce9.jpg")
    user = start(unlabelled)
    user.press("D")
    user.settle()
    assert user.page.images.list.currentIndex().data() == r"d\udce9.jpg"
    assert user.session.scene.pyramid is not None
