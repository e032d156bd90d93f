"""Small widgets and layouts that look alike everywhere.

A click on one of these widgets does not take the keyboard focus, so the keys stay with the canvas.
Where a function takes a `name`, that is what a screen reader calls the widget.
"""

import html
from bisect import bisect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette, QStaticText
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QSlider,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from landmark_studio.gui.widgets.theme import ERROR
from landmark_studio.gui.widgets.wrapping import wrapped

type ModelIndex = QModelIndex | QPersistentModelIndex
type LayoutItem = QWidget | QLayout | None

STRETCH = None  # in a `row` or a `column`: empty space that takes up the room that is left
SPACING = 6  # pixels between the items of a layout
CHOICE_FRAME = 36  # pixels of a drop-down list's width that hold no text
WIDEST_CHOICE = 320


def label(text: str = "", muted: bool = False, wrap: bool = False) -> QLabel:
    """Make a label of plain text, in which a file name never turns into markup."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    if muted:
        widget.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return widget


def problem_label() -> QLabel:
    """Make the line of a dialog that says what is wrong with the user's input."""
    widget = label(wrap=True)
    palette = QPalette()
    palette.setColor(QPalette.ColorRole.WindowText, ERROR)
    widget.setPalette(palette)
    return widget


def centred_message(text: str = "") -> QLabel:
    """Make the text that stands in the middle of an empty panel, and says what to do."""
    widget = label(text, muted=True, wrap=True)
    widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return widget


def heading(text: str, scale: float = 1.0) -> QLabel:
    """Make a bold label, `scale` times the size of normal text."""
    widget = label(text)
    font = widget.font()
    font.setBold(True)
    font.setPointSizeF(font.pointSizeF() * scale)
    widget.setFont(font)
    return widget


def tooltip(text: str) -> str:
    """Escape plain text for a tooltip, since Qt would guess whether it is markup."""
    return f"<qt>{html.escape(text)}</qt>".replace("\n", "<br>") if text else ""


def button(text: str, clicked: Callable[[], object]) -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    widget.clicked.connect(lambda: clicked())
    return _without_click_focus(widget)


def flat_button(text: str, clicked: Callable[[], object]) -> QToolButton:
    widget = QToolButton(autoRaise=True)
    widget.setText(text)
    widget.clicked.connect(lambda: clicked())
    return _without_click_focus(widget)


def table(
    name: str, rows: QAbstractItemModel, row_height: int, view: QTableView | None = None
) -> QTableView:
    """Make a table without border or grid that selects whole rows, or set up `view` as one."""
    if view is None:
        view = QTableView()
    view.setShowGrid(False)
    view.setAccessibleName(name)
    view.setModel(rows)
    view.setTabKeyNavigation(False)
    view.setFrameShape(QTableView.Shape.NoFrame)
    view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    view.horizontalHeader().setHighlightSections(False)
    view.verticalHeader().setDefaultSectionSize(row_height)
    view.verticalHeader().hide()
    return _without_click_focus(view)


def checkbox(text: str, clicked: Callable[[bool], object]) -> QCheckBox:
    widget = QCheckBox(text)
    widget.clicked.connect(lambda: clicked(widget.isChecked()))
    return _without_click_focus(widget)


def choice(name: str, options: Mapping[str, Any], chosen: Callable[[Any], object]) -> QComboBox:
    """Make a drop-down list of the titles in `options`. `chosen` gets the value of the pick."""
    widget = QComboBox(minimumContentsLength=6)
    widget.setAccessibleName(name)
    widget.setToolTip(name)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for title, value in options.items():
        widget.addItem(title, value)
    widget.activated.connect(lambda index: chosen(widget.itemData(index)))
    return _without_click_focus(widget)


def refill(box: QComboBox, options: Mapping[str, Any]) -> None:
    """Give a drop-down list other entries, and keep the choice if it is still among them."""
    chosen = box.currentData()
    box.clear()
    for title, value in options.items():
        box.addItem(title, value)
    box.setCurrentIndex(max(0, box.findData(chosen)))


def width_for_entries(widget: QWidget, titles: Iterable[str]) -> int:
    """Return the width at which a drop-down list shows any of these titles, within reason."""
    longest = max(map(widget.fontMetrics().horizontalAdvance, titles), default=0)
    return min(longest + CHOICE_FRAME, WIDEST_CHOICE)


def slider(name: str, low: int, high: int, value: int, moved: Callable[[int], object]) -> QSlider:
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setAccessibleName(name)
    widget.setRange(low, high)
    widget.setValue(value)
    widget.valueChanged.connect(moved)
    return _without_click_focus(widget)


def progress_bar(width: int) -> QProgressBar:
    widget = QProgressBar(textVisible=False)
    widget.setFixedSize(width, 8)
    return widget


def row(*items: LayoutItem, margin: int = 0) -> QBoxLayout:
    """Lay out items from left to right."""
    return _fill(QHBoxLayout(), items, margin)


def column(*items: LayoutItem, margin: int = 0) -> QBoxLayout:
    """Lay out items from top to bottom."""
    return _fill(QVBoxLayout(), items, margin)


def _fill(layout: QBoxLayout, items: tuple[LayoutItem, ...], margin: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(SPACING)
    for item in items:
        if item is None:  # STRETCH
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def _without_click_focus[W: QWidget](widget: W) -> W:
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


class ElidedLine(QWidget):
    """A line of text that, unlike a QLabel, never widens its layout.

    Long text takes up to `MOST_LINES` lines. Only where those have no room is it shortened.
    With a `width`, it asks for that many pixels, or as many as its text needs.
    """

    MOST_LINES = 3
    INSET = 4  # pixels at each side

    def __init__(self, width: int = 0, muted: bool = False) -> None:
        super().__init__()
        self.text = ""
        self._width = width
        policy = self.sizePolicy()
        policy.setHeightForWidth(not width)
        self.setSizePolicy(policy)
        if muted:
            self.setForegroundRole(QPalette.ColorRole.PlaceholderText)

    def set_text(self, text: str) -> None:
        if text != self.text:
            needed = (self.sizeHint(), self._text_height(self.width()))
            self.text = text
            self.setToolTip(tooltip(text))
            self.setAccessibleName(text)
            self.update()
            if needed != (self.sizeHint(), self._text_height(self.width())):
                self.updateGeometry()

    @property
    def is_cut_off(self) -> bool:
        return self._text_height(self.width()) > self.height()

    def sizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        width = metrics.horizontalAdvance(self.text) + 2 * self.INSET + 2 if self._width else 0
        return QSize(max(self._width, width), metrics.height() + 4)

    def heightForWidth(self, width: int) -> int:
        return min(self._text_height(width), self.MOST_LINES * self.fontMetrics().lineSpacing()) + 4

    def _lines(self, width: int) -> QStaticText:
        return wrapped(self.text or " ", max(width - 2 * self.INSET, 1), self.font())

    def _text_height(self, width: int) -> int:
        return round(self._lines(width).size().height())

    def _first_words(self) -> QStaticText:
        """Return as much of the text as the lines hold."""
        words = self.text.split(" ")

        def start(count: int) -> QStaticText:
            width = max(self.width() - 2 * self.INSET, 1)
            return wrapped(" ".join([*words[:count], "…"]), width, self.font())

        counts = range(1, len(words))
        return start(
            bisect(counts, float(self.height()), key=lambda count: start(count).size().height())
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.is_cut_off and self.height() >= 2 * self.fontMetrics().lineSpacing():
                painter.drawStaticText(self.INSET, 0, self._first_words())
            elif self.is_cut_off:
                area = self.rect().adjusted(self.INSET, 0, -self.INSET, 0)
                text = self.fontMetrics().elidedText(
                    self.text, Qt.TextElideMode.ElideMiddle, area.width()
                )
                painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)
            else:
                top = (self.height() - self._text_height(self.width())) // 2
                painter.drawStaticText(self.INSET, top, self._lines(self.width()))
