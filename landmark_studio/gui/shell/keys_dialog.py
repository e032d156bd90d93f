"""The list of keys, in which they can also be changed."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QDialog,
    QHeaderView,
    QKeySequenceEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from landmark_studio.gui.widgets.commands import MENUS, Commands
from landmark_studio.gui.widgets.controls import button, column, label, row

MOUSE = {
    "Move a point, or the selected ones": "Drag",
    "Move the whole shape": "Alt+drag",
    "Select by box": "Shift+drag",
    "Add a point to the selection": "Shift+click",
    "Pan": "Drag the picture",
    "Zoom at the cursor": "Wheel",
}
ID = Qt.ItemDataRole.UserRole


class KeysDialog(QDialog):
    def __init__(self, commands: Commands, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys and mouse")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._commands = commands
        self.items: dict[str, QTreeWidgetItem] = {}
        self.tree = QTreeWidget(columnCount=2)
        self.tree.setAlternatingRowColors(True)
        self.tree.setHeaderHidden(True)
        groups = {menu: QTreeWidgetItem(self.tree, [menu]) for menu in ("Mouse", *MENUS)}
        for cells in MOUSE.items():
            QTreeWidgetItem(groups["Mouse"], list(cells))
        for id, command in commands.commands.items():
            menu, *submenus = (part.partition("#")[0] for part in command.menu.split("/"))
            self.items[id] = QTreeWidgetItem(groups[menu], [": ".join([*submenus, command.title])])
            self.items[id].setData(0, ID, id)
        for group in groups.values():
            group.setHidden(not group.childCount())
        self.tree.expandAll()
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.keys = QKeySequenceEdit(maximumSequenceLength=1)
        self.keys.setEnabled(False)
        self.keys.editingFinished.connect(self._record)
        self.tree.currentItemChanged.connect(
            lambda item: self.keys.setEnabled(bool(item.data(0, ID)))
        )
        controls = row(
            label("New key"),
            self.keys,
            button("No Key", lambda: self._remap(QKeySequence())),
            button("Default", lambda: self._remap(None)),
            button("Close", self.accept),
        )
        self.setLayout(column(self.tree, controls, margin=10))
        self.resize(620, 600)
        self._show_keys()

    def _record(self) -> None:
        if not self.keys.keySequence().isEmpty():
            self._remap(self.keys.keySequence())

    def _remap(self, keys: QKeySequence | None) -> None:
        if (item := self.tree.currentItem()) and (id := item.data(0, ID)):
            self._commands.remap(id, keys)
            self.keys.clear()
            self._show_keys()

    def _show_keys(self) -> None:
        for id, item in self.items.items():
            keys = self._commands.actions[id].shortcuts()
            item.setText(
                1, ",  ".join(key.toString(QKeySequence.SequenceFormat.NativeText) for key in keys)
            )
