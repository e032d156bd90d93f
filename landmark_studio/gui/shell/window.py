"""The main window: opens data sets, and holds the bench of the one that is open."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path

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

from landmark_studio.assist.models import ModelChoice
from landmark_studio.formats import AmbiguousLabels, AmbiguousTable, OpenOptions
from landmark_studio.gui.features.files.source_dialog import tell_of_other_labels
from landmark_studio.gui.session.display import View
from landmark_studio.gui.session.session import Notice, Session
from landmark_studio.gui.shell.dataset_page import Bench
from landmark_studio.gui.shell.opener import Opener
from landmark_studio.gui.shell.welcome_page import Welcome
from landmark_studio.gui.widgets.commands import Command, Commands
from landmark_studio.gui.widgets.dialogs import ask, choose_file, choose_folder
from landmark_studio.gui.widgets.preferences import recall, remember, remember_recent
from landmark_studio.gui.widgets.theme import apply_theme
from landmark_studio.gui.widgets.ui_thread import collect_garbage_on_ui_thread
from landmark_studio.media.images import ImagesNotFound
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.workspace import ASSUMED

TITLE = "Landmark Studio"
TITLE_BAR = 40  # pixels that the desktop may add to the window's height
RESOURCES = files("landmark_studio.resources")
Key = Qt.Key
MOVING_KEYS = {Key.Key_Left, Key.Key_Right, Key.Key_Up, Key.Key_Down, Key.Key_Home, Key.Key_End}
PRESSING_KEYS = {Key.Key_Return, Key.Key_Enter, Key.Key_Space}
INPUTS = (QLineEdit, QAbstractSpinBox, QAbstractButton, QComboBox)


class Window(QMainWindow):
    def __init__(self, workspace: Workspace | None = None, model: ModelChoice = None) -> None:
        super().__init__()
        self.bench: Bench | None = None
        self.commands: Commands | None = None
        self._opener = Opener()
        self._opener.jobs.failed.connect(self.complain)
        collect_garbage_on_ui_thread(self)
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(QSize(1600, 1000)))
        is_restored = self.restoreGeometry(recall("geometry", QByteArray()))
        if not is_restored and self.height() > self.screen().availableSize().height() - TITLE_BAR:
            self.setWindowState(Qt.WindowState.WindowMaximized)
        if workspace is None:
            self._show_welcome()
        else:
            self._show_workspace(workspace, model)

    def open_path(self, path: Path, options: OpenOptions = ASSUMED) -> None:
        """The open set is closed first, since it may be the same one. Its edits stay journalled."""
        bench = self.bench
        is_same = bench is not None and bench.session.workspace.path == path
        model = bench.session.predictor.models.choice if bench and is_same else None
        welcome = self._show_welcome()
        advice = welcome.advice.text()
        welcome.advice.setText(f"Opening {path.name}…")

        def failed(error: StudioError) -> None:
            welcome.advice.setText(advice)
            self.open_failed(options, error)

        self._opener.open(path, options, partial(self._show_workspace, model=model), failed)

    def complain(self, text: str) -> None:
        page = self.centralWidget()
        assert isinstance(page, Bench | Welcome)
        page.notices.post(Notice(text, "error"))

    def open_failed(self, options: OpenOptions, error: StudioError) -> None:
        if isinstance(error, AmbiguousTable):
            from landmark_studio.gui.features.files.table_dialog import TableDialog

            TableDialog(error, options, partial(self.open_path, error.path), self).open()
        elif isinstance(error, AmbiguousLabels):
            from landmark_studio.gui.features.files.labels_dialog import LabelsDialog

            LabelsDialog(error, options, self.open_path, self).open()
        else:
            self.complain(str(error))

    def _load_icon(self) -> None:
        self.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))

    def _new_page(self) -> Commands:
        self._leave_bench()
        if self.commands is not None:
            self.commands.retire()
        self.commands = Commands(self, self.complain)
        self.commands.add(self._opening_commands())
        return self.commands

    def _leave_bench(self) -> None:
        bench, self.bench = self.bench, None
        if bench is not None:
            bench.stop()

    def _show_welcome(self) -> Welcome:
        commands = self._new_page()
        commands.add(self._general_commands())
        self.setCentralWidget(welcome := Welcome(commands, self.open_path))
        self.setWindowTitle(TITLE)
        self._load_icon()
        return welcome

    def _show_workspace(self, workspace: Workspace, model: ModelChoice = None) -> None:
        if not workspace.images:
            workspace.close()
            self._show_welcome()
            self.complain(f"{workspace.source.path}: lists no images, so there is nothing to show")
            return
        remember_recent(str(workspace.path))
        commands, source = self._new_page(), workspace.source
        view = View(layers=frozenset(recall("layers", list(View().layers))))
        session = Session(workspace, model, view)
        bench = self.bench = Bench(session, commands, self.open_path)
        commands.add(self._general_commands())
        self.setCentralWidget(bench)
        place = (
            source.root.name
            if source.path == source.root
            else f"{source.root.name}/{source.path.name}"
        )
        self.setWindowTitle(f"{place}[*] – {source.title}, origin {source.origin:g} – {TITLE}")
        session.changed.connect(lambda: self.setWindowModified(bool(workspace.unsaved)))
        session.image_changed.connect(self._first_image_shown)
        session.show(
            source.asked_image or next(iter(sorted(workspace.unsaved)), workspace.images[0])
        )
        bench.canvas.setFocus()

    def _first_image_shown(self) -> None:
        bench = self.bench
        if bench is not None and not bench.session.is_loading:
            bench.session.image_changed.disconnect(self._first_image_shown)
            QTimer.singleShot(30, bench, self._finish_opening)

    def _finish_opening(self) -> None:
        if (bench := self.bench) is None:
            return
        workspace = bench.session.workspace
        bench.finish_opening()
        self._load_icon()
        tell_of_other_labels(bench)
        if workspace.unsaved:
            bench.session.tell(
                f"Unsaved edits to {counted(len(workspace.unsaved), 'image')} are back."
            )
        try:
            workspace.source.require_images()
        except ImagesNotFound:
            find = partial(
                choose_folder,
                self,
                "Where the images are",
                lambda folder: self.open_path(workspace.path, OpenOptions(images=folder)),
                workspace.source.root,
            )
            bench.notices.post(
                Notice(
                    "The images that these labels name were not found.",
                    "error",
                    ("Find Them…", find),
                )
            )

    def _opening_commands(self) -> Iterator[Command]:
        start = next((Path(path).parent for path in recall("recent", [])), None)
        folder = partial(choose_folder, self, "Open a folder of images", self.open_path, start)
        file = partial(choose_file, self, "Open a label file or an image", self.open_path, start)
        yield Command("open", "File#open", "Open…", folder, ("Ctrl+O",), icon="open")
        yield Command("open-file", "File#open", "Open a Label File…", file, ("Ctrl+Shift+O",))
        for number, path in enumerate(recall("recent", [])):
            yield Command(
                f"recent-{number}",
                "File#open/Open Recent",
                path,
                partial(self.open_path, Path(path)),
            )

    def _general_commands(self) -> Iterator[Command]:
        def is_theme(name: str) -> Callable[[], bool]:
            return lambda: self._theme == name

        self._theme = recall("theme", "system")
        yield Command("quit", "File#quit", "Quit", self._ask_to_close, ("Ctrl+Q",))
        for name in ("system", "light", "dark"):
            yield Command(
                f"theme-{name}",
                "View#theme/Theme",
                name.title(),
                partial(self._set_theme, name),
                checked=is_theme(name),
            )
        yield Command("keys", "Help", "Keys and Mouse…", self._show_keys, ("?", "F1"))
        yield Command("demo", "Help", "Open the Demo", self._open_demo)
        yield Command("about", "Help", "About and Credits", self._show_credits)

    def _set_theme(self, name: str) -> None:
        self._theme = name
        remember("theme", name)
        apply_theme(name)
        if self.bench is not None:
            self.bench.load_icons()

    def _show_keys(self) -> None:
        from landmark_studio.gui.shell.keys_dialog import KeysDialog

        assert self.commands is not None
        KeysDialog(self.commands, self).open()

    def _open_demo(self) -> None:
        from landmark_studio.tasks.demo import build_demo

        self._opener.jobs.start("Building the demo", build_demo, done=self.open_path)

    def _show_credits(self) -> None:
        from importlib.metadata import version

        credits = (RESOURCES / "CREDITS.txt").read_text("utf-8")
        ask(
            self,
            f"About {TITLE}",
            f"{TITLE} {version('landmark-studio')}, MIT licence.\n\n{credits}",
            {},
        )

    def _ask_to_close(self) -> None:
        bench = self.bench
        if bench is None or not bench.session.workspace.unsaved:
            self.close()
            return
        edited = counted(len(bench.session.workspace.unsaved), "image")
        text = f"The edits to {edited} are not in the label files yet. "
        text += "If you quit now, they are kept for next time."
        close = partial(QTimer.singleShot, 0, self.close)
        ask(
            self,
            "Quit",
            text,
            {"Save and Quit": partial(bench.saver.save, then=close), "Quit": close},
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        if event.spontaneous() and self.bench is not None and self.bench.session.workspace.unsaved:
            event.ignore()
            self._ask_to_close()
            return
        remember("geometry", self.saveGeometry())
        self.hide()
        self._opener.close()
        self._leave_bench()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = [url for url in event.mimeData().urls() if url.isLocalFile()]
        self.open_path(Path(urls[0].toLocalFile()))

    def event(self, event: QEvent) -> bool:
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and self._is_not_a_shortcut(event)
        ):
            event.accept()
            return True
        return super().event(event)

    def _is_not_a_shortcut(self, event: QKeyEvent) -> bool:
        if self.bench is None:
            return False
        if event.isAutoRepeat() and self.bench.session.is_loading:
            return True  # a held key goes only as fast as images can be shown
        focus = QApplication.focusWidget()
        if event.key() in MOVING_KEYS:
            return focus not in (None, self.bench.canvas)
        if isinstance(focus, QComboBox) and event.text().isalnum():
            return True
        return event.key() in PRESSING_KEYS and isinstance(focus, INPUTS)
