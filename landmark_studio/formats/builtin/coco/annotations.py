"""The members of one COCO annotation: its list of points, and all that a new one needs."""

from collections.abc import Sequence
from typing import Any

from landmark_studio.formats.boxes import MARGIN, BoxCells, BoxLayout
from landmark_studio.formats.builtin.coco.index import BODY, PART_KEYS, flattened, is_nested
from landmark_studio.formats.record import Point, Shape, flag_for
from landmark_studio.formats.syntax.json_text import JsonNode, is_number, is_number_list, number_for
from landmark_studio.formats.syntax.text import Span

type Annotation = dict[str, Any]

BOX_DECIMALS = 2
_SCALE_UNIT = 200  # pixels; mmpose gives the size of a face in these


def part_member(points_key: str, ending: str) -> str:
    """Name a member of a COCO-WholeBody part, such as face_box or face_valid for face_kpts."""
    return points_key.removesuffix("kpts") + ending


def triples_of(points: Sequence[Point], holds_occluded: bool) -> list[list[Any]]:
    return [
        [number_for(x), number_for(y), flag_for(state, holds_occluded)] for x, y, state in points
    ]


def listed_like(triples: list[list[Any]], neighbour: Annotation) -> list[Any]:
    """Return the points as one flat list, unless the neighbour has a list for each point."""
    return triples if is_nested(neighbour.get(BODY)) else flattened(triples)


def number_spans(points: JsonNode) -> list[Span]:
    """Return where each number in a list of points stands."""
    if is_nested(points.value):
        return [number.digits for triple in points.items for number in triple.items]
    return [number.digits for number in points.items]


def box_cells_in(annotation: JsonNode, key: str) -> BoxCells | None:
    if not is_number_list(annotation.value.get(key), 4):
        return None
    x, y, width, height = (item.digits for item in annotation[key].items)
    return BoxCells(annotation.text, [x, width], [y, height], BoxLayout.START_AND_SIZE)


def annotation_id(annotation: JsonNode) -> str | None:
    value = annotation.value.get("id")
    return None if value is None else str(value)


def new_annotation(
    shape: Shape, points_key: str, holds_occluded: bool, neighbour: Annotation
) -> Annotation:
    """Return all but the ids of a new annotation. It has every member of its `neighbour`.

    Trainers read these without asking whether they are there.
    """
    left, top, right, bottom = shape.bounds(MARGIN)
    size = [right - left, bottom - top]
    box = _rounded([left, top, *size])
    annotation = {
        points_key: listed_like(triples_of(shape.points, holds_occluded), neighbour),
        "num_keypoints": int(shape.values.present.sum()) if points_key == BODY else 0,
        "bbox": box,
        "area": round(size[0] * size[1], BOX_DECIMALS),
        "iscrowd": 0,
    }
    scales = [round(side / _SCALE_UNIT, 2 * BOX_DECIMALS) for side in size]
    derived = {
        "center": _rounded([(left + right) / 2, (top + bottom) / 2]),
        "scale": max(scales) if is_number(neighbour.get("scale")) else scales,
        "score": 1.0,
    }
    if points_key != BODY:
        derived[part_member(points_key, "box")] = box
        derived[part_member(points_key, "valid")] = True
    for key, value in neighbour.items():
        annotation.setdefault(key, derived.get(key, _blank_like(key, value)))
    return annotation


def _blank_like(key: str, value: Any) -> Any:
    """Return the value of the same type that says least. Points and boxes keep their length."""
    if isinstance(value, list) and (key in (BODY, *PART_KEYS) or key.endswith("box")):
        return [0] * len(value)
    return type(value)()


def _rounded(values: Sequence[float]) -> list[float]:
    return [round(value, BOX_DECIMALS) for value in values]


def reordered_points(points: JsonNode, order: Sequence[int]) -> list[tuple[Span, str]]:
    """Return the replacement that puts the triples of a list in a new order.

    A landmark that is new, and so has the old index -1, is missing.
    """
    spans = [item.span for item in points.items]
    if len(spans) < 2:
        return []
    words = [points.text[span] for span in spans]
    blank = ["[0, 0, 0]"] if is_nested(points.value) else ["0", "0", "0"]
    width = len(blank)
    reordered = []
    for index in order:
        reordered += words[width * index : width * (index + 1)] or blank
    separator = points.text[spans[0][1], spans[1][0]]
    return [((spans[0][0], spans[-1][1]), separator.join(reordered))]
