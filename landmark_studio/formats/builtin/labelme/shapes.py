"""The list of "shapes" in a labelme file, and how its point shapes group into instances."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from landmark_studio.formats.patching.assembling import Assembly, BoxShape, ImageShapes, PointShape
from landmark_studio.formats.syntax.json_text import JsonNode, is_number_list
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Span, is_small_number, quoted
from landmark_studio.labels.boxes import Box, corners_of, extent_of
from landmark_studio.support.wording import printable

type JsonShape = dict[str, Any]
"""One item of "shapes", as decoded."""


@dataclass(frozen=True)
class ShapeGroup:
    """The shapes of one instance. A place is an index in the file's list of shapes."""

    root: JsonNode
    assembly: Assembly
    places: dict[int, int]  # of its points, by the index of the landmark
    all_shapes: ImageShapes  # of its file

    def node_at(self, place: int) -> JsonNode:
        return self.root["shapes"].items[place]

    def shape(self, index: int) -> JsonNode:
        """Return the shape of the landmark with this index."""
        return self.node_at(self.places[index])

    def box(self) -> JsonNode | None:
        return self.node_at(self.assembly.box.place) if self.assembly.box else None

    def cells(self, index: int) -> list[Span]:
        """Return where the x and y of the landmark with this index stand."""
        (position,) = self.shape(index)["points"].items
        return [number.digits for number in position.items]


def read_shapes(root: JsonNode, object_labels: Collection[str] | None = None) -> ImageShapes:
    """Read a file's points and rectangles."""
    points = []
    for place, shape in point_shapes(root).items():
        position = np.array([[root.number(value) for value in shape["points"][0]]], float)
        points.append(PointShape(place, printable(shape["label"]), position, shape.get("group_id")))
    return ImageShapes(points, _rectangles(root), object_labels)


def display_order(assembly: Assembly) -> tuple[bool, float, str, int]:
    """Instances without an id come first, then those with a name, then those with a number."""
    box = assembly.box
    group_id = box.group if box and box.group is not None else assembly.group
    place = box.place if box else -1
    if isinstance(group_id, int | float):
        return True, group_id, "", place
    return group_id is not None, -1, str(group_id), place


def point_shapes(root: JsonNode) -> dict[int, JsonShape]:
    """Return a file's point shapes by their place. Raises at one that is malformed."""
    if not isinstance(root.value.get("shapes"), list):
        raise root.error('there is no list of "shapes"')
    points = {}
    for place, shape in enumerate(root.value["shapes"]):
        if isinstance(shape, dict) and shape.get("shape_type") == "point":
            if not _is_well_formed_point(shape):
                raise root["shapes"].items[place].error("a point needs a label and one x, y pair")
            points[place] = shape
    return points


def unread_point_types(root: JsonNode) -> set[str]:
    """Return the types of shapes that look like landmarks, but are not of the type "point"."""
    types = set()
    for shape in root.value["shapes"]:
        match shape:
            case {"shape_type": "point"}:
                pass
            case {"shape_type": "points"} | {"points": [_]}:
                types.add(quoted(str(shape.get("shape_type"))))
    return types


def _is_well_formed_point(shape: JsonShape) -> bool:
    match shape:
        case {"label": str(), "points": [[_, _]]}:
            return not isinstance(shape.get("group_id"), list | dict)
    return False


def _rectangles(root: JsonNode) -> list[BoxShape]:
    """Return the rectangles, which have two corners or four, and X-AnyLabeling's turned ones."""
    boxes = []
    for place, shape in enumerate(root.value["shapes"]):
        match shape:
            case {"shape_type": "rectangle" | "rotation", "points": list(corners)}:
                group_id = shape.get("group_id")
                has_corners = len(corners) in (2, 4) and all(is_number_list(c, 2) for c in corners)
                if has_corners and not isinstance(group_id, list | dict):
                    edges = extent_of(np.array([list(map(root.number, xy)) for xy in corners]))
                    label = printable(str(shape.get("label")))
                    boxes.append(BoxShape(place, label, edges.astype(float), group_id))
    return boxes


def rectangle_points(box: Box, *, all_corners: bool) -> list[list[float]]:
    """Return the "points" of a rectangle. labelme gives two corners, and X-AnyLabeling all four."""
    return (corners_of(box) if all_corners else box).round(2).tolist()


def next_group_id(shapes: JsonNode) -> int:
    """Return a number above every `group_id` in a list of shapes."""
    ids = [shape.get("group_id") for shape in shapes.value if isinstance(shape, dict)]
    numbers = [int(str(each)) for each in ids if type(each) is int or is_small_number(str(each))]
    return max(numbers, default=-1) + 1


def is_occluded(shape: JsonShape) -> bool:
    """Whether a point has labelme's flag `occluded`, or X-AnyLabeling's `difficult`."""
    flags = shape.get("flags")
    has_flag = isinstance(flags, dict) and flags.get("occluded")
    return bool(shape.get("difficult") or has_flag)


def set_occluded(patch: Patch, shape: JsonNode, occluded: bool) -> None:
    """Mark or unmark a point as occluded, in the way that its shape already provides for."""
    if is_occluded(shape.value) == occluded:
        return
    flags = shape.value.get("flags")
    has_difficult = "difficult" in shape.value
    if has_difficult and bool(shape.value["difficult"]) != occluded:
        shape.set(patch, "difficult", occluded)
    if isinstance(flags, dict) and (flags.get("occluded") or not has_difficult):
        shape["flags"].set(patch, "occluded", occluded)
    elif not has_difficult:
        shape.set(patch, "flags", {"occluded": occluded})
