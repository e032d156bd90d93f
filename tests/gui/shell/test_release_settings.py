"""The window settings that release 0.1.0 stored still hold."""

import shutil
from pathlib import Path

from PySide6.QtWidgets import QApplication

from landmark_studio.gui.shell.window import MainWindow

RELEASE = Path(__file__).parents[2] / "release" / "0.1.0"


def test_the_window_comes_back_as_it_was_left(start, unlabelled, user_home):
    (user_home / "data").mkdir()
    shutil.copy(RELEASE / "window.ini", user_home / "data")
    bare = MainWindow()
    assert bare.height() == 560
    assert [bare.commands.by_id[f"recent-{n}"].title for n in (0, 1)] == [
        "sets/moths",
        "sets/kites",
    ]
    bare.close()
    bare.deleteLater()
    QApplication.processEvents()

    user = start(unlabelled)
    assert user.window.commands.actions["theme-dark"].isChecked()
    assert user.session.scene.options.layers == {"labels", "troll"}
    user.press("D")
    assert user.session.scene.image == "collins_02.jpg"
    user.press("J")
    assert user.session.scene.image == "collins_03.jpg"
