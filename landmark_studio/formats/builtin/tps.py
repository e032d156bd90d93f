"""TPS, as tpsDig and geomorph use it: records that start at LM=, with y counted upwards."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import Frame, Record, Shape
from landmark_studio.formats.source import Change, Rewrite
from landmark_studio.formats.syntax.text import Patch, Patches, Span, Text, spliced
from landmark_studio.labels import Points, State
from landmark_studio.media.listing import IMAGE_SUFFIXES
from landmark_studio.media.search import clean_name

_START = re.compile(r"(?<![^\r\n\ufeff])[ \t]*(LM3?)[ \t]*=[ \t]*([^\s;]*)", re.IGNORECASE)
_KEY_START = re.compile(r"(?<=[\r\n])[ \t]*+\w++[ \t]*+=")
_IMAGE = re.compile(r'(?im)^[ \t]*IMAGE[ \t]*=[ \t]*"?([^"\r\n]*[^"\s])')
_KEY = re.compile(r"(\w+)[ \t]*=[ \t]*(.*)")


@dataclass
class _Specimen:
    head: Span  # the LM= line
    keys: dict[str, str]
    record: Record


class Tps(FilePerSet):
    format, title, suffixes = "tps", "TPS", (".tps",)
    holds_missing = holds_empty = True
    blank, extras = "-1", "curves, scales, IDs and comments"
    range_rule = "a point both left of and below the image, which would read as missing"

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(sample.strip())

    def scan(self, text: Text) -> Document:
        starts = list(_START.finditer(text.string))
        if not starts and next(text.lines("#"), None):
            raise text.error(0, "no record starts with LM=")
        ends = [start.start() for start in starts[1:]] + [len(text.string)]
        specimens = [_specimen(text, *bounds) for bounds in zip(starts, ends, strict=False)]
        sizes = Counter(len(s.record.cells) for s in specimens if s.record.cells)
        if sizes and self.is_opening:
            self.use_count(int(self.use_category([str(size) for size, _ in sizes.most_common()])))
        document = Document(text, {}, dict[str, list[_Specimen]]())
        for number, specimen in enumerate(specimens, 1):
            name = specimen.keys.get("IMAGE") or specimen.keys.get("ID") or f"specimen {number}"
            entries = document.entries_for(name, specimen.head[0])
            document.extra.setdefault(clean_name(name), []).append(specimen)
            if specimen.record.cells and len(specimen.record.cells) == len(self.scheme):
                entries.append(specimen.record)
        if self.is_opening or specimens:
            uses_na = re.search(r"NA[ \t]+NA\b", text.string)
            self.blank = "-1" if all("IMAGE" in s.keys for s in specimens) and not uses_na else "NA"
        return document

    def _names_an_image(self, image: str) -> bool:
        if specimens := self.document.extra.get(image):
            return "IMAGE" in specimens[0].keys
        return PurePath(image).suffix.lower() in IMAGE_SUFFIXES

    def frame(self, image: str) -> Frame:
        # Shapes without images have no height to count down from, and need none.
        is_pictured = self._names_an_image(image) or self.has_image(image)
        height = self.reference(image).size()[1] if is_pictured else 0
        return Frame((-self.origin, height - self.origin), (1, -1))

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        negative = (values.max(axis=1) < 0) & self._names_an_image(image)
        return negative | super().out_of_range(image, values)

    def id_of(self, image: str, record: Record) -> str | None:
        return record.extra.keys.get("ID")

    def record_starts(self, document: Document) -> Iterable[int]:
        return (specimen.head[0] for alike in document.extra.values() for specimen in alike)

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        text = excerpt.pieces[""].text
        named = _IMAGE.search(text)
        if named and clean_name(named[1]) != image:
            return excerpt.with_texts([spliced(text, [(named.span(1), image)])])
        return excerpt

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        waiting, text = self._waiting(rewrite.image), excerpt.pieces[""].text
        if waiting and _keys_of(Text(self.path, text)) == waiting.keys:
            patches.of(waiting.record.text).replace(self.pieces(waiting.record)[""], text)
        else:
            super().put_back(patches, rewrite, excerpt)

    def vacancy(self, image: str) -> str | None:
        waiting = self._waiting(image)
        return waiting.record.text[waiting.head] if waiting else None

    def vacate(self, patch: Patch, change: Change, records: list[Record]) -> bool:
        first, *others = records
        last_number = first.cells[len(first.cells) - 1][1]
        patch.replace((first.span[0], last_number[1]), change.vacancy or "")
        for record in others:
            self.remove(patch, record)
        return True

    def _waiting(self, image: str) -> _Specimen | None:
        """tpsUtil lists the images that are yet to be done with LM=0."""
        alike = self.document.extra.get(image, [])
        return alike[-1] if alike and not alike[-1].record.cells else None

    def template(self) -> str:
        if not all(PurePath(image).suffix.lower() in IMAGE_SUFFIXES for image in self.images):
            self.blank = "NA"
        return ""

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        alike: list[_Specimen] = self.document.extra.get(change.image, [])
        blocks = [[f"LM={len(s.points)}", *(f"{x} {y}" for x, y, _ in s.points)] for s in shapes]
        if waiting := self._waiting(change.image):
            patch.replace(waiting.head, "\n".join(blocks.pop(0)))
        if alike:
            keys = {key: alike[0].keys.get(key, "") for key in ("IMAGE", "ID", "SCALE")}
        elif self._names_an_image(change.image):
            keys = {"IMAGE": change.image, "ID": ""}
        else:
            keys = {"IMAGE": "", "ID": PurePath(change.image).name}
        ids = patch.shared("ids", self._free_ids)
        for block in blocks:
            named = keys | {"ID": next(ids)} if keys["IMAGE"] else keys
            patch.append_lines([*block, *(f"{key}={word}" for key, word in named.items() if word)])

    def _free_ids(self) -> Iterator[str]:
        taken = [s.keys.get("ID", "") for alike in self.document.extra.values() for s in alike]
        numbers = [int(word) for word in taken if word.isdecimal() and len(word) < 12]
        return map(str, count(max(numbers, default=-1) + 1))


def _specimen(text: Text, start: re.Match[str], end: int) -> _Specimen:
    if start[1].upper() == "LM3":
        raise text.error(start.start(), "LM3= holds 3D points, which have no place in an image")
    size, first_key = text.count(start.span(2)), _KEY_START.search(text.string, start.end(), end)
    block = start.end(), first_key.start() if first_key else end
    record = Record.of_lines(text, block)
    if len(record.cells) != size:
        amount = "fewer" if len(record.cells) < size else "more"
        raise text.error(start.start(), f"{amount} than the {size} stated points follow")
    keys, last = dict[str, str](), block[0] + len(text[block].rstrip())
    for line in text.lines("#", (block[1], end)):
        if match := _KEY.fullmatch(text[line]):
            keys.setdefault(match[1].upper(), match[2].strip('"'))
        last = line[1]
    record.span = start.start(1), last
    if "IMAGE" in keys and size:  # without an image, as in scaled files, negatives are real
        negative = record.values.points.max(axis=1) < 0
        record.values = record.values.marked(negative, State.MISSING)
    record.extra = _Specimen((start.start(1), start.end()), keys, record)
    return record.extra


def _keys_of(record: Text) -> dict[str, str]:
    start = _START.search(record.string)
    return _specimen(record, start, len(record.string)).keys if start else {}
