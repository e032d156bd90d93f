"""Commands: everything that the user can do from a menu, a toolbar button or a key."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from landmark_studio.gui.widgets.preferences import recall, remember
from landmark_studio.support.errors import StudioError

MENUS = ("File", "Edit", "Go", "View", "Model", "Review", "Help")
LAST_IN_ITS_MENU = "quit"  # also where a feature adds its commands later

_key_names: dict[str, str] = {}  # by command id


def key_of(command_id: str) -> str:
    """Return the name of the key that now runs a command, for use in a hint such as "F fits"."""
    return _key_names.get(command_id) or "Its menu entry"


class Command(NamedTuple):
    """One thing that the user can do.

    Attributes:
        id: A unique name. Keys that the user has changed are stored under it.
        menu: The place in the menus, such as "Edit#points/Nudge". A "/" enters a submenu, and
            "#points" names a section, which separators set apart from the others.
        title: The text of the menu entry.
        run: Does the work. If it raises a `StudioError`, the user sees the message.
        keys: The default shortcuts, such as "Ctrl+S".
        enabled: Says whether the command can run now. Without it, the command always can.
        checked: Says whether the menu entry has a tick.
        icon: A name in `icons.STROKES`, for the toolbar.
        about: What it does, in plain words, for its tooltip.
    """

    id: str
    menu: str
    title: str
    run: Callable[[], object]
    keys: tuple[str, ...] = ()
    enabled: Callable[[], object] | None = None
    checked: Callable[[], object] | None = None
    icon: str = ""
    about: str = ""


def without_section(menu: str) -> str:
    """Return "Edit" for "Edit#points"."""
    return menu.partition("#")[0]


class CommandRegistry(QObject):
    """Holds a window's commands, and keeps its menus and shortcuts in step with them."""

    def __init__(self, window: QMainWindow, show_error: Callable[[str], None]) -> None:
        super().__init__(window)
        self.by_id: dict[str, Command] = {}
        self.actions: dict[str, QAction] = {}
        self._show_error = show_error
        self._is_running = False
        self._menus: dict[str, QMenu] = {}
        self._section_ends: dict[str, QAction] = {}
        self._changed_keys = dict(line.split("=", 1) for line in recall("keys", []))
        window.menuBar().clear()
        for title in MENUS:
            menu = QMenu(f"&{title}", window)
            self._menus[title] = menu
            self.destroyed.connect(menu.deleteLater)
            window.menuBar().addMenu(menu).setVisible(False)  # until it has an entry

    def add(self, commands: Iterable[Command]) -> None:
        """Put commands into the menus. One whose id is known replaces the earlier command."""
        for command in commands:
            if command.id not in self.by_id:
                self._add_action(command)
            self.by_id[command.id] = command
            self._give_way(command)
            self._bind_keys(command.id)
        self.refresh()

    def retire(self) -> None:
        """Drop all commands, because the data set that they act on has been closed."""
        self.by_id.clear()
        self.deleteLater()

    def run(self, command_id: str) -> None:
        """Run a command, unless it is disabled."""
        command = self.by_id[command_id]
        self._is_running = True
        try:
            if command.enabled is None or command.enabled():
                command.run()
        except StudioError as error:
            self._show_error(str(error))
        finally:
            self._is_running = False
            self.refresh()

    def refresh(self) -> None:
        """Ask each command again whether it is enabled and checked."""
        if self._is_running:
            return  # `run` refreshes once at its end
        answers: dict[Callable[[], object], bool] = {}  # many commands share a test
        for command in self.by_id.values():
            test = command.enabled
            if test is not None:
                if test not in answers:
                    answers[test] = bool(test())
                self.actions[command.id].setEnabled(answers[test])
            if command.checked is not None:
                self.actions[command.id].setChecked(bool(command.checked()))

    def remap(self, command_id: str, keys: QKeySequence | None) -> None:
        """Give a command another key, or its default for None. Any other command loses that key."""
        self._changed_keys.pop(command_id, None)
        if keys is not None:
            self._changed_keys[command_id] = keys.toString()
        self._bind_keys(command_id)
        taken = self.actions[command_id].shortcuts()
        for other_id, action in self.actions.items():
            remaining = [key for key in action.shortcuts() if key not in taken]
            if other_id != command_id and remaining != action.shortcuts():
                self._changed_keys[other_id] = QKeySequence.listToString(remaining)
                self._bind_keys(other_id)
        remember("keys", [f"{name}={text}" for name, text in self._changed_keys.items()])

    def _add_action(self, command: Command) -> None:
        action = QAction(command.title.replace("&", "&&"), self)
        action.setCheckable(command.checked is not None)
        action.setIconVisibleInMenu(False)
        action.triggered.connect(lambda: self.run(command.id))
        self.actions[command.id] = action
        self._insert(command.menu, action)

    def _give_way(self, command: Command) -> None:
        """Drop default keys that the user gave to other commands, before this one existed."""
        if command.id in self._changed_keys:
            return
        chosen = [
            key for text in self._changed_keys.values() for key in QKeySequence.listFromString(text)
        ]
        free = [key for key in map(QKeySequence, command.keys) if key not in chosen]
        if len(free) < len(command.keys):
            self._changed_keys[command.id] = QKeySequence.listToString(free)

    def _bind_keys(self, command_id: str) -> None:
        command = self.by_id[command_id]
        if command_id in self._changed_keys:
            stored = QKeySequence.listFromString(self._changed_keys[command_id])
            keys = [key for key in stored if not key.isEmpty()]
        else:
            keys = [QKeySequence(key) for key in command.keys]
        name = keys[0].toString(QKeySequence.SequenceFormat.NativeText) if keys else ""
        _key_names[command_id] = name.replace("Return", "Enter")
        action = self.actions[command_id]
        action.setShortcuts(keys)
        text = command.about or command.title
        action.setToolTip(f"{text} ({key_of(command_id)})" if keys else text)

    def _insert(self, place: str, action: QAction) -> None:
        """Put an action at the end of its section, making submenu and section if they are new."""
        parent_place, _, last_part = place.rpartition("/")
        title = without_section(last_part)
        if title not in self._menus:
            self._menus[title] = QMenu(title, self._menus[without_section(parent_place)])
            self._insert(parent_place, self._menus[title].menuAction())
        menu = self._menus[title]
        menu.menuAction().setVisible(True)
        if place not in self._section_ends:
            last = self.actions.get(LAST_IN_ITS_MENU)
            if last is not None and last in menu.actions():
                self._section_ends[place] = menu.insertSeparator(last)
            else:
                self._section_ends[place] = menu.addSeparator()
        menu.insertAction(self._section_ends[place], action)
