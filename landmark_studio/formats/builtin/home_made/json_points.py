"""The ways in which home-made JSON spells the points of one instance.

A point is [x, y] or {"x": ..., "y": ...}. The points stand in a list, or in an object under their
names. Or all the numbers stand in one flat list, or in a list of x and a list of y. A third number
after x and y is kept.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

from landmark_studio.formats.record import Point
from landmark_studio.formats.syntax.json_text import JsonNode, is_number, number_for, unquoted
from landmark_studio.labels import State

_POINTS_KEY = re.compile(r"point|landmark|joint|coord|kpts?|kps|pts|lmks?|^lms?$", re.IGNORECASE)
_OTHER_KEY = re.compile(r"box|rect|size|segment|polygon|edges|skeleton|matrix", re.IGNORECASE)
_AXES = (("x", "y"), ("X", "Y"), ("_x", "_y"))
_NAME_KEYS = ("name", "label", "part", "type")
_BOX_KEYS = {"w", "h", "width", "height"}
_LARGEST_FLAG = 2


@dataclass(frozen=True)
class PointSpelling:
    """How the points of an instance are spelled."""

    axes: tuple[str, str] | None = None  # the keys of x and y; None if a point is a list
    numbers: int = 2  # of a point that is a list, or that is part of a flat list
    is_flat: bool = False
    is_parallel: bool = False  # whether `axes` are the keys of a list of x and a list of y
    is_keyed: bool = False  # whether the points stand in an object, under their names
    name_key: str | None = None  # under which a point in a list has its name
    has_flags: bool = False  # whether the third number is 0 for a missing point
    order: str = "xyxy"  # as in `TableLayout.columns`

    @property
    def has_names(self) -> bool:
        return self.is_keyed or self.name_key is not None

    @property
    def names_each_axis(self) -> bool:
        """Whether each point says what its x and y are. Two lists might also be a plot."""
        return self.axes is not None and not self.is_parallel

    def names_in(self, points: Any) -> list[str]:
        """Return the names of these decoded points, which must have some."""
        if isinstance(points, dict):
            return list(points)
        return [str(each.get(self.name_key)) for each in points if isinstance(each, dict)]

    def nodes_in(self, points: JsonNode) -> list[JsonNode]:
        """Return the node of each point. The list must not be flat."""
        if self.is_keyed:
            return list(points.expect(dict, "a set of points").members.values())
        return points.expect(list, "a set of points").items

    def numbers_in(self, points: JsonNode) -> list[Sequence[JsonNode]]:
        """Return the nodes of each point's x, y and any flag. A point that is null has none."""
        if self.is_parallel and self.axes:
            xs, ys = (points[axis].expect(list, axis).items for axis in self.axes)
            if len(xs) != len(ys):
                raise points.error("the lists of x and of y differ in length")
            return [self._in_order(pair) for pair in zip(xs, ys, strict=True)]
        if not self.is_flat:
            return [self._in_order(self._numbers_of(node)) for node in self.nodes_in(points)]
        items = points.expect(list, "a set of points").items
        if len(items) % self.numbers:
            raise points.error(f"expected {self.numbers} numbers for each point")
        if self.order == "xxyy":
            count = len(items) // self.numbers
            return [items[index::count] for index in range(count)]
        return [self._in_order(each) for each in batched(items, self.numbers, strict=True)]

    def _numbers_of(self, point: JsonNode) -> Sequence[JsonNode]:
        if point.value is None:
            return []
        if self.axes:
            return [point.expect(dict, "a point")[axis] for axis in self.axes]
        if len(point.expect(list, "a point").value) != self.numbers:
            raise point.error(f"expected {self.numbers} numbers for each point")
        return point.items

    def _in_order[T](self, numbers: Sequence[T]) -> Sequence[T]:
        return [*numbers[1::-1], *numbers[2:]] if self.order == "yxyx" else numbers

    def new_point(self, name: str, point: Point) -> Any:
        x, y = self._in_order([number_for(point.x), number_for(point.y)])
        if self.axes:
            named = {self.name_key: name} if self.name_key else {}
            return named | {self.axes[0]: x, self.axes[1]: y}
        third = int(self.has_flags and point.state is not State.MISSING)
        return [x, y, third][: self.numbers]

    def new_points(self, names: Sequence[str], points: Sequence[Point]) -> Any:
        values = [self.new_point(*pair) for pair in zip(names, points, strict=True)]
        if self.is_keyed:
            return dict(zip(names, values, strict=True))
        if self.is_parallel and self.axes:
            return {axis: [value[axis] for value in values] for axis in self.axes}
        if self.order == "xxyy":
            values = list(zip(*values, strict=True))
        return [number for value in values for number in value] if self.is_flat else values


def spelling_of(value: Any, key: str) -> PointSpelling | None:
    """Return how a decoded value spells its points, or None if it does not look like points.

    `key` is the nearest key above it. Bare numbers could be anything, so they need a telling one.
    """
    if not isinstance(value, list | dict) or len(value) < 2 or _OTHER_KEY.search(key):
        return None
    for axes in _AXES:
        if isinstance(value, dict) and all(_is_coordinate_list(value.get(axis)) for axis in axes):
            return PointSpelling(axes, is_parallel=True)
    is_keyed = isinstance(value, dict)
    items = [item for item in _items_of(value) if item is not None]
    is_announced = bool(_POINTS_KEY.search(key))
    if not items:
        return None
    if all(map(is_number, items)):
        return _flat_spelling(value) if is_announced and isinstance(value, list) else None
    if all(isinstance(item, dict) for item in items):
        return _object_spelling(items, is_keyed)
    if not all(map(_is_coordinate_list, items)):
        return None
    lengths = set(map(len, items))
    if lengths == {2} and (is_announced or len(value) > 2):
        return PointSpelling(is_keyed=is_keyed)
    if lengths == {3} and (is_announced or len(value) > 4):  # a camera's matrix has up to 4 rows
        return PointSpelling(numbers=3, is_keyed=is_keyed, has_flags=_are_flags(items))
    return None


def _items_of(value: list[Any] | dict[str, Any]) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value


def _flat_spelling(numbers: list[Any]) -> PointSpelling | None:
    if len(numbers) % 3 == 0 and _are_flags(list(batched(numbers, 3, strict=True))):
        return PointSpelling(numbers=3, is_flat=True, has_flags=True)
    return PointSpelling(is_flat=True) if len(numbers) % 2 == 0 and len(numbers) > 2 else None


def _object_spelling(points: list[dict[str, Any]], is_keyed: bool) -> PointSpelling | None:
    axes = next((axes for axes in _AXES if axes[0] in points[0]), _AXES[0])
    have_axes = all(_is_coordinate(point.get(axis, "")) for point in points for axis in axes)
    if not have_axes or _BOX_KEYS & points[0].keys():
        return None
    for key in () if is_keyed else _NAME_KEYS:
        names = {point[key] for point in points if isinstance(point.get(key), str)}
        if len(names) == len(points):
            return PointSpelling(axes, name_key=key)
    return PointSpelling(axes, is_keyed=is_keyed)


def _is_coordinate(value: Any) -> bool:
    return (number := unquoted(value)) is None or is_number(number)


def _is_coordinate_list(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 1 and all(map(_is_coordinate, value))


def _are_flags(triples: Sequence[Sequence[Any]]) -> bool:
    """Whether the third numbers are flags or confidences, beside coordinates that are larger."""
    triples = [list(map(unquoted, triple)) for triple in triples]
    are_small = all(is_number(third) and 0 <= third <= _LARGEST_FLAG for _, _, third in triples)
    return are_small and any(third and (x or 0) > _LARGEST_FLAG for x, _, third in triples)
