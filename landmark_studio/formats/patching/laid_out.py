"""The base of formats whose files need not say which way y counts, or in what units."""

from pathlib import Path

from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.record import Frame, Style
from landmark_studio.formats.source import OpenOptions
from landmark_studio.formats.table_layout import checked_layout

_FRACTIONS = Style(decimals=6)


class LaidOutFormat(PatchingSource):
    """A format that is read and written by the user's `layout`."""

    def __init__(self, path: Path, options: OpenOptions) -> None:
        super().__init__(path, options)
        self.layout = checked_layout(options.layout, path)
        if self.layout.units == "fractions":
            self.style = _FRACTIONS

    def frame(self, image: str) -> Frame:
        return self.layout.coordinate_frame(self.origin, lambda: self.reference(image).size())
