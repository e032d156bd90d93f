"""TPS, as tpsDig and geomorph use it: one file with a block for each specimen, and y upwards.

LM=2
10.5 20
30 40.25
IMAGE=wing.jpg
ID=0
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import Frame, Point, Record, Shape
from landmark_studio.formats.source import Change, Rewrite
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Span, Text, is_small_number, spliced
from landmark_studio.labels import Points, State
from landmark_studio.media.listing import IMAGE_SUFFIXES
from landmark_studio.media.search import clean_name

_LM_LINE = re.compile(
    r"(?<![^\r\n\ufeff])[ \t]*(?P<key>LM3?)[ \t]*=[ \t]*(?P<count>[^\s;]*)", re.IGNORECASE
)
_KEY_LINE_START = re.compile(r"(?<=[\r\n])[ \t]*+\w++[ \t]*+=")
_KEY_LINE = re.compile(r"(?P<key>\w+)[ \t]*=[ \t]*(?P<value>.*)")
_IMAGE_LINE = re.compile(r'(?im)^[ \t]*IMAGE[ \t]*=[ \t]*"?(?P<name>[^"\r\n]*[^"\s])')
_MOST_ID_DIGITS = 11


@dataclass
class _Specimen:
    """One block of the file. It has no points if it starts with LM=0."""

    lm_line: Span
    keys: dict[str, str]  # the lines after the points, such as IMAGE and SCALE
    record: Record[_Specimen]
    is_all_zero: bool  # as geomorph's digitize2d lists a specimen that is yet to be labelled


# A document's entries are the records of the shown category. Its `extra` has all specimens.
_SpecimensByImage = dict[str, list[_Specimen]]
type _TpsDocument = Document[Record, _SpecimensByImage]


class Tps(FilePerSet[Record, _SpecimensByImage]):
    format = "tps"
    title = "TPS"
    suffixes = (".tps",)
    blank = "-1"
    range_rule = "a point both left of and below the image, which would read as missing"

    holds_missing = True
    holds_empty = True
    extras = "curves, scales, IDs and comments"

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(sample.strip())

    def scan(self, text: Text) -> _TpsDocument:
        specimens = _read_specimens(text)
        counts = Counter(len(each.record.cells) for each in specimens if each.record.cells)
        if counts and self.is_opening:
            categories = [str(points) for points, _ in counts.most_common()]
            self.use_count(int(self.use_category(categories)))

        document: _TpsDocument = Document(text, {}, {})
        for number, specimen in enumerate(specimens, 1):
            name = specimen.keys.get("IMAGE") or specimen.keys.get("ID") or f"specimen {number}"
            entries = document.entries_for(name, specimen.lm_line[0])
            document.extra.setdefault(clean_name(name), []).append(specimen)
            if specimen.record.cells and len(specimen.record.cells) == len(self.scheme):
                entries.append(specimen.record)

        if self.is_opening or specimens:
            # Negative coordinates mean "missing" only where there is an image.
            all_have_images = all("IMAGE" in specimen.keys for specimen in specimens)
            uses_na = re.search(r"NA[ \t]+NA\b", text.string)
            self.blank = "-1" if all_have_images and not uses_na else "NA"
        return document

    def template(self) -> str:
        if not all(map(_has_image_suffix, self.images)):
            self.blank = "NA"
        return ""

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        blocks = list(map(_point_lines, shapes))
        if placeholder := self._placeholder(change.image):
            patch.replace(placeholder.lm_line, "\n".join(blocks.pop(0)))
        keys = self._keys_for_new_specimen(change.image)
        free_ids = patch.shared("ids", self._free_ids)
        for block in blocks:
            if keys["IMAGE"]:  # without an image, the ID is the specimen's name
                keys["ID"] = next(free_ids)
            patch.append_lines(block)
            patch.append_lines(f"{key}={value}" for key, value in keys.items() if value)

    def write_points(
        self, patch: Patch, record: Record[_Specimen], points: Mapping[int, Point]
    ) -> None:
        if record.extra.is_all_zero:  # beside a real point, 0 0 would count as a point too
            missing = Point(self.blank, self.blank, State.MISSING)
            points = {index: points.get(index, missing) for index in range(len(record.cells))}
        super().write_points(patch, record, points)

    def _keys_for_new_specimen(self, image: str) -> dict[str, str]:
        if specimens := self.document.extra.get(image):
            return {key: specimens[0].keys.get(key, "") for key in ("IMAGE", "ID", "SCALE")}
        if _has_image_suffix(image):
            return {"IMAGE": image, "ID": ""}
        return {"IMAGE": "", "ID": PurePath(image).name}

    def _free_ids(self) -> Iterator[str]:
        ids = [specimen.keys.get("ID", "") for specimen in _all_specimens(self.document)]
        numbers = [int(word) for word in ids if is_small_number(word, _MOST_ID_DIGITS)]
        return map(str, count(max(numbers, default=-1) + 1))

    def _placeholder(self, image: str) -> _Specimen | None:
        """Return the block with LM=0 by which tpsUtil lists an image that is yet to be labelled."""
        specimens = self.document.extra.get(image)
        if specimens and not specimens[-1].record.cells:
            return specimens[-1]
        return None

    def _names_an_image(self, image: str) -> bool:
        if specimens := self.document.extra.get(image):
            return "IMAGE" in specimens[0].keys
        return _has_image_suffix(image)

    def frame(self, image: str) -> Frame:
        height = 0  # a specimen without an image has no height to count down from, and needs none
        if self._names_an_image(image) or self.has_image(image):
            _, height = self.reference(image).size()
        return Frame((-self.origin, height - self.origin), scale=(1, -1))

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        reads_as_missing = _both_negative(values) & self._names_an_image(image)
        return reads_as_missing | super().out_of_range(image, values)

    # Undoing a save

    def id_of(self, image: str, record: Record[_Specimen]) -> str | None:
        return record.extra.keys.get("ID")

    def record_starts(self, document: _TpsDocument) -> Iterable[int]:
        return (specimen.lm_line[0] for specimen in _all_specimens(document))

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        text = excerpt.pieces[WHOLE].text
        line = _IMAGE_LINE.search(text)
        if line and clean_name(line["name"]) != image:
            return excerpt.with_texts([spliced(text, [(line.span("name"), image)])])
        return excerpt

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        placeholder = self._placeholder(rewrite.image)
        text = excerpt.pieces[WHOLE].text
        if placeholder and _keys_in(Text(self.path, text)) == placeholder.keys:
            record = placeholder.record
            patches.of(record.text).replace(self.pieces(record)[WHOLE], text)
        else:
            super().put_back(patches, rewrite, excerpt)

    def empty_entry(self, image: str) -> str | None:
        placeholder = self._placeholder(image)
        return placeholder.record.text[placeholder.lm_line] if placeholder else None

    def vacate(self, patch: Patch, change: Change, records: list[Record]) -> bool:
        first, *others = records
        _, last_y = first.cells[len(first.cells) - 1]
        patch.replace((first.span[0], last_y[1]), change.empty_entry or "")
        for record in others:
            self.remove(patch, record)
        return True


def _read_specimens(text: Text) -> list[_Specimen]:
    lm_lines = list(_LM_LINE.finditer(text.string))
    if not lm_lines and next(text.lines("#"), None):
        raise text.error(0, "no record starts with LM=")
    ends = [line.start() for line in lm_lines[1:]] + [len(text.string)]
    return [_read_specimen(text, line, end) for line, end in zip(lm_lines, ends, strict=False)]


def _read_specimen(text: Text, lm_line: re.Match[str], end: int) -> _Specimen:
    if lm_line["key"].upper() == "LM3":
        raise text.error(lm_line.start(), "LM3= holds 3D points, which have no place in an image")
    stated = text.count(lm_line.span("count"))
    first_key = _KEY_LINE_START.search(text.string, lm_line.end(), end)
    points_end = first_key.start() if first_key else end
    record = Record.of_lines(text, (lm_line.end(), points_end))
    if len(record.cells) != stated:
        amount = "fewer" if len(record.cells) < stated else "more"
        raise text.error(lm_line.start(), f"{amount} than the {stated} stated points follow")

    keys: dict[str, str] = {}
    record_end = lm_line.end() + len(text[record.span].rstrip())
    for line in text.lines("#", (points_end, end)):
        if match := _KEY_LINE.fullmatch(text[line]):
            keys.setdefault(match["key"].upper(), match["value"].strip('"'))
        record_end = line[1]
    record.span = lm_line.start("key"), record_end
    if "IMAGE" in keys and stated:  # without an image, as in scaled files, negatives are real
        record.values = record.values.marked(_both_negative(record.values.points), State.MISSING)
    is_all_zero = stated > 1 and bool((record.values.points == 0).all())
    if is_all_zero:
        record.values = record.values.marked(range(stated), State.MISSING)
    record.extra = _Specimen((lm_line.start("key"), lm_line.end()), keys, record, is_all_zero)
    return record.extra


def _keys_in(block: Text) -> dict[str, str]:
    lm_line = _LM_LINE.search(block.string)
    return _read_specimen(block, lm_line, len(block.string)).keys if lm_line else {}


def _all_specimens(document: _TpsDocument) -> Iterator[_Specimen]:
    return chain.from_iterable(document.extra.values())


def _point_lines(shape: Shape) -> list[str]:
    return [f"LM={len(shape.points)}", *(f"{x} {y}" for x, y, _ in shape.points)]


def _both_negative(values: Points) -> NDArray[np.bool_]:
    return values.max(axis=1) < 0


def _has_image_suffix(name: str) -> bool:
    return PurePath(name).suffix.lower() in IMAGE_SUFFIXES
