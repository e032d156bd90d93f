"""The panels under the canvas. Each is imported and built when it is first opened."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from landmark_studio.gui.widgets.controls import column, flat_button, row


@dataclass(frozen=True)
class PanelSpec:
    """`widget` is "module:Class" within this package. The class is called with the `Bench`."""

    id: str
    title: str
    widget: str
    icon: str = ""  # with one, the panel has a button in the toolbar


PANELS: tuple[PanelSpec, ...] = (
    # In the order of their tabs.
    PanelSpec("review", "Review", "review.panel:ReviewPanel", "flag"),
    PanelSpec("sheet", "Contact Sheet", "review.contact_sheet:SheetPanel"),
    PanelSpec("changes", "Changes", "files.changes_panel:ChangesPanel"),
    PanelSpec("labelling", "Labelling", "labelling.panel:LabellingPanel"),
    PanelSpec("bilbo", "BILBO", "debugger.bilbo.panel:BilboPanel", "bars"),
    PanelSpec("troll", "TROLL", "debugger.troll_panel:TrollPanel"),
    PanelSpec("model", "Model", "debugger.model_panel:ModelPanel"),
    PanelSpec("evaluation", "Evaluation", "evaluation.panel:EvaluationPanel", "curve"),
    PanelSpec("tuning", "Tuning", "evaluation.tuning_panel:TuningPanel"),
)


class Drawer(QWidget):
    toggled = Signal()

    def __init__(self, build: Callable[[Any], QWidget]) -> None:
        super().__init__()
        self._build = build
        self.panels: dict[str, QWidget] = {}
        self._stack = QStackedWidget()
        self._tabs = QTabBar(documentMode=True, expanding=False, drawBase=False)
        self._tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for spec in PANELS:
            self._tabs.addTab(spec.title)
        self._tabs.currentChanged.connect(lambda index: self.open(PANELS[index].id))
        close = flat_button("Close", lambda: self.toggle(self.current))
        layout = column(row(self._tabs, None, close), self._stack)
        layout.setSpacing(0)
        self.setLayout(layout)
        self.hide()

    @property
    def current(self) -> str:
        """The open panel's id; empty while the drawer is shut."""
        return "" if self.isHidden() else PANELS[self._tabs.currentIndex()].id

    def open(self, id: str) -> Any:
        index = [spec.id for spec in PANELS].index(id)
        if id not in self.panels:
            self.panels[id] = self._build(
                pkgutil.resolve_name(f"landmark_studio.gui.features.{PANELS[index].widget}")
            )
            self._stack.addWidget(self.panels[id])
        self._stack.setCurrentWidget(self.panels[id])
        self._tabs.setCurrentIndex(index)
        self.show()
        self.toggled.emit()
        return self.panels[id]

    def toggle(self, id: str) -> None:
        if id != self.current:
            self.open(id)
        else:
            self.hide()
            self.toggled.emit()
