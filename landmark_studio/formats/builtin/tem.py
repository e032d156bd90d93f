"""WebMorph and Psychomorph templates: a count, x y lines, then the curves to draw."""

from itertools import islice, pairwise

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.syntax.text import Text
from landmark_studio.support.limits import MAX_POINTS


class Tem(FilePerImage):
    format, title, suffixes = "tem", "WebMorph .tem", (".tem",)

    def survey(self) -> None:
        super().survey()
        for (record,) in self.sample(self.parse, most=1):
            if len(record.cells) == len(self.scheme):
                self.use_edges(_edges(record))

    def parse(self, text: Text) -> list[Record]:
        lines = text.lines("#")
        first = next(lines, (0, 0))
        count = text.count(first)
        rows = list(islice(lines, count))
        if len(rows) < count or not count:
            raise text.error(first[0], f"{count} points are stated, but {len(rows)} follow")
        after = next(lines, None)
        if after and len(text.words(after)) > 1:
            raise text.error(after[0], f"more than the {count} stated points follow")
        return [Record.of(text, (first[0], rows[-1][1]), [text.pair(row) for row in rows])]

    def render(self, image: str, shapes: list[Shape]) -> str:
        rows = "".join(f"{x}\t{y}\n" for x, y, _ in shapes[0].points)
        curves = "".join(f"0\n2\n{a} {b}\n" for a, b in self.scheme.edges)
        return f"{len(self.scheme)}\n{rows}{len(self.scheme.edges)}\n{curves}"


def _edges(record: Record) -> list[tuple[int, int]]:
    """After their count, each curve has three lines: closed or not, length, and its points."""
    text = record.text
    lines = text.lines("#", (record.span[1], len(text.string)))
    curves = (text[line].split() for line in islice(lines, 3, 3 * MAX_POINTS, 3))
    return [
        (int(a), int(b))
        for curve in curves
        for a, b in pairwise(curve)
        if a.isdecimal() and b.isdecimal() and len(a + b) < 12
    ]
