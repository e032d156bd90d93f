"""Everything on screen for one open data set. Opening another builds a new bench."""

import pkgutil
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QByteArray, QPointF, QSize, Qt
from PySide6.QtWidgets import QMenu, QSplitter, QToolBar, QWidget

from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.features.editing.landmarks_panel import LandmarksPanel
from landmark_studio.gui.features.files.commands import bench_commands
from landmark_studio.gui.features.files.saving import Saver
from landmark_studio.gui.features.images.panel import ImagesPanel
from landmark_studio.gui.features.view.layers_panel import LayersPanel
from landmark_studio.gui.session.editing import Editor
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.shell.status import StatusLine
from landmark_studio.gui.widgets.commands import Commands
from landmark_studio.gui.widgets.controls import column
from landmark_studio.gui.widgets.drawer import PANELS, Drawer
from landmark_studio.gui.widgets.icons import icon
from landmark_studio.gui.widgets.notices import NoticeBar
from landmark_studio.gui.widgets.preferences import recall, remember

FEATURES: tuple[str, ...] = (
    # "module:callable" within this package, called with the bench once the first image shows.
    "labelling.commands:Labelling",
    "files.crops:install",
    "debugger.commands:install",
    "review.commands:Reviewing",
    "editing.individuals:Individuals",
    "files.stranded:StrandedEdits",
)
TOOLBAR = (
    "open",
    "save",
    "",
    "undo",
    "redo",
    "",
    "previous",
    "next",
    "",
    "fit",
    "",
    "add",
    "accept",
    "",
)
POINT_MENU = ("take-point", "take-shape", "accept", "", "occluded", "missing", "", "add", "remove")
Orientation = Qt.Orientation


class Bench(QWidget):
    def __init__(self, session: Session, commands: Commands, reopen: Callable[..., None]) -> None:
        """`reopen(path, options)` replaces this bench."""
        super().__init__()
        self.session, self.commands, self.reopen = session, commands, reopen
        self.features: dict[str, Any] = {}  # by module name
        self._is_open = False
        self.editor = Editor(session)
        self.saver = Saver(session, self, reopen)
        self.canvas = Canvas(session, self.editor)
        self.notices = NoticeBar(self.canvas)
        self.images = ImagesPanel(session, leave=self.canvas.setFocus)
        self.layers = LayersPanel(session)
        self.landmarks = LandmarksPanel(session, self.editor)
        self.drawer = Drawer(self._build_panel)
        self.status = StatusLine(self.canvas, self.saver)
        commands.add(bench_commands(self))
        self.load_icons()
        self.toolbar = self._make_toolbar()
        self._splitters: dict[str, QSplitter] = {}
        self._lay_out()
        session.noticed.connect(self.notices.post)
        session.changed.connect(commands.refresh)
        self.drawer.toggled.connect(commands.refresh)
        self.canvas.menu_wanted.connect(self._show_point_menu)

    def finish_opening(self) -> None:
        """What can wait until the first image shows."""
        self.session.predictor.train()
        self._install_features()
        self._is_open = True

    def _install_features(self) -> None:
        for name in FEATURES:
            module = name.partition(":")[0]
            if module not in self.features:
                self.features[module] = pkgutil.resolve_name(
                    f"landmark_studio.gui.features.{name}"
                )(self)

    def _build_panel(self, panel: Callable[["Bench"], QWidget]) -> QWidget:
        self._install_features()  # panels rely on them, and may be opened while the image loads
        return panel(self)

    def load_icons(self) -> None:
        for id, command in self.commands.commands.items():
            if command.icon:
                self.commands.actions[id].setIcon(icon(command.icon))

    @property
    def is_settled(self) -> bool:
        """Whether all that belongs on screen has arrived."""
        parts = self.session, self.images, self.landmarks
        return self._is_open and all(part.is_settled for part in parts)

    def stop(self) -> None:
        for name, splitter in self._splitters.items():
            if all(splitter.sizes()):
                remember(f"splitters/{name}", splitter.saveState())
        remember("layers", sorted(self.session.view.layers))
        self.saver.wait()
        self.images.stop()
        self.session.close()

    def _make_toolbar(self) -> QToolBar:
        toolbar = QToolBar(iconSize=QSize(18, 18))
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar.setFixedHeight(max(34, self.fontMetrics().height() + 16))
        self._add_actions(
            toolbar, (*TOOLBAR, *(f"panel-{spec.id}" for spec in PANELS if spec.icon))
        )
        return toolbar

    def _add_actions(self, widget: QToolBar | QMenu, ids: tuple[str, ...]) -> None:
        for id in ids:
            if id:
                widget.addAction(self.commands.actions[id])
            else:
                widget.addSeparator()

    def _lay_out(self) -> None:
        side = QWidget()
        side.setLayout(column(self.layers, self.landmarks))
        top = self._split("images", Orientation.Horizontal, {self.images: 215, self.canvas: 800}, 1)
        left = self._split("drawer", Orientation.Vertical, {top: 400, self.drawer: 260}, 0)
        whole = self._split("side", Orientation.Horizontal, {left: 1000, side: 350}, 0)
        layout = column(self.toolbar, whole, self.status)
        layout.setSpacing(0)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def _split(
        self, name: str, along: Orientation, sizes: dict[QWidget, int], grows: int
    ) -> QSplitter:
        splitter = self._splitters[name] = QSplitter(
            along, childrenCollapsible=False, handleWidth=3
        )
        for widget in sizes:
            splitter.addWidget(widget)
        splitter.setStretchFactor(grows, 1)
        splitter.setSizes(list(sizes.values()))
        splitter.restoreState(recall(f"splitters/{name}", QByteArray()))
        return splitter

    def _show_point_menu(self, position: QPointF) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._add_actions(menu, POINT_MENU)
        menu.popup(position.toPoint())
