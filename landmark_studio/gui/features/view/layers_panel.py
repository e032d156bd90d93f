"""The layer switches, which are also the legend, and the sliders for heatmap and image."""

from functools import partial

from PySide6.QtCore import QRect, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QPainter
from PySide6.QtWidgets import QCheckBox, QFormLayout, QGridLayout, QWidget

from landmark_studio.gui.canvas.heatmap import colour_scale
from landmark_studio.gui.canvas.markers import blank_pixmap, marker_pixmap
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.view.tone import PERCENT, ToneSliders
from landmark_studio.gui.session.display import DEFAULT_LAYERS, HeatmapKind
from landmark_studio.gui.widgets.controls import (
    checkbox,
    choice,
    column,
    heading,
    row,
    slider,
    tooltip,
)
from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES, LayerStyle
from landmark_studio.gui.widgets.theme import CANVAS
from landmark_studio.gui.widgets.views import View

SWATCH_SIDE = 18
SWATCH_PIXEL_RATIO = 2  # sharp on high-density screens too
SWITCH_COLUMNS = 2
SHORT_TITLE_WIDTH = 115  # pixels; a longer title gets a whole row
TITLE_WIDTH = 280  # pixels, so that a long title does not widen the side of the window

# The switches that a view lists although they start off. The View menu has them all.
OFFERED_LAYERS: dict[View, set[str]] = {
    View.CORRECT: {"names"},
    View.COMPARE: {"ellipses", "names"},
    View.DEBUG: {"ellipses", "names"},
}
HEATMAP_MEANINGS = {
    HeatmapKind.LIKELIHOOD: "How much each place looks like the landmark",
    HeatmapKind.PRIOR: "How often the landmark lies there",
    HeatmapKind.POSTERIOR: "Both together",
}


class LayersPanel(QWidget):
    """The panel at the top right of the window, which shows and sets the display options."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        viewer = context.session.viewer
        self._viewer = viewer
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(2)
        self._view: View | None = None  # that the switches are listed for
        self._listed: list[str] = []
        self.switches: dict[str, QCheckBox] = {}  # by layer
        for layer, style in LAYER_STYLES.items():
            self._make_switch(layer, style)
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
        for index, kind in enumerate(HeatmapKind):
            self.heatmap_kind.setItemData(
                index, HEATMAP_MEANINGS[kind], Qt.ItemDataRole.ToolTipRole
            )
        self._heatmap_choices = row(self.heatmap_of, self.heatmap_kind)
        self._form = QFormLayout(verticalSpacing=4)
        self._form.addRow("Heatmap of", self._heatmap_choices)
        self._form.addRow("Opacity", self.opacity)
        self.tone = ToneSliders(viewer, self._form)
        self.setLayout(column(heading("Layers"), self._grid, self._form, margin=8))
        viewer.options_changed.connect(self._refresh)
        self._refresh()

    def add_switch(self, layer: str, style: LayerStyle) -> None:
        """List a feature's own layer in every view, unless it is listed already."""
        if layer not in self.switches:
            self._make_switch(layer, style)
            self._list([*self._listed, layer])

    def remove_switch(self, layer: str) -> None:
        """Take back `add_switch`."""
        if layer in self.switches:
            self._list([other for other in self._listed if other != layer])
            self.switches.pop(layer).deleteLater()

    def _make_switch(self, layer: str, style: LayerStyle) -> None:
        title = self.fontMetrics().elidedText(
            style.title, Qt.TextElideMode.ElideMiddle, TITLE_WIDTH
        )
        switch = checkbox(title.replace("&", "&&"), partial(self._viewer.show_layer, layer))
        switch.setParent(self)
        switch.hide()
        switch.setIcon(_swatch(style))
        switch.setChecked(layer in self._viewer.scene.options.layers)
        switch.setIconSize(QSize(SWATCH_SIDE, SWATCH_SIDE))
        switch.setToolTip(tooltip(f"{style.title}\n{style.about}".strip()))
        self.switches[layer] = switch

    def _list(self, layers: list[str]) -> None:
        """Show the switches of these layers, and no others."""
        if layers == self._listed:
            return
        for layer in self._listed:
            self._grid.removeWidget(self.switches[layer])
            self.switches[layer].hide()
        self._listed = layers
        cell = 0
        for layer in layers:
            switch = self.switches[layer]
            span = 1
            if self.fontMetrics().horizontalAdvance(switch.text()) > SHORT_TITLE_WIDTH:
                span = SWITCH_COLUMNS
                cell += -cell % SWITCH_COLUMNS  # on to the start of a row
            self._grid.addWidget(switch, *divmod(cell, SWITCH_COLUMNS), 1, span)
            switch.show()
            cell += span

    def _set_opacity(self, notch: int) -> None:
        self._viewer.set_options(heatmap_opacity=notch / PERCENT)

    def _refresh(self) -> None:
        options = self._viewer.scene.options
        wanted = options.layers | DEFAULT_LAYERS[options.view] | OFFERED_LAYERS[options.view]
        if options.view is self._view:  # a switch must not vanish as it is clicked
            wanted = wanted.union(self._listed)
        self._view = options.view
        self._list([name for name in self.switches if name in wanted or name not in LAYER_STYLES])
        self._form.setRowVisible(self._heatmap_choices, "heatmap" in options.layers)
        self._form.setRowVisible(self.opacity, "heatmap" in options.layers)
        for layer, switch in self.switches.items():
            switch.setChecked(layer in options.layers)
        self.heatmap_of.setCurrentIndex(self.heatmap_of.findData(options.heatmap_of_all))
        self.heatmap_kind.setCurrentIndex(self.heatmap_kind.findData(options.heatmap_kind.value))
        with QSignalBlocker(self.opacity):
            self.opacity.setValue(round(options.heatmap_opacity * PERCENT))


def _swatch(style: LayerStyle) -> QIcon:
    """Return a layer's marker on the canvas's background."""
    marker = marker_pixmap(style, 4.5, SWATCH_PIXEL_RATIO)
    pixmap = blank_pixmap(QSize(SWATCH_SIDE, SWATCH_SIDE), SWATCH_PIXEL_RATIO)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(CANVAS)
        painter.drawRoundedRect(0, 0, SWATCH_SIDE, SWATCH_SIDE, 4, 4)
        inset = (SWATCH_SIDE - marker.width() // SWATCH_PIXEL_RATIO) // 2
        if style.marker == "scale":
            painter.drawImage(QRect(3, 5, SWATCH_SIDE - 6, SWATCH_SIDE - 10), colour_scale())
        elif style.marker == "letter":
            painter.setPen(style.colour)
            painter.drawText(0, 0, SWATCH_SIDE, SWATCH_SIDE, Qt.AlignmentFlag.AlignCenter, "A")
        else:
            painter.drawPixmap(inset, inset, marker)
    return QIcon(pixmap)
