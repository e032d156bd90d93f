"""Plots in the window's colours. pyqtgraph is slow to import, so only panels import this."""

import html

import PySide6.QtWidgets  # noqa: F401  (first, so that pyqtgraph takes this binding)

# isort: split
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES

pg.setConfigOptions(antialias=True, imageAxisOrder="row-major")


class Plot(pg.PlotWidget):
    """A plot that follows the theme, and has no zoom, menu or keyboard focus of its own.

    `name` is what a screen reader calls it.
    """

    def __init__(self, name: str, x_label: str = "", y_label: str = "") -> None:
        super().__init__(enableMenu=False)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(160, 100)
        self.plotItem.setMouseEnabled(False, False)
        self.plotItem.hideButtons()
        self.plotItem.setContentsMargins(2, 6, 8, 2)
        for side in ("bottom", "left"):
            self.plotItem.getAxis(side).enableAutoSIPrefix(False)
        self.set_labels(x_label, y_label)
        self.follow_palette()

    def set_labels(self, x_label: str, y_label: str) -> None:
        for side, text in (("bottom", x_label), ("left", y_label)):
            self.plotItem.getAxis(side).setLabel(html.escape(text))

    def follow_palette(self) -> None:
        """Take the colours of the theme. A subclass extends this to recolour what it has drawn."""
        palette = QApplication.palette()
        self.setBackground(palette.base().color())
        for side in ("bottom", "left"):
            axis = self.plotItem.getAxis(side)
            axis.setPen(palette.color(QPalette.ColorRole.PlaceholderText))
            axis.setTextPen(palette.color(QPalette.ColorRole.PlaceholderText))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        is_built = vars(self).get("plotItem")  # Qt sends events while pyqtgraph still constructs
        if event.type() == QEvent.Type.PaletteChange and is_built:
            self.follow_palette()


def layer_colour(layer: str) -> QColor:
    """Return a layer's colour on the canvas, darkened if the plot's background is light."""
    colour = QColor(LAYER_STYLES[layer].colour)
    palette = QApplication.palette()
    is_dark_theme = palette.base().color().lightness() < 128
    if is_dark_theme:
        return colour
    return palette.text().color() if colour == QColor("white") else colour.darker(130)
