"""The base of formats whose records have a bounding box, which may come before the points."""

from collections.abc import Mapping

from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.record import Point, Record
from landmark_studio.labels import Points, State
from landmark_studio.labels.boxes import Box, area_of

CONFIDENCES_REMARK = (
    "The points have a model's confidences in place of visibility flags. "
    "All above 0 are shown as visible, however low."
)


class BoxedFormat(PatchingSource):
    """A format in which a box without points is an instance that waits for them."""

    def box_of(self, record: Record) -> Box | None:
        """Return the record's box in the file's own units. By default it is that of `box_cells`."""
        cells = self.box_cells(record)
        return None if cells is None else cells.edges()

    def holds_empty_record(self, record: Record) -> bool:
        return self.holds_empty or self.box_of(record) is not None

    def waiting_boxes(self, image: str) -> dict[int, Box]:
        boxes = {}
        for place, record in enumerate(self._cached_records(image)):
            box = None if record.values.present.any() else self.box_of(record)
            if box is not None and area_of(box) > 0:
                boxes[place] = self.frame(image).from_file(box)
        return boxes


def positions_after(record: Record, points: Mapping[int, Point]) -> Points:
    """Return all the record's points, in the file's units, as they are once these are written."""
    positions = record.values.points.copy()
    for index, point in points.items():
        for axis, word in enumerate((point.x, point.y)):
            if point.state is State.MISSING:
                positions[index, axis] = float("nan")
            elif word is not None:
                positions[index, axis] = float(word)
    return positions
