"""The IMM face database's .asf files: a count, a row for each point, then the image's name.

Coordinates are fractions of the image's size. Each row also names the points before and after
its own on an outline, which give the scheme its edges.
"""

from collections.abc import Mapping
from itertools import islice

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.relisting import edited, relist, stretch
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.labels.scheme_change import NEW, SchemeChange

_COLUMNS = ("path", "type", "x", "y", "point", "from", "to")
_X = _COLUMNS.index("x")
_Y = _COLUMNS.index("y")
_POINT = _COLUMNS.index("point")
_FROM = _COLUMNS.index("from")
_TO = _COLUMNS.index("to")
_MOST_INDEX_DIGITS = 9

# The values of the column "type".
_CLOSED_PATH = 0
_OPEN_PATH = 4

type _Rows = list[list[Span]]


class Asf(FilePerImage):
    format = "asf"
    title = "IMM .asf"
    suffixes = (".asf",)
    style = Style(decimals=8, padded=True)

    @classmethod
    def recognises(cls, sample: str) -> bool:
        # Videos share the suffix, but do not start with a comment or a number.
        return sample.lstrip()[:1] in "#0123456789"

    def survey(self) -> None:
        super().survey()
        for (record,) in self.sample(self.parse, most=1):
            if len(record.cells) == len(self.scheme):
                self.use_edges([_edge(record.text, row) for row in record.extra])

    def parse(self, text: Text) -> list[Record[_Rows]]:
        lines = text.lines("#")
        count_line = next(lines, (0, 0))
        count = text.count(count_line)
        rows = [text.words(line) for line in islice(lines, count + 1)]
        if rows and len(rows[-1]) < len(_COLUMNS):  # the image's name
            rows.pop()
        if not count or len(rows) != count or any(len(row) < len(_COLUMNS) for row in rows):
            raise text.error(count_line[0], f"expected {count} rows of {', '.join(_COLUMNS)}")
        cells = [[row[_X], row[_Y]] for row in rows]
        return [Record.of(text, count_line, cells, extra=rows)]

    def frame(self, image: str) -> Frame:
        return Frame((-self.origin, -self.origin), scale=self.reference(image).size())

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        """A new row is like the one before it, and so on the same path."""
        rows: _Rows = record.extra
        next_point = dict(change.new.edges)
        previous_point = {end: start for start, end in change.new.edges}
        items = []
        row = rows[0]
        for index, old in enumerate(change.order):
            words = {_POINT: index, _FROM: previous_point.get(index, index)}
            words[_TO] = next_point.get(index, index)
            if old == NEW:
                words |= {_X: added[index].x, _Y: added[index].y}
            else:
                row = rows[old]
            edits = [(row[column], str(word)) for column, word in words.items()]
            items.append(edited(record.text, stretch(row), edits))
        relist(patch, list(map(stretch, rows)), items, "\n")
        patch.replace(record.span, str(len(items)))

    def render(self, image: str, shapes: list[Shape]) -> str:
        next_point = dict(self.scheme.edges)
        previous_point = {end: start for start, end in self.scheme.edges}
        lines = ["# points", str(len(self.scheme)), "", f"# {', '.join(_COLUMNS)}"]
        for index, (x, y, _) in enumerate(shapes[0].points):
            # menpo fails on a file without any outline, so each point then is a closed one.
            path = (0, _OPEN_PATH) if self.scheme.edges else (index, _CLOSED_PATH)
            row = *path, x, y, index, previous_point.get(index, index), next_point.get(index, index)
            lines.append(" \t".join(map(str, row)))
        lines += ["", "# host image", image.rpartition("/")[2]]
        return "\n".join(lines) + "\n"


def _edge(text: Text, row: list[Span]) -> list[int]:
    ends = text[row[_POINT]], text[row[_TO]]
    return [int(end[:_MOST_INDEX_DIGITS]) for end in ends if end.isdecimal()]
