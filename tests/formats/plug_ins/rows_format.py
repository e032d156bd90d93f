"""A plug-in with one file for the set, which uses only the documented modules.

Each line has an image's name and then the points of one instance, with y counted upwards.
"""

from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import Frame, Record, Style


class Rows(FilePerSet):
    format, title, suffixes = "rows", "Rows", (".rows",)
    origin, style, blank = 1.0, Style(4), "NA"
    holds_missing = holds_empty = True

    def scan(self, text):
        document = Document(text, {})
        for line in text.lines("#"):
            name, *numbers = text.words(line) or [line]
            if not numbers or len(numbers) % 2:
                raise text.error(line[0], "expected an image and pairs of x and y")
            cells = [numbers[start : start + 2] for start in range(0, len(numbers), 2)]
            document.entries_for(text[name], line[0]).append(Record.of(text, line, cells))
            if self.is_opening:
                self.use_count(len(cells))
        return document

    def frame(self, image):
        height = self.reference(image).size()[1]
        return Frame((-self.origin, height - self.origin), (1, -1))

    def template(self):
        return "# image x y x y ...\n"

    def add(self, patch, change, shapes):
        for shape in shapes:
            patch.append_lines(
                [" ".join([change.image, *(f"{x} {y}" for x, y, _ in shape.points)])]
            )
