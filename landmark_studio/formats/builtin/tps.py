"""TPS, as tpsDig and geomorph use it: one file with a block for each specimen, and y upwards.

LM=2
10.5 20
30 40.25
IMAGE=wing.jpg
ID=0

The landmarks are shown. In a file that has none, the points of the curves are.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain, count, islice
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.builtin.tps_specimens import (
    Specimen,
    both_negative,
    count_curve_points,
    keys_in,
    read_curves,
    read_specimens,
)
from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import Frame, Point, Record, Shape
from landmark_studio.formats.source import Change, Plan, Rewrite
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import (
    FROM_WINDOWS_1252,
    TO_WINDOWS_1252,
    Text,
    is_small_number,
    spliced,
)
from landmark_studio.labels import Points
from landmark_studio.media.listing import IMAGE_SUFFIXES
from landmark_studio.media.search import clean_name
from landmark_studio.support.wording import counted

_IMAGE_LINE = re.compile(r'(?im)^[ \t]*IMAGE[ \t]*=[ \t]*"?(?P<name>[^"\r\n]*[^"\s])')
_MOST_ID_DIGITS = 11
_EXTRAS = {
    "POINTS": "curves",
    "SCALE": "scales",
    "ID": "IDs",
    "COMMENT": "comments",
    "VARIABLES": "variables",
}


# A document's entries are the records of the shown category. Its `extra` has all specimens.
_SpecimensByImage = dict[str, list[Specimen]]
type _TpsDocument = Document[Record, _SpecimensByImage]


class Tps(FilePerSet[Record, _SpecimensByImage]):
    format = "tps"
    title = "TPS"
    suffixes = (".tps",)
    blank = "-1"
    range_rule = "a point both left of and below the image, which would read as missing"

    holds_missing = True
    holds_empty = True

    _shows_curves = False
    _curve_lengths: Sequence[int] = ()  # of the category that is shown, if that is one of curves

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(sample.strip())

    def scan(self, text: Text) -> _TpsDocument:
        specimens = read_specimens(text)
        if self.is_opening:
            self._shows_curves = self._has_only_curves(specimens)
        if self._shows_curves:
            for specimen in specimens:
                if specimen.has_curves and not specimen.record.cells:
                    read_curves(specimen)
        if self.is_opening:
            self._choose_scheme(specimens)

        document: _TpsDocument = Document(text, {}, {})
        for number, specimen in enumerate(specimens, 1):
            spelled = specimen.keys.get("IMAGE") or specimen.keys.get("ID") or f"specimen {number}"
            name = self._image_name(spelled)
            entries = document.entries_for(name, specimen.lm_line[0])
            document.extra.setdefault(name, []).append(specimen)
            if self._is_shown(specimen):
                entries.append(specimen.record)

        if self.is_opening or specimens:
            # Negative coordinates mean "missing" only where there is an image.
            all_have_images = all("IMAGE" in specimen.keys for specimen in specimens)
            uses_na = re.search(r"NA[ \t]+NA\b", text.string)
            self.blank = "-1" if all_have_images and not uses_na else "NA"
        return document

    def _has_only_curves(self, specimens: list[Specimen]) -> bool:
        """A scheme that fits no specimen's curves is for landmarks that are yet to be placed."""
        if any(specimen.record.cells for specimen in specimens):
            return False
        scheme = self.options.scheme
        return scheme is None or len(scheme) in map(count_curve_points, specimens)

    def _choose_scheme(self, specimens: list[Specimen]) -> None:
        self.extras = _describe_extras(specimens, self._shows_curves)
        with_points = [specimen for specimen in specimens if specimen.record.cells]
        if not with_points:
            self._shows_curves = False
            return
        counts = Counter(specimen.category for specimen in with_points)
        category = self.use_category([category for category, _ in counts.most_common()])
        shown = next(specimen for specimen in with_points if specimen.category == category)
        self.use_count(len(shown.record.cells))
        self._curve_lengths = shown.curve_lengths
        self.use_edges(_curve_edges(shown.curve_lengths))
        if self._shows_curves:
            self.remarks.append("The file has no landmarks, so the points of its curves are shown.")
        elif with_curves := sum(specimen.has_curves for specimen in specimens):
            curves = f"The curves of {counted(with_curves, 'specimen')}"
            self.remarks.append(f"{curves} are kept, but only the landmarks are shown.")

    def _is_shown(self, specimen: Specimen) -> bool:
        has_count = 0 < len(specimen.record.cells) == len(self.scheme)
        return has_count and specimen.curve_lengths == tuple(self._curve_lengths)

    def _image_name(self, spelled: str) -> str:
        """A TPS file names no encoding. Bytes that are not UTF-8 are tpsDig's Windows-1252."""
        as_bytes = clean_name(spelled)
        name = as_bytes.translate(FROM_WINDOWS_1252)
        # An archive from Windows may have been unpacked with those very bytes in its file names.
        is_named_in_bytes = name != as_bytes and os.path.isfile(self.path.parent / as_bytes)
        return as_bytes if is_named_in_bytes else name

    def _spelled(self, image: str) -> str:
        """Spell a new name in Windows-1252 if the file has such bytes, and else in UTF-8."""
        return image.translate(TO_WINDOWS_1252) if self.document.text.has_other_bytes else image

    def problems(self) -> list[str]:
        images = [
            image
            for image, records in self.document.entries.items()
            for record in records
            if "-" in record.text[record.span]
            and self._has_one_negative(image, record.values.points)
        ]
        return super().problems() + _one_negative_remarks(images)

    def _has_one_negative(self, image: str, values: Points) -> bool:
        return self._names_an_image(image) and bool((values < 0).any())

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        images = []
        for change in changes:
            edited = [change.kept[place] for place in change.edited_places]
            for instance in filter(None, [*edited, *change.added]):
                values = self.frame(change.image).to_file(instance.points)
                if self._has_one_negative(change.image, values):
                    images.append(change.image)
        plan = super().finish(patches, changes)
        return replace(plan, notes=(*plan.notes, *_one_negative_remarks(images)))

    def template(self) -> str:
        if not all(map(_has_image_suffix, self.images)):
            self.blank = "NA"
        return ""

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        blocks = list(map(self._point_lines, shapes))
        if placeholder := self._placeholder(change.image):
            patch.replace(placeholder.lm_line, "\n".join(blocks.pop(0)))
        keys = self._keys_for_new_specimen(change.image)
        free_ids = patch.shared("ids", self._free_ids)
        for block in blocks:
            if keys["IMAGE"]:  # without an image, the ID is the specimen's name
                keys["ID"] = next(free_ids)
            patch.append_lines(block)
            patch.append_lines(f"{key}={value}" for key, value in keys.items() if value)

    def _point_lines(self, shape: Shape) -> list[str]:
        rows = (f"{x} {y}" for x, y, _ in shape.points)
        if not self._curve_lengths:
            return [f"LM={len(shape.points)}", *rows]
        lines = ["LM=0", f"CURVES={len(self._curve_lengths)}"]
        for length in self._curve_lengths:
            lines += [f"POINTS={length}", *islice(rows, length)]
        return lines

    def write_points(
        self, patch: Patch, record: Record[Specimen], points: Mapping[int, Point]
    ) -> None:
        if record.extra.is_all_zero:  # beside a real point, 0 0 would count as a point too
            points = dict(enumerate(self.with_blanks(points)))
        super().write_points(patch, record, points)

    def _keys_for_new_specimen(self, image: str) -> dict[str, str]:
        if specimens := self.document.extra.get(image):
            return {key: specimens[0].keys.get(key, "") for key in ("IMAGE", "ID", "SCALE")}
        if _has_image_suffix(image):
            return {"IMAGE": self._spelled(image), "ID": ""}
        return {"IMAGE": "", "ID": PurePath(image).name}

    def _free_ids(self) -> Iterator[str]:
        ids = [specimen.keys.get("ID", "") for specimen in _all_specimens(self.document)]
        numbers = [int(word) for word in ids if is_small_number(word, _MOST_ID_DIGITS)]
        return map(str, count(max(numbers, default=-1) + 1))

    def _placeholder(self, image: str) -> Specimen | None:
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
        reads_as_missing = both_negative(values) & self._names_an_image(image)
        return reads_as_missing | super().out_of_range(image, values)

    def relocated(self, text: Text, new_names: Mapping[str, str]) -> Text:
        """Return a version of the file that names these images anew, for a copy elsewhere."""
        patch = Patch(text)
        for specimen in read_specimens(text):
            spelled = specimen.keys.get("IMAGE") or specimen.keys.get("ID", "")
            if name := new_names.get(self._image_name(spelled)):
                start, end = specimen.record.span
                if line := _IMAGE_LINE.search(text.string, start, end):
                    patch.replace(line.span("name"), self._spelled(name))
                else:  # its ID has named the image so far
                    patch.insert(end, f"\nIMAGE={self._spelled(name)}")
        return patch.result

    # Undoing a save

    def id_of(self, image: str, record: Record[Specimen]) -> str | None:
        return record.extra.keys.get("ID")

    def record_starts(self, document: _TpsDocument) -> Iterable[int]:
        return (specimen.lm_line[0] for specimen in _all_specimens(document))

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        text = excerpt.pieces[WHOLE].text
        line = _IMAGE_LINE.search(text)
        if line and self._image_name(line["name"]) != image:
            return excerpt.with_texts([spliced(text, [(line.span("name"), self._spelled(image))])])
        return excerpt

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        placeholder = self._placeholder(rewrite.image)
        text = excerpt.pieces[WHOLE].text
        if placeholder and keys_in(Text(self.path, text)) == placeholder.keys:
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


def _all_specimens(document: _TpsDocument) -> Iterator[Specimen]:
    return chain.from_iterable(document.extra.values())


def _describe_extras(specimens: list[Specimen], shows_curves: bool) -> str:
    """Name what the specimens have besides the points that are shown."""
    keys = {key for specimen in specimens for key, value in specimen.keys.items() if value}
    if shows_curves:
        keys.discard("POINTS")
    return " and ".join(
        ", ".join(word for key, word in _EXTRAS.items() if key in keys).rsplit(", ", 1)
    )


def _curve_edges(lengths: Sequence[int]) -> list[tuple[int, int]]:
    ends = list(accumulate(lengths))
    return [(index - 1, index) for index in range(1, sum(lengths)) if index not in ends]


def _one_negative_remarks(images: Sequence[str]) -> list[str]:
    if not images:
        return []
    return [
        f"A point lies left of or below the image in {counted(len(images), 'specimen')}, such as "
        f"{images[0]}. It has a negative coordinate, so geomorph's readland.tps with "
        "negNA = TRUE reads it as missing too."
    ]


def _has_image_suffix(name: str) -> bool:
    return PurePath(name).suffix.lower() in IMAGE_SUFFIXES
