"""How a table or a home-made file is to be read, where the file itself does not say."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from landmark_studio.formats.record import Frame
from landmark_studio.labels import Points
from landmark_studio.media.reference import Size
from landmark_studio.support.errors import StudioError

CHOICES = {
    "y_axis": ("down", "up", "centre"),
    "columns": ("xyxy", "xxyy", "yxyx"),
    "units": ("pixels", "fractions"),
}
"""The values that each of these fields of `TableLayout` takes, as the command line spells them."""

_LARGEST_FRACTION = 1.5
_ROWS_FOR_PREVIEW = 10
_MOST_PATHS_NAMED = 6  # in one message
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
    json_path: str | None = None  # where a home-made JSON file has its points, as in faces/*/points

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


class AmbiguousJson(AmbiguousTable):
    """Home-made JSON needs a layout with a `json_path`. Each of `rows` begins with one to offer."""

    refused_path: str | None = None  # the one that was given, if it leads to no points

    @property
    def json_paths(self) -> list[str]:
        return [row[0] for row in self.rows]

    def __str__(self) -> str:
        if "json_path" not in self.questions:
            return super().__str__()
        offers = [f"--json-path '{path}'" for path in self.json_paths[:_MOST_PATHS_NAMED]]
        cause = "say where this JSON has its points"
        if self.refused_path:
            cause = f"has no points at {self.refused_path}"
        return f"{self.path}: {cause}; give {' or '.join(offers)}"


def are_fractions(values: Points) -> bool:
    """Whether these coordinates are so small that they may be fractions of the image's size."""
    sizes = np.abs(values[np.isfinite(values)])
    return bool(sizes.size and 0 < sizes.max() <= _LARGEST_FRACTION)


def require_units(layout: TableLayout, path: Path, values: Points) -> None:
    """Raise `AmbiguousTable` if these (n, 2) coordinates may be fractions, and nobody has said."""
    if layout.units is None and are_fractions(values):
        rows = values[:_ROWS_FOR_PREVIEW].astype(str).tolist()
        raise AmbiguousTable(path, ["x", "y"], rows, replace(layout, units="fractions"), ["units"])


def checked_layout(layout: TableLayout | None, path: Path) -> TableLayout:
    """Return the user's layout for the table at `path`, or an empty one. Raises if invalid."""
    layout = layout or TableLayout()
    for key, value in layout.to_json().items():
        if key in CHOICES:
            if value not in CHOICES[key]:
                raise StudioError(f"{path}: {key} must be one of {', '.join(CHOICES[key])}")
        elif key == "json_path":
            if not isinstance(value, str):
                raise StudioError(f"{path}: json_path must be text, such as faces/*/points")
        elif type(value) is not int or value < 0:
            raise StudioError(f"{path}: {key} must be a count from 0")
    return layout
