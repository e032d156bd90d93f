"""What the window shows while a data set is open."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QByteArray, QPointF, QSize, Qt, Signal
from PySide6.QtWidgets import QMenu, QSplitter, QToolBar, QWidget

from landmark_studio.gui.canvas.notice_bar import notice_bar_over
from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.features import registry
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.debugger.why.panel import WhyPanel
from landmark_studio.gui.features.editing.landmarks_panel import LandmarksPanel
from landmark_studio.gui.features.files.saving import Saver
from landmark_studio.gui.features.images.panel import ImagesPanel
from landmark_studio.gui.features.view.layers_panel import LayersPanel
from landmark_studio.gui.session.display import remember_layers, remember_view
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.shell.preloading import Preloader
from landmark_studio.gui.shell.status import StatusLine
from landmark_studio.gui.widgets.commands import CommandRegistry
from landmark_studio.gui.widgets.controls import column
from landmark_studio.gui.widgets.drawer import Drawer, PanelSpec
from landmark_studio.gui.widgets.icons import icon
from landmark_studio.gui.widgets.preferences import recall, remember
from landmark_studio.gui.widgets.ui_thread import DelayedCall
from landmark_studio.gui.widgets.views import View
from landmark_studio.support.directories import is_demo

# The ids of commands, in groups with separators between them.
TOOLBAR = (("open", "save"), ("undo", "redo"), ("previous", "next"), ("fit",), ("add", "accept"))
POINT_MENU = (("take-point", "take-shape", "accept"), ("occluded", "missing"), ("add", "remove"))

FINISH_OPENING_MS = 30  # after the first image has arrived, so that it is painted first


class DatasetPage(QWidget):
    """Lays out the toolbar, image list, canvas, side panels, drawer and status bar.

    It lives as long as its session. Opening another data set builds a new page.
    """

    opened = Signal()  # the first image is on screen, and all features are installed

    def __init__(
        self, session: Session, commands: CommandRegistry, open_path: Callable[..., None]
    ) -> None:
        super().__init__()
        self.session = session
        self.commands = commands
        self.canvas = Canvas(session)
        self.notices = notice_bar_over(self.canvas)
        self.drawer = Drawer(registry.PANELS, self._build_panel)
        self.context = FeatureContext(session, self.canvas, commands, self.drawer, self, open_path)
        self.saver = self.context.get(Saver)
        self.images = self.context.get(ImagesPanel)
        self.layers = self.context.get(LayersPanel)
        self.landmarks = self.context.get(LandmarksPanel)
        self.why = self.context.get(WhyPanel)
        self.status = StatusLine(self.canvas, self.saver)
        self.is_open = False
        self.preloader = Preloader(self)
        self._finish_later = DelayedCall(self, self._finish_opening, FINISH_OPENING_MS)
        self._splitters: dict[str, QSplitter] = {}  # by the name under which each is remembered
        self._install(registry.FIRST_FEATURES)
        self.load_icons()
        self.toolbar = self._make_toolbar()
        self._show_panel_buttons()
        self._lay_out()
        session.changed.connect(commands.refresh)
        session.viewer.image_changed.connect(self._wait_for_first_image)
        session.viewer.options_changed.connect(self._show_panel_buttons)
        self.drawer.toggled.connect(commands.refresh)
        self.canvas.menu_wanted.connect(self._show_point_menu)

    @property
    def is_settled(self) -> bool:
        """Whether all that belongs on screen has arrived."""
        parts = (self.session.viewer, self.images, self.landmarks, self.drawer)
        return self.is_open and all(part.is_settled for part in parts)

    def load_icons(self) -> None:
        """Draw the commands' icons in the colours of the present theme."""
        for command in self.commands.by_id.values():
            if command.icon:
                self.commands.actions[command.id].setIcon(icon(command.icon))

    def stop(self) -> None:
        """Remember the layout, let a running save end, and close the data set."""
        self._finish_later.stop()
        self.preloader.stop()
        for stop in self.context.closing:
            stop()
        for name, splitter in self._splitters.items():
            if all(splitter.sizes()):  # a hidden part has no size to remember
                remember(f"splitters/{name}", splitter.saveState())
        remember_layers(self.session.scene.options)
        if not is_demo(self.session.workspace.path):
            remember_view(self.session.scene.options.view)
        self.saver.wait()
        self.images.stop()
        self.session.close()

    # Features

    def _wait_for_first_image(self) -> None:
        if not self.session.scene.is_loading:
            self.session.viewer.image_changed.disconnect(self._wait_for_first_image)
            self._finish_later.request()

    def _finish_opening(self) -> None:
        from landmark_studio.gui.features.files.opening_notices import tell_about_files

        self.session.predictor.train()
        self._install(registry.LATER_FEATURES)
        self.is_open = True
        self.preloader.start()
        self.opened.emit()
        tell_about_files(self.context)

    def _install(self, features: Sequence[str]) -> None:
        for name in features:
            self.context.get(registry.load(name))  # which does nothing the second time

    def _build_panel(self, spec: PanelSpec) -> QWidget:
        # Panels rely on the features, and may be opened while the first image loads.
        self._install(registry.LATER_FEATURES)
        return self.context.get(registry.load(spec.widget))

    # Layout

    def _make_toolbar(self) -> QToolBar:
        toolbar = QToolBar(iconSize=QSize(18, 18))
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar.setFixedHeight(max(34, self.fontMetrics().height() + 16))
        self._add_actions(toolbar, [*TOOLBAR, [f"view-{view}" for view in View], ()])
        return toolbar

    def _show_panel_buttons(self) -> None:
        """End the toolbar with the buttons of the present view's panels."""
        view = self.session.scene.options.view
        for spec in registry.PANELS:
            action = self.commands.actions[f"panel-{spec.id}"]
            if not spec.icon or spec.view is not view:
                self.toolbar.removeAction(action)
            elif action not in self.toolbar.actions():
                self.toolbar.addAction(action)

    def _show_point_menu(self, position: QPointF) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._add_actions(menu, POINT_MENU)
        menu.popup(position.toPoint())

    def _add_actions(self, widget: QToolBar | QMenu, groups: Sequence[Sequence[str]]) -> None:
        for index, group in enumerate(groups):
            if index > 0:
                widget.addSeparator()
            for command_id in group:
                widget.addAction(self.commands.actions[command_id])

    def _lay_out(self) -> None:
        across = Qt.Orientation.Horizontal
        down = Qt.Orientation.Vertical
        side = QWidget()
        side.setLayout(column(self.layers, self.landmarks, self.why))
        stage = column(self.canvas, self.context.under_canvas)
        stage.setSpacing(0)
        stage.setStretchFactor(self.canvas, 1)
        middle = QWidget()
        middle.setLayout(stage)
        top = self._split("images", across, {self.images: 215, middle: 800}, grows=middle)
        left = self._split("drawer", down, {top: 400, self.drawer: 260}, grows=top)
        whole = self._split("side", across, {left: 1000, side: 350}, grows=left)
        layout = column(self.toolbar, whole, self.status)
        if is_demo(self.session.workspace.path):
            guide = self.context.get(registry.load(registry.GUIDE))
            self.opened.connect(guide.progress.changed)
            layout.insertWidget(1, guide)
        layout.setSpacing(0)
        layout.setStretchFactor(whole, 1)
        self.setLayout(layout)

    def _split(
        self, name: str, along: Qt.Orientation, sizes: dict[QWidget, int], grows: QWidget
    ) -> QSplitter:
        """Put widgets into a splitter, at their remembered sizes or else at `sizes`."""
        splitter = QSplitter(along, childrenCollapsible=False, handleWidth=3)
        for widget in sizes:
            splitter.addWidget(widget)
        splitter.setStretchFactor(splitter.indexOf(grows), 1)
        splitter.setSizes(list(sizes.values()))
        splitter.restoreState(recall(f"splitters/{name}", QByteArray()))
        self._splitters[name] = splitter
        return splitter
