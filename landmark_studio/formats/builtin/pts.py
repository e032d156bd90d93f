"""The .pts files of iBUG, BioID and menpo: a header, then x y pairs in braces."""

import re

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.syntax.text import Text

_COUNT = re.compile(r"n_points[ \t]*[:=]?[ \t]*([^\s{;,]+)", re.IGNORECASE)


class Pts(FilePerImage):
    format, title, suffixes = "pts", ".pts", (".pts",)
    numbered = True

    def use_count(self, count: int) -> None:
        super().use_count(count)
        if self.options.origin is None:
            self.origin = 1.0 if count == 68 else 0.0  # iBUG's files were made in MATLAB

    def parse(self, text: Text) -> list[Record]:
        start = text.string.find("{") + 1
        end = text.string.find("}", start)
        if not start or end < 0:
            missing = "}: the file is cut short" if start else "{ before the points"
            raise text.error(len(text.string), f"there is no {missing}")
        record = Record.of_lines(text, (start, end))
        stated = _COUNT.search(text.string, 0, start)
        if stated and text.count(stated.span(1)) != len(record.cells):
            cause = f"n_points is {stated[1]}, but {len(record.cells)} points follow"
            raise text.error(stated.start(), cause)
        if (more := text.string.find("{", end)) >= 0:
            raise text.error(more, "a second shape follows; give it a file of its own")
        return [record]

    def render(self, image: str, shapes: list[Shape]) -> str:
        rows = "".join(f"{x} {y}\n" for x, y, _ in shapes[0].points)
        return f"version: 1\nn_points: {len(self.scheme)}\n{{\n{rows}}}\n"
