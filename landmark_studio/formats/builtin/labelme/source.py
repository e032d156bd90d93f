"""labelme and X-AnyLabeling: a JSON file for each image, in which a landmark is a point shape."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import BoxCells
from landmark_studio.formats.builtin.labelme.image import labelled_image, read_content
from landmark_studio.formats.builtin.labelme.shapes import (
    JsonShape,
    ShapeGroup,
    is_occluded,
    next_group_id,
    point_shapes,
    read_groups,
    set_occluded,
)
from landmark_studio.formats.excerpts import BOX, Excerpt
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import LazyCells, Point, Record, Shape, Style
from landmark_studio.formats.source import Change, Plan, Rewrite
from landmark_studio.formats.syntax.items import ItemList
from landmark_studio.formats.syntax.json_lists import JsonList, JsonListEditor
from landmark_studio.formats.syntax.json_text import JsonNode
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Span, Text, as_in_file
from landmark_studio.labels import Instance, State, builtin_schemes
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import absolute, natural_key, refuse_undecodable, relative_name
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_IMAGE_FILE_BYTES
from landmark_studio.support.wording import printable

MOST_SKIMMED = 10_000  # images; a larger set would not open at once, and goes by its sample
_FILES_SAMPLED = 64
_SKIMMED_BYTES = 2**16
_LABEL_OR_TYPE = re.compile(rb'"(?:label|shape_type)"\s*+:\s*+"((?:[^"\\]++|\\.)*+)')


class Labelme(FilePerImage):
    format = "labelme"
    title = "labelme"
    suffixes = (".json",)
    origin = 0.5
    exif = True
    style = Style(whole=".0")
    needs_image_file = False

    holds_missing = True
    holds_occluded = True
    holds_names = True
    holds_unused_names = False
    holds_several = True
    extras = "other shapes, flags and attributes"

    _marks_difficult = False  # whether the set says occluded in X-AnyLabeling's way

    @classmethod
    def recognises(cls, sample: str) -> bool:
        has_shapes = re.search(r'"shapes"\s*:\s*\[', sample)
        return bool(has_shapes) or ('"imagePath"' in sample and '"imageData"' in sample)

    def survey(self) -> None:
        """No file lists the scheme, so it is gathered from the labels of the files' points."""
        files = self.sample(_points_in, _FILES_SAMPLED) + list(self._files_with_new_labels())
        self._marks_difficult = any("difficult" in shape for shape in chain.from_iterable(files))
        if self._marks_difficult and self.options.exif is None:
            self.exif = False  # only X-AnyLabeling writes that key, and it ignores EXIF turns
        fullest_first = sorted(map(_distinct_labels, files), key=len, reverse=True)
        names = list(dict.fromkeys(chain.from_iterable(fullest_first)))
        if not set(names) <= set(self.scheme.names):
            ordered = self._in_scheme_order(names)
            self.use_names([as_in_file(name) for name in ordered], keep_numbers=True)

    def _in_scheme_order(self, names: list[str]) -> list[str]:
        """Order names by their numbers, by the scheme that was given, or as a built-in one."""
        if all(re.fullmatch(r"\D*\d+", name) for name in names):
            names = sorted(names, key=natural_key)
        if set(self.scheme.names) & set(names):
            names = list(dict.fromkeys([*self.scheme.names, *names]))
        for scheme in builtin_schemes().values():
            if set(scheme.names) == set(names):
                return list(scheme.names)
        return names

    def _files_with_new_labels(self) -> Iterator[list[JsonShape]]:
        """Skim every file, and yield the points of the few that show something not seen before."""
        if len(self.images) > MOST_SKIMMED:
            return
        seen: set[tuple[bytes, bytes]] = set()
        for path in self.file_index.all_files():
            with suppress(OSError, StudioError):  # a broken file is reported with its image
                # Pairs of neighbours tell a point with some label from a polygon with that label.
                found = set(pairwise(_LABEL_OR_TYPE.findall(_read_without_image(path))))
                if not found <= seen:
                    yield _points_in(Text.read(Path(path), MAX_IMAGE_FILE_BYTES))
                    seen |= found

    # Reading

    def parse(self, text: Text) -> list[Record[ShapeGroup]]:
        groups = read_groups(JsonNode.root(text), self.scheme.names)
        return [self._record(group) for group in groups]

    def _record(self, group: ShapeGroup) -> Record[ShapeGroup]:
        root = group.root
        count = len(self.scheme)
        points = np.zeros((count, 2))
        states = np.full(count, State.MISSING)
        for index, place in group.places.items():
            shape = root.value["shapes"][place]
            points[index] = [root.number(value) for value in shape["points"][0]]
            states[index] = State.OCCLUDED if is_occluded(shape) else State.VISIBLE
        values = Instance.of(points, states, key=0)
        return Record(root.text, root.span, LazyCells(count, group.cells), values, group)

    def image_path(self, image: str) -> Path:
        """Where no image has the label file's name, follow the file's `imagePath`."""
        path = super().image_path(image)
        if not os.path.isfile(path) and self.has_labels(image):
            label_file = self.label_files(image)[0]
            named = read_content(label_file).get("imagePath")
            if named and isinstance(named, str):
                elsewhere = absolute(label_file.parent / clean_name(named))
                if os.path.isfile(elsewhere):
                    return elsewhere
        return path

    def has_image(self, image: str) -> bool:
        return super().has_image(image) or bool(self.reference(image).embedded())

    def reference(self, image: str) -> ImageFile:
        if not self.has_labels(image):
            return super().reference(image)
        label_file = self.label_files(image)[0]
        by_size = self.options.exif is None
        return labelled_image(self.image_path(image), self.exif, label_file, by_size)

    # Writing

    def storable_states(
        self, old: Instance, new: Instance, record: Record[ShapeGroup] | None
    ) -> NDArray[np.uint8]:
        if record and record.extra.by_order and new.present.any():
            # Adding or removing one point would shift a point between the instances.
            return np.where(new.present == old.present, new.states, old.states)
        return new.states.copy()

    def write_points(
        self, patch: Patch, record: Record[ShapeGroup], points: Mapping[int, Point]
    ) -> None:
        group = record.extra
        editor = _shapes_editor(patch, group.root)
        for index, point in points.items():
            if index not in group.places:  # its shape goes before those of later landmarks
                later = [place for other, place in group.places.items() if other > index]
                before = min(later, default=max(group.places.values()) + 1)
                editor.add(self._new_shape(index, point, group.id), before)
            elif point.state is State.MISSING:
                editor.removed.add(group.places[index])
            else:
                self.write_point(patch, record, index, point)
                set_occluded(patch, group.shape(index), point.state is State.OCCLUDED)

    def box_cells(self, record: Record[ShapeGroup]) -> BoxCells | None:
        box = record.extra.box()
        if box is None:
            return None
        corners = [corner.items for corner in box["points"].items]
        return BoxCells(record.text, [x.span for x, _ in corners], [y.span for _, y in corners])

    def remove(self, patch: Patch, record: Record[ShapeGroup]) -> None:
        group = record.extra
        _shapes_editor(patch, group.root).removed.update(group.places.values())

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        root = JsonNode.root(patch.text)
        editor = _shapes_editor(patch, root)
        for new_shape in self._new_shapes(shapes, next_group_id(root["shapes"])):
            editor.add(new_shape)

    def render(self, image: str, shapes: list[Shape]) -> str:
        width = height = None
        with suppress(StudioError):
            width, height = self.reference(image).size()
        content: dict[str, Any] = {
            "version": "5.0.0",
            "flags": {},
            "shapes": self._new_shapes(shapes, first_group_id=0),
            "imagePath": relative_name(self.image_path(image), self.label_files(image)[0].parent),
            "imageData": None,
            "imageHeight": height,
            "imageWidth": width,
        }
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"

    def _new_shapes(self, shapes: list[Shape], first_group_id: int) -> list[JsonShape]:
        new_shapes = []
        for group_id, shape in enumerate(shapes, first_group_id):
            for index, point in enumerate(shape.points):
                if point.state is not State.MISSING:
                    new_shapes.append(self._new_shape(index, point, group_id))
        return new_shapes

    def _new_shape(self, index: int, point: Point, group_id: Any) -> JsonShape:
        occluded = point.state is State.OCCLUDED
        shape = {
            "label": as_in_file(self.scheme.names[index]),
            "points": [[float(point.x), float(point.y)]],
            "group_id": group_id,
            "description": "",
        }
        flags = {}
        if self._marks_difficult:
            shape["difficult"] = occluded
        elif occluded:
            flags["occluded"] = True
        return shape | {"shape_type": "point", "flags": flags}

    def begin_export(
        self, images: Mapping[Path, ImageFile], most_untracked: int
    ) -> tuple[list[str], Plan]:
        refuse_undecodable((path.name for path in images), images, self.title)
        return super().begin_export(images, most_untracked)

    # Undoing a save. Each shape is a piece.

    def id_of(self, image: str, record: Record[ShapeGroup]) -> str | None:
        group = record.extra
        return None if group.by_order or group.id is None else str(group.id)

    def pieces(self, record: Record[ShapeGroup]) -> dict[str, Span]:
        group = record.extra
        spans = {self.scheme.names[index]: group.shape(index).span for index in group.places}
        if box := group.box():
            spans[BOX] = box.span
        return spans

    def item_list(self, image: str) -> ItemList:
        return JsonList.of(JsonNode.root(self.text_to_add_to(image))["shapes"], name=image)

    def context(self, image: str, record: Record[ShapeGroup]) -> dict[str, object]:
        return {"by_order": record.extra.by_order}

    def with_free_id(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> Excerpt:
        shapes = [JsonNode.root(Text(self.path, piece.text)) for piece in excerpt.pieces.values()]
        group_id = shapes[0].value.get("group_id")
        text = self.text_to_add_to(rewrite.image)
        taken_ids = patches.of(text).shared(
            "group ids", lambda: {record.extra.id for record in self.records_staying(rewrite)}
        )
        if group_id in taken_ids and not excerpt.context["by_order"]:
            above_taken = [taken + 1 for taken in taken_ids if type(taken) is int]
            group_id = max(0, next_group_id(JsonNode.root(text)["shapes"]), *above_taken)
            excerpt = excerpt.with_texts(_with_group_id(shape, group_id) for shape in shapes)
        taken_ids.add(group_id)
        return excerpt


def _shapes_editor(patch: Patch, root: JsonNode) -> JsonListEditor:
    return JsonList.of(root["shapes"]).editor(patch)


def _with_group_id(shape: JsonNode, group_id: int) -> str:
    patch = Patch(shape.text)
    shape.set(patch, "group_id", group_id)
    return patch.result.string


def _points_in(text: Text) -> list[JsonShape]:
    return list(point_shapes(JsonNode.root(text)).values())


def _distinct_labels(shapes: list[JsonShape]) -> list[str]:
    return list(dict.fromkeys(printable(shape["label"]) for shape in shapes))


def _read_without_image(label_file: str) -> bytes:
    """Read a label file, or just its start if an embedded image follows the shapes."""
    with open(label_file, "rb") as file:
        start = file.read(_SKIMMED_BYTES)
        if len(start) < _SKIMMED_BYTES or 0 <= start.find(b'"shapes"') < start.find(b'"imageData"'):
            return start
        return start + file.read(MAX_IMAGE_FILE_BYTES)
