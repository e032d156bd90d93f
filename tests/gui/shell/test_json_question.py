"""The window asks where home-made JSON has its points, and remembers the answer."""

import json

from driver import LEFT
from format_kit import write
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox

from landmark_studio.gui.features.files.source_dialog import SourceDialog
from landmark_studio.gui.features.files.table_dialog import TableDialog

OUTLINE = [[1, 2], [3, 4], [5, 6]]
MARKS = [[10, 20], [30, 40], [50, 25]]
FILES = {"a.png": None, "a.json": json.dumps({"outline": OUTLINE, "fish": [{"marks": MARKS}]})}


def test_each_path_is_previewed_and_the_chosen_one_is_remembered(start, tmp_path):
    folder = write(tmp_path / "set", FILES)
    user = start()
    user.window.open_path(folder)
    dialog = user.dialog(TableDialog)
    user.until(lambda: dialog.preview.content and dialog.preview.content.points.tolist() == OUTLINE)
    QTest.keyClick(dialog.choices["json_path"], Qt.Key.Key_Down)
    user.until(lambda: dialog.preview.content.points.tolist() == MARKS)
    assert dialog.preview.content.pyramid.width == 80
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    user.settle()
    user.window.close()
    assert start(folder).points.tolist() == MARKS


def test_a_folder_whose_json_is_not_labels_opens_without_it(start, tmp_path):
    folder = write(tmp_path / "set", FILES)
    user = start()
    user.window.open_path(folder)
    QTest.mouseClick(user.dialog(TableDialog).skip_button, LEFT)
    user.settle()
    user.window.close()
    assert start(folder).session.workspace.source.path == folder / "landmarks.csv"


def test_a_click_on_a_path_in_the_table_chooses_it(start, tmp_path):
    user = start()
    user.window.open_path(write(tmp_path / "set", FILES))
    dialog = user.dialog(TableDialog)
    example = dialog.sample.visualItemRect(dialog.sample.item(1, 1))
    QTest.mouseClick(dialog.sample.viewport(), LEFT, pos=example.center())
    QTest.mouseClick(dialog.buttons.button(QDialogButtonBox.StandardButton.Open), LEFT)
    user.settle()
    user.window.close()
    assert start(tmp_path / "set").points.tolist() == MARKS


def test_the_settings_change_the_path_and_the_order(start, tmp_path):
    folder = write(tmp_path / "set", FILES)
    user = start()
    user.window.open_path(folder)
    QTest.keyClick(user.dialog(TableDialog), Qt.Key.Key_Return)
    user.settle()

    for choice in (lambda dialog: dialog.labels), (lambda dialog: dialog.layout_choices["columns"]):
        user.window.commands.run("source")
        dialog = user.dialog(SourceDialog)
        QTest.keyClick(choice(dialog), Qt.Key.Key_End)
        QTest.keyClick(dialog, Qt.Key.Key_Return)
        user.settle()

    user.window.close()
    assert start(folder).points.tolist() == [[y, x] for x, y in MARKS]
