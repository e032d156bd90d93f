"""How the columns of a delimited table are to be read, where the table does not say."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from landmark_studio.formats.record import Frame
from landmark_studio.media.reference import Size
from landmark_studio.support.errors import StudioError

CHOICES = {
    "y_axis": ("down", "up", "centre"),
    "columns": ("xyxy", "xxyy", "yxyx"),
    "units": ("pixels", "fractions"),
}
"""The values that each of these fields of `TableLayout` takes, as the command line spells them."""

_QUESTIONS = {
    "y_axis": "which way y counts",
    "columns": "in which order x and y come",
    "units": "whether its small numbers are fractions of the image's size",
}


@dataclass(frozen=True)
class TableLayout:
    """The user's answers on how to read a table. A field that is None is left to the header.

    Columns count from 0. The `y_axis` "centre" counts upwards from the middle of the image.
    """

    y_axis: Literal["down", "up", "centre"] | None = None
    columns: Literal["xyxy", "xxyy", "yxyx"] | None = None  # the order of the coordinates
    units: Literal["pixels", "fractions"] | None = None
    image: int | None = None  # the column that names the image
    first: int | None = None  # the column of the first coordinate
    points: int | None = None  # how many points a row has

    def to_json(self) -> dict[str, Any]:
        """Return the fields that are not None."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def coordinate_frame(self, origin: float, image_size: Callable[[], Size]) -> Frame:
        """Return the table's coordinate frame. `image_size` is called only if it is needed."""
        y_axis = self.y_axis or "down"
        in_fractions = self.units == "fractions"
        needs_size = in_fractions or y_axis != "down"
        width, height = image_size() if needs_size else (0, 0)
        scale_x, scale_y = (width, height) if in_fractions else (1, 1)
        if y_axis != "down":
            scale_y = -scale_y
        zero_by_y_axis = {"down": (0, 0), "up": (0, height), "centre": (width / 2, height / 2)}
        zero_x, zero_y = zero_by_y_axis[y_axis]
        return Frame((zero_x - origin, zero_y - origin), (scale_x, scale_y))


class AmbiguousTable(StudioError):
    """A table can be read in several ways. Open `path` again with a layout.

    `header` may be empty, `rows` are the first few, `layout` is the best guess, and `questions`
    are the fields of it that are in doubt.
    """

    def __init__(
        self,
        path: Path,
        header: list[str],
        rows: list[list[str]],
        layout: TableLayout,
        questions: list[str],
    ) -> None:
        super().__init__(path, header, rows, layout, questions)
        self.path = path
        self.header = header
        self.rows = rows
        self.layout = layout
        self.questions = questions

    def __str__(self) -> str:
        doubts = " or ".join(_QUESTIONS[key] for key in self.questions)
        options = [f"--{key.replace('_', '-')} {'|'.join(CHOICES[key])}" for key in self.questions]
        return f"{self.path}: the table does not say {doubts}; give {' and '.join(options)}"


def checked_layout(layout: TableLayout | None, path: Path) -> TableLayout:
    """Return the user's layout for the table at `path`, or an empty one. Raises if invalid."""
    layout = layout or TableLayout()
    for key, value in layout.to_json().items():
        if key in CHOICES:
            if value not in CHOICES[key]:
                raise StudioError(f"{path}: {key} must be one of {', '.join(CHOICES[key])}")
        elif type(value) is not int or value < 0:
            raise StudioError(f"{path}: {key} must be a count from 0")
    return layout
