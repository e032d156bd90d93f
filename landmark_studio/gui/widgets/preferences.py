"""What the window remembers from one run to the next."""

from typing import Any

from PySide6.QtCore import QSettings

from landmark_studio.support.directories import data_directory

VERSION = 1  # of the layout of the settings file
RECENT_COUNT = 10


def _settings() -> QSettings:
    return QSettings(str(data_directory() / "window.ini"), QSettings.Format.IniFormat)


def recall(name: str, default: Any) -> Any:
    """Return the value stored under a name, converted to the type of `default`, or else that."""
    settings = _settings()
    return settings.value(name, default, type(default)) if settings.contains(name) else default


def remember(name: str, value: Any) -> None:
    """Store a value for this and later runs."""
    settings = _settings()
    settings.setValue("version", VERSION)
    settings.setValue(name, value)


def remember_recent(path: str) -> None:
    """Put a data set at the top of the list of those opened recently."""
    others = [other for other in recall("recent", []) if other != path]
    remember("recent", [path, *others][:RECENT_COUNT])
