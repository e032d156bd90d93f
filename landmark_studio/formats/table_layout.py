"""How the columns of a delimited table are to be read."""

from collections.abc import Callable, Mapping
from typing import Any

from landmark_studio.formats.images import Size
from landmark_studio.formats.record import Frame


def frame_for(layout: Mapping[str, Any], origin: float, size: Callable[[], Size]) -> Frame:
    """The frame that a layout's `y_axis` and `units` describe. `size` is asked only if needed."""
    y_axis, in_fractions = layout.get("y_axis", "down"), layout.get("units") == "fractions"
    width, height = size() if in_fractions or y_axis != "down" else (0, 0)
    scale_x, scale_y = (width, height) if in_fractions else (1, 1)
    left, top = {"down": (0, 0), "up": (0, height), "centre": (width / 2, height / 2)}[y_axis]
    return Frame(
        (left - origin, top - origin), (scale_x, scale_y if y_axis == "down" else -scale_y)
    )
