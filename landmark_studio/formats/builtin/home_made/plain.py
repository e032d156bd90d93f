"""Plain coordinates in a text file for each image, whatever its suffix."""

from pathlib import Path

import numpy as np

from landmark_studio.formats.builtin.home_made.coordinates import Arrangement, read_coordinates
from landmark_studio.formats.patching.laid_out import LaidOutFormat
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.registry import may_open
from landmark_studio.formats.side_files import SideFiles
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.formats.table_layout import are_fractions, require_units
from landmark_studio.media.images import ImageFile
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_IMAGE_FILE_BYTES

_PEEKED_CHARACTERS = 4000  # beyond these, a sample may be cut in the middle of a line
_FEWEST_COUNTED_ROWS = 5
_MARGIN = 0.25  # of the image's size; so far outside it may a point lie


class Plain(LaidOutFormat, SideFiles):
    format = "plain"
    title = "plain coordinates"
    suffixes = (".txt",)
    exif = True

    _arrangement = Arrangement()

    @classmethod
    def may_have_suffix(cls, suffix: str) -> bool:
        return may_open(cls.format, suffix)

    @classmethod
    def recognises(cls, sample: str) -> bool:
        if len(sample) > _PEEKED_CHARACTERS:  # its count, if it has one, would not fit
            sample = "\n".join(sample[:_PEEKED_CHARACTERS].splitlines()[1:-1])
        try:
            record, arrangement, *_ = read_coordinates(Text(Path(), sample))
        except StudioError:
            return False
        points = record.values.points
        # A YOLO row starts with a class, and a box may follow a class or a count.
        if arrangement.is_one_line and (len(points) <= 2 or are_fractions(points)):
            return False
        # A histogram or a profile counts its rows.
        is_counted = points[0, 0] in (0, 1) and (np.diff(points[:, 0]) == 1).all()
        return len(points) > 1 and not (is_counted and len(points) >= _FEWEST_COUNTED_ROWS)

    @classmethod
    def suits_image(cls, label_file: Path, image: Path) -> bool:
        """Most of the points must lie on the image, unlike those of a spectrum or a GPS track."""
        if not cls.is_label_file(label_file):
            return False
        try:
            values = read_coordinates(Text.read(label_file, MAX_IMAGE_FILE_BYTES)).record.values
            side = max(ImageFile(image).size())
        except StudioError:
            return True  # the fault is reported with its image
        is_near = (np.abs(values.points / side - 0.5) <= 0.5 + _MARGIN).all(axis=1)
        return bool(2 * is_near.sum() > values.present.sum())

    def survey(self) -> None:
        if self.layout.columns == "xxyy":
            raise StudioError(f"{self.path}: plain coordinates come in pairs, as xyxy or yxyx")
        super().survey()
        files = self.sample(read_coordinates)
        if not files:
            return
        self._arrangement = files[0].arrangement
        values = np.vstack([file.record.values.points for file in files])
        require_units(self.layout, self.named_file or self.path, values)
        for record, _, further_lines, _ in files:
            if further_lines:
                self.extras = "numbers after the points"
                self.remarks.append(
                    f"Lines with one number follow the points, as in {record.text.path.name}. "
                    "They are kept, and are no points."
                )
                break

    def parse(self, text: Text) -> list[Record]:
        record = read_coordinates(text).record
        if self.layout.columns == "yxyx":
            cells = [record.cells[index][::-1] for index in range(len(record.cells))]
            return [Record.of(text, record.span, cells)]
        return [record]

    def count_span(self, record: Record) -> Span | None:
        return read_coordinates(record.text).count_span

    def render(self, image: str, shapes: list[Shape]) -> str:
        (shape,) = shapes
        if self.layout.columns == "yxyx":
            swapped = [point._replace(x=point.y, y=point.x) for point in shape.points]
            shape = Shape(swapped, shape.values)
        return self._arrangement.spell(shape)
