"""BioID's .eye files: a comment, then the subject's left and right eye."""

from itertools import islice

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Record, Shape, Style
from landmark_studio.formats.syntax.text import Text
from landmark_studio.labels import builtin_scheme
from landmark_studio.support.errors import StudioError


class Eye(FilePerImage):
    format, title, suffixes = "eye", "BioID .eye", (".eye",)
    style = Style(0)

    def use_count(self, count: int) -> None:
        if count != 2:
            raise StudioError(f"{self.path}: a .eye file holds 2 points, not {count}")
        if len(self.scheme) != 2:
            self.scheme = builtin_scheme("bioid-eyes")

    def parse(self, text: Text) -> list[Record]:
        lines = list(islice(text.lines(("#", "LX", "lx")), 2))
        words = [word for line in lines for word in text.words(line)]
        if len(words) != 4:
            raise text.error(lines[0][0] if lines else 0, "expected four numbers: LX LY RX RY")
        return [Record.of(text, lines[0], [words[:2], words[2:]])]

    def render(self, image: str, shapes: list[Shape]) -> str:
        numbers = (word for point in shapes[0].points for word in point[:2])
        return "#LX\tLY\tRX\tRY\n" + "\t".join(numbers) + "\n"
