"""Help > Manual."""

import socket

import cv2
import numpy as np
import pytest
from driver import LEFT
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtTest import QTest

from landmark_studio.gui.shell.manual import ManualWindow, installed_manual

FILLER = "Some text.\n\n" * 80


@pytest.fixture
def server():
    """Listens on this machine, so that a test can see whether anything connected."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setblocking(False)
        yield listening


@pytest.fixture
def manual(qtbot, tmp_path, server):
    address = f"http://127.0.0.1:{server.getsockname()[1]}"
    folder = tmp_path / "docs"
    (folder / "pages").mkdir(parents=True)
    (tmp_path / "private.md").write_text("# Private\n")
    cv2.imwrite(str(folder / "wide.png"), np.zeros((100, 4000), np.uint8))
    (folder / "README.md").write_text(
        "# Start\n\n[to the wings](pages/wings.md#count-the-veins)\n\n"
        f"[to the web]({address}/page)\n\n[to a neighbour](../private.md)\n\n"
        f"![remote]({address}/picture.png)\n"
    )
    (folder / "pages/wings.md").write_text(
        f"# Wings\n\n![wide](../wide.png)\n\n{FILLER}## Count the veins\n\n"
        f"A dragonfly has many.\n\n{FILLER}"
    )
    window = ManualWindow(folder)
    qtbot.addWidget(window)
    window.bring_to_front()
    qtbot.waitExposed(window)
    return window


def place_of(view, text):
    """The middle of the text's first occurrence, in the view's pixels."""
    cursor = view.document().find(text)
    cursor.setPosition(cursor.selectionStart())
    cursor.movePosition(QTextCursor.MoveOperation.Right, n=len(text) // 2)
    return view.cursorRect(cursor).center()


def click_on(manual, text):
    QTest.mouseClick(manual.view.viewport(), LEFT, pos=place_of(manual.view, text))


def test_a_link_leads_to_its_heading_and_back(manual):
    assert not manual.back.isEnabled()
    click_on(manual, "to the wings")
    assert manual.view.title == "Wings"
    assert 0 <= place_of(manual.view, "Count the veins").y() < 60
    assert manual.view.horizontalScrollBar().maximum() == 0  # the wide picture was made to fit
    QTest.mouseClick(manual.back, LEFT)
    assert manual.view.title == "Start"


def test_a_search_goes_on_through_the_other_pages(manual):
    QTest.keyClicks(manual.search, "DRAGONFLY\r")
    assert manual.view.title == "Wings"
    assert manual.view.textCursor().selectedText() == "dragonfly"
    QTest.keyClicks(manual.search, "x\r")
    assert "is not in the manual" in manual.notices.notice.text
    QTest.mouseClick(manual.contents, LEFT)
    assert manual.view.title == "Start"


@pytest.mark.parametrize("link", ["to the web", "to a neighbour"])
def test_nothing_outside_the_manual_is_fetched(manual, server, qtbot, link):
    click_on(manual, link)
    qtbot.wait(50)
    assert manual.view.title == "Start"
    assert "not a page of the manual" in manual.notices.notice.text
    with pytest.raises(BlockingIOError):
        server.accept()


def test_f1_opens_the_installed_manual_without_a_data_set(start):
    user = start()
    user.press("F1")
    manual = user.window.manual
    assert manual.isVisible() and manual.view.page == installed_manual().resolve() / "README.md"
    click_on(manual, "Getting started")
    assert manual.view.title == "Getting started"
    QTest.keyClick(manual.search, Qt.Key.Key_Return)  # an empty search stays where it is
    assert manual.view.title == "Getting started"
