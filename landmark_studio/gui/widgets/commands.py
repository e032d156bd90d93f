"""Actions as data. Each is in a menu, and its keys can be changed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from landmark_studio.gui.widgets.preferences import recall, remember
from landmark_studio.support.errors import StudioError

MENUS = ("File", "Edit", "Go", "View", "Model", "Review", "Help")

_first_keys: dict[str, str] = {}


def key_of(command: str) -> str:
    """The command's key as the user has it now, for hints."""
    return _first_keys.get(command) or "Its menu entry"


@dataclass(frozen=True)
class Command:
    """`menu` is a path such as "Edit#points/Nudge", in which "#points" names a section."""

    id: str
    menu: str
    title: str
    run: Callable[[], object]
    keys: tuple[str, ...] = ()
    enabled: Callable[[], object] | None = None
    checked: Callable[[], object] | None = None
    icon: str = ""  # a name in `icons.STROKES`


class Commands(QObject):
    """Keeps a window's menus in step with its commands."""

    def __init__(self, window: QMainWindow, failed: Callable[[str], None]) -> None:
        super().__init__(window)
        self._failed = failed
        self.commands: dict[str, Command] = {}
        self._is_running = False
        self.actions: dict[str, QAction] = {}
        self._menus: dict[str, QMenu] = {}
        self._section_ends: dict[str, QAction] = {}
        self._remapped = dict(line.split("=", 1) for line in recall("keys", []))
        window.menuBar().clear()
        for title in MENUS:
            menu = self._menus[title] = QMenu(f"&{title}", window)
            self.destroyed.connect(menu.deleteLater)
            window.menuBar().addMenu(menu).setVisible(False)

    def add(self, commands: Iterable[Command]) -> None:
        """A command whose id is known takes the other's place."""
        for command in commands:
            if command.id in self.commands:
                self.commands[command.id] = command
                self._bind(command.id)
                continue
            action = self.actions[command.id] = QAction(command.title.replace("&", "&&"), self)
            self.commands[command.id] = command
            action.setCheckable(command.checked is not None)
            action.setIconVisibleInMenu(False)
            action.triggered.connect(lambda _=False, command=command: self.run(command.id))
            self._bind(command.id)
            self._insert(command.menu, action)
        self.refresh()

    def retire(self) -> None:
        """Nothing is asked of the commands any more, as their data set is closed."""
        self.commands.clear()
        self.deleteLater()

    def run(self, id: str) -> None:
        command, self._is_running = self.commands[id], True
        try:
            if command.enabled is None or command.enabled():
                command.run()
        except StudioError as error:
            self._failed(str(error))
        finally:
            self._is_running = False
            self.refresh()

    def refresh(self) -> None:
        if self._is_running:
            return
        answers: dict[Callable[[], object], bool] = {}  # many commands share a test
        for id, command in self.commands.items():
            if (test := command.enabled) is not None:
                if test not in answers:
                    answers[test] = bool(test())
                self.actions[id].setEnabled(answers[test])
            if command.checked is not None:
                self.actions[id].setChecked(bool(command.checked()))

    def remap(self, id: str, keys: QKeySequence | None) -> None:
        """None brings the default back. A key that another command has is taken from it."""
        self._remapped.pop(id, None)
        if keys is not None:
            self._remapped[id] = keys.toString()
        self._bind(id)
        taken = self.actions[id].shortcuts()
        for other, action in self.actions.items():
            left = [key for key in action.shortcuts() if key not in taken]
            if other != id and left != action.shortcuts():
                self._remapped[other] = QKeySequence.listToString(left)
                self._bind(other)
        remember("keys", [f"{id}={keys}" for id, keys in self._remapped.items()])

    def _bind(self, id: str) -> None:
        keys = [QKeySequence(key) for key in self.commands[id].keys]
        if id in self._remapped:
            keys = [
                key for key in QKeySequence.listFromString(self._remapped[id]) if not key.isEmpty()
            ]
        name = keys[0].toString(QKeySequence.SequenceFormat.NativeText) if keys else ""
        _first_keys[id] = name.replace("Return", "Enter")
        self.actions[id].setShortcuts(keys)
        self.actions[id].setToolTip(self.commands[id].title + (f" ({key_of(id)})" if keys else ""))

    def _insert(self, place: str, action: QAction) -> None:
        parent, _, title = place.rpartition("/")
        path = title.partition("#")[0]
        if path not in self._menus:
            self._menus[path] = QMenu(path, self._menus[parent.partition("#")[0]])
            self._insert(parent, self._menus[path].menuAction())
        menu = self._menus[path]
        menu.menuAction().setVisible(True)
        if place not in self._section_ends:
            self._section_ends[place] = menu.addSeparator()
        menu.insertAction(self._section_ends[place], action)
