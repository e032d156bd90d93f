"""WebMorph and Psychomorph templates: a count, a line of x and y for each point, then curves."""

from itertools import islice, pairwise

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.syntax.text import Text, is_small_number
from landmark_studio.support.limits import MAX_POINTS

_LINES_PER_CURVE = 3  # whether it is closed, its length, and the indices of its points


class Tem(FilePerImage):
    format = "tem"
    title = "WebMorph .tem"
    suffixes = (".tem",)

    def survey(self) -> None:
        super().survey()
        for (record,) in self.sample(self.parse, most=1):
            if len(record.cells) == len(self.scheme):
                self.use_edges(_edges_of_curves(record))

    def parse(self, text: Text) -> list[Record]:
        lines = text.lines("#")
        count_line = next(lines, (0, 0))
        count = text.count(count_line)
        rows = list(islice(lines, count))
        if not count or len(rows) < count:
            raise text.error(count_line[0], f"{count} points are stated, but {len(rows)} follow")
        curve_count_line = next(lines, None)
        if curve_count_line and len(text.words(curve_count_line)) > 1:
            raise text.error(curve_count_line[0], f"more than the {count} stated points follow")
        span = count_line[0], rows[-1][1]
        return [Record.of(text, span, [text.pair(row) for row in rows])]

    def render(self, image: str, shapes: list[Shape]) -> str:
        rows = "".join(f"{x}\t{y}\n" for x, y, _ in shapes[0].points)
        curves = "".join(f"0\n2\n{start} {end}\n" for start, end in self.scheme.edges)
        return f"{len(self.scheme)}\n{rows}{len(self.scheme.edges)}\n{curves}"


def _edges_of_curves(record: Record) -> list[tuple[int, int]]:
    text = record.text
    lines = text.lines("#", (record.span[1], len(text.string)))
    # The first line counts the curves, so each third line after it lists a curve's points.
    point_lines = islice(lines, _LINES_PER_CURVE, _LINES_PER_CURVE * MAX_POINTS, _LINES_PER_CURVE)
    edges = []
    for line in point_lines:
        for start, end in pairwise(text[line].split()):
            if is_small_number(start) and is_small_number(end):
                edges.append((int(start), int(end)))
    return edges
