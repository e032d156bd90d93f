"""The window's colours: neutral surfaces with one accent, in a light and a dark theme."""

from enum import StrEnum
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from landmark_studio.gui.widgets.preferences import recall

ACCENT = QColor("#2f74e0")
WARNING = QColor("#d9730d")
ERROR = QColor("#e0483e")
CANVAS = QColor("#17181b")  # dark in both themes, so that the image is the brightest thing


class Theme(StrEnum):
    """The user's choice of colours. SYSTEM follows the desktop."""

    SYSTEM = "system"
    LIGHT = "light"
    DARK = "dark"


class _Shades(NamedTuple):
    light: str
    dark: str


_Role = QPalette.ColorRole
_TEXT = _Shades("#1d2026", "#e4e6ea")
_DISABLED_TEXT = _Shades("#a0a5ae", "#6f747e")
_CHECK_BOX_BORDER = _Shades("#d3d6dc", "#a0a5ae")
_PROGRESS_GROOVE = _Shades("#d3d6dc", "#4d515a")
_SHADES = {
    _Role.Window: _Shades("#f3f4f6", "#232529"),
    _Role.Base: _Shades("#ffffff", "#1c1d21"),
    _Role.AlternateBase: _Shades("#f7f8fa", "#212226"),
    _Role.Button: _Shades("#fbfbfc", "#32353b"),
    _Role.Light: _Shades("#ffffff", "#41444b"),
    _Role.Midlight: _Shades("#e6e8ec", "#34373d"),
    _Role.Mid: _Shades("#d3d6dc", "#3b3e45"),
    _Role.Dark: _Shades("#b4b8c0", "#141518"),
    _Role.ToolTipBase: _Shades("#ffffff", "#32353b"),
    _Role.PlaceholderText: _Shades("#666c78", "#9aa0ab"),
    _Role.Link: _Shades("#1f5fc4", "#7db0ff"),
    _Role.HighlightedText: _Shades("#ffffff", "#ffffff"),
    _Role.WindowText: _TEXT,
    _Role.Text: _TEXT,
    _Role.ButtonText: _TEXT,
    _Role.ToolTipText: _TEXT,
}


def stored_theme() -> Theme:
    """Return the theme that the user chose last."""
    try:
        return Theme(recall("theme", Theme.SYSTEM.value))
    except ValueError:
        return Theme.SYSTEM


def apply_theme(theme: Theme) -> None:
    """Recolour the whole application."""
    if theme is Theme.SYSTEM:
        is_dark = QGuiApplication.styleHints().colorScheme() != Qt.ColorScheme.Light
    else:
        is_dark = theme is Theme.DARK

    def colour(shades: _Shades) -> QColor:
        return QColor(shades.dark if is_dark else shades.light)

    palette = QPalette(colour(_SHADES[_Role.Button]), colour(_SHADES[_Role.Window]))
    for role, shades in _SHADES.items():
        palette.setColor(role, colour(shades))
    for role in (_Role.Highlight, _Role.Accent):
        palette.setColor(role, ACCENT)
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, colour(_DISABLED_TEXT))
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("fusion")
    QApplication.setPalette(palette)
    # Qt derives these two from the window's colour, which would hide them in the dark theme.
    _override(palette, "QCheckBox", _Role.Window, colour(_CHECK_BOX_BORDER))
    _override(palette, "QProgressBar", _Role.Base, colour(_PROGRESS_GROOVE))


def _override(palette: QPalette, widget_class: str, role: _Role, colour: QColor) -> None:
    special = QPalette(palette)
    special.setColor(role, colour)
    # PySide's stubs ask for bytes, but it takes only a string.
    QApplication.setPalette(special, widget_class)  # type: ignore[arg-type]


def translucent(colour: QColor | str, alpha: int) -> QColor:
    """Return the colour with an opacity from 0 to 255."""
    result = QColor(colour)
    result.setAlpha(alpha)
    return result
