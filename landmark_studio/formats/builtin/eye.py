"""BioID's .eye files: a comment, then x and y of the subject's left eye and right eye."""

from itertools import islice

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Record, Shape, Style
from landmark_studio.formats.syntax.text import Text
from landmark_studio.labels import Scheme, builtin_scheme

_HEADING_STARTS = ("#", "LX", "lx")


class Eye(FilePerImage):
    format = "eye"
    title = "BioID .eye"
    suffixes = (".eye",)
    style = Style(decimals=0)
    file_noun = "a .eye file"

    point_count = 2

    def default_scheme(self, count: int) -> Scheme:
        return builtin_scheme("bioid-eyes")

    def parse(self, text: Text) -> list[Record]:
        lines = list(islice(text.lines(_HEADING_STARTS), 2))  # the eyes may have a line each
        words = [word for line in lines for word in text.words(line)]
        if len(words) != 4:
            position = lines[0][0] if lines else 0
            raise text.error(position, "expected four numbers: LX LY RX RY")
        return [Record.of(text, lines[0], [words[:2], words[2:]])]

    def render(self, image: str, shapes: list[Shape]) -> str:
        left, right = shapes[0].points
        return f"#LX\tLY\tRX\tRY\n{left.x}\t{left.y}\t{right.x}\t{right.y}\n"
