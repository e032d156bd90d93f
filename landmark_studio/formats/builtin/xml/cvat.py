"""CVAT for images: skeletons with a named child for each landmark, or plain lists of points."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from html import escape

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.boxes import BoxCells
from landmark_studio.formats.builtin.xml.xml_set import XmlSet
from landmark_studio.formats.excerpts import BOX
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.record import Point, Record, Shape, Style
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.text import Patch, Span, Text, quoted
from landmark_studio.formats.syntax.xml_text import Element, as_declared, parse_xml, unescaped
from landmark_studio.labels import Instance, State
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import readable

_SHAPE = re.compile(r"<!--.*?-->|<(/?skeleton|points)\b[^<>]*>", re.DOTALL)
_LABEL = re.compile(r"""\slabel\s*=\s*(["'])(.*?)\1""")
_LIST = re.compile(r"""\spoints\s*=\s*["']([^"']*)""")
_PAIR = re.compile(r"\s*([^\s,;]+)\s*,\s*([^\s,;]+)\s*(?:;|$)")


class Cvat(XmlSet):
    format, title, suffixes = "cvat", "CVAT", (".xml",)
    export_name, origin, style, blank = "annotations", 0.5, Style(2, padded=True), "0.00"
    exif = holds_missing = holds_occluded = holds_empty = holds_names = True
    extras = "other shapes, tags and attributes"
    _label, _is_skeleton = "object", True
    _parts: tuple[str, ...] = ()

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(re.search(r"<annotations[\s>]", sample))

    def scan(self, text: Text) -> Document:
        root = parse_xml(text, unopened="image")
        if root.tag != "annotations":
            raise root.error("expected <annotations>")
        for track in root.all("track"):
            raise track.error('this is "CVAT for video"; export the task as "CVAT for images"')
        if self.is_opening:
            self._settle_scheme(root)
        document = Document(text, {})
        subsets = {image.get("subset") for image in root.all("image")}
        for image in root.all("image"):
            name = as_declared(text, image.get("name"))
            name = f"{image.get('subset')}/{name}".lstrip("/") if len(subsets) > 1 else name
            document.entries_for(name, image.opening[0]).append(image)
        return document

    def _settle_scheme(self, root: Element) -> None:
        labels = [
            label
            for owner in root.all("meta")
            for part in owner.children
            for label in part.all("labels", "label")
        ]
        skeletons: dict[str, dict[str, None]] = {}
        for label in labels:
            if parent := label.content_of("parent"):
                skeletons.setdefault(parent, {})[label.content_of("name")] = None
        used, plain = set[str](), dict[tuple[str, int], None]()
        for skeleton, name, size in _survey(root.text):
            if skeleton is None:
                plain[name, size] = None
            else:
                skeletons.setdefault(skeleton, {})[name] = None
                used.add(readable(skeleton))
        kinds = {readable(name): (name, len(parts), True) for name, parts in skeletons.items()}
        for name, size in plain:
            title = readable(f"{name} ({size} points)" if name in kinds else name)
            kinds[title] = name, size, False
            used.add(title)
        if not kinds and self.scheme:  # all its points have been removed
            name = labels[0].content_of("name") if labels else self._label
            kinds[name] = name, len(self.scheme), False
        if not kinds:
            raise StudioError(f"{self.path}: holds neither points nor skeletons")
        ranked = sorted(kinds, key=lambda k: (k not in used, not kinds[k][2], -kinds[k][1]))
        self._label, size, self._is_skeleton = kinds[self.use_category(ranked)]
        root.text.within_limit(size, 0)
        self.holds_missing = self.holds_empty = self._is_skeleton
        if self._is_skeleton:
            self._parts = tuple(skeletons[self._label])
            drawings = [
                label.content_of("svg")
                for label in labels
                if label.content_of("name") == self._label
            ]
            self.use_names(self._parts)
            self.use_edges(_edges("".join(drawings), self._parts))
        else:
            self.use_count(size)

    def has_same_landmarks(self, document: Document) -> bool:
        found = {name for skeleton, name, _ in _survey(document.text) if skeleton == self._label}
        return not self._is_skeleton or found <= set(self._parts)

    def _is_shown(self, shape: Element) -> bool:
        if shape.tag != ("skeleton" if self._is_skeleton else "points"):
            return False
        return shape.get("label") == self._label and (
            self._is_skeleton or len(_pairs(shape)) == len(self.scheme)
        )

    def has_labels(self, image: str) -> bool:
        tag = "skeleton" if self._is_skeleton else "points"
        return self.mentions(image, rf"<{tag}\b[^<>]*?label=.{re.escape(escape(self._label))}[\"']")

    def parse(self, document: Document, entries: list[Element]) -> list[Record]:
        shapes = [shape for image in entries for shape in image.opened().children]
        shown = [shape for shape in shapes if self._is_shown(shape)]
        groups = Counter(shape.get("group_id") for shape in shown)
        boxes = {
            box.get("group_id"): box
            for box in shapes
            if box.tag == "box" and box.get("group_id") not in ("", "0")
            if groups[box.get("group_id")] == 1 and not box.get("rotation").strip("0.")
        }
        return [self._record(shape, boxes.get(shape.get("group_id"))) for shape in shown]

    def _record(self, shape: Element, box: Element | None) -> Record:
        if not self._is_skeleton:
            return Record.of(shape.text, shape.span, _pairs(shape), _state(shape), (shape, [], box))
        children: dict[str, Element | None] = dict.fromkeys(self._parts)
        for child in shape.all("points"):
            if children.get(name := child.get("label"), child) or len(_pairs(child)) != 1:
                raise child.error(
                    f"{quoted(name)} must be one point of the skeleton, and come once"
                )
            children[name] = child
        found = list(children.values())
        cells = [_pairs(child)[0] if child else [] for child in found]
        states = [_state(child) if child else State.MISSING for child in found]
        return Record.of(shape.text, shape.span, cells, states, (shape, found, box))

    def pieces(self, record: Record) -> dict[str, Span]:
        box = record.extra[2]
        return {"": record.span, BOX: box.span} if box else {"": record.span}

    def box_cells(self, record: Record) -> BoxCells | None:
        box = record.extra[2]
        if box is None or not box.attributes.keys() >= {"xtl", "ytl", "xbr", "ybr"}:
            return None
        return BoxCells(box.text, [box.at("xtl"), box.at("xbr")], [box.at("ytl"), box.at("ybr")])

    def held_states(self, old: Instance, new: Instance, record: Record | None) -> NDArray[np.uint8]:
        states = super().held_states(old, new, record)
        if self._is_skeleton or len(set(states[states > 0])) < 2:
            return states
        for_all = old.states.max() or State.VISIBLE  # plain points share one flag
        return np.where(states > 0, for_all, 0).astype(np.uint8)

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        shape, children, _ = record.extra
        for index, point in points.items():
            element = children[index] if self._is_skeleton else shape
            if element is None:
                shape.add(patch, self._child(index, point))
                continue
            flags = {"outside": not point.state}
            if point.state:  # a point that is outside keeps its place, as it does in CVAT
                self.write_point(patch, record, index, point)
                flags["occluded"] = point.state is State.OCCLUDED
            for flag, value in flags.items():
                if value != (element.get(flag) == "1"):
                    element.set(patch, flag, str(int(value)))

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        start, lines = f'label="{escape(self._label)}" source="manual"', []
        for shape in shapes:
            if self._is_skeleton:
                children = [line for item in enumerate(shape.points) for line in self._child(*item)]
                lines += [
                    f'<skeleton {start} z_order="0">',
                    *("  " + c for c in children),
                    "</skeleton>",
                ]
            else:
                occluded = int(shape.points[0].state is State.OCCLUDED)
                points = ";".join(f"{x},{y}" for x, y, _ in shape.points)
                lines += [
                    f'<points {start} occluded="{occluded}" points="{points}" z_order="0">',
                    "</points>",
                ]
        self.add_lines(patch, change.image, lines)

    def _child(self, index: int, point: Point) -> list[str]:
        flags = f'outside="{int(not point.state)}" occluded="{int(point.state is State.OCCLUDED)}"'
        label = f'label="{escape(self._parts[index])}" source="manual"'
        return [f'<points {label} {flags} points="{point.x},{point.y}">', "</points>"]

    def template(self) -> str:
        self._parts = self.scheme.names
        svg = escape(_drawing(self._parts, self.scheme.edges), quote=False)
        labels = [f"<name>{self._label}</name><type>skeleton</type><svg>{svg}</svg>"] + [
            f"<name>{escape(name)}</name><type>points</type><parent>{self._label}</parent>"
            for name in self._parts
        ]
        lines = [
            '<?xml version="1.0" encoding="utf-8"?>',
            "<annotations>",
            "  <version>1.1</version>",
        ]
        lines += ["  <meta><task><labels>", *(f"    <label>{label}</label>" for label in labels)]
        lines += ["  </labels></task></meta>"]
        for number, name in enumerate(self.images):
            size = self.size_if_found(name)
            stated = f' width="{size[0]}" height="{size[1]}"' if size else ""
            lines += [f'  <image id="{number}" name="{escape(name)}"{stated}>', "  </image>"]
        return "\n".join([*lines, "</annotations>\n"])


def _survey(text: Text) -> Iterator[tuple[str | None, str, int]]:
    """For each <points>: the label of its skeleton if it is in one, its own label, and its size."""
    skeleton = None
    for match in _SHAPE.finditer(text.string):
        found = _LABEL.search(match[0])
        label = unescaped(found[2]) if found else ""
        if match[1] == "points":
            listed = _LIST.search(match[0])
            yield skeleton, label, listed[1].count(",") if listed else 0
        elif match[1]:
            skeleton = label if match[1] == "skeleton" and match[0][-2] != "/" else None


def _pairs(shape: Element) -> list[list[Span]]:
    (position, end), pairs = shape.at("points"), list[list[Span]]()
    while position < end or not pairs:
        match = _PAIR.match(shape.text.string, position, end)
        if match is None:
            raise shape.error("points must be x,y pairs, parted by semicolons")
        pairs.append([match.span(1), match.span(2)])
        position = match.end()
        shape.text.within_limit(len(pairs), position)
    return pairs


def _state(shape: Element) -> State:
    if shape.get("outside") == "1":
        return State.MISSING
    return State.OCCLUDED if shape.get("occluded") == "1" else State.VISIBLE


def _edges(svg: str, parts: tuple[str, ...]) -> list[list[int]]:
    tags = [dict(re.findall(r'data-([\w-]+)="([^"]*)"', tag)) for tag in svg.split("<")]
    index_of = {escape(name): index for index, name in enumerate(parts)}
    nodes = {tag.get("node-id"): index_of.get(tag.get("label-name", ""), -1) for tag in tags}
    ends = ("node-from", "node-to")
    return [[nodes.get(tag[end], -1) for end in ends] for tag in tags if tag.keys() >= set(ends)]


def _drawing(parts: tuple[str, ...], edges: tuple[tuple[int, int], ...]) -> str:
    """CVAT wants a picture of a skeleton. This one has its points on a circle."""
    angles = np.linspace(0, 2 * np.pi, len(parts), endpoint=False)
    x, y = (50 + 40 * np.array([np.cos(angles), np.sin(angles)])).round(2)
    lines = [
        f'<line x1="{x[a]}" y1="{y[a]}" x2="{x[b]}" y2="{y[b]}" data-type="edge" '
        f'data-node-from="{a + 1}" data-node-to="{b + 1}"></line>'
        for a, b in edges
    ]
    circles = [
        f'<circle r="0.75" cx="{x[i]}" cy="{y[i]}" data-type="element node" '
        f'data-element-id="{i + 1}" data-node-id="{i + 1}" '
        f'data-label-name="{escape(name)}"></circle>'
        for i, name in enumerate(parts)
    ]
    return "".join(lines + circles)
