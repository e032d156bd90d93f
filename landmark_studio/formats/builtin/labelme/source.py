"""labelme and X-AnyLabeling: a JSON file for each image, in which a landmark is a point shape."""

from __future__ import annotations

import base64
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import BoxCells
from landmark_studio.formats.excerpts import BOX, Excerpt
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import LazyCells, Point, Record, Shape, Style
from landmark_studio.formats.source import Change, Plan, Rewrite
from landmark_studio.formats.syntax.items import Items, JsonItems
from landmark_studio.formats.syntax.json_text import Node
from landmark_studio.formats.syntax.text import Patch, Patches, Span, Text, as_in_file, quoted
from landmark_studio.labels import Instance, State, builtin_schemes
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import absolute, natural_key, refuse_undecodable, relative_name
from landmark_studio.media.reference import Size
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import stamp
from landmark_studio.support.limits import MAX_IMAGE_FILE_BYTES
from landmark_studio.support.wording import readable

MOST_SKIMMED = 10_000  # images; a larger set would not open at once, and goes by its sample
_LABEL_OR_TYPE = re.compile(rb'"(?:label|shape_type)"\s*+:\s*+"((?:[^"\\]++|\\.)*+)')


@dataclass(frozen=True)
class _Group:
    """The point shapes of one instance."""

    root: Node
    id: Any
    shapes: dict[int, int]  # by landmark, the place in "shapes"
    by_order: bool  # only their order tells it from other instances with the same group_id
    box: int | None  # the place of the group's rectangle

    def shape(self, index: int) -> Node:
        return self.root["shapes"].items[self.shapes[index]]

    def cells(self, index: int) -> list[Span]:
        return [number.span for number in self.shape(index)["points"].items[0].items]


class Labelme(FilePerImage):
    format, title, suffixes = "labelme", "labelme", (".json",)
    origin, style = 0.5, Style(whole=".0")
    exif = holds_missing = holds_occluded = holds_names = holds_several = True
    needs_image_file = holds_unused_names = False
    extras = "other shapes, flags and attributes"
    _marks_difficult = False  # X-AnyLabeling's way to say occluded

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(re.search(r'"shapes"\s*:\s*\[', sample)) or (
            '"imagePath"' in sample and '"imageData"' in sample
        )

    def survey(self) -> None:
        files = self.sample(_points_in, most=64) + list(self._files_with_new_labels())
        self._marks_difficult = any("difficult" in shape for file in files for shape in file)
        listed = [list(dict.fromkeys(readable(s["label"]) for s in file)) for file in files]
        names = list(
            dict.fromkeys(n for file in sorted(listed, key=len, reverse=True) for n in file)
        )
        if set(names) <= set(self.scheme.names):
            return
        if all(re.fullmatch(r"\D*\d+", name) for name in names):
            names.sort(key=natural_key)
        known = (s.names for s in builtin_schemes().values() if set(s.names) == set(names))
        if set(self.scheme.names) & set(names):
            names = list(dict.fromkeys([*self.scheme.names, *names]))
        self.use_names([as_in_file(name) for name in next(known, names)], keep_numbers=True)

    def _files_with_new_labels(self) -> Iterator[list[dict[str, Any]]]:
        """No file lists the scheme, so they are skimmed. Few have to be parsed."""
        seen = set[tuple[bytes, bytes]]()
        for path in self.all_label_files() if len(self.images) <= MOST_SKIMMED else ():
            with suppress(OSError, StudioError):  # a broken file is reported with its image
                found = set(pairwise(_LABEL_OR_TYPE.findall(_without_image(path))))
                if not found <= seen:
                    yield _points_in(Text.read(Path(path), MAX_IMAGE_FILE_BYTES))
                    seen |= found

    def parse(self, text: Text) -> list[Record]:
        root = Node.root(text)
        index_of = {name: index for index, name in enumerate(self.scheme.names)}
        seen, groups = Counter[tuple[Any, int]](), dict[tuple[Any, int], dict[int, int]]()
        for place, shape in _point_shapes(root):
            index, group = index_of.get(readable(shape["label"])), shape.get("group_id")
            if index is None:
                cause = f"{quoted(shape['label'])} is a new landmark; open the set by this file"
                raise root["shapes"].items[place].error(cause)
            groups.setdefault((group, seen[group, index]), {})[index] = place
            seen[group, index] += 1
        order = sorted(groups, key=lambda key: (key[0] is not None, _rank(key[0]), key[1]))
        boxes, records = _rectangles(root), []
        for group, turn in order:
            by_order = (group, 1) in groups
            box = None if by_order else boxes.get(group)
            records.append(self._record(_Group(root, group, groups[group, turn], by_order, box)))
        return records

    def _record(self, group: _Group) -> Record:
        root, size = group.root, len(self.scheme)
        points, states = np.zeros((size, 2)), np.zeros(size)
        for index, place in group.shapes.items():
            shape = root.value["shapes"][place]
            points[index] = [root.number(value) for value in shape["points"][0]]
            states[index] = State.OCCLUDED if _is_occluded(shape) else State.VISIBLE
        values = Instance.of(points, states, key=0)
        return Record(root.text, root.span, LazyCells(size, group.cells), values, group)

    def held_states(self, old: Instance, new: Instance, record: Record | None) -> NDArray[np.uint8]:
        if record and record.extra.by_order and new.present.any():
            # A gap would hand a point to the next instance.
            return np.where(new.present == old.present, new.states, old.states)
        return new.states.copy()

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        group: _Group = record.extra
        editor = group.root["shapes"].editor(patch)
        for index, point in points.items():
            if index not in group.shapes:
                later = [place for other, place in group.shapes.items() if other > index]
                before = min(later, default=max(group.shapes.values()) + 1)
                editor.add(self._new_shape(index, point, group.id), before)
            elif point.state is State.MISSING:
                editor.removed.add(group.shapes[index])
            else:
                self.write_point(patch, record, index, point)
                _mark(patch, group.shape(index), point.state is State.OCCLUDED)

    def box_cells(self, record: Record) -> BoxCells | None:
        group: _Group = record.extra
        if group.box is None:
            return None
        corners = [point.items for point in group.root["shapes"].items[group.box]["points"].items]
        return BoxCells(record.text, [x.span for x, _ in corners], [y.span for _, y in corners])

    def id_of(self, image: str, record: Record) -> str | None:
        group: _Group = record.extra
        return None if group.by_order or group.id is None else str(group.id)

    def pieces(self, record: Record) -> dict[str, Span]:
        group: _Group = record.extra
        spans = {self.scheme.names[index]: group.shape(index).span for index in group.shapes}
        if group.box is not None:
            spans[BOX] = group.root["shapes"].items[group.box].span
        return spans

    def items(self, image: str) -> Items:
        listed = Node.root(self.text_to_add_to(image))["shapes"]
        starts, ends = ([item.span[side] for item in listed.items] for side in (0, 1))
        return JsonItems(listed.text, listed.span, starts, ends, image)

    def with_free_id(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> Excerpt:
        shapes = [Node.root(Text(self.path, piece.text)) for piece in excerpt.pieces.values()]
        group, text = shapes[0].value.get("group_id"), self.text_to_add_to(rewrite.image)
        taken = patches.of(text).shared(
            "groups", lambda: {r.extra.id for r in self.staying(rewrite)}
        )
        if group in taken and not excerpt.context["by_order"]:
            group = max(
                _next_group(Node.root(text)["shapes"]), *(g + 1 for g in taken if type(g) is int), 0
            )
            excerpt = excerpt.with_texts(_in_group(shape, group) for shape in shapes)
        taken.add(group)
        return excerpt

    def context(self, image: str, record: Record) -> dict[str, object]:
        return {"by_order": record.extra.by_order}

    def remove(self, patch: Patch, record: Record) -> None:
        group: _Group = record.extra
        group.root["shapes"].editor(patch).removed.update(group.shapes.values())

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        listed = Node.root(patch.text)["shapes"]
        editor = listed.editor(patch)
        for shape in self._new_shapes(shapes, _next_group(listed)):
            editor.add(shape)

    def _new_shapes(self, shapes: list[Shape], first_group: int) -> list[dict[str, Any]]:
        return [
            self._new_shape(index, point, group)
            for group, shape in enumerate(shapes, first_group)
            for index, point in enumerate(shape.points)
            if point.state
        ]

    def _new_shape(self, index: int, point: Point, group: Any) -> dict[str, Any]:
        occluded = point.state is State.OCCLUDED
        return {
            "label": as_in_file(self.scheme.names[index]),
            "points": [[float(point.x), float(point.y)]],
            "group_id": group,
            "description": "",
            **({"difficult": occluded} if self._marks_difficult else {}),
            "shape_type": "point",
            "flags": {"occluded": True} if occluded and not self._marks_difficult else {},
        }

    def begin(self, images: Mapping[Path, ImageFile], most: int) -> tuple[list[str], Plan]:
        refuse_undecodable((path.name for path in images), images, self.title)
        return super().begin(images, most)

    def render(self, image: str, shapes: list[Shape]) -> str:
        size: tuple[int | None, int | None] = None, None
        with suppress(StudioError):
            size = self.reference(image).size()
        content: dict[str, Any] = {
            "version": "5.0.0",
            "flags": {},
            "shapes": self._new_shapes(shapes, 0),
            "imagePath": relative_name(self.image_path(image), self.label_files(image)[0].parent),
            "imageData": None,
            "imageHeight": size[1],
            "imageWidth": size[0],
        }
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"

    def image_path(self, image: str) -> Path:
        path = super().image_path(image)
        if not os.path.isfile(path) and self.has_labels(image):
            label = self.label_files(image)[0]
            if isinstance(named := _content(label).get("imagePath"), str) and named:
                elsewhere = absolute(label.parent / clean_name(named))
                return elsewhere if os.path.isfile(elsewhere) else path
        return path

    def has_image(self, image: str) -> bool:
        return super().has_image(image) or bool(self.reference(image).embedded())

    def reference(self, image: str) -> ImageFile:
        if not self.has_labels(image):
            return super().reference(image)
        label, by_size = self.label_files(image)[0], self.options.exif is None
        return _LabelledImage(self.image_path(image), self.exif, None, label, by_size)


@dataclass(frozen=True)
class _LabelledImage(ImageFile):
    """The label file may embed the image, and states its size."""

    label: Path = Path()
    by_size: bool = True

    def fingerprint(self) -> str:
        if self.path.is_file():
            return super().fingerprint()
        return f"{self!r} {stamp(self.label)}"

    def embedded(self) -> bytes | None:
        data = _content(self.label).get("imageData")
        try:
            return base64.b64decode(data) if data else None
        except (ValueError, TypeError):
            raise StudioError(f"{self.label}: its imageData is damaged") from None

    def stated(self) -> Size | None:
        content = _content(self.label) if self.by_size else {}
        return content.get("imageWidth", 0), content.get("imageHeight", 0)

    def by_rule(self, exif: bool) -> ImageFile:
        return replace(self, exif=exif, by_size=False)


def _content(label: Path) -> dict[str, Any]:
    """Empty for a broken file, whose image is still to be shown."""
    try:
        return Node.root(Text.read(label, MAX_IMAGE_FILE_BYTES)).value
    except StudioError:
        return {}


def _without_image(label: str) -> bytes:
    """A label file, or just its start if an embedded image follows the shapes."""
    with open(label, "rb") as file:
        start = file.read(2**16)
        if len(start) < 2**16 or 0 <= start.find(b'"shapes"') < start.find(b'"imageData"'):
            return start
        return start + file.read(MAX_IMAGE_FILE_BYTES)


def _points_in(text: Text) -> list[dict[str, Any]]:
    return [shape for _, shape in _point_shapes(Node.root(text))]


def _point_shapes(root: Node) -> list[tuple[int, dict[str, Any]]]:
    if not isinstance(root.value.get("shapes"), list):
        raise root.error('there is no list of "shapes"')
    found = []
    for place, shape in enumerate(root.value["shapes"]):
        match shape:
            case {"shape_type": "point", "label": str(), "points": [[_, _]]} if not isinstance(
                shape.get("group_id"), list | dict
            ):
                found.append((place, shape))
            case {"shape_type": "point"}:
                raise root["shapes"].items[place].error("a point needs a label and one x, y pair")
    return found


def _rectangles(root: Node) -> dict[Any, int]:
    """The place of each group's rectangle, which has two corners or four."""
    places = {}
    for place, shape in enumerate(root.value["shapes"]):
        match shape:
            case {"shape_type": "rectangle", "group_id": int() | str() as group, "points": list()}:
                corners = shape["points"]
                if len(corners) in (2, 4) and all(map(_is_position, corners)):
                    places[group] = place
    return places


def _is_position(value: Any) -> bool:
    return isinstance(value, list) and [type(n) in (int, float) for n in value] == [True, True]


def _next_group(shapes: Node) -> int:
    ids = [shape.get("group_id") for shape in shapes.value if isinstance(shape, dict)]
    return max((group for group in ids if type(group) is int), default=-1) + 1


def _in_group(shape: Node, group: int) -> str:
    shape.set(patch := Patch(shape.text), "group_id", group)
    return patch.result.string


def _rank(group: Any) -> tuple[float, str]:
    return (group, "") if isinstance(group, int | float) else (-1, str(group))


def _is_occluded(shape: dict[str, Any]) -> bool:
    flags = shape.get("flags")
    return bool(shape.get("difficult") or (isinstance(flags, dict) and flags.get("occluded")))


def _mark(patch: Patch, shape: Node, occluded: bool) -> None:
    if _is_occluded(shape.value) == occluded:
        return
    flags = shape.value.get("flags")
    has_flags, has_difficult = isinstance(flags, dict), "difficult" in shape.value
    if has_difficult and bool(shape.value["difficult"]) != occluded:
        shape.set(patch, "difficult", occluded)
    if has_flags and (flags.get("occluded") or not has_difficult):
        shape["flags"].set(patch, "occluded", occluded)
    elif not has_difficult:
        shape.set(patch, "flags", {"occluded": occluded})
