"""The drawer: the tabbed area under the canvas, which shows one panel at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from landmark_studio.gui.widgets.controls import STRETCH, column, flat_button, row


class PanelSpec(NamedTuple):
    """Describes a panel of the drawer, without importing its code."""

    id: str
    title: str
    widget: str  # where its class is, as "module:Class"
    icon: str = ""  # a name in `icons.STROKES`; a panel with an icon gets a toolbar button


class Drawer(QWidget):
    """Has a tab for each panel, and calls `build` for a panel when it is first opened."""

    toggled = Signal()  # a panel was opened, or the drawer was shut

    def __init__(self, specs: Sequence[PanelSpec], build: Callable[[PanelSpec], QWidget]) -> None:
        super().__init__()
        self.specs = specs
        self.panels: dict[str, QWidget] = {}  # those built so far, by id
        self._build = build
        self._stack = QStackedWidget()
        self._tabs = QTabBar(documentMode=True, expanding=False, drawBase=False)
        self._tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for spec in specs:
            self._tabs.addTab(spec.title)
        self._tabs.currentChanged.connect(lambda index: self.open(specs[index].id))
        close = flat_button("Close", lambda: self.toggle(self.current))
        layout = column(row(self._tabs, STRETCH, close), self._stack)
        layout.setSpacing(0)
        self.setLayout(layout)
        self.hide()

    @property
    def current(self) -> str:
        """The id of the open panel, or an empty string while the drawer is shut."""
        return "" if self.isHidden() else self.specs[self._tabs.currentIndex()].id

    def open(self, panel_id: str) -> QWidget:
        """Show a panel, and return it."""
        index = [spec.id for spec in self.specs].index(panel_id)
        if panel_id not in self.panels:
            self.panels[panel_id] = self._build(self.specs[index])
            self._stack.addWidget(self.panels[panel_id])
        self._stack.setCurrentWidget(self.panels[panel_id])
        self._tabs.setCurrentIndex(index)
        self.show()
        self.toggled.emit()
        return self.panels[panel_id]

    def toggle(self, panel_id: str) -> None:
        """Show a panel, or shut the drawer if that panel is the one showing."""
        if panel_id != self.current:
            self.open(panel_id)
        else:
            self.hide()
            self.toggled.emit()
