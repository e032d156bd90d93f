"""The IMM face database's .asf files. Coordinates are fractions of the image's size."""

from itertools import islice

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Frame, Record, Shape, Style
from landmark_studio.formats.syntax.text import Text


class Asf(FilePerImage):
    format, title, suffixes = "asf", "IMM .asf", (".asf",)
    style = Style(8, padded=True)

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return sample.lstrip()[:1] in "#0123456789"  # videos share the suffix, but not this

    def survey(self) -> None:
        super().survey()
        for (record,) in self.sample(self.parse, most=1):
            if len(record.cells) == len(self.scheme):
                links = ([record.text[span] for span in row[4:7:2]] for row in record.extra)
                self.use_edges(
                    [[int(end[:9]) for end in link if end.isdecimal()] for link in links]
                )

    def parse(self, text: Text) -> list[Record]:
        lines = text.lines("#")
        first = next(lines, (0, 0))
        count = text.count(first)
        rows = [text.words(line) for line in islice(lines, count + 1)]
        if rows and len(rows[-1]) < 7:  # the host image
            rows.pop()
        if len(rows) != count or not count or any(len(row) < 7 for row in rows):
            raise text.error(
                first[0], f"expected {count} rows of path, type, x, y, point, from, to"
            )
        return [Record.of(text, first, [row[2:4] for row in rows], extra=rows)]

    def frame(self, image: str) -> Frame:
        return Frame((-self.origin, -self.origin), self.reference(image).size())

    def render(self, image: str, shapes: list[Shape]) -> str:
        after, before = dict(self.scheme.edges), {b: a for a, b in self.scheme.edges}
        rows = "".join(
            f"0 \t4 \t{x} \t{y} \t{i} \t{before.get(i, i)} \t{after.get(i, i)}\n"
            for i, (x, y, _) in enumerate(shapes[0].points)
        )
        columns = "path, type, x, y, point, from, to"
        name = image.rpartition("/")[2]
        return f"# points\n{len(self.scheme)}\n\n# {columns}\n{rows}\n# host image\n{name}\n"
