"""The layer switches, which are also the legend, and how heatmap and picture are shown."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QCheckBox, QFormLayout, QGridLayout, QWidget

from landmark_studio.gui.canvas.markers import marker_pixmap
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import checkbox, choice, column, heading, row, slider
from landmark_studio.gui.widgets.theme import CANVAS, STYLES, Style

ALWAYS_LISTED = ("labels", "joint", "mlll", "bilbo", "troll", "box", "regions", "ellipses")
SWATCH = 18


def swatch(style: Style) -> QIcon:
    """The layer's marker on the canvas's ground."""
    marker = marker_pixmap(style, 4.5, 2.0)
    pixmap = QPixmap(2 * SWATCH, 2 * SWATCH)
    pixmap.setDevicePixelRatio(2)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(CANVAS)
        painter.drawRoundedRect(0, 0, SWATCH, SWATCH, 4, 4)
        inset = (SWATCH - marker.width() // 2) // 2
        painter.drawPixmap(inset, inset, marker)
    return QIcon(pixmap)


class LayersPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(2)
        self.switches: dict[str, QCheckBox] = {}
        for layer in ALWAYS_LISTED:
            self.add_switch(layer, STYLES[layer])
        self.switches["heatmap"] = checkbox("Heatmap", partial(session.show_layer, "heatmap"))
        self.heat_of = choice(
            "Heatmap of the selected landmarks, or of all",
            {"Selected": False, "All points": True},
            lambda of_all: session.set_view(heat_of_all=of_all),
        )
        self.heat_kind = choice(
            "What the heatmap shows",
            {kind.title(): kind for kind in ("likelihood", "prior", "posterior")},
            lambda kind: session.set_view(heat_kind=kind),
        )
        self.opacity = slider(
            "Heatmap opacity", 5, 100, 60, lambda v: session.set_view(heat_opacity=v / 100)
        )
        self.brightness = slider("Brightness", -100, 100, 0, partial(self._set_tone, "brightness"))
        self.contrast = slider("Contrast", -100, 100, 0, partial(self._set_tone, "contrast"))
        form = QFormLayout(verticalSpacing=4)
        self.switches["heatmap"].setMinimumHeight(self.heat_of.sizeHint().height())
        form.addRow(self.switches["heatmap"], row(self.heat_of, self.heat_kind))
        form.addRow("Opacity", self.opacity)
        form.addRow("Brightness", self.brightness)
        form.addRow("Contrast", self.contrast)
        self.setLayout(column(heading("Layers"), self._grid, form, margin=8))
        session.view_changed.connect(self._follow)
        self._follow()

    def add_switch(self, layer: str, style: Style) -> None:
        if layer in self.switches:
            return
        switch = checkbox(style.title, partial(self._session.show_layer, layer))
        switch.setIcon(swatch(style))
        switch.setChecked(layer in self._session.view.layers)
        switch.setIconSize(QSize(SWATCH, SWATCH))
        self._grid.addWidget(switch, *divmod(self._grid.count(), 2))
        self.switches[layer] = switch

    def _set_tone(self, name: str, value: int) -> None:
        self._session.set_view(tone=replace(self._session.view.tone, **{name: value / 100}))

    def _follow(self) -> None:
        view = self._session.view
        for layer in sorted(view.layers & (STYLES.keys() - self.switches.keys())):
            self.add_switch(layer, STYLES[layer])  # a rarer method, switched on in the View menu
        for layer, switch in self.switches.items():
            switch.setChecked(layer in view.layers)
        self.heat_of.setCurrentIndex(view.heat_of_all)
        self.heat_kind.setCurrentIndex(self.heat_kind.findData(view.heat_kind))
        sliders = {
            self.opacity: view.heat_opacity,
            self.brightness: view.tone.brightness,
            self.contrast: view.tone.contrast,
        }
        for widget, value in sliders.items():
            with QSignalBlocker(widget):
                widget.setValue(round(value * 100))
