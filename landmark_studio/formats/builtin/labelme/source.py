"""labelme and X-AnyLabeling: a JSON file for each image, in which a landmark is a point shape."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import MARGIN, BoxCells
from landmark_studio.formats.builtin.labelme.image import labelled_image, named_image, read_content
from landmark_studio.formats.builtin.labelme.shapes import (
    JsonShape,
    ShapeGroup,
    display_order,
    is_occluded,
    next_group_id,
    read_shapes,
    rectangle_points,
    set_occluded,
)
from landmark_studio.formats.builtin.labelme.survey import (
    files_with_new_labels,
    landmark_names,
    survey_file,
)
from landmark_studio.formats.builtin.yolo.config import configs_near, pose_classes
from landmark_studio.formats.builtin.yolo.scheme import write_config
from landmark_studio.formats.excerpts import BOX, Excerpt
from landmark_studio.formats.patching.assembling import BoxUsage, ImageShapes
from landmark_studio.formats.patching.boxed import BoxedFormat, positions_after
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.record import LazyCells, Point, Record, Shape, Style
from landmark_studio.formats.source import Change, Plan, Rewrite
from landmark_studio.formats.syntax.items import ItemList
from landmark_studio.formats.syntax.json_lists import JsonList, JsonListEditor
from landmark_studio.formats.syntax.json_text import JsonNode, spell_json
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.relisting import Edits, rearrange_apart
from landmark_studio.formats.syntax.text import Span, Text, as_in_file, quoted
from landmark_studio.labels import Instance, State, builtin_schemes
from landmark_studio.labels.boxes import Box
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import natural_key, refuse_undecodable, relative_name
from landmark_studio.support.errors import StudioError

MOST_SKIMMED = 10_000  # images; a larger set would not open at once, and goes by its sample
_FILES_SAMPLED = 64


class Labelme(BoxedFormat, FilePerImage):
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
    _box_usage = BoxUsage()
    _follows_image_path = False  # even where an image has the name of the label file

    @classmethod
    def recognises(cls, sample: str) -> bool:
        has_shapes = re.search(r'"shapes"\s*:\s*\[', sample)
        return bool(has_shapes) or ('"imagePath"' in sample and '"imageData"' in sample)

    def survey(self) -> None:
        """No file lists the scheme, so it is gathered from the labels of the files' points."""
        files = self.sample(survey_file, _FILES_SAMPLED)
        if len(self.images) <= MOST_SKIMMED:
            files += files_with_new_labels(self.file_index.all_files())
        self._marks_difficult = any(file.marks_difficult for file in files)
        if self._marks_difficult and self.options.exif is None:
            self.exif = False  # only X-AnyLabeling writes that key, and it ignores EXIF turns
        names = landmark_names(files)
        if not set(names) <= set(self.scheme.names):
            ordered = self._in_scheme_order(names)
            self.use_names([as_in_file(name) for name in ordered], keep_numbers=True)
        self._survey_image_paths([file.other_image for file in files if file.other_image])
        if unread := ", ".join(sorted({kind for file in files for kind in file.unread_types})):
            self.remarks.append(
                f"Shapes of the type {unread} are not shown; a landmark is a point."
            )
        if any(file.shapes.boxes for file in files):
            self._survey_boxes([file.shapes for file in files])

    def _survey_image_paths(self, others: list[Path]) -> None:
        """labelme shows the image that `imagePath` names, whatever the label file is called."""
        found = list(filter(os.path.isfile, others))
        if found and not self.options.images:
            self._follows_image_path = True
            self.remarks.append(
                f"Some files name another image than their namesake, such as {found[0].name}. "
                "That one is shown, as in labelme."
            )
        elif others:
            self.remarks.append(
                f"Some files have an imagePath that is out of date, such as {others[0].name}. "
                "They go with the image of their own name."
            )

    def _survey_boxes(self, images: list[ImageShapes]) -> None:
        """Find out which rectangles are objects. X-AnyLabeling lists them in a YAML file."""
        classes = pose_classes(configs_near(self.path, self.file_index.listed_folders()).values())
        self._box_usage = BoxUsage.of(images, classes)
        self.remarks += self._box_usage.remarks
        if classes and not self.scheme:
            names = dict.fromkeys(chain.from_iterable(classes.values()))
            self.use_names(list(names), keep_numbers=True)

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

    # Reading

    def parse(self, text: Text) -> list[Record[ShapeGroup]]:
        root = JsonNode.root(text)
        shapes = read_shapes(root, self._box_usage.object_labels)
        index_of = {name: index for index, name in enumerate(self.scheme.names)}
        for shape in shapes.shapes:
            if shape.name not in index_of:
                cause = f"{quoted(shape.name)} is a new landmark; open the set by this file"
                raise root["shapes"].items[shape.place].error(cause)
        records = []
        for assembly in sorted(shapes.assemble(), key=display_order) if index_of else []:
            places = {index_of[name]: shape.place for name, shape in assembly.shapes.items()}
            records.append(self._record(ShapeGroup(root, assembly, places, shapes)))
        return records

    def _record(self, group: ShapeGroup) -> Record[ShapeGroup]:
        root = group.root
        size = len(self.scheme)
        points = np.zeros((size, 2))
        states = np.full(size, State.MISSING)
        for index, place in group.places.items():
            shape = root.value["shapes"][place]
            points[index] = group.assembly.shapes[self.scheme.names[index]].points[0]
            states[index] = State.OCCLUDED if is_occluded(shape) else State.VISIBLE
        values = Instance.of(points, states, key=0)
        return Record(root.text, root.span, LazyCells(size, group.cells), values, group)

    def box_of(self, record: Record[ShapeGroup]) -> Box | None:
        box = record.extra.assembly.box
        return box.edges if box else None

    def image_path(self, image: str) -> Path:
        """Follow the file's `imagePath` if need be. Most sets can do without reading it."""
        path = super().image_path(image)
        if self.has_labels(image) and (self._follows_image_path or not os.path.isfile(path)):
            label_file = self.label_files(image)[0]
            named = named_image(label_file, read_content(label_file))
            if named and os.path.isfile(named):
                return named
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
        if record and record.extra.assembly.by_order and new.present.any():
            # Adding or removing one point would shift a point between the instances.
            return np.where(new.present == old.present, new.states, old.states)
        return new.states.copy()

    def write_points(
        self, patch: Patch, record: Record[ShapeGroup], points: Mapping[int, Point]
    ) -> None:
        group = record.extra
        editor = _shapes_editor(patch, group.root)
        group_id = self._group_id_after(patch, record, points)
        last_place = max(member.place for member in group.assembly.members)
        for index, point in points.items():
            if index not in group.places:  # its shape goes before those of later landmarks
                later = [place for other, place in group.places.items() if other > index]
                before = min(later, default=last_place + 1)
                editor.add(self._new_point(index, point, group_id), before)
            elif point.state is State.MISSING:
                editor.removed.add(group.places[index])
            else:
                self.write_point(patch, record, index, point)
                set_occluded(patch, group.shape(index), point.state is State.OCCLUDED)

    def _group_id_after(
        self, patch: Patch, record: Record[ShapeGroup], points: Mapping[int, Point]
    ) -> Any:
        """Return the instance's group id. It is given one if the edit would else break it up."""
        group = record.extra
        assembly = group.assembly
        positions = positions_after(record, points)
        changes = {self.scheme.names[index]: positions[[index]] for index in points}
        if group.all_shapes.survives(assembly, changes):
            return assembly.group
        group_id = assembly.own_id(_new_group_ids(patch, group.root))
        for member in assembly.staying(changes):
            if member.group != group_id:
                group.node_at(member.place).set(patch, "group_id", group_id)
        return group_id

    def box_cells(self, record: Record[ShapeGroup]) -> BoxCells | None:
        """Only an upright rectangle that has their group id follows the points."""
        box = record.extra.box()
        if (
            box is None
            or not record.extra.assembly.is_tied
            or box.value["shape_type"] == "rotation"
        ):
            return None
        corners = [corner.items for corner in box["points"].items]
        return BoxCells(record.text, [x.digits for x, _ in corners], [y.digits for _, y in corners])

    def remove(self, patch: Patch, record: Record[ShapeGroup]) -> None:
        group = record.extra
        _shapes_editor(patch, group.root).removed.update(
            one.place for one in group.assembly.members
        )

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        root = JsonNode.root(patch.text)
        editor = _shapes_editor(patch, root)
        assemblies = read_shapes(root, self._box_usage.object_labels).assemble()
        box_label = self._box_usage.label_for_new_box(assemblies)
        for new_shape in self._new_shapes(shapes, _new_group_ids(patch, root), box_label):
            editor.add(new_shape)

    def render(self, image: str, shapes: list[Shape]) -> str:
        width = height = None
        with suppress(StudioError):
            width, height = self.reference(image).size()
        content: dict[str, Any] = {
            "version": "5.0.0",
            "flags": {},
            "shapes": self._new_shapes(shapes, count(), self._box_usage.new_label),
            "imagePath": relative_name(self.image_path(image), self.label_files(image)[0].parent),
            "imageData": None,
            "imageHeight": height,
            "imageWidth": width,
        }
        return spell_json(content)

    def _new_shapes(
        self, shapes: list[Shape], group_ids: Iterator[int], box_label: str | None
    ) -> list[JsonShape]:
        new_shapes = []
        for shape, group_id in zip(shapes, group_ids, strict=False):
            if box_label is not None:
                box = np.reshape(shape.bounds(MARGIN), (2, 2)).clip(min=0)
                corners = rectangle_points(box, all_corners=self._marks_difficult)
                new_shapes.append(self._new_shape("rectangle", box_label, corners, group_id))
            for index, point in enumerate(shape.points):
                if point.state is not State.MISSING:
                    new_shapes.append(self._new_point(index, point, group_id))
        return new_shapes

    def _new_point(self, index: int, point: Point, group_id: Any) -> JsonShape:
        position = [[float(point.x), float(point.y)]]
        occluded = point.state is State.OCCLUDED
        return self._new_shape("point", self.scheme.names[index], position, group_id, occluded)

    def _new_shape(
        self, kind: str, label: str, points: list, group_id: Any, occluded: bool = False
    ) -> JsonShape:
        shape = {
            "label": as_in_file(label),
            "points": points,
            "group_id": group_id,
            "description": "",
        }
        flags = {}
        if self._marks_difficult:
            shape["difficult"] = occluded
        elif occluded:
            flags["occluded"] = True
        return shape | {"shape_type": kind, "flags": flags}

    def begin_export(
        self, images: Mapping[Path, ImageFile], most_untracked: int
    ) -> tuple[list[str], Plan]:
        refuse_undecodable((path.name for path in images), images, self.title)
        return super().begin_export(images, most_untracked)

    # Changing the scheme

    def write_scheme(self, patches: Patches, change: SchemeChange) -> None:
        for path, config in configs_near(self.path, self.file_index.listed_folders()).items():
            if pose_classes([config]):
                write_config(patches, path, change, shown=None)
                break

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        group = record.extra

        def renamed(old: int, new: int) -> Edits:
            if name := change.renamed.get(change.old.names[old]):
                yield group.shape(old)["label"].span, json.dumps(name, ensure_ascii=False)

        def remove(span: Span) -> None:
            JsonList.of(group.root["shapes"]).remove(patch, span)

        spans = {index: group.shape(index).span for index in group.places}
        rearrange_apart(patch, spans, change, renamed, remove)

    # Undoing a save. Each shape is a piece.

    def id_of(self, image: str, record: Record[ShapeGroup]) -> str | None:
        assembly = record.extra.assembly
        return None if assembly.by_order or assembly.group is None else str(assembly.group)

    def pieces(self, record: Record[ShapeGroup]) -> dict[str, Span]:
        group = record.extra
        spans = {self.scheme.names[index]: group.shape(index).span for index in group.places}
        if box := group.box():
            spans[BOX] = box.span
        return spans

    def item_list(self, image: str) -> ItemList:
        return JsonList.of(JsonNode.root(self.text_to_add_to(image))["shapes"], name=image)

    def context(self, image: str, record: Record[ShapeGroup]) -> dict[str, object]:
        """Such a record comes back with the id that it had, even if others have it too."""
        assembly = record.extra.assembly
        return {"by_order": assembly.by_order or (bool(assembly.box) and not assembly.is_tied)}

    def with_free_id(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> Excerpt:
        shapes = [JsonNode.root(Text(self.path, piece.text)) for piece in excerpt.pieces.values()]
        group_id = shapes[0].value.get("group_id")
        text = self.text_to_add_to(rewrite.image)
        taken_ids = patches.of(text).shared(
            "group ids", lambda: {one.extra.assembly.group for one in self.records_staying(rewrite)}
        )
        if group_id in taken_ids and not excerpt.context["by_order"]:
            above_taken = [taken + 1 for taken in taken_ids if type(taken) is int]
            group_id = max(0, next_group_id(JsonNode.root(text)["shapes"]), *above_taken)
            excerpt = excerpt.with_texts(_with_group_id(shape, group_id) for shape in shapes)
        taken_ids.add(group_id)
        return excerpt


def _shapes_editor(patch: Patch, root: JsonNode) -> JsonListEditor:
    return JsonList.of(root["shapes"]).editor(patch)


def _new_group_ids(patch: Patch, root: JsonNode) -> Iterator[int]:
    return patch.shared("new group ids", lambda: count(next_group_id(root["shapes"])))


def _with_group_id(shape: JsonNode, group_id: int) -> str:
    patch = Patch(shape.text)
    shape.set(patch, "group_id", group_id)
    return patch.result.string
