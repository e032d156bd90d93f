"""COCO keypoints: one JSON file, in which each annotation has an x, y, v triple for each point."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from landmark_studio.formats.boxes import BoxCells, BoxEdges
from landmark_studio.formats.builtin.coco.annotations import (
    BOX_DECIMALS,
    Annotation,
    annotation_id,
    box_cells_in,
    listed_like,
    new_annotation,
    number_spans,
    part_member,
    reordered_points,
    triples_of,
)
from landmark_studio.formats.builtin.coco.categories import (
    Category,
    keypoint_categories,
    point_names,
)
from landmark_studio.formats.builtin.coco.index import (
    BODY,
    CONFIDENCE,
    FLAGS_KEY,
    CocoIndex,
    flattened,
    id_text,
)
from landmark_studio.formats.builtin.coco.results import (
    annotation_files_beside,
    complete_results,
    is_result_list,
)
from landmark_studio.formats.builtin.coco.scheme import write_scheme
from landmark_studio.formats.builtin.coco.tracks import track_members, track_of
from landmark_studio.formats.cutoffs import Cutoffs
from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.patching.boxed import CONFIDENCES_REMARK, BoxedFormat
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import LazyCells, Point, Record, Shape, flag_for, flag_states
from landmark_studio.formats.source import Change, Rewrite
from landmark_studio.formats.syntax.items import ItemList
from landmark_studio.formats.syntax.json_lists import JsonListEditor
from landmark_studio.formats.syntax.json_text import JsonNode, is_number, unquoted
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Span, Text, spliced
from landmark_studio.labels import Instance, State
from landmark_studio.labels.boxes import Box, area_of
from landmark_studio.labels.scheme import old_indices
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.reference import Size
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek_text

_ALL_VISIBLE = "No point has v=2, so v=1 is read as visible, as many tools mean it."
_FEWEST_FACE_POINTS = 68

# A document's entries are the numbers of annotations in its index.
type _CocoDocument = Document[int, CocoIndex]


class _Annotation(NamedTuple):
    node: JsonNode
    number: int


class Coco(BoxedFormat, FilePerSet[int, CocoIndex]):
    format = "coco"
    title = "COCO"
    suffixes = (".json",)
    exif = True
    blank = "0"
    export_name = "annotations"

    cutoffs = Cutoffs(left_out_below=0.3)  # as MMPose draws keypoints

    holds_missing = True
    holds_occluded = True
    holds_names = True
    holds_empty = True
    holds_tracks = True
    changes_tracks = True
    has_firm_ids = True
    has_set_wide_ids = True
    extras = "boxes, outlines, category names and other attributes"

    _shown: Sequence[Category] = (Category("1", (), {}),)

    @classmethod
    def recognises(cls, sample: str) -> bool:
        is_coco = re.search(r'"(images|annotations|categories)"\s*:\s*\[', sample)
        has_points = re.search(r'"(num_)?keypoints"\s*:', sample)
        return bool(is_coco and has_points) or is_result_list(sample)

    @classmethod
    def is_report(cls, path: Path) -> bool:
        return is_result_list(peek_text(path)) and bool(annotation_files_beside(path))

    @property
    def _points_key(self) -> str:
        return self._shown[0].points_key

    # Opening

    def scan(self, text: Text) -> _CocoDocument:
        index = CocoIndex(text)
        if index.span is None:
            raise text.error(0, 'there is no list of "annotations"')
        if index.is_result_list:
            self._remark(complete_results(index, self.options.images, self.options.truth))
        if self.is_opening:
            self._choose_scheme(index)
        document = self._group_by_image(index)
        self._coco_images = {clean_name(image.file_name): image for image in index.images}
        return document

    def scan_patched(self, patch: Patch) -> _CocoDocument:
        old = self.document.extra
        new = CocoIndex(patch.result, old, patch)
        if new.image_ids == old.image_ids and new.category_ids == old.category_ids:
            return Document(new.text, self.document.entries, new)
        return self._group_by_image(new)

    def _group_by_image(self, index: CocoIndex) -> _CocoDocument:
        document: _CocoDocument = Document(index.text, {}, index)
        entries = {image.id: document.entries_for(image.file_name, 0) for image in index.images}
        if len(entries) < len(index.images):
            raise StudioError(f"{self.path}: two images have the same id")
        shown = {category.id for category in self._shown}
        if respelled := set(index.image_ids) - entries.keys():
            by_text = {id_text(image_id): listed for image_id, listed in entries.items()}
            respelled = {each for each in respelled if id_text(each) in by_text}
            entries |= {each: by_text[id_text(each)] for each in respelled}
        without_image: list[int] = []
        for number, category_id in enumerate(index.category_ids):
            if category_id in shown:
                entries.get(index.image_ids[number], without_image).append(number)
        if respelled:
            self._remark("Image ids are numbers in one place and text in another, yet are matched.")
        if without_image:
            self._remark(f"{len(without_image)} annotations name an image that is not listed.")
        return document

    def _remark(self, sentence: str) -> None:
        if self.is_opening:
            self.remarks.append(sentence)

    def _choose_scheme(self, index: CocoIndex) -> None:
        categories = keypoint_categories(index)
        if not categories:
            raise StudioError(f"{self.path}: no category has keypoints")
        # Parts are never shown together, though both hands have the same points.
        shown = self.use_alike(
            {title: (each.points_key, *each.names) for title, each in categories.items()}
        )
        self._shown = [categories[title] for title in shown]
        self.shares_records = self._points_key != BODY
        self.use_names(self._shown[0].names)
        self.use_edges(*self._shown[0].edges)
        self.holds_edges = bool(self._shown[0].stated) and not index.is_result_list
        self._choose_flag_meaning(index)

        counts = Counter(index.category_ids)
        if crowds := counts[None]:
            self._remark(f"Annotations of crowds (iscrowd) are not shown: {crowds}.")
        with_points = {None, *(category.id for category in categories.values())}
        if others := sum(counts[each] for each in counts.keys() - with_points):
            self._remark(f"Annotations of categories without keypoints are not shown: {others}.")

    def _choose_flag_meaning(self, index: CocoIndex) -> None:
        """By COCO's rule v=1 is occluded, but no set has only occluded points unless it says so."""
        kinds = index.flag_kinds[self._points_key]
        # Exports of release 0.1.0 do not explain their flags.
        is_export = self._shown[0].is_exported and len(self.scheme) < _FEWEST_FACE_POINTS
        if CONFIDENCE in kinds:
            self._remark(CONFIDENCES_REMARK)
        if 1 in kinds and not (2 in kinds or index.explains_flags or is_export):
            self.holds_occluded = False
            self._remark(_ALL_VISIBLE)

    def trust_flags(self) -> None:
        self.holds_occluded = True
        self.remarks = [remark for remark in self.remarks if remark != _ALL_VISIBLE]

    def has_same_landmarks(self, document: _CocoDocument) -> bool:
        new = document.extra
        expected = len(self.scheme)
        counts = {new.point_counts.get((one.id, one.points_key), expected) for one in self._shown}
        has_same_names = point_names(new) == point_names(self.document.extra)
        flags_changed_meaning = 2 in new.flag_kinds[self._points_key] and not self.holds_occluded
        return has_same_names and counts == {expected} and not flags_changed_meaning

    # Reading

    def stated_size(self, image: str) -> Size | None:
        return self._coco_images[image].size if image in self._coco_images else None

    def has_labels(self, image: str) -> bool:
        has_points = self.document.extra.has_points
        return any(has_points[number] for number in self.document.entries.get(image, ()))

    def parse(self, document: _CocoDocument, entries: list[int]) -> list[Record]:
        return [self._record(document.extra, number) for number in entries]

    def _record(self, index: CocoIndex, number: int) -> Record[_Annotation]:
        node = JsonNode(index.text, index.starts[number])
        key = self._points_key
        numbers = [node.number(value) for value in flattened(node.value.get(key) or [])]
        size = len(self.scheme)
        track = track_of(node.value)
        if len(numbers) != 3 * size and not any(numbers):  # only a box
            empty = replace(Instance.empty(size), key=0, track=track)
            return Record(index.text, node.span, [[]] * size, empty, _Annotation(node, number))
        if len(numbers) % 3:
            raise node.error(f"{key} does not hold x, y, v triples")
        triples = np.reshape(numbers, (-1, 3))
        states = flag_states(triples[:, 2], self.holds_occluded)

        all_spans = cache(lambda: number_spans(node[key]))

        def find_cells(point: int) -> list[Span]:
            return all_spans()[3 * point : 3 * point + 3]

        cells = LazyCells(len(triples), find_cells)
        values = Instance.of(triples[:, :2], states, key=0, track=track)
        return Record(index.text, node.span, cells, values, _Annotation(node, number))

    def confidences_of(self, record: Record[_Annotation]) -> Sequence[float] | float | None:
        """They stand in place of the flags. Failing that, a result has a score as a whole."""
        node = record.extra.node
        has_confidences = CONFIDENCE in self.document.extra.flag_kinds[self._points_key]
        if has_confidences and record.values.present.any():
            return [node.number(value) for value in flattened(node.value[self._points_key])[2::3]]
        score = node.value.get("score")
        return score if is_number(score) else None

    def box_of(self, record: Record[_Annotation]) -> Box | None:
        """A part that has no box of its own lies somewhere in that of the whole object."""
        cells = [self.box_cells(record), box_cells_in(record.extra.node, "bbox")]
        boxes = [each.edges() for each in cells if each]
        return next((box for box in boxes if area_of(box) > 0), None)

    def stated_areas(self, image: str) -> dict[int, float]:
        if self._points_key != BODY:  # the area is the whole object's
            return {}
        records = self._cached_records(image)
        areas = [unquoted(record.extra.node.value.get("area")) for record in records]
        return {place: float(area) for place, area in enumerate(areas) if is_number(area)}

    # Writing

    def capacity(self, image: str) -> int | None:
        return None if image in self._coco_images else 0

    def write_points(
        self, patch: Patch, record: Record[_Annotation], points: Mapping[int, Point]
    ) -> None:
        node = record.extra.node
        key = self._points_key
        if record.cells[0]:
            super().write_points(patch, record, points)
            for index, point in points.items():
                if point.state != record.values.states[index]:
                    record.write_flag(patch, index, flag_for(point.state, self.holds_occluded))
        else:
            triples = triples_of(self.with_blanks(points), self.holds_occluded)
            node.set(patch, key, listed_like(triples, self._example(self._shown[0])))

        present = record.values.present.copy()
        for index, point in points.items():
            present[index] = point.state is not State.MISSING
        total = int(present.sum())
        if key == BODY:
            if total != record.values.present.sum() and node.value.get("num_keypoints") != total:
                node.set(patch, "num_keypoints", total)
        elif bool(total) != record.values.present.any():
            node.set(patch, part_member(key, "valid"), bool(total))

    def write_track(self, patch: Patch, record: Record[_Annotation], track: str | None) -> None:
        node = record.extra.node
        for key, value in track_members(track, self._track_ids(patch), node.value).items():
            node.set(patch, key, value)

    def _track_ids(self, patch: Patch) -> dict[str, Any]:
        return patch.shared("track ids", self.document.extra.track_ids.copy)

    def box_cells(self, record: Record[_Annotation]) -> BoxCells | None:
        key = "bbox" if self._points_key == BODY else part_member(self._points_key, "box")
        return box_cells_in(record.extra.node, key)

    def write_box(
        self, patch: Patch, record: Record[_Annotation], box: BoxCells, edges: BoxEdges
    ) -> None:
        """An `area` that was the box's follows it. That of an outline stays."""
        super().write_box(patch, record, box, edges)
        if self._points_key != BODY:
            return
        node = record.extra.node
        area = unquoted(node.value.get("area"))
        _, _, width, height = map(unquoted, node.value["bbox"])
        of_box = width * height
        rounding = 1 + of_box / 1000
        if is_number(area) and of_box - rounding <= area <= of_box + rounding:
            node.set(patch, "area", round(float(np.prod(edges[1] - edges[0])), BOX_DECIMALS))

    def remove(self, patch: Patch, record: Record[_Annotation]) -> None:
        self._editor(patch).removed.add(record.extra.number)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        index = self.document.extra
        category = self._shown[0]
        if neighbours := self.document.entries[change.image]:
            category = next(
                one for one in self._shown if one.id == index.category_ids[neighbours[0]]
            )
        example = self._example(category)
        for shape in shapes:
            ids = {
                "id": next(self._new_ids(patch)),
                "image_id": self._coco_images[change.image].id,
                "category_id": category.stated.get("id", example.get("category_id", 1)),
            }
            members = new_annotation(shape, self._points_key, self.holds_occluded, example)
            annotation = ids | members | ids
            if index.is_result_list:
                annotation = {key: annotation[key] for key in example}
            annotation |= track_members(shape.values.track, self._track_ids(patch), annotation)
            self._editor(patch).add(annotation)

    def _example(self, category: Category) -> Annotation:
        """Return an annotation that shows which members the category's have, if there is one."""
        return self.document.extra.examples.get((category.id, category.points_key), {})

    def _new_ids(self, patch: Patch) -> Iterator[int | str]:
        """Count on from the highest id. Where the file's ids are text, so are these."""
        numbers = count(self.document.extra.last_id + 1)
        are_text = isinstance(self._example(self._shown[0]).get("id"), str)
        return patch.shared("ids", lambda: map(str, numbers) if are_text else numbers)

    def _editor(self, patch: Patch) -> JsonListEditor:
        return self.document.extra.annotation_list().editor(patch)

    def template(self) -> str:
        images = []
        for image_id, name in enumerate(self.images, 1):
            image = {"id": image_id, "file_name": name}
            if size := self.size_if_found(name):
                image["width"], image["height"] = size
            images.append(image)
        skeleton = [[start + 1, end + 1] for start, end in self.scheme.edges]
        category = {"id": 1, "name": "object", "keypoints": self.scheme.names, "skeleton": skeleton}
        info = {FLAGS_KEY: "0 missing, 1 occluded, 2 visible"}
        content = {"info": info, "images": images, "categories": [category], "annotations": []}
        return json.dumps(content) + "\n"

    # Changing the scheme

    def check_scheme(self, change: SchemeChange) -> None:
        super().check_scheme(change)
        if self.document.extra.is_result_list:
            self.refuse_scheme("it is a list of results, whose landmarks another file names")

    def write_scheme(self, patches: Patches, change: SchemeChange) -> None:
        write_scheme(patches.of(self.document.text), self.document.extra, self._shown, change)

    def changes_records(self, change: SchemeChange) -> bool:
        return False  # `write_scheme` changes them, also those whose image is not listed

    # Undoing a save

    def id_of(self, image: str, record: Record[_Annotation]) -> str | None:
        return annotation_id(record.extra.node)

    def record_ids(self, image: str) -> list[str | None]:
        index = self.document.extra
        numbers = self.document.entries.get(image, ())
        return [annotation_id(JsonNode(index.text, index.starts[number])) for number in numbers]

    def pieces(self, record: Record) -> dict[str, Span]:
        return {WHOLE: record.span}

    def item_list(self, image: str) -> ItemList:
        return self.document.extra.annotation_list()

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        node = self._node_of(excerpt)
        replacements = []
        listed = self._coco_images.get(image)
        if listed and id_text(node.value.get("image_id")) != id_text(listed.id):
            replacements.append((node["image_id"].span, json.dumps(listed.id)))
        order = old_indices(excerpt.names, self.scheme.names)
        if order != list(range(len(excerpt.names))) and node.value.get(self._points_key):
            replacements += reordered_points(node[self._points_key], order)
        text = spliced(node.text.string, replacements)
        return excerpt.with_texts([text], names=self.scheme.names)

    def with_free_id(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> Excerpt:
        node = self._node_of(excerpt)
        patch = patches.of(self.document.text)
        own_id = node.value.get("id")
        if not isinstance(own_id, int | float | str):
            return excerpt
        returned_ids = patch.shared("returned ids", set[Any])
        holders = self.document.extra.numbers_with_id(own_id)
        if own_id not in returned_ids and self._editor(patch).removed.issuperset(holders):
            returned_ids.add(own_id)
            return excerpt
        new_id = next(free for free in self._new_ids(patch) if free not in returned_ids)
        returned_ids.add(new_id)
        replacement = node["id"].span, json.dumps(new_id)
        return excerpt.with_texts([spliced(node.text.string, [replacement])])

    def _node_of(self, excerpt: Excerpt) -> JsonNode:
        return JsonNode.root(Text(self.path, excerpt.pieces[WHOLE].text))
