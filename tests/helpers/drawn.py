"""Images for samples that have no files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from landmark_studio.media.reference import ImageReference


@dataclass(frozen=True, eq=False)
class Drawn(ImageReference):
    """An image that a function makes each time it is asked for."""

    draw: Callable | None
    path: Path | None = None

    def pixels(self):
        return self.draw()

    def fingerprint(self):
        return repr(self.draw)


NEVER_READ = Drawn(None)
"""An image that fails if anything reads it."""
