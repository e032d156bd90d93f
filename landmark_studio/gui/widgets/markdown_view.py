"""A widget that shows Markdown files from one folder, and loads nothing from anywhere else."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt, QUrl
from PySide6.QtGui import (
    QImage,
    QPainter,
    QResizeEvent,
    QTextBlock,
    QTextBlockFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFragment,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QFrame, QTextBrowser

from landmark_studio.gui.widgets.ui_thread import DelayedCall

PAGE_MARGIN = 24
TEXT_SCALE = 1.15  # times the size of the window's other text
LINE_HEIGHT_PERCENT = 120
PARAGRAPH_GAP = 10
HEADING_GAP = 22
CELL_PADDING = 5
REFIT_MS = 60  # after the last change of width, before the pictures are scaled again


def heading_anchor(heading: str) -> str:
    """Return the name by which a link reaches a heading, as GitHub forms it."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")


def page_contains(page: Path, text: str) -> bool:
    """Whether a reader of the page would see this text, in upper or lower case."""
    document = QTextDocument()
    document.setMarkdown(_read(page))
    return not document.find(text).isNull()


class MarkdownView(QTextBrowser):
    """Renders one page at a time, in the theme's colours and with pictures that fit its width.

    It follows no link by itself: listen to `anchorClicked`.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(openLinks=False)
        self.page = folder  # the file on show, once `show_page` has been called
        self.title = ""  # its first heading
        self._folder = folder
        self._headings: dict[str, QTextBlock] = {}  # by anchor
        self._pictures: dict[str, QImage] = {}  # scaled to fit, by their address in the page
        self._fitted_width = 0
        self._refit_later = DelayedCall(self, self._refit_pictures, REFIT_MS)
        self.setFrameShape(QFrame.Shape.NoFrame)
        # Always there, so that the pictures' width does not depend on the page's length.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setUndoRedoEnabled(False)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * TEXT_SCALE)
        self.setFont(font)

    def file_for(self, link: QUrl) -> Path | None:
        """Return the file that a link of the page names, or None if the folder has no such file."""
        if link.scheme() or link.host():
            return None
        if not link.path():
            return self.page  # a bare "#anchor"
        file = (self.page.parent / link.path()).resolve()
        return file if file.is_relative_to(self._folder) and file.is_file() else None

    def show_page(self, page: Path) -> None:
        self.page = page
        self._pictures = {}
        document = self.document()
        document.setMarkdown(_read(page))
        document.setDocumentMargin(PAGE_MARGIN)
        self._index_headings()
        editing = QTextCursor(document)
        editing.beginEditBlock()  # so that the page is laid out once, and not after each change
        self._style_blocks()
        self._style_tables()
        self._fit_pictures()
        editing.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)
        document.documentLayout().blockBoundingRect(document.lastBlock())  # finishes the layout

    def scroll_to_heading(self, anchor: str) -> None:
        """Put a heading at the top of the view. With an unknown anchor, go to the page's start."""
        block = self._headings.get(anchor.lower())
        if block is None:
            self.verticalScrollBar().setValue(0)
            return
        top = self.document().documentLayout().blockBoundingRect(block).top()
        self.verticalScrollBar().setValue(round(top) - PARAGRAPH_GAP)

    def loadResource(self, kind: int, address: QUrl | str) -> QImage:
        # Never nothing, or Qt would look for the address itself.
        return self._pictures.get(QUrl(address).toString(), _blank_picture())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._refit_later.postpone()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.page.is_file():
            scrolled_to = self.verticalScrollBar().value()
            self.show_page(self.page)  # the colours of links and code are part of the text
            self.verticalScrollBar().setValue(scrolled_to)

    def _blocks(self) -> Iterator[QTextBlock]:
        block = self.document().begin()
        while block.isValid():
            yield block
            block = block.next()

    def _index_headings(self) -> None:
        headings = [block for block in self._blocks() if block.blockFormat().headingLevel()]
        self.title = headings[0].text() if headings else self.page.stem
        self._headings = {}
        repeats: Counter[str] = Counter()
        for block in headings:
            anchor = heading_anchor(block.text())
            numbered = f"{anchor}-{repeats[anchor]}" if repeats[anchor] else anchor
            self._headings[numbered] = block
            repeats[anchor] += 1

    def _style_blocks(self) -> None:
        for block in self._blocks():
            cursor = QTextCursor(block)
            style = block.blockFormat()
            if _is_code(block):
                style.setBackground(self.palette().window())
                style.setNonBreakableLines(False)  # a long line wraps, and does not widen the page
                style.setTopMargin(0 if _is_code(block.previous()) else PARAGRAPH_GAP)
                style.setBottomMargin(0 if _is_code(block.next()) else PARAGRAPH_GAP)
            elif style.headingLevel():
                style.setTopMargin(HEADING_GAP)
                style.setBottomMargin(PARAGRAPH_GAP)
            elif cursor.currentTable() is None and not any(_pictures_in(block)):
                proportional = QTextBlockFormat.LineHeightTypes.ProportionalHeight
                style.setLineHeight(LINE_HEIGHT_PERCENT, proportional.value)
            cursor.setBlockFormat(style)

    def _style_tables(self) -> None:
        for child in self.document().rootFrame().childFrames():
            if isinstance(child, QTextTable):
                style = child.format()
                style.setBorder(1)
                style.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
                style.setBorderCollapse(True)
                style.setBorderBrush(self.palette().mid())
                style.setCellPadding(CELL_PADDING)
                style.setTopMargin(PARAGRAPH_GAP)
                style.setBottomMargin(PARAGRAPH_GAP)
                child.setFormat(style)

    @property
    def _text_width(self) -> int:
        return max(1, self.viewport().width() - 2 * PAGE_MARGIN - 2)

    def _refit_pictures(self) -> None:
        if self._text_width != self._fitted_width:
            self._fit_pictures()

    def _fit_pictures(self) -> None:
        self._fitted_width = self._text_width
        document = self.document()
        fragments = [fragment for block in self._blocks() for fragment in _pictures_in(block)]
        for fragment in fragments:
            style = fragment.charFormat().toImageFormat()
            address = QUrl(style.name())
            picture = _load_picture(
                self.file_for(address), self._text_width, self.devicePixelRatioF()
            )
            self._pictures[address.toString()] = picture
            document.addResource(QTextDocument.ResourceType.ImageResource, address, picture)
            style.setWidth(picture.deviceIndependentSize().width())
            style.setHeight(picture.deviceIndependentSize().height())
            cursor = QTextCursor(document)
            cursor.setPosition(fragment.position())
            cursor.setPosition(
                fragment.position() + fragment.length(), QTextCursor.MoveMode.KeepAnchor
            )
            cursor.setCharFormat(style)


def _read(page: Path) -> str:
    try:
        return page.read_text("utf-8", errors="replace")
    except OSError as error:
        return f"This page cannot be read: `{error}`"


def _is_code(block: QTextBlock) -> bool:
    return block.isValid() and block.blockFormat().hasProperty(
        QTextFormat.Property.BlockCodeLanguage
    )


def _pictures_in(block: QTextBlock) -> Iterator[QTextFragment]:
    position = block.begin()
    while not position.atEnd():
        if position.fragment().charFormat().isImageFormat():
            yield position.fragment()
        position += 1


def _blank_picture() -> QImage:
    picture = QImage(1, 1, QImage.Format.Format_ARGB32)
    picture.fill(Qt.GlobalColor.transparent)
    return picture


def _load_picture(file: Path | None, most_width: int, pixel_ratio: float) -> QImage:
    """Return a picture that is at most so wide on the screen, or a blank if it cannot be read.

    It gets a white background, so that dark lines on a clear one show in the dark theme too.
    """
    if file is None:
        return _blank_picture()
    source = QSvgRenderer(str(file)) if file.suffix == ".svg" else QImage(str(file))
    size = source.defaultSize() if isinstance(source, QSvgRenderer) else source.size()
    if size.isEmpty():
        return _blank_picture()
    size = size * (min(1, most_width / size.width()) * pixel_ratio)
    picture = QImage(size.expandedTo(QSize(1, 1)), QImage.Format.Format_RGB32)
    picture.fill(Qt.GlobalColor.white)
    with QPainter(picture) as painter:
        if isinstance(source, QSvgRenderer):
            source.render(painter)
        else:
            smooth = Qt.TransformationMode.SmoothTransformation
            painter.drawImage(0, 0, source.scaled(size, mode=smooth))
    picture.setDevicePixelRatio(pixel_ratio)
    return picture
