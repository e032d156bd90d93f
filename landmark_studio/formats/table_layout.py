"""How the columns of a delimited table are to be read, where the table does not say."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from landmark_studio.formats.record import Frame
from landmark_studio.media.reference import Size
from landmark_studio.support.errors import StudioError

CHOICES = {
    "y_axis": ("down", "up", "centre"),  # "centre" is upwards from the middle of the image
    "columns": ("xyxy", "xxyy", "yxyx"),
    "units": ("pixels", "fractions"),
}

_QUESTIONS = {
    "y_axis": "which way y counts",
    "columns": "in which order x and y come",
    "units": "whether its small numbers are fractions of the image's size",
}


@dataclass(frozen=True)
class TableLayout:
    """None leaves a field to the table's header. Columns count from 0."""

    y_axis: Literal["down", "up", "centre"] | None = None
    columns: Literal["xyxy", "xxyy", "yxyx"] | None = None  # the order of the coordinates
    units: Literal["pixels", "fractions"] | None = None
    image: int | None = None  # the column that names the image
    first: int | None = None  # the column of the first coordinate
    points: int | None = None  # how many points a row has

    def to_json(self) -> dict[str, Any]:
        """The fields that are given."""
        return {name: value for name, value in asdict(self).items() if value is not None}


class AmbiguousTable(StudioError):
    """A table that can be read in several ways. Open `path` again with a layout.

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
        self.path, self.header, self.rows = path, header, rows
        self.layout, self.questions = layout, questions

    def __str__(self) -> str:
        doubts = " or ".join(_QUESTIONS[key] for key in self.questions)
        options = [f"--{key.replace('_', '-')} {'|'.join(CHOICES[key])}" for key in self.questions]
        return f"{self.path}: the table does not say {doubts}; give {' and '.join(options)}"


def checked(layout: TableLayout | None, path: Path) -> TableLayout:
    given = layout or TableLayout()
    for key, value in given.to_json().items():
        if key in CHOICES and value not in CHOICES[key]:
            raise StudioError(f"{path}: {key} must be one of {', '.join(CHOICES[key])}")
        if key in ("image", "first", "points") and (type(value) is not int or value < 0):
            raise StudioError(f"{path}: {key} must be a count from 0")
    return given


def frame_for(layout: TableLayout, origin: float, size: Callable[[], Size]) -> Frame:
    """The frame that a layout describes. `size` is asked only if it is needed."""
    y_axis = layout.y_axis or "down"
    in_fractions = layout.units == "fractions"
    width, height = size() if in_fractions or y_axis != "down" else (0, 0)
    scale_x, scale_y = (width, height) if in_fractions else (1, 1)
    left, top = {"down": (0, 0), "up": (0, height), "centre": (width / 2, height / 2)}[y_axis]
    return Frame(
        (left - origin, top - origin), (scale_x, scale_y if y_axis == "down" else -scale_y)
    )
