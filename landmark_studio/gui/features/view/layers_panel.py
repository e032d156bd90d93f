"""The layer switches, which are also the legend, and the sliders for heatmap and image."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QCheckBox, QFormLayout, QGridLayout, QWidget

from landmark_studio.gui.canvas.markers import marker_pixmap
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.session.display import HeatmapKind
from landmark_studio.gui.session.pyramid import Tone
from landmark_studio.gui.widgets.controls import checkbox, choice, column, heading, row, slider
from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES, RARE_METHODS, LayerStyle
from landmark_studio.gui.widgets.theme import CANVAS

SWATCH_SIDE = 18
SWATCH_PIXEL_RATIO = 2  # sharp on high-density screens too
SWITCH_COLUMNS = 2
PERCENT = 100  # notches of a slider to one unit of its value


class LayersPanel(QWidget):
    """The panel at the top right of the window, which shows and sets the display options."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        viewer = context.session.viewer
        self._viewer = viewer
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(2)
        self.switches: dict[str, QCheckBox] = {}  # by layer
        for layer, style in LAYER_STYLES.items():
            if layer not in RARE_METHODS:
                self.add_switch(layer, style)
        self.switches["heatmap"] = checkbox("Heatmap", partial(viewer.show_layer, "heatmap"))
        self.heatmap_of = choice(
            "Heatmap of the selected landmarks, or of all",
            {"Selected": False, "All points": True},
            lambda of_all: viewer.set_options(heatmap_of_all=of_all),
        )
        self.heatmap_kind = choice(
            "What the heatmap shows",
            {kind.value.title(): kind.value for kind in HeatmapKind},
            lambda kind: viewer.set_options(heatmap_kind=HeatmapKind(kind)),
        )
        self.opacity = slider("Heatmap opacity", 5, PERCENT, 60, self._set_opacity)
        self.brightness = slider("Brightness", -PERCENT, PERCENT, 0, self._set_tone)
        self.contrast = slider("Contrast", -PERCENT, PERCENT, 0, self._set_tone)
        form = QFormLayout(verticalSpacing=4)
        self.switches["heatmap"].setMinimumHeight(self.heatmap_of.sizeHint().height())
        form.addRow(self.switches["heatmap"], row(self.heatmap_of, self.heatmap_kind))
        form.addRow("Opacity", self.opacity)
        form.addRow("Brightness", self.brightness)
        form.addRow("Contrast", self.contrast)
        self.setLayout(column(heading("Layers"), self._grid, form, margin=8))
        viewer.options_changed.connect(self._refresh)
        self._refresh()

    def add_switch(self, layer: str, style: LayerStyle) -> None:
        """List a layer, unless it is listed already."""
        if layer in self.switches:
            return
        switch = checkbox(style.title, partial(self._viewer.show_layer, layer))
        switch.setIcon(_swatch(style))
        switch.setChecked(layer in self._viewer.scene.options.layers)
        switch.setIconSize(QSize(SWATCH_SIDE, SWATCH_SIDE))
        self._grid.addWidget(switch, *divmod(self._grid.count(), SWITCH_COLUMNS))
        self.switches[layer] = switch

    def _set_opacity(self, notch: int) -> None:
        self._viewer.set_options(heatmap_opacity=notch / PERCENT)

    def _set_tone(self, _notch: int) -> None:
        tone = Tone(self.brightness.value() / PERCENT, self.contrast.value() / PERCENT)
        self._viewer.set_options(tone=tone)

    def _refresh(self) -> None:
        options = self._viewer.scene.options
        for layer in sorted(options.layers & LAYER_STYLES.keys()):
            self.add_switch(layer, LAYER_STYLES[layer])  # a rare method, switched on elsewhere
        for layer, switch in self.switches.items():
            switch.setChecked(layer in options.layers)
        self.heatmap_of.setCurrentIndex(self.heatmap_of.findData(options.heatmap_of_all))
        self.heatmap_kind.setCurrentIndex(self.heatmap_kind.findData(options.heatmap_kind.value))
        values = {
            self.opacity: options.heatmap_opacity,
            self.brightness: options.tone.brightness,
            self.contrast: options.tone.contrast,
        }
        for widget, value in values.items():
            with QSignalBlocker(widget):
                widget.setValue(round(value * PERCENT))


def _swatch(style: LayerStyle) -> QIcon:
    """Return a layer's marker on the canvas's background."""
    marker = marker_pixmap(style, 4.5, SWATCH_PIXEL_RATIO)
    pixmap = QPixmap(SWATCH_PIXEL_RATIO * SWATCH_SIDE, SWATCH_PIXEL_RATIO * SWATCH_SIDE)
    pixmap.setDevicePixelRatio(SWATCH_PIXEL_RATIO)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(CANVAS)
        painter.drawRoundedRect(0, 0, SWATCH_SIDE, SWATCH_SIDE, 4, 4)
        inset = (SWATCH_SIDE - marker.width() // SWATCH_PIXEL_RATIO) // 2
        painter.drawPixmap(inset, inset, marker)
    return QIcon(pixmap)
