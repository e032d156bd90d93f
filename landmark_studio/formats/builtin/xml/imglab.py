"""The XML of dlib's imglab: images hold boxes, and boxes hold named parts at whole pixels."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from landmark_studio.formats.builtin.xml.xml_set import XmlSet
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.record import Point, Record, Shape, Style
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.text import Patch, Text, quoted
from landmark_studio.formats.syntax.xml_text import Element, as_declared, parse_xml, unescaped
from landmark_studio.labels import Scheme, scheme_for_count
from landmark_studio.media.listing import natural_key

_NAMES = re.compile(
    r"""<!--.*?-->|<(box)\b(?:[^<>]*?\slabel\s*=\s*('[^']*'|"[^"]*"))?"""
    r"""|<part\b[^<>]*?\sname\s*=\s*('[^']*'|"[^"]*")""",
    re.DOTALL,
)


class Imglab(XmlSet):
    """dlib numbers landmarks by the text order of their names, so the scheme does too."""

    format, title, suffixes = "imglab", "dlib imglab", (".xml",)
    style = Style(0)  # one decimal makes dlib reject the whole file
    holds_missing = holds_empty = holds_names = True
    holds_unused_names = False
    extras = "boxes and their attributes"
    _labels: Sequence[str] | None = None  # of the boxes shown, unless all are
    _parts: Sequence[str] = ()  # the scheme's names as the file has them

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return "<dataset" in sample and "<images" in sample

    def scan(self, text: Text) -> Document:
        root = parse_xml(text, unopened="image")
        if root.tag != "dataset":
            raise root.error("expected <dataset>")
        if self.is_opening:
            self._settle_scheme(text)
        document = Document(text, {})
        for image in root.all("images", "image"):
            name = text[image.at("file")]  # dlib takes &amp; as it stands; other writers do not
            if "&" in name and not os.path.exists(self.path.parent / name):
                name = unescaped(name)
            document.entries_for(as_declared(text, name), image.opening[0]).append(image)
        return document

    def _settle_scheme(self, text: Text) -> None:
        by_label, label = defaultdict[str, set[str]](set), ""
        for match in _NAMES.finditer(text.string):
            if match[1]:
                label = (match[2] or "")[1:-1]
            elif match[3]:
                by_label[label].add(match[3][1:-1])
        ranked = sorted(by_label, key=lambda label: -len(by_label[label]))
        found = set().union(*by_label.values())
        text.within_limit(len(found), 0)
        if ranked and found != by_label[ranked[0]]:
            shown = self.use_alike(
                {name or "unlabelled": sorted(by_label[name]) for name in ranked}
            )
            self._labels = [name for name in ranked if (name or "unlabelled") in shown]
            found = by_label[self._labels[0]]
        given = (_part_names(self.scheme), self.scheme.names)
        self._parts = next((names for names in given if found <= set(names)), sorted(found))
        if self._parts not in given:
            numbers, _, names = zip(*(part.partition("_") for part in self._parts), strict=True)
            are_distinct = all(names) and len(set(names)) == len(names)
            is_prefixed = numbers == Scheme.numbered(len(found)).names and are_distinct
            self.use_names(names if is_prefixed else self._parts)
        if list(self._parts) != sorted(self._parts, key=natural_key) and "".join(found).isdecimal():
            self.remarks.append("dlib sorts part names as text, so it trains on 10 before 2.")

    def has_same_landmarks(self, document: Document) -> bool:
        matches = _NAMES.finditer(document.text.string)
        found = {match[3][1:-1] for match in matches if match[3]}
        return self._labels is not None or found <= set(self._parts)

    def has_labels(self, image: str) -> bool:
        return self.mentions(image, "<part")

    def parse(self, document: Document, entries: list[Element]) -> list[Record]:
        boxes = [box for image in entries for box in image.opened().all("box")]
        return [self._record(box) for box in boxes if self._parts and self._is_shown(box)]

    def _is_shown(self, box: Element) -> bool:
        label = box.text[box.attributes.get("label", (0, 0))]
        is_ignored = box.get("ignore") == "1" and not box.all("part")
        return not is_ignored and (self._labels is None or label in self._labels)

    def _record(self, box: Element) -> Record:
        parts: dict[str, Element | None] = dict.fromkeys(self._parts)
        for part in box.all("part"):
            name = box.text[part.at("name")]
            if parts.get(name, part) is not None:
                raise part.error(f"the part {quoted(name)} comes twice, or is not of this set")
            parts[name] = part
        cells = [[part.at("x"), part.at("y")] if part else [] for part in parts.values()]
        return Record.of(box.text, box.span, cells, extra=(box, list(parts.values())))

    def write_point(self, patch: Patch, record: Record, index: int, point: Point) -> None:
        box, parts = record.extra
        if parts[index] is None:
            before = next(filter(None, parts[index:]), None)
            box.add(patch, [self._part(index, point)], before)
        elif point.state:
            super().write_point(patch, record, index, point)
        else:
            patch.delete(parts[index].span)

    def _part(self, index: int, point: Point) -> str:
        return f"<part name={_in_quotes(self._parts[index])} x='{point.x}' y='{point.y}'/>"

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        label = f" label={_in_quotes(self._labels[0])}" if self._labels and self._labels[0] else ""
        lines = []
        for shape in shapes:
            left, top, right, bottom = map(round, shape.bounds())
            size = f"width='{right - left + 1}' height='{bottom - top + 1}'"
            lines.append(f"<box top='{top}' left='{left}' {size}{label}>")
            lines += ["  " + self._part(*item) for item in enumerate(shape.points) if item[1].state]
            lines.append("</box>")
        self.add_lines(patch, change.image, lines)

    def template(self) -> str:
        self._parts = _part_names(self.scheme)
        images = "".join(f"  <image file={_in_quotes(name)}>\n  </image>\n" for name in self.images)
        declaration = "<?xml version='1.0' encoding='UTF-8'?>"
        return f"{declaration}\n<dataset>\n<images>\n{images}</images>\n</dataset>\n"


def _part_names(scheme: Scheme) -> tuple[str, ...]:
    """Names whose text order is the scheme's order."""
    numbers = Scheme.numbered(len(scheme)).names
    if scheme.names in (numbers, scheme_for_count(len(scheme)).names):
        return numbers
    if list(scheme.names) == sorted(scheme.names):
        return scheme.names
    return tuple(map("_".join, zip(numbers, scheme.names, strict=True)))


def _in_quotes(value: str) -> str:
    """dlib decodes no entities, so nothing is escaped that need not be."""
    return '"{}"'.format(value.replace('"', "&quot;")) if "'" in value else f"'{value}'"
