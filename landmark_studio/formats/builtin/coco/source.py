"""COCO keypoints: one JSON file, in which each annotation has an x, y, v triple for each point."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from landmark_studio.formats.boxes import MARGIN, BoxCells, BoxEdges, BoxLayout
from landmark_studio.formats.builtin.coco.index import FLAGS_KEY, CocoIndex
from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import LazyCells, Point, Record, Shape, flag_for, flag_states
from landmark_studio.formats.source import Change, Rewrite
from landmark_studio.formats.syntax.items import ItemList
from landmark_studio.formats.syntax.json_lists import JsonListEditor
from landmark_studio.formats.syntax.json_text import JsonNode, is_number, is_number_list
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Span, Text, spliced
from landmark_studio.formats.syntax.yaml_config import strings
from landmark_studio.labels import Instance, Scheme, State
from landmark_studio.labels.scheme import old_indices
from landmark_studio.media.reference import Size
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import printable

_FEWEST_FACE_POINTS = 68
_ALL_VISIBLE = "No point has v=2, so v=1 is read as visible, as in mmpose's converted face sets."
_BOX_DECIMALS = 2

# A document's entries are the numbers of annotations in its index.
type _CocoDocument = Document[int, CocoIndex]


class _Annotation(NamedTuple):
    node: JsonNode
    number: int


class _Category(NamedTuple):
    id: Any
    names: Sequence[str]  # of its points
    stated: dict[str, Any]  # its object in the file; empty if the file does not list it


class Coco(FilePerSet[int, CocoIndex]):
    format = "coco"
    title = "COCO"
    suffixes = (".json",)
    exif = True
    blank = "0"
    export_name = "annotations"

    holds_missing = True
    holds_occluded = True
    holds_names = True
    holds_empty = True
    has_firm_ids = True
    has_set_wide_ids = True
    extras = "boxes, outlines, category names and other attributes"

    _shown_category_ids: Sequence[Any] = (1,)

    @classmethod
    def recognises(cls, sample: str) -> bool:
        is_coco = re.search(r'"(images|annotations|categories)"\s*:\s*\[', sample)
        return bool(is_coco and re.search(r'"(num_)?keypoints"\s*:', sample))

    # Opening

    def scan(self, text: Text) -> _CocoDocument:
        index = CocoIndex(text)
        if index.span is None:
            raise text.error(0, 'there is no list of "annotations"')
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
        shown = set(self._shown_category_ids)
        without_image: list[int] = []
        for number, category_id in enumerate(index.category_ids):
            if category_id in shown:
                entries.get(index.image_ids[number], without_image).append(number)
        if without_image and self.is_opening:
            self.remarks.append(
                f"{len(without_image)} annotations name an image that is not listed."
            )
        return document

    def _choose_scheme(self, index: CocoIndex) -> None:
        categories = _keypoint_categories(index)
        if not categories:
            raise StudioError(f"{self.path}: no category has keypoints")

        def rank(title: str) -> tuple[bool, int]:
            is_unused = categories[title].id not in index.point_counts
            return is_unused, -len(categories[title].names)

        ranked = sorted(categories, key=rank)
        shown = self.use_alike({title: categories[title].names for title in ranked})
        self._shown_category_ids = [categories[title].id for title in shown]
        category = categories[shown[0]]
        self.use_names(category.names)
        skeleton = category.stated.get("skeleton")
        self.use_edges(skeleton, first=0 if _mentions_point_0(skeleton) else 1)

        # mmpose's converters of face sets give every point v=1, and mean visible.
        is_unnamed = not category.stated.get("keypoints")
        may_be_converted = is_unnamed or len(self.scheme) >= _FEWEST_FACE_POINTS
        are_flags_clear = index.has_flag_2 or index.explains_flags
        if may_be_converted and index.point_counts and not are_flags_clear:
            self.holds_occluded = False
            self.remarks.append(_ALL_VISIBLE)

    def trust_flags(self) -> None:
        self.holds_occluded = True
        self.remarks = [remark for remark in self.remarks if remark != _ALL_VISIBLE]

    def has_same_landmarks(self, document: _CocoDocument) -> bool:
        new = document.extra
        expected = len(self.scheme)
        counts = {new.point_counts.get(key, expected) for key in self._shown_category_ids}
        has_same_names = _point_names(new) == _point_names(self.document.extra)
        flags_changed_meaning = new.has_flag_2 and not self.holds_occluded
        return has_same_names and counts == {expected} and not flags_changed_meaning

    # Reading

    def stated_size(self, image: str) -> Size | None:
        return self._coco_images[image].size if image in self._coco_images else None

    def parse(self, document: _CocoDocument, entries: list[int]) -> list[Record]:
        return [self._record(document.extra, number) for number in entries]

    def _record(self, index: CocoIndex, number: int) -> Record[_Annotation]:
        node = JsonNode(index.text, index.starts[number])
        numbers = [node.number(value) for value in node.value["keypoints"]]
        if len(numbers) % 3:
            raise node.error("keypoints does not hold x, y, v triples")
        triples = np.reshape(numbers, (-1, 3))
        states = flag_states(triples[:, 2])
        if not self.holds_occluded:
            states[states == State.OCCLUDED] = State.VISIBLE

        def find_cells(point: int) -> list[Span]:
            return [item.span for item in node["keypoints"].items[3 * point : 3 * point + 3]]

        cells = LazyCells(len(triples), find_cells)
        values = Instance.of(triples[:, :2], states, key=0)
        return Record(index.text, node.span, cells, values, _Annotation(node, number))

    # Writing

    def capacity(self, image: str) -> int | None:
        return None if image in self._coco_images else 0

    def write_points(
        self, patch: Patch, record: Record[_Annotation], points: Mapping[int, Point]
    ) -> None:
        super().write_points(patch, record, points)
        present = record.values.present.copy()
        for index, point in points.items():
            present[index] = point.state is not State.MISSING
            if point.state != record.values.states[index]:
                record.write_flag(patch, index, flag_for(point.state, self.holds_occluded))
        node = record.extra.node
        total = int(present.sum())
        if total != record.values.present.sum() and node.value.get("num_keypoints") != total:
            node.set(patch, "num_keypoints", total)

    def box_cells(self, record: Record[_Annotation]) -> BoxCells | None:
        node = record.extra.node
        if not is_number_list(node.value.get("bbox"), 4):
            return None
        x, y, width, height = (item.span for item in node["bbox"].items)
        return BoxCells(record.text, [x, width], [y, height], BoxLayout.START_AND_SIZE)

    def write_box(
        self, patch: Patch, record: Record[_Annotation], box: BoxCells, edges: BoxEdges
    ) -> None:
        """An `area` that was the box's follows it. That of an outline stays."""
        super().write_box(patch, record, box, edges)
        node = record.extra.node
        area = node.value.get("area")
        _, _, width, height = node.value["bbox"]
        if is_number(area) and abs(area - width * height) <= 1 + area / 1000:  # but for rounding
            node.set(patch, "area", round(float(np.prod(edges[1] - edges[0])), _BOX_DECIMALS))

    def remove(self, patch: Patch, record: Record[_Annotation]) -> None:
        self._editor(patch).removed.add(record.extra.number)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        category_id = self._shown_category_ids[0]
        if neighbours := self.document.entries[change.image]:
            category_id = self.document.extra.category_ids[neighbours[0]]
        for shape in shapes:
            left, top, right, bottom = shape.bounds(MARGIN)
            width = right - left
            height = bottom - top
            keypoints = []
            for x, y, state in shape.points:
                keypoints += [json.loads(x), json.loads(y), flag_for(state, self.holds_occluded)]
            annotation = {
                "id": next(self._new_ids(patch)),
                "image_id": self._coco_images[change.image].id,
                "category_id": category_id,
                "keypoints": keypoints,
                "num_keypoints": int(shape.values.present.sum()),
                "bbox": [round(value, _BOX_DECIMALS) for value in (left, top, width, height)],
                "area": round(width * height, _BOX_DECIMALS),
                "iscrowd": 0,
            }
            self._editor(patch).add(annotation)

    def _new_ids(self, patch: Patch) -> Iterator[int]:
        return patch.shared("ids", lambda: count(self.document.extra.last_id + 1))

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
        info = {}
        if len(self.scheme) >= _FEWEST_FACE_POINTS:
            info[FLAGS_KEY] = "0 missing, 1 occluded, 2 visible"
        content = {"info": info, "images": images, "categories": [category], "annotations": []}
        return json.dumps(content) + "\n"

    # Undoing a save

    def id_of(self, image: str, record: Record[_Annotation]) -> str | None:
        annotation_id = record.extra.node.value.get("id")
        return None if annotation_id is None else str(annotation_id)

    def pieces(self, record: Record) -> dict[str, Span]:
        return {WHOLE: record.span}

    def item_list(self, image: str) -> ItemList:
        return self.document.extra.annotation_list()

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        node = self._node_of(excerpt)
        replacements = []
        listed = self._coco_images.get(image)
        if listed and node.value.get("image_id") != listed.id:
            replacements.append((node["image_id"].span, json.dumps(listed.id)))
        order = old_indices(excerpt.names, self.scheme.names)
        if order != list(range(len(excerpt.names))):
            replacements.append(_reordered_keypoints(node["keypoints"], order))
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
        return excerpt.with_texts([spliced(node.text.string, [(node["id"].span, str(new_id))])])

    def _node_of(self, excerpt: Excerpt) -> JsonNode:
        return JsonNode.root(Text(self.path, excerpt.pieces[WHOLE].text))


def _keypoint_categories(index: CocoIndex) -> dict[str, _Category]:
    """Return the categories that have points, listed or merely used, by a title for the user."""
    listed = {
        category["id"]: category
        for category in index.category_objects()
        if isinstance(category.get("id"), int | float | str)
    }
    categories: dict[str, _Category] = {}
    for category_id in dict.fromkeys([*listed, *index.point_counts]):
        stated = listed.get(category_id, {})
        names = strings(stated.get("keypoints"))
        index.text.within_limit(len(names), 0)
        point_count = len(names) or index.point_counts.get(category_id)
        if point_count:
            title = printable(str(stated.get("name", category_id)))
            if title in categories:
                title = f"{title} {category_id}"
            point_names = names or Scheme.numbered(point_count).names
            categories[title] = _Category(category_id, point_names, stated)
    return categories


def _mentions_point_0(skeleton: Any) -> bool:
    """COCO counts a skeleton's points from 1, but some tools count from 0."""
    edges = skeleton if isinstance(skeleton, list) else []
    return any(isinstance(edge, list) and 0 in edge for edge in edges)


def _point_names(index: CocoIndex) -> list[tuple[Any, Any]]:
    return [(each.get("id"), each.get("keypoints")) for each in index.category_objects()]


def _reordered_keypoints(keypoints: JsonNode, order: Sequence[int]) -> tuple[Span, str]:
    """Return the span of the numbers, and its text with the triples in a new order.

    A landmark that is new, and so has the old index -1, is missing.
    """
    spans = [item.span for item in keypoints.items]
    words = [keypoints.text[span] for span in spans]
    separator = keypoints.text[spans[0][1], spans[1][0]]
    reordered = []
    for index in order:
        reordered += words[3 * index : 3 * index + 3] or ["0", "0", "0"]
    return (spans[0][0], spans[-1][1]), separator.join(reordered)
