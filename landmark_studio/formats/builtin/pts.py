"""The .pts files of iBUG, BioID and menpo: a header, then a line of x and y for each point.

version: 1
n_points: 2
{
10.5 20
30 40.25
}
"""

import re

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.syntax.text import Text

_STATED_COUNT = re.compile(r"n_points[ \t]*[:=]?[ \t]*([^\s{;,]+)", re.IGNORECASE)
_IBUG_POINTS = 68


class Pts(FilePerImage):
    format = "pts"
    title = ".pts"
    suffixes = (".pts",)

    numbered = True

    def use_count(self, count: int) -> None:
        super().use_count(count)
        if self.options.origin is None:
            # iBUG's files were made in MATLAB, which counts pixels from 1.
            self.origin = 1.0 if count == _IBUG_POINTS else 0.0

    def parse(self, text: Text) -> list[Record]:
        opening = text.string.find("{")
        if opening < 0:
            raise text.error(len(text.string), "there is no { before the points")
        closing = text.string.find("}", opening)
        if closing < 0:
            raise text.error(len(text.string), "there is no }: the file is cut short")
        record = Record.of_lines(text, (opening + 1, closing))

        stated = _STATED_COUNT.search(text.string, 0, opening + 1)
        if stated and text.count(stated.span(1)) != len(record.cells):
            cause = f"n_points is {stated[1]}, but {len(record.cells)} points follow"
            raise text.error(stated.start(), cause)
        second_opening = text.string.find("{", closing)
        if second_opening >= 0:
            raise text.error(second_opening, "a second shape follows; give it a file of its own")
        return [record]

    def render(self, image: str, shapes: list[Shape]) -> str:
        rows = "".join(f"{x} {y}\n" for x, y, _ in shapes[0].points)
        return f"version: 1\nn_points: {len(self.scheme)}\n{{\n{rows}}}\n"
