"""What the window shows while no data set is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from landmark_studio.gui.widgets.commands import Commands
from landmark_studio.gui.widgets.controls import button, column, heading, label, row
from landmark_studio.gui.widgets.notices import NoticeBar
from landmark_studio.gui.widgets.preferences import recall


class Welcome(QWidget):
    def __init__(self, commands: Commands, open_path: Callable[[Path], None]) -> None:
        super().__init__()
        self.advice = label(
            "Open a folder of images, with or without labels, or drop one here.", muted=True
        )
        titles = {
            "open": "Open a Folder…",
            "open-file": "Open a Label File…",
            "demo": "Try the Demo",
        }
        buttons = [button(title, partial(commands.run, id)) for id, title in titles.items()]
        for widget in buttons:
            widget.setMinimumSize(160, 38)
        middle = column(None, heading("Landmark Studio", 2.2), self.advice)
        middle.addSpacing(16)
        middle.addLayout(row(*buttons))
        if recent := recall("recent", [])[:6]:
            middle.addSpacing(20)
            middle.addWidget(heading("Recent"))
        for path in recent:
            text = self.fontMetrics().elidedText(path, Qt.TextElideMode.ElideLeft, 470)
            link = button(text.replace("&", "&&"), partial(open_path, Path(path)))
            link.setFlat(True)
            link.setCursor(Qt.CursorShape.PointingHandCursor)
            link.setStyleSheet(
                "text-align: left; color: palette(link); border: none; padding: 3px 0"
            )
            middle.addWidget(link)
        middle.addStretch(2)
        self.setLayout(row(None, middle, None))
        self.notices = NoticeBar(self)
