"""TPS, as tpsDig and geomorph use it: one file with a block for each specimen, and y upwards.

LM=2
10.5 20
30 40.25
IMAGE=wing.jpg
ID=0

Curves are shown as contours, after the landmarks.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.builtin.tps.blocks import Block, both_negative, keys_in, read_blocks
from landmark_studio.formats.builtin.tps.layouts import (
    WITH_CURVES,
    Layout,
    count_uneven,
    curve_layouts,
    landmark_layouts,
    layout_for,
    padded_layout,
    with_curves_last,
)
from landmark_studio.formats.builtin.tps.rearranging import parts_after, rearrange_block
from landmark_studio.formats.builtin.tps.remarks import (
    curve_remarks,
    describe_extras,
    one_negative_remarks,
)
from landmark_studio.formats.builtin.tps.writing import (
    add_points,
    point_lines,
    set_key,
    spell_scale,
)
from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style
from landmark_studio.formats.source import Change, NarrowerCategory, Plan, Rewrite, SchemeChanged
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import (
    FROM_WINDOWS_1252,
    TO_WINDOWS_1252,
    Text,
    is_small_number,
    spliced,
)
from landmark_studio.labels import Instances, Points, Scheme, Specimen
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.listing import has_image_suffix
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent

_IMAGE_LINE = re.compile(r'(?im)^[ \t]*IMAGE[ \t]*=[ \t]*"?(?P<name>[^"\r\n]*[^"\s])')
_POINT_WITH_DECIMAL_COMMA = re.compile(r"[\r\n]-?\d++,\d++[ \t]++-?\d")
_MOST_ID_DIGITS = 11


# A document's entries are the records of the shown category. Its `extra` has all blocks.
_BlocksByImage = dict[str, list[Block]]
type _TpsDocument = Document[Record, _BlocksByImage]


class Tps(FilePerSet[Record, _BlocksByImage]):
    format = "tps"
    title = "TPS"
    suffixes = (".tps",)
    blank = "-1"
    range_rule = "a point both left of and below the image, which would read as missing"

    holds_missing = True
    holds_empty = True
    holds_short_contours = True
    holds_specimens = True

    _layout_in_file: Layout | None = None  # None if the file had no points when it was opened

    @property
    def _layout(self) -> Layout:
        return self._layout_in_file or layout_for(self.scheme)

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(sample.strip())

    def scan(self, text: Text) -> _TpsDocument:
        blocks = read_blocks(text)
        if self.is_opening:
            self._choose_scheme(blocks)
            self.style = Style(comma=bool(_POINT_WITH_DECIMAL_COMMA.search(text.string)))

        layout = self._layout
        document: _TpsDocument = Document(text, {}, {})
        for number, block in enumerate(blocks, 1):
            spelled = block.keys.get("IMAGE") or block.keys.get("ID") or f"specimen {number}"
            name = self._image_name(spelled)
            entries = document.entries_for(name, block.lm_line[0])
            document.extra.setdefault(name, []).append(block)
            if layout.shows(block):
                if not layout.has_room_for(block):
                    raise SchemeChanged(self.path)
                entries.append(layout.record_of(block))

        if self.is_opening or blocks:
            # Negative coordinates mean "missing" only where there is an image.
            all_have_images = all("IMAGE" in block.keys for block in blocks)
            uses_na = re.search(r"NA[ \t]+NA\b", text.string)
            self.blank = "-1" if all_have_images and not uses_na else "NA"
        return document

    def _choose_scheme(self, blocks: list[Block]) -> None:
        layouts = self._layouts_with_landmarks(blocks) or self._layouts_of_curves(blocks)
        if self.options.category == WITH_CURVES and WITH_CURVES not in layouts:
            self.options = replace(self.options, category=None)  # they have gone since
        layout = layouts[self.use_category(list(layouts))] if layouts else None
        shown = ["POINTS"] if layout and layout.curves else []
        self.extras = describe_extras(blocks, without=shown)
        self.extras_beyond_specimens = describe_extras(blocks, without=[*shown, "ID", "SCALE"])
        if layout is None:
            if any(block.has_curves for block in blocks):  # which are to stay as they are
                self._layout_in_file = Layout(len(self.scheme))
            return
        self._layout_in_file = layout
        if layout.landmarks and layout.curves and len(self.scheme) != layout.size:
            self.use_count(layout.landmarks)
            self.scheme = layout.scheme_with_curves(self.scheme)
            self.leaves_scheme_open = False
        else:
            self.use_count(layout.size)
            self.use_edges(layout.edges())
        if layout.landmarks and layout.curves:
            self.narrower_category = NarrowerCategory(str(layout.landmarks), layout.landmarks)
        self.use_contours(layout.contours())
        self.earlier_categories = {None: [WITH_CURVES], WITH_CURVES: [""]}.get(self.category, [])
        self.remarks += curve_remarks(blocks, layout, layouts)

    def _layouts_with_landmarks(self, blocks: list[Block]) -> dict[str, Layout]:
        """Curves come first, unless so many differ in length that a model could not learn them."""
        layouts = landmark_layouts(blocks)
        if not (layouts and any(block.has_curves for block in blocks)):
            return layouts
        try:
            padded = padded_layout(blocks, next(iter(layouts.values())).landmarks)
        except StudioError as error:
            self.remarks.append(f"The curves cannot be read. {error}.")
            return layouts
        if padded is None:
            return layouts
        is_even = 2 * count_uneven(blocks, padded) <= sum(block.has_curves for block in blocks)
        if is_even or len(self.scheme) == padded.size:
            return {WITH_CURVES: padded} | layouts
        return layouts | {WITH_CURVES: padded}

    def _layouts_of_curves(self, blocks: list[Block]) -> dict[str, Layout]:
        layouts = curve_layouts(blocks)
        if len(layouts) > 1 and (padded := padded_layout(blocks, 0)):
            layouts[WITH_CURVES] = padded
        # A scheme that fits no specimen's curves is for landmarks that are yet to be placed.
        scheme = self.options.scheme
        fits = scheme is None or any(layout.size == len(scheme) for layout in layouts.values())
        return layouts if fits else {}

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
        return super().problems() + one_negative_remarks(images)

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
        notes = [*one_negative_remarks(images), *self._repeated_ids(changes)]
        return replace(plan, notes=(*plan.notes, *notes))

    @classmethod
    def export_order(cls, scheme: Scheme) -> Sequence[int]:
        return with_curves_last(scheme)

    def template(self) -> str:
        if not all(map(has_image_suffix, self.images)):
            self.blank = "NA"
        return ""

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        if placeholder := self._placeholder(change.image):
            first, *shapes = shapes
            patch.replace(placeholder.lm_line, "\n".join(point_lines(self._layout, first.points)))
            if self._layout.curves and placeholder.keys.get("CURVES") == "0":
                set_key(patch, placeholder, "CURVES", "")
            self._write_keys(patch, placeholder, first.values.specimen)
        free_ids = patch.shared("ids", self._free_ids)
        for shape in shapes:
            keys = self._keys_for_new_block(change.image)
            specimen = shape.values.specimen
            if keys["IMAGE"]:  # without an image, the ID is the specimen's name
                keys["ID"] = self._spelled(specimen.id) if specimen.id else next(free_ids)
            if "scale" in specimen.edited_fields(self.new_specimen(change.image)):
                keys["SCALE"] = spell_scale(specimen.scale or 0, self.style.comma)
            patch.append_lines(point_lines(self._layout, shape.points))
            patch.append_lines(f"{key}={value}" for key, value in keys.items() if value)

    def style_of(self, record: Record[Block]) -> Style:
        """The landmarks decide, since curves are often spelled otherwise."""
        return self.style.like(record.extra.landmarks.record.words() or record.words())

    def write_points(
        self, patch: Patch, record: Record[Block], points: Mapping[int, Point]
    ) -> None:
        landmarks = self._layout.landmarks
        if record.extra.is_all_zero and min(points) < landmarks:
            # Beside a real point, 0 0 would count as a point too.
            points = {**dict(enumerate(self.with_blanks(points)[:landmarks])), **points}
        super().write_points(patch, record, points)
        new = {index: point for index, point in points.items() if not record.cells[index]}
        add_points(patch, record.extra, self._layout, new, self.blank)

    # IDs and scales

    def new_specimen(self, image: str) -> Specimen:
        if placeholder := self._placeholder(image):
            return placeholder.specimen
        blocks = self.document.extra.get(image)
        return Specimen("", blocks[0].specimen.scale if blocks else 0.0)

    def storable_specimen(self, image: str, old: Specimen, new: Specimen) -> Specimen:
        # Without an IMAGE line, the ID is what names the image.
        return new if self._names_an_image(image) else new._replace(id=old.id)

    def write_specimen(self, patch: Patch, record: Record[Block], specimen: Specimen) -> None:
        self._write_keys(patch, record.extra, specimen)

    def _write_keys(self, patch: Patch, block: Block, specimen: Specimen) -> None:
        edited = specimen.edited_fields(block.specimen)
        if "id" in edited and "IMAGE" in block.keys:
            set_key(patch, block, "ID", self._spelled(specimen.id or ""))
        if "scale" in edited:
            old = block.keys.get("SCALE", "")
            comma = "," in old or (self.style.comma and "." not in old)
            set_key(patch, block, "SCALE", spell_scale(specimen.scale or 0, comma))

    def _repeated_ids(self, changes: Sequence[Change]) -> list[str]:
        """Return a sentence on each ID that these changes give to a second specimen."""
        uses = Counter(block.specimen.id for block in _all_blocks(self.document))
        given = []
        for change in changes:
            old = [record.values.specimen.id for record in self.records(change.image)]
            if placeholder := self._placeholder(change.image):
                old.append(placeholder.specimen.id if change.added else None)
            new = [one.specimen.id for one in (*change.kept, *change.added) if one]
            uses.subtract(old)
            uses.update(new)
            given += [name for name in new if name and name not in old]
        repeated = [name for name in dict.fromkeys(given) if uses[name] > 1]
        return [f"{uses[name]} specimens now have the ID {name}." for name in repeated]

    def _keys_for_new_block(self, image: str) -> dict[str, str]:
        if blocks := self.document.extra.get(image):
            return {key: blocks[0].keys.get(key, "") for key in ("IMAGE", "ID", "SCALE")}
        if has_image_suffix(image):
            return {"IMAGE": self._spelled(image), "ID": ""}
        return {"IMAGE": "", "ID": PurePath(image).name}

    def _free_ids(self) -> Iterator[str]:
        ids = [block.keys.get("ID", "") for block in _all_blocks(self.document)]
        numbers = [int(word) for word in ids if is_small_number(word, _MOST_ID_DIGITS)]
        return map(str, count(max(numbers, default=-1) + 1))

    # Changing the scheme

    def check_scheme(self, change: SchemeChange) -> None:
        if not change.moves_points:
            return
        blocks = list(_all_blocks(self.document))
        with_curves = (block for block in blocks if block.has_curves and "CURVES" in block.keys)
        has_hidden_curves = not self._layout.curves and any(with_curves)
        if has_hidden_curves and self.category and len(change.new) != len(change.old):
            raise StudioError(f"{self.path}: choose the category {WITH_CURVES!r} to change it")
        if has_hidden_curves and len(parts_after(change, self._layout)) > 1:
            self.refuse_scheme("it has curves that cannot be shown, so it can take no more")
        kinds = landmark_layouts(blocks) or curve_layouts(blocks)
        is_only_padded = self._layout.is_padded and not self._layout.landmarks
        if len(kinds) > 1 and not is_only_padded and len(change.new) != len(change.old):
            self.refuse_scheme("its kinds of shape are told apart only by their number of points")

    def order_in_files(self, change: SchemeChange) -> Sequence[str]:
        parts = parts_after(change, self._layout)
        return [change.new.names[index] for part in parts for index in part.indices]

    def rearrange(
        self, patch: Patch, record: Record[Block], change: SchemeChange, added: Mapping[int, Point]
    ) -> None:
        parts = patch.shared("parts", lambda: parts_after(change, self._layout))
        rearrange_block(patch, record.extra, self._layout, change, parts, self.blank)

    def plan_scheme(
        self, change: SchemeChange, placed: Mapping[str, Instances], progress: Progress = silent
    ) -> Plan:
        plan = super().plan_scheme(change, placed, progress)
        if not (change.added and plan.files and self.blank == "-1"):
            return plan
        note = "New points are -1 -1 until they are placed; geomorph needs negNA = TRUE for those."
        return replace(plan, notes=(note,))

    # Images

    def _placeholder(self, image: str) -> Block | None:
        """Return the block with LM=0 by which tpsUtil lists an image that is yet to be labelled."""
        blocks = self.document.extra.get(image)
        if blocks and not any(part.size for part in self._layout.parts_of(blocks[-1])):
            return blocks[-1]
        return None

    def _names_an_image(self, image: str) -> bool:
        if blocks := self.document.extra.get(image):
            return "IMAGE" in blocks[0].keys
        return has_image_suffix(image)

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
        for block in read_blocks(text):
            spelled = block.keys.get("IMAGE") or block.keys.get("ID", "")
            if name := new_names.get(self._image_name(spelled)):
                start, end = block.span
                if line := _IMAGE_LINE.search(text.string, start, end):
                    patch.replace(line.span("name"), self._spelled(name))
                else:  # its ID has named the image so far
                    patch.insert(end, f"\nIMAGE={self._spelled(name)}")
        return patch.result

    # Undoing a save

    def id_of(self, image: str, record: Record[Block]) -> str | None:
        return record.extra.keys.get("ID")

    def record_starts(self, document: _TpsDocument) -> Iterable[int]:
        return (block.lm_line[0] for block in _all_blocks(document))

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
            span = placeholder.text.with_trailing_space(placeholder.span)
            patches.of(placeholder.text).replace(span, text)
        else:
            super().put_back(patches, rewrite, excerpt)

    def empty_entry(self, image: str) -> str | None:
        placeholder = self._placeholder(image)
        return placeholder.text[placeholder.lm_line] if placeholder else None

    def vacate(self, patch: Patch, change: Change, records: list[Record]) -> bool:
        first, *others = records
        end = self._layout.parts_of(first.extra)[-1].end
        patch.replace((first.span[0], end), change.empty_entry or "")
        for record in others:
            self.remove(patch, record)
        return True


def _all_blocks(document: _TpsDocument) -> Iterator[Block]:
    return chain.from_iterable(document.extra.values())
