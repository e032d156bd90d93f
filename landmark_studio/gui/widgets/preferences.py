"""What the window remembers from one run to the next."""

from typing import Any

from PySide6.QtCore import QSettings

from landmark_studio.support.directories import data_directory

VERSION = 1
RECENT_COUNT = 10


def _settings() -> QSettings:
    return QSettings(str(data_directory() / "window.ini"), QSettings.Format.IniFormat)


def recall(name: str, default: Any) -> Any:
    """The stored value, as the type of `default`."""
    settings = _settings()
    return settings.value(name, default, type(default)) if settings.contains(name) else default


def remember(name: str, value: Any) -> None:
    settings = _settings()
    settings.setValue("version", VERSION)
    settings.setValue(name, value)


def remember_recent(path: str) -> None:
    others = [other for other in recall("recent", []) if other != path]
    remember("recent", [path, *others][:RECENT_COUNT])
