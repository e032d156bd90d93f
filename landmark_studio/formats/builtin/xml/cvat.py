"""CVAT's XML for images.

An instance is either a <skeleton> with a named <points> child for each landmark, or one <points>
element with a plain list of unnamed points.
"""

import re
from collections import Counter
from collections.abc import Mapping
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import BoxCells
from landmark_studio.formats.builtin.xml.cvat_labels import (
    CvatCategory,
    declare_skeleton,
    declared_labels,
    find_categories,
    points_tags,
    skeleton_edges,
)
from landmark_studio.formats.builtin.xml.xml_set import XmlDocument, XmlSet
from landmark_studio.formats.excerpts import BOX, WHOLE
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.record import Point, Record, Shape, Style
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Span, Text, quoted
from landmark_studio.formats.syntax.xml_text import XmlElement, in_declared_encoding, parse_xml
from landmark_studio.labels import Instance, State
from landmark_studio.support.errors import StudioError

_PAIR = re.compile(r"\s*([^\s,;]+)\s*,\s*([^\s,;]+)\s*(?:;|$)")
_NEW_LABEL = "object"
_NO_GROUP = ("", "0")


class _ShapeElements(NamedTuple):
    shape: XmlElement
    children: list[XmlElement | None]  # of a skeleton, for each landmark
    box: XmlElement | None  # the box that is grouped with the shape


class Cvat(XmlSet):
    format = "cvat"
    title = "CVAT"
    suffixes = (".xml",)
    origin = 0.5
    exif = True
    style = Style(decimals=2, padded=True)
    blank = "0.00"
    export_name = "annotations"

    holds_missing = True
    holds_occluded = True
    holds_names = True
    holds_empty = True
    extras = "other shapes, tags and attributes"

    _shown: CvatCategory

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(re.search(r"<annotations[\s>]", sample))

    # Opening

    def scan(self, text: Text) -> XmlDocument:
        root = parse_xml(text, skip_children_of="image")
        if root.tag != "annotations":
            raise root.error("expected <annotations>")
        if tracks := root.find_all("track"):
            raise tracks[0].error('this is "CVAT for video"; export the task as "CVAT for images"')
        if self.is_opening:
            self._choose_scheme(root)
        document: XmlDocument = Document(text, {})
        images = root.find_all("image")
        has_subsets = len({image.get("subset") for image in images}) > 1
        for image in images:
            name = in_declared_encoding(text, image.get("name"))
            if has_subsets:  # each has its own folder
                name = f"{image.get('subset')}/{name}".lstrip("/")
            document.entries_for(name, image.opening[0]).append(image)
        return document

    def _choose_scheme(self, root: XmlElement) -> None:
        categories = find_categories(root)
        if not categories and self.scheme:  # all its points have been removed
            labels = declared_labels(root)
            label = labels[0].content_of("name") if labels else _NEW_LABEL
            categories[label] = CvatCategory(label, len(self.scheme))
        if not categories:
            raise StudioError(f"{self.path}: holds neither points nor skeletons")

        def rank(title: str) -> tuple[bool, bool, int]:
            category = categories[title]
            return category.is_used, category.is_skeleton, category.point_count

        self._shown = categories[self.use_category(sorted(categories, key=rank, reverse=True))]
        root.text.within_limit(self._shown.point_count, 0)
        if self._shown.is_skeleton:
            self.use_names(self._shown.part_names)
            self.use_edges(skeleton_edges(root, self._shown))
        else:
            self.holds_missing = False
            self.holds_empty = False
            self.use_count(self._shown.point_count)

    def has_same_landmarks(self, document: XmlDocument) -> bool:
        if not self._shown.is_skeleton:
            return True
        tags = points_tags(document.text)
        names = {tag.label for tag in tags if tag.skeleton == self._shown.label}
        return names <= set(self._shown.part_names)

    # Reading

    @property
    def _shape_tag(self) -> str:
        return "skeleton" if self._shown.is_skeleton else "points"

    def has_labels(self, image: str) -> bool:
        label = re.escape(escape(self._shown.label))
        return self.image_contains(image, rf"<{self._shape_tag}\b[^<>]*?label=.{label}[\"']")

    def parse(self, document: XmlDocument, entries: list[XmlElement]) -> list[Record]:
        shapes = [shape for image in entries for shape in image.with_children().children]
        shown = list(filter(self._is_shown, shapes))
        group_sizes = Counter(shape.get("group_id") for shape in shown)
        boxes = {}  # by group; a box follows its points only if it is upright and theirs alone
        for box in (shape for shape in shapes if shape.tag == "box"):
            group = box.get("group_id")
            is_rotated = box.get("rotation").strip("0.") != ""
            if group not in _NO_GROUP and group_sizes[group] == 1 and not is_rotated:
                boxes[group] = box
        return [self._record(shape, boxes.get(shape.get("group_id"))) for shape in shown]

    def _is_shown(self, shape: XmlElement) -> bool:
        if shape.tag != self._shape_tag or shape.get("label") != self._shown.label:
            return False
        return self._shown.is_skeleton or len(_point_cells(shape)) == len(self.scheme)

    def _record(self, shape: XmlElement, box: XmlElement | None) -> Record[_ShapeElements]:
        if not self._shown.is_skeleton:
            elements = _ShapeElements(shape, [], box)
            return Record.of(shape.text, shape.span, _point_cells(shape), _state(shape), elements)
        by_name: dict[str, XmlElement | None] = dict.fromkeys(self._shown.part_names)
        for child in shape.find_all("points"):
            name = child.get("label")
            if name not in by_name or by_name[name] is not None or len(_point_cells(child)) != 1:
                cause = f"{quoted(name)} must be one point of the skeleton, and come once"
                raise child.error(cause)
            by_name[name] = child
        children = list(by_name.values())
        cells = [_point_cells(child)[0] if child else [] for child in children]
        states = [_state(child) if child else State.MISSING for child in children]
        elements = _ShapeElements(shape, children, box)
        return Record.of(shape.text, shape.span, cells, states, elements)

    def pieces(self, record: Record[_ShapeElements]) -> dict[str, Span]:
        spans = {WHOLE: record.span}
        if record.extra.box:
            spans[BOX] = record.extra.box.span
        return spans

    # Writing

    def box_cells(self, record: Record[_ShapeElements]) -> BoxCells | None:
        box = record.extra.box
        if box is None or not box.attributes.keys() >= {"xtl", "ytl", "xbr", "ybr"}:
            return None
        xs = [box.span_of("xtl"), box.span_of("xbr")]
        ys = [box.span_of("ytl"), box.span_of("ybr")]
        return BoxCells(box.text, xs, ys)

    def storable_states(
        self, old: Instance, new: Instance, record: Record | None
    ) -> NDArray[np.uint8]:
        states = super().storable_states(old, new, record)
        present = states != State.MISSING
        if self._shown.is_skeleton or len(set(states[present])) < 2:
            return states
        # A plain list has one flag for all its points. Where they disagree, it stays as it was.
        shared_state = old.states.max() if old.present.any() else State.VISIBLE
        return np.where(present, shared_state, State.MISSING).astype(np.uint8)

    def write_points(
        self, patch: Patch, record: Record[_ShapeElements], points: Mapping[int, Point]
    ) -> None:
        shape, children, _ = record.extra
        for index, point in points.items():
            element = children[index] if self._shown.is_skeleton else shape
            if element is None:
                shape.add(patch, self._new_child(index, point))
            elif point.state is State.MISSING:  # it keeps its coordinates, as it does in CVAT
                _set_flag(patch, element, "outside", True)
            else:
                self.write_point(patch, record, index, point)
                _set_flag(patch, element, "outside", False)
                _set_flag(patch, element, "occluded", point.state is State.OCCLUDED)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        label = _label_attributes(self._shown.label)
        lines = []
        for shape in shapes:
            if self._shown.is_skeleton:
                lines.append(f'<skeleton {label} z_order="0">')
                for index, point in enumerate(shape.points):
                    lines += ["  " + line for line in self._new_child(index, point)]
                lines.append("</skeleton>")
            else:
                occluded = int(shape.points[0].state is State.OCCLUDED)
                pairs = ";".join(f"{x},{y}" for x, y, _ in shape.points)
                lines.append(f'<points {label} occluded="{occluded}" points="{pairs}" z_order="0">')
                lines.append("</points>")
        self.add_to_image(patch, change.image, lines)

    def _new_child(self, index: int, point: Point) -> list[str]:
        label = _label_attributes(self._shown.part_names[index])
        outside = int(point.state is State.MISSING)
        occluded = int(point.state is State.OCCLUDED)
        flags = f'outside="{outside}" occluded="{occluded}"'
        return [f'<points {label} {flags} points="{point.x},{point.y}">', "</points>"]

    def template(self) -> str:
        self._shown = CvatCategory(_NEW_LABEL, len(self.scheme), self.scheme.names)
        lines = [
            '<?xml version="1.0" encoding="utf-8"?>',
            "<annotations>",
            "  <version>1.1</version>",
            "  <meta><task><labels>",
            *("    " + label for label in declare_skeleton(_NEW_LABEL, self.scheme)),
            "  </labels></task></meta>",
        ]
        for number, name in enumerate(self.images):
            size = self.size_if_found(name)
            stated_size = f' width="{size[0]}" height="{size[1]}"' if size else ""
            lines.append(f'  <image id="{number}" name="{escape(name)}"{stated_size}>')
            lines.append("  </image>")
        lines.append("</annotations>")
        return "\n".join(lines) + "\n"


def _point_cells(shape: XmlElement) -> list[list[Span]]:
    """Return where the x and y of each point in the attribute `points` stand."""
    position, end = shape.span_of("points")
    cells: list[list[Span]] = []
    while position < end or not cells:
        match = _PAIR.match(shape.text.string, position, end)
        if match is None:
            raise shape.error("points must be x,y pairs, parted by semicolons")
        cells.append([match.span(1), match.span(2)])
        position = match.end()
        shape.text.within_limit(len(cells), position)
    return cells


def _state(shape: XmlElement) -> State:
    if shape.get("outside") == "1":
        return State.MISSING
    return State.OCCLUDED if shape.get("occluded") == "1" else State.VISIBLE


def _set_flag(patch: Patch, element: XmlElement, name: str, value: bool) -> None:
    was_set = element.get(name) == "1"
    if value != was_set:
        element.set(patch, name, "1" if value else "0")


def _label_attributes(label: str) -> str:
    return f'label="{escape(label)}" source="manual"'
