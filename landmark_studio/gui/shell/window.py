"""The main window: it opens and closes data sets, and shows the page of the one that is open."""

from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QKeyEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLineEdit,
    QMainWindow,
)

from landmark_studio.assist.model_choice import ModelChoice
from landmark_studio.formats import AmbiguousLabels, AmbiguousTable, OpenOptions
from landmark_studio.gui.session.display import DisplayOptions, recall_layers, recall_view
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.shell.dataset_page import DatasetPage
from landmark_studio.gui.shell.opener import Opener
from landmark_studio.gui.widgets.commands import Command, CommandRegistry
from landmark_studio.gui.widgets.dialogs import ask, choose_file, choose_folder
from landmark_studio.gui.widgets.notices import Notice, NoticeBar, NoticeLevel
from landmark_studio.gui.widgets.preferences import recall, remember, remember_recent
from landmark_studio.gui.widgets.theme import Theme, apply_theme, stored_theme
from landmark_studio.gui.widgets.ui_thread import collect_garbage_on_ui_thread
from landmark_studio.gui.widgets.views import View
from landmark_studio.support.directories import is_demo
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.second_pass.stored import SecondPass, Stage, unfinished_pass
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS

if TYPE_CHECKING:
    from landmark_studio.gui.features.agreement.blind_page import BlindPage
    from landmark_studio.gui.shell.manual import ManualWindow
    from landmark_studio.gui.shell.welcome_page import WelcomePage

TITLE = "Landmark Studio"
LARGEST_FIRST_SIZE = QSize(1600, 1000)
TITLE_BAR_HEIGHT = 40  # pixels that the desktop may add to the window's height

# Keys that are shortcuts on the canvas, but that other widgets need for themselves.
Key = Qt.Key
MOVING_KEYS = {Key.Key_Left, Key.Key_Right, Key.Key_Up, Key.Key_Down, Key.Key_Home, Key.Key_End}
PRESSING_KEYS = {Key.Key_Return, Key.Key_Enter, Key.Key_Space}
INPUT_WIDGETS = (QLineEdit, QAbstractSpinBox, QAbstractButton, QComboBox)


class MainWindow(QMainWindow):
    """Shows a `DatasetPage` or the `WelcomePage`, and has the commands that both share."""

    def __init__(self, workspace: Workspace | None = None, model: ModelChoice = None) -> None:
        super().__init__()
        self.page: DatasetPage | None = None  # None while no data set is open
        self.blind_page: BlindPage | None = None  # in its place, during a second pass
        self.commands: CommandRegistry | None = None
        self.manual: ManualWindow | None = None
        self._notices: NoticeBar  # of the page on show
        self._theme = stored_theme()
        self._opener = Opener()
        self._opener.jobs.failed.connect(self.complain)
        collect_garbage_on_ui_thread(self)
        self.setAcceptDrops(True)
        self._restore_size()
        if workspace is None:
            self._show_welcome()
        else:
            self._show_workspace(workspace, model)

    def complain(self, text: str) -> None:
        """Show an error, whichever page is on show."""
        self._notices.post(Notice(text, NoticeLevel.ERROR))

    def _restore_size(self) -> None:
        available = self.screen().availableSize()
        self.resize(available.boundedTo(LARGEST_FIRST_SIZE))
        is_restored = self.restoreGeometry(recall("geometry", QByteArray()))
        if not is_restored and self.height() > available.height() - TITLE_BAR_HEIGHT:
            self.setWindowState(Qt.WindowState.WindowMaximized)

    def _load_icon(self) -> None:
        self.setWindowIcon(QIcon(str(files("landmark_studio.resources") / "icon.svg")))

    @property
    def is_settled(self) -> bool:
        """Whether all that belongs on screen has arrived. A set without faces is opened twice."""
        return not self._opener.jobs.running and (self.page is None or self.page.is_settled)

    # Opening data sets

    def open_path(
        self, path: Path, options: OpenOptions = DEFAULT_OPTIONS, model: ModelChoice = None
    ) -> None:
        """Open a data set in the background.

        The open one is closed first, since it may be the same. Its edits stay in its journal.
        """
        image = ""
        if self.page is not None and self.page.session.workspace.path == path:
            model = self.page.session.predictor.models.choice
            image = self.page.session.scene.image
        welcome = self._show_welcome()
        advice = welcome.advice.text()
        welcome.advice.setText(f"Opening {path.name}…")

        def failed(error: StudioError) -> None:
            welcome.advice.setText(advice)
            self.open_failed(path, options, error)

        def opened(workspace: Workspace) -> None:
            self._show_workspace(workspace, model)
            if self.page is not None and image and image in workspace.images:
                self.page.session.viewer.show(image)

        self._opener.open(path, options, opened, failed)

    def open_failed(self, path: Path, options: OpenOptions, error: StudioError) -> None:
        """Ask the question that keeps a data set from opening, or else show the error."""
        if isinstance(error, AmbiguousTable):
            from landmark_studio.gui.features.files.table_dialog import TableDialog

            dialog = TableDialog(error, options, partial(self.open_path, error.path), self)
            if path.is_dir():
                dialog.offer_to_skip(partial(self.open_path, path, OpenOptions("csv")))
            dialog.open()
        elif isinstance(error, AmbiguousLabels):
            from landmark_studio.gui.features.files.labels_dialog import LabelsDialog

            LabelsDialog(error, options, self.open_path, self).open()
        else:
            self.complain(str(error))

    def _start_new_page(self) -> CommandRegistry:
        """Close the open data set, and return fresh menus for the next page."""
        self._close_dataset()
        if self.commands is not None:
            self.commands.retire()
        self.commands = CommandRegistry(self, self.complain)
        self.commands.add(self._opening_commands())
        return self.commands

    def _close_dataset(self) -> None:
        page = self.page or self.blind_page
        self.page = None
        self.blind_page = None
        if page is not None:
            page.stop()

    def _show_welcome(self) -> WelcomePage:
        from landmark_studio.gui.shell.welcome_page import WelcomePage

        commands = self._start_new_page()
        commands.add(self._general_commands())
        welcome = WelcomePage(commands, self.open_path)
        self._notices = welcome.notices
        self.setCentralWidget(welcome)
        self.setWindowTitle(TITLE)
        if self.windowIcon().isNull():
            self._load_icon()
        return welcome

    def _show_workspace(self, workspace: Workspace, model: ModelChoice = None) -> None:
        source = workspace.source
        if not workspace.images:
            workspace.close()
            self._show_welcome()
            self.complain(f"{source.path}: lists no images, so there is nothing to show")
            return
        remember_recent(str(workspace.path))
        second = unfinished_pass(source)
        if second is not None and second.stage is Stage.OPEN:
            self._show_second_pass(second, workspace, model)
        else:
            self._show_labels(workspace, model)

    def _show_second_pass(
        self, second: SecondPass, original: Workspace, model: ModelChoice
    ) -> None:
        from landmark_studio.gui.features.agreement.blind_page import BlindPage

        try:
            workspace = second.open()
        except StudioError as error:  # a damaged pass must not lock the user out of their set
            self._show_labels(original, model)
            self.complain(f"The second pass cannot go on. Delete its folder to start anew. {error}")
            return
        original.close()
        commands = self._start_new_page()
        leave = partial(self.open_path, original.path, original.options, model)
        page = BlindPage(second, workspace, commands, leave)
        self.blind_page = page
        self._notices = page.notices
        commands.add(self._general_commands())
        self.setCentralWidget(page)
        self.setWindowModified(False)
        self.setWindowTitle(f"{original.source.root.name} – blind mode – {TITLE}")
        self._load_icon()
        page.canvas.setFocus()

    def _show_labels(self, workspace: Workspace, model: ModelChoice) -> None:
        source = workspace.source
        commands = self._start_new_page()
        view = View.DEBUG if is_demo(workspace.path) else recall_view()
        session = Session(workspace, model, DisplayOptions(view, recall_layers(view)))
        page = DatasetPage(session, commands, self.open_path)
        self.page = page
        self._notices = page.notices
        commands.add(self._general_commands())
        self.setCentralWidget(page)
        place = source.root.name
        if source.path != source.root:
            place += f"/{source.path.name}"
        # Qt shows the "[*]" as a star while there are unsaved edits.
        self.setWindowTitle(f"{place}[*] – {source.title}, origin {source.origin:g} – {TITLE}")
        session.changed.connect(lambda: self.setWindowModified(bool(workspace.unsaved)))
        page.opened.connect(self._load_icon)
        first_unsaved = min(workspace.unsaved, default=None)
        session.viewer.show(source.asked_image or first_unsaved or workspace.images[0])
        page.canvas.setFocus()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = [url for url in event.mimeData().urls() if url.isLocalFile()]
        self.open_path(Path(urls[0].toLocalFile()))

    # The commands that need no data set

    def _opening_commands(self) -> Iterator[Command]:
        recent = recall("recent", [])
        start = Path(recent[0]).parent if recent else None
        folder = partial(
            choose_folder, self, "Open a folder of images or videos", self.open_path, start
        )
        file = partial(
            choose_file, self, "Open a label file, an image or a video", self.open_path, start
        )
        yield Command("open", "File#open", "Open…", folder, keys=("Ctrl+O",), icon="open")
        yield Command(
            "open-file", "File#open", "Open a Label File or Video…", file, keys=("Ctrl+Shift+O",)
        )
        for index, path in enumerate(recent):
            reopen = partial(self.open_path, Path(path))
            yield Command(f"recent-{index}", "File#open/Open Recent", path, reopen)

    def _general_commands(self) -> Iterator[Command]:
        def is_chosen(theme: Theme) -> bool:
            return self._theme is theme

        yield Command("quit", "File#quit", "Quit", self._ask_to_close, keys=("Ctrl+Q",))
        for theme in Theme:
            yield Command(
                f"theme-{theme}",
                "View#theme/Theme",
                theme.value.title(),
                partial(self._set_theme, theme),
                checked=partial(is_chosen, theme),
            )
        yield Command("manual", "Help", "Manual", self._show_manual, keys=("F1",))
        yield Command("keys", "Help", "Keys and Mouse…", self._show_keys, keys=("?",))
        yield Command("demo", "Help", "Open the Demo", self._open_demo)
        yield Command("about", "Help", "About and Credits", self._show_credits)

    def _set_theme(self, theme: Theme) -> None:
        self._theme = theme
        remember("theme", theme.value)
        apply_theme(theme)
        if self.page is not None:
            self.page.load_icons()

    def _show_manual(self) -> None:
        from landmark_studio.gui.shell.manual import ManualWindow, installed_manual

        if self.manual is None:
            self.manual = ManualWindow(installed_manual())
            self.manual.setWindowIcon(self.windowIcon())
        self.manual.bring_to_front()

    def _show_keys(self) -> None:
        from landmark_studio.gui.shell.keys_dialog import KeysDialog

        assert self.commands is not None
        KeysDialog(self.commands, self).open()

    def _open_demo(self) -> None:
        from landmark_studio.tasks.demo import build_demo

        self._opener.jobs.start("Building the demo", build_demo, done=self.open_path)

    def _show_credits(self) -> None:
        from importlib.metadata import version

        credits = (files("landmark_studio.resources") / "CREDITS.txt").read_text("utf-8")
        text = f"{TITLE} {version('landmark-studio')}, MIT licence.\n\n{credits}"
        ask(self, f"About {TITLE}", text, {})

    # Closing

    def _ask_to_close(self) -> None:
        page = self.page
        if page is None or not page.session.workspace.unsaved:
            self.close()
            return
        edited = counted(len(page.session.workspace.unsaved), "image")
        text = (
            f"The edits to {edited} are not in the label files yet. "
            "If you quit now, they are kept for next time."
        )
        close = partial(QTimer.singleShot, 0, self.close)
        save_and_close = partial(page.saver.save, then=close)
        ask(self, "Quit", text, {"Save and Quit": save_and_close, "Quit": close})

    def closeEvent(self, event: QCloseEvent) -> None:
        # A spontaneous event comes from the desktop, as by a click on the window's close button.
        if event.spontaneous() and self.page is not None and self.page.session.workspace.unsaved:
            event.ignore()
            self._ask_to_close()
            return
        remember("geometry", self.saveGeometry())
        self.hide()
        if self.manual is not None:
            self.manual.close()
        self._opener.close()
        self._close_dataset()

    # Keys

    def event(self, event: QEvent) -> bool:
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and self._blocks_shortcut(event)
        ):
            event.accept()
            return True
        return super().event(event)

    def _blocks_shortcut(self, event: QKeyEvent) -> bool:
        """Whether a key is to go to the widget that has the focus, and not run its command."""
        if self.page is None:
            return False
        if event.isAutoRepeat() and self.page.session.scene.is_loading:
            return True  # a held key goes only as fast as images can be shown
        focus = QApplication.focusWidget()
        if event.key() in MOVING_KEYS:
            return focus not in (None, self.page.canvas)
        if isinstance(focus, QComboBox) and event.text().isalnum():
            return True
        return event.key() in PRESSING_KEYS and isinstance(focus, INPUT_WIDGETS)
