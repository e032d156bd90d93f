"""Small widgets that look alike everywhere. Clicking one leaves the keys with the canvas."""

import html
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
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

W = TypeVar("W", bound=QWidget)
Index = QModelIndex | QPersistentModelIndex
Item = QWidget | QLayout | None


def label(text: str = "", muted: bool = False, wrap: bool = False) -> QLabel:
    """Plain text: a file name never turns into markup."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    if muted:
        widget.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return widget


def heading(text: str, scale: float = 1.0) -> QLabel:
    widget = label(text)
    font = widget.font()
    font.setBold(True)
    font.setPointSizeF(font.pointSizeF() * scale)
    widget.setFont(font)
    return widget


def tooltip(text: str) -> str:
    """Tooltips guess at markup, so plain text has to be escaped."""
    return f"<qt>{html.escape(text)}</qt>".replace("\n", "<br>") if text else ""


def button(text: str, clicked: Callable[[], object]) -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    widget.clicked.connect(lambda: clicked())
    return _passive(widget)


def flat_button(text: str, clicked: Callable[[], object]) -> QToolButton:
    widget = QToolButton(autoRaise=True)
    widget.setText(text)
    widget.clicked.connect(lambda: clicked())
    return _passive(widget)


def table(
    name: str, rows: QAbstractItemModel, row_height: int, view: QTableView | None = None
) -> QTableView:
    """Frameless, with whole rows selected."""
    view = QTableView() if view is None else view
    view.setShowGrid(False)
    view.setAccessibleName(name)
    view.setModel(rows)
    view.setTabKeyNavigation(False)
    view.setFrameShape(QTableView.Shape.NoFrame)
    view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    view.horizontalHeader().setHighlightSections(False)
    view.verticalHeader().setDefaultSectionSize(row_height)
    view.verticalHeader().hide()
    return _passive(view)


def checkbox(text: str, clicked: Callable[[bool], object]) -> QCheckBox:
    widget = QCheckBox(text)
    widget.clicked.connect(lambda: clicked(widget.isChecked()))
    return _passive(widget)


def choice(name: str, options: Mapping[str, Any], chosen: Callable[[Any], object]) -> QComboBox:
    """`options` maps titles to values. `name` is for screen readers and the tooltip."""
    widget = QComboBox(minimumContentsLength=6)
    widget.setAccessibleName(name)
    widget.setToolTip(name)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for title, value in options.items():
        widget.addItem(title, value)
    widget.activated.connect(lambda index: chosen(widget.itemData(index)))
    return _passive(widget)


def slider(name: str, low: int, high: int, value: int, moved: Callable[[int], object]) -> QSlider:
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setAccessibleName(name)
    widget.setRange(low, high)
    widget.setValue(value)
    widget.valueChanged.connect(moved)
    return _passive(widget)


def progress_bar(width: int) -> QProgressBar:
    widget = QProgressBar(textVisible=False)
    widget.setFixedSize(width, 8)
    return widget


def row(*items: Item, margin: int = 0) -> QBoxLayout:
    """None is a stretch."""
    return _fill(QHBoxLayout(), items, margin)


def column(*items: Item, margin: int = 0) -> QBoxLayout:
    return _fill(QVBoxLayout(), items, margin)


def _fill(layout: QBoxLayout, items: tuple[Item, ...], margin: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(6)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def _passive(widget: W) -> W:
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


class Line(QWidget):
    """One line of text, cut short to fit. Unlike a label's, a change of it moves nothing."""

    def __init__(self, width: int = 0, muted: bool = False) -> None:
        super().__init__()
        self.text, self._width = "", width
        if muted:
            self.setForegroundRole(QPalette.ColorRole.PlaceholderText)

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.setToolTip(tooltip(text))
            self.setAccessibleName(text)
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(self._width, self.fontMetrics().height() + 4)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text, Qt.TextElideMode.ElideMiddle, self.width() - 8
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect().adjusted(4, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)
