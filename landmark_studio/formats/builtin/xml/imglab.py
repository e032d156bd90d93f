"""The XML of dlib's imglab: images hold boxes, and boxes hold named parts at whole pixels."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from landmark_studio.formats.builtin.xml.xml_set import XmlDocument, XmlSet
from landmark_studio.formats.patching.boxed import BoxedFormat
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.record import Point, Record, Shape, Style
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.relisting import Edits, rearrange_apart
from landmark_studio.formats.syntax.text import Text, quoted
from landmark_studio.formats.syntax.xml_text import (
    XmlElement,
    in_declared_encoding,
    parse_xml,
    unescaped,
)
from landmark_studio.labels import Scheme, State, scheme_for_count
from landmark_studio.labels.boxes import Box
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.listing import natural_key

# Finds the labels of boxes and the names of parts, with their quotes, without parsing the file.
_BOX_OR_PART = re.compile(
    r"""<!--.*?-->|<(?P<box>box)\b(?:[^<>]*?\slabel\s*=\s*(?P<label>'[^']*'|"[^"]*"))?"""
    r"""|<part\b[^<>]*?\sname\s*=\s*(?P<part>'[^']*'|"[^"]*")""",
    re.DOTALL,
)
_IGNORED_BOX = re.compile(
    r"<box\b[^<>]*?\signore\s*=\s*.1[^<>]*+>(?:(?<=/>)|(?:\s*<label>[^<]*</label>)?\s*</box)"
)
_DECIMAL_PART = re.compile(r"""<part\b[^<>]*?\s[xy]\s*=\s*['"]-?\d*\.""")
_CHARACTERS_SAMPLED = 2**16
_NO_LABEL = "unlabelled"  # the category of boxes without a label


class _BoxElements(NamedTuple):
    box: XmlElement
    parts: list[XmlElement | None]  # for each landmark


class Imglab(BoxedFormat, XmlSet):
    """dlib numbers landmarks by the text order of their names, so the scheme does too."""

    format = "imglab"
    title = "dlib imglab"
    suffixes = (".xml",)
    style = Style(decimals=0)  # one decimal makes dlib reject the whole file

    holds_missing = True
    holds_names = True
    holds_unused_names = False
    holds_empty = True
    extras = "boxes and their attributes"

    _shown_labels: Sequence[str] | None = None  # of boxes; None if all are shown
    _part_names: Sequence[str] = ()  # the scheme's names as the file has them

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return "<dataset" in sample and "<images" in sample

    # Opening

    def scan(self, text: Text) -> XmlDocument:
        root = parse_xml(text, skip_children_of="image")
        if root.tag != "dataset":
            raise root.error("expected <dataset>")
        if self.is_opening:
            self._choose_scheme(self._choose_boxes(text))
            self._remark_on_boxes(text.string)
        document: XmlDocument = Document(text, {})
        for image in root.find_all("images", "image"):
            name = text[image.span_of("file")]
            # dlib takes &amp; as it stands, but other writers mean &.
            if "&" in name and not os.path.exists(self.path.parent / name):
                name = unescaped(name)
            document.entries_for(in_declared_encoding(text, name), image.opening[0]).append(image)
        return document

    def _remark_on_boxes(self, xml: str) -> None:
        if "ignore" in xml and (ignored := len(_IGNORED_BOX.findall(xml))):
            self.remarks.append(f"Boxes marked ignore that have no parts are not shown: {ignored}.")
        if _DECIMAL_PART.search(xml, 0, _CHARACTERS_SAMPLED):
            self.remarks.append(
                "Some parts have decimals, so dlib refuses the file. An export rounds them."
            )

    def _choose_boxes(self, text: Text) -> set[str]:
        """Choose the boxes to show, and return the names of their parts.

        All are shown if the boxes of one label have every part. Otherwise labels are categories.
        """
        parts_by_label = _parts_by_label(text)
        all_parts = set().union(*parts_by_label.values())
        text.within_limit(len(all_parts), 0)
        labels = sorted(parts_by_label, key=lambda label: -len(parts_by_label[label]))
        if not labels or parts_by_label[labels[0]] == all_parts:
            return all_parts
        schemes = {label or _NO_LABEL: sorted(parts_by_label[label]) for label in labels}
        shown = self.use_alike(schemes)
        self._shown_labels = [label for label in labels if (label or _NO_LABEL) in shown]
        return parts_by_label[self._shown_labels[0]]

    def _choose_scheme(self, parts: set[str]) -> None:
        # A scheme that was given stays, if the file's parts are among its names.
        numbers = Scheme.numbered(len(self.scheme)).names
        for names in (_sortable_names(self.scheme), numbers, self.scheme.names):
            if parts <= set(names):
                self._part_names = names
                break
        else:
            self._part_names = sorted(parts)
            self.use_names(_without_number_prefixes(self._part_names))
        is_in_natural_order = list(self._part_names) == sorted(self._part_names, key=natural_key)
        if "".join(parts).isdecimal() and not is_in_natural_order:
            self.remarks.append("dlib sorts part names as text, so it trains on 10 before 2.")

    def has_same_landmarks(self, document: XmlDocument) -> bool:
        if self._shown_labels is not None:
            return True
        known = set(self._part_names)
        return all(parts <= known for parts in _parts_by_label(document.text).values())

    # Reading

    def has_labels(self, image: str) -> bool:
        return self.image_contains(image, "<part")

    def parse(self, document: XmlDocument, entries: list[XmlElement]) -> list[Record]:
        boxes = [box for image in entries for box in image.with_children().find_all("box")]
        if not self._part_names:
            return []
        return [self._record(box) for box in boxes if self._is_shown(box)]

    def _is_shown(self, box: XmlElement) -> bool:
        if box.get("ignore") == "1" and not box.find_all("part"):
            return False
        return self._shown_labels is None or box.get_raw("label") in self._shown_labels

    def _record(self, box: XmlElement) -> Record[_BoxElements]:
        by_name: dict[str, XmlElement | None] = dict.fromkeys(self._part_names)
        for part in box.find_all("part"):
            name = box.text[part.span_of("name")]
            if name not in by_name or by_name[name] is not None:
                raise part.error(f"the part {quoted(name)} comes twice, or is not of this set")
            by_name[name] = part
        parts = list(by_name.values())
        cells = [[part.span_of("x"), part.span_of("y")] if part else [] for part in parts]
        return Record.of(box.text, box.span, cells, extra=_BoxElements(box, parts))

    def box_of(self, record: Record[_BoxElements]) -> Box | None:
        """dlib's box covers whole pixels. It is a detector's, so it never follows the points."""
        box = record.extra.box
        names = "left", "top", "width", "height"
        if not box.attributes.keys() >= set(names):
            return None
        left, top, width, height = (box.text.number(box.span_of(name)) for name in names)
        return np.array([(left, top), (left + width, top + height)]) - 0.5

    # Writing

    def write_point(
        self, patch: Patch, record: Record[_BoxElements], index: int, point: Point
    ) -> None:
        box, parts = record.extra
        part = parts[index]
        if part is None:
            next_part = next(filter(None, parts[index:]), None)
            box.add(patch, [self._new_part(index, point)], before=next_part)
        elif point.state is State.MISSING:
            patch.delete(part.span)
        else:
            super().write_point(patch, record, index, point)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        label = self._shown_labels[0] if self._shown_labels else ""
        label_attribute = f" label={_in_quotes(label)}" if label else ""
        lines = []
        for shape in shapes:
            left, top, right, bottom = map(round, shape.bounds())
            size = f"width='{right - left + 1}' height='{bottom - top + 1}'"
            lines.append(f"<box top='{top}' left='{left}' {size}{label_attribute}>")
            for index, point in enumerate(shape.points):
                if point.state is not State.MISSING:
                    lines.append("  " + self._new_part(index, point))
            lines.append("</box>")
        self.add_to_image(patch, change.image, lines)

    def _new_part(self, index: int, point: Point) -> str:
        return f"<part name={_in_quotes(self._part_names[index])} x='{point.x}' y='{point.y}'/>"

    def rearrange(
        self, patch: Patch, record: Record, change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        parts = {old: part for old, part in enumerate(record.extra.parts) if part}
        names = patch.shared("part names", lambda: self._part_names_after(change))

        def renamed(old: int, new: int) -> Edits:
            if names[new] != self._part_names[old]:
                start, end = parts[old].span_of("name")
                yield (start - 1, end + 1), _in_quotes(names[new])

        spans = {old: part.span for old, part in parts.items()}
        rearrange_apart(patch, spans, change, renamed, patch.delete)

    def _part_names_after(self, change: SchemeChange) -> Sequence[str]:
        """Parts that are only numbered stay so, unless the user names one of them."""
        is_numbered = tuple(self._part_names) == Scheme.numbered(len(change.old)).names
        numbers = Scheme.numbered(len(change.new)).names
        sortable = _sortable_names(change.new)
        is_mistakable = sortable != numbers and not set(sortable).isdisjoint(numbers)
        return numbers if is_numbered and not (change.renamed or is_mistakable) else sortable

    def template(self) -> str:
        self._part_names = _sortable_names(self.scheme)
        images = "".join(f"  <image file={_in_quotes(name)}>\n  </image>\n" for name in self.images)
        declaration = "<?xml version='1.0' encoding='UTF-8'?>"
        return f"{declaration}\n<dataset>\n<images>\n{images}</images>\n</dataset>\n"


def _parts_by_label(text: Text) -> dict[str, set[str]]:
    """Return the names of the parts that occur in boxes with each label."""
    parts: dict[str, set[str]] = defaultdict(set)
    label = ""
    for match in _BOX_OR_PART.finditer(text.string):
        if match["box"]:
            label = (match["label"] or "")[1:-1]
        elif match["part"]:
            parts[label].add(match["part"][1:-1])
    return parts


def _sortable_names(scheme: Scheme) -> tuple[str, ...]:
    """Return part names whose text order is the scheme's order, such as 0_snout and 1_ear."""
    numbers = Scheme.numbered(len(scheme)).names
    if scheme.names in (numbers, scheme_for_count(len(scheme)).names):
        return numbers
    if list(scheme.names) == sorted(scheme.names):
        return scheme.names
    return tuple(f"{number}_{name}" for number, name in zip(numbers, scheme.names, strict=True))


def _without_number_prefixes(part_names: Sequence[str]) -> Sequence[str]:
    """Remove the numbers that `_sortable_names` put before the names, if all have theirs."""
    numbers = tuple(part.partition("_")[0] for part in part_names)
    names = [part.partition("_")[2] for part in part_names]
    are_distinct = all(names) and len(set(names)) == len(names)
    if are_distinct and numbers == Scheme.numbered(len(names)).names:
        return names
    return part_names


def _in_quotes(value: str) -> str:
    """Quote an attribute's value. dlib decodes no entities, so as little as possible is escaped."""
    if "'" not in value:
        return f"'{value}'"
    escaped = value.replace('"', "&quot;")
    return f'"{escaped}"'
