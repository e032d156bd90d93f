"""Colours: a neutral frame with one accent, in light and dark, and the look of each layer."""

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from landmark_studio.locate import METHOD_BY_NAME

ACCENT = QColor("#2f74e0")
WARNING = QColor("#d9730d")
ERROR = QColor("#e0483e")
CANVAS = QColor("#17181b")  # dark in both themes, so that the picture is the brightest thing


@dataclass(frozen=True)
class Style:
    title: str
    colour: str
    marker: str


_LISTED_FIRST = ("joint", "mlll", "bilbo", "troll")
_METHODS_SHOWN = [(name, METHOD_BY_NAME[name]) for name in (*_LISTED_FIRST, *METHOD_BY_NAME)]

STYLES = {
    "labels": Style("Labels", "#2ee6a8", "circle"),
    "proposals": Style("Proposals", "#ffffff", "dashed"),
    **{name: Style(each.title, each.colour, each.marker) for name, each in _METHODS_SHOWN},
    "box": Style("Object box", "#d8d8d8", "box"),
    "regions": Style("Search regions", "#f5a623", "region"),
    "ellipses": Style("Uncertainty", "#ffffff", "ellipse"),
}

_Role = QPalette.ColorRole
_COLOURS = {  # light, dark
    _Role.Window: ("#f3f4f6", "#232529"),
    _Role.Base: ("#ffffff", "#1c1d21"),
    _Role.AlternateBase: ("#f7f8fa", "#212226"),
    _Role.Button: ("#fbfbfc", "#32353b"),
    _Role.Light: ("#ffffff", "#41444b"),
    _Role.Midlight: ("#e6e8ec", "#34373d"),
    _Role.Mid: ("#d3d6dc", "#3b3e45"),
    _Role.Dark: ("#b4b8c0", "#141518"),
    _Role.ToolTipBase: ("#ffffff", "#32353b"),
    _Role.PlaceholderText: ("#666c78", "#9aa0ab"),
    _Role.Link: ("#1f5fc4", "#7db0ff"),
    _Role.HighlightedText: ("#ffffff", "#ffffff"),
    **dict.fromkeys(
        (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText), ("#1d2026", "#e4e6ea")
    ),
}


def apply_theme(name: str) -> None:
    """`name` is "light", "dark" or "system"."""
    system_is_light = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Light
    dark = name == "dark" or (name == "system" and not system_is_light)
    palette = QPalette(QColor(_COLOURS[_Role.Button][dark]), QColor(_COLOURS[_Role.Window][dark]))
    for role, colours in _COLOURS.items():
        palette.setColor(role, QColor(colours[dark]))
    for role in (_Role.Highlight, _Role.Accent):
        palette.setColor(role, ACCENT)
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(
            QPalette.ColorGroup.Disabled, role, QColor("#6f747e" if dark else "#a0a5ae")
        )
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("fusion")
    QApplication.setPalette(palette)
    # Fusion derives a check box's frame from the window colour, which hides it in the dark.
    boxes = QPalette(palette)
    boxes.setColor(_Role.Window, QColor("#a0a5ae" if dark else "#d3d6dc"))
    QApplication.setPalette(boxes, "QCheckBox")  # type: ignore[arg-type]
    bars = QPalette(palette)  # whose empty part would be as dark as the window
    bars.setColor(_Role.Base, QColor("#4d515a" if dark else "#d3d6dc"))
    QApplication.setPalette(bars, "QProgressBar")  # type: ignore[arg-type]
