"""The plug-in that the manual of release 0.1 shows. It must keep working as it stands."""

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Record


class Xy(FilePerImage):
    format, title, suffixes = "xy", "XY", (".xy",)

    def parse(self, text):
        return [Record.of(text, (0, 0), [text.pair(line) for line in text.lines()])]

    def render(self, image, shapes):
        return "".join(f"{x} {y}\n" for x, y, _ in shapes[0].points)
