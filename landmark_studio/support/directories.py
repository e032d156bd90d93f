"""Where the program keeps its own files. `LANDMARK_STUDIO_HOME` moves them all."""

import os
from hashlib import blake2b
from pathlib import Path

import platformdirs

APP = "landmark-studio"


def cache_directory() -> Path:
    """For what can be made again."""
    return _directory("cache", platformdirs.user_cache_path(APP, appauthor=False))


def data_directory() -> Path:
    """For choices, logs, the demo, and the journals of read-only data sets."""
    return _directory("data", platformdirs.user_data_path(APP, appauthor=False))


def name_for(path: Path) -> str:
    """A file name that stands for `path` in these directories."""
    return blake2b(os.fsencode(os.path.normcase(path.resolve())), digest_size=10).hexdigest()


def _directory(name: str, default: Path) -> Path:
    home = os.environ.get("LANDMARK_STUDIO_HOME")
    path = Path(home, name) if home else default
    path.mkdir(parents=True, exist_ok=True)
    return path
