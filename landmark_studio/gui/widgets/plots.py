"""Plots in the window's colours. pyqtgraph is slow to import, so only panels import this."""

import html

import PySide6.QtWidgets  # noqa: F401  (first, so that pyqtgraph takes this binding)

# isort: split
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from landmark_studio.gui.widgets.theme import STYLES

pg.setConfigOptions(antialias=True, imageAxisOrder="row-major")


class Plot(pg.PlotWidget):
    """Still, without menus, and leaving the keys with the canvas. `name` is for screen readers."""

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
        """Called when the theme changes. Extend it to recolour what was drawn."""
        palette = QApplication.palette()
        self.setBackground(palette.base().color())
        for side in ("bottom", "left"):
            axis = self.plotItem.getAxis(side)
            axis.setPen(palette.color(QPalette.ColorRole.PlaceholderText))
            axis.setTextPen(palette.color(QPalette.ColorRole.PlaceholderText))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and vars(self).get("plotItem"):
            self.follow_palette()


def layer_colour(layer: str) -> QColor:
    """The canvas's colour for a method, darkened where the background is light."""
    colour, palette = QColor(STYLES[layer].colour), QApplication.palette()
    if palette.base().color().lightness() < 128:
        return colour
    return palette.text().color() if colour == QColor("white") else colour.darker(130)
