"""The list of "shapes" in a labelme file, and how its point shapes group into instances."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from landmark_studio.formats.syntax.json_text import JsonNode, is_number_list
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Span, quoted
from landmark_studio.support.wording import printable

type JsonShape = dict[str, Any]
"""One item of "shapes", as decoded."""


@dataclass(frozen=True)
class ShapeGroup:
    """The point shapes of one instance. A place is an index in the file's list of shapes."""

    root: JsonNode
    id: Any  # the `group_id` that they share, which may be None
    places: dict[int, int]  # by the index of the landmark
    by_order: bool  # whether only their order tells it from another instance with the same id
    box_place: int | None  # of the group's rectangle

    def shape(self, index: int) -> JsonNode:
        """Return the shape of the landmark with this index."""
        return self.root["shapes"].items[self.places[index]]

    def box(self) -> JsonNode | None:
        return None if self.box_place is None else self.root["shapes"].items[self.box_place]

    def cells(self, index: int) -> list[Span]:
        """Return where the x and y of the landmark with this index stand."""
        (position,) = self.shape(index)["points"].items
        return [number.span for number in position.items]


class _InstanceKey(NamedTuple):
    group_id: Any
    repeat: int  # a landmark that comes again within one group begins another instance

    def sort_key(self) -> tuple[bool, float, str, int]:
        """Instances without an id come first, then those with a name, then those with a number."""
        if isinstance(self.group_id, int | float):
            return True, self.group_id, "", self.repeat
        return self.group_id is not None, -1, str(self.group_id), self.repeat


def read_groups(root: JsonNode, names: Sequence[str]) -> list[ShapeGroup]:
    """Sort a file's point shapes into instances of the scheme that has these landmark names."""
    index_of = {name: index for index, name in enumerate(names)}
    times_seen: Counter[tuple[Any, int]] = Counter()
    places: dict[_InstanceKey, dict[int, int]] = {}
    for place, shape in point_shapes(root).items():
        index = index_of.get(printable(shape["label"]))
        if index is None:
            cause = f"{quoted(shape['label'])} is a new landmark; open the set by this file"
            raise root["shapes"].items[place].error(cause)
        group_id = shape.get("group_id")
        key = _InstanceKey(group_id, times_seen[group_id, index])
        places.setdefault(key, {})[index] = place
        times_seen[group_id, index] += 1

    box_places = _rectangles(root)
    groups = []
    for key in sorted(places, key=_InstanceKey.sort_key):
        by_order = _InstanceKey(key.group_id, repeat=1) in places
        box_place = None if by_order else box_places.get(key.group_id)
        groups.append(ShapeGroup(root, key.group_id, places[key], by_order, box_place))
    return groups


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


def _is_well_formed_point(shape: JsonShape) -> bool:
    match shape:
        case {"label": str(), "points": [[_, _]]}:
            return not isinstance(shape.get("group_id"), list | dict)
    return False


def _rectangles(root: JsonNode) -> dict[Any, int]:
    """Return the place of each group's rectangle, which has two corners or four."""
    places = {}
    for place, shape in enumerate(root.value["shapes"]):
        match shape:
            case {"shape_type": "rectangle", "group_id": int() | str(), "points": list(corners)}:
                if len(corners) in (2, 4) and all(is_number_list(xy, 2) for xy in corners):
                    places[shape["group_id"]] = place
    return places


def next_group_id(shapes: JsonNode) -> int:
    """Return a number above every `group_id` in a list of shapes."""
    ids = [shape.get("group_id") for shape in shapes.value if isinstance(shape, dict)]
    return max((group_id for group_id in ids if type(group_id) is int), default=-1) + 1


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
