"""Help > Manual: a window that shows the manual, which is installed with the program."""

from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QKeySequence, QShortcut, QTextCursor
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from landmark_studio.gui.widgets.controls import STRETCH, button, column, row
from landmark_studio.gui.widgets.markdown_view import MarkdownView, page_contains
from landmark_studio.gui.widgets.notices import Notice, NoticeBar, NoticeButton, NoticeLevel

FIRST_SIZE = QSize(900, 760)
START_PAGE = "README.md"


def installed_manual() -> Path:
    """Return the folder that holds the manual's pages."""
    return Path(str(files("landmark_studio.docs")))


class ReadingPlace(NamedTuple):
    """Where the reader was before following a link."""

    page: Path
    scrolled_to: int


class ManualWindow(QWidget):
    """Shows the Markdown pages under `folder`, with Contents, Back and a search of all pages.

    It never uses the network. A link that leads out of the manual only shows its address.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder.resolve()
        self._history: list[ReadingPlace] = []
        self.view = MarkdownView(self._folder)
        self.view.anchorClicked.connect(self._follow_link)
        self.contents = button("Contents", lambda: self._go_to(self._folder / START_PAGE))
        self.back = button("Back", self._go_back)
        self.back.setShortcut(QKeySequence.StandardKey.Back)
        self.search = QLineEdit(placeholderText="Find in the manual", clearButtonEnabled=True)
        self.search.setAccessibleName("Find in the manual")
        self.search.setMaximumWidth(260)
        self.search.returnPressed.connect(self._find_next)
        self.find_next = button("Find Next", self._find_next)
        self.notices = NoticeBar(self.view)
        bar = row(self.contents, self.back, STRETCH, self.search, self.find_next, margin=6)
        layout = column(bar, self.view)
        layout.setSpacing(0)
        self.setLayout(layout)
        QShortcut(QKeySequence.StandardKey.Find, self, self._focus_search)
        QShortcut(QKeySequence.StandardKey.FindNext, self, self._find_next)
        QShortcut(QKeySequence.StandardKey.Close, self, self.close)
        QShortcut(QKeySequence.StandardKey.Cancel, self, self.close)
        self.resize(FIRST_SIZE.boundedTo(self.screen().availableSize()))
        self._show(self._folder / START_PAGE)
        self.view.setFocus()

    def bring_to_front(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def _show(self, page: Path) -> None:
        self.notices.hide()
        if page != self.view.page:
            self.view.show_page(page)
        self.setWindowTitle(f"{self.view.title} – Manual")
        self.back.setEnabled(bool(self._history))

    def _go_to(self, page: Path, anchor: str = "") -> None:
        self._history.append(ReadingPlace(self.view.page, self.view.verticalScrollBar().value()))
        self._show(page)
        self.view.scroll_to_heading(anchor)

    def _go_back(self) -> None:
        place = self._history.pop()
        self._show(place.page)
        self.view.verticalScrollBar().setValue(place.scrolled_to)

    def _follow_link(self, link: QUrl) -> None:
        file = self.view.file_for(link)
        if file is not None and file.suffix == ".md":
            self._go_to(file, link.fragment(QUrl.ComponentFormattingOption.FullyDecoded))
            return
        address = link.toString()
        copy = NoticeButton("Copy the Address", partial(QApplication.clipboard().setText, address))
        self.notices.post(
            Notice(f"This is not a page of the manual: {address}", NoticeLevel.OFFER, copy)
        )

    def _focus_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _find_next(self) -> None:
        """Select the next match on this page, or else the first on the next page that has one."""
        sought = self.search.text().strip()
        self.notices.hide()
        if not sought or self.view.find(sought):
            return
        for page in self._pages_after(self.view.page):
            if page_contains(page, sought):
                if page != self.view.page:
                    self._go_to(page)
                self.view.moveCursor(QTextCursor.MoveOperation.Start)
                self.view.find(sought)
                return
        self.notices.post(Notice(f"“{sought}” is not in the manual."))

    def _pages_after(self, current: Path) -> list[Path]:
        """Return all pages in a circle that ends with the current one."""
        pages = sorted(self._folder.rglob("*.md"))
        index = pages.index(current) + 1 if current in pages else 0
        return pages[index:] + pages[:index]
