"""COCO keypoints: one JSON file, with x, y, v triples in each annotation."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from landmark_studio.errors import StudioError
from landmark_studio.formats.coco_index import CocoIndex
from landmark_studio.formats.config import strings
from landmark_studio.formats.images import Size
from landmark_studio.formats.json_text import ListEditor, Node
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import LazyCells, Point, Record, Shape, flag_states
from landmark_studio.formats.search import clean_name
from landmark_studio.formats.source import Change
from landmark_studio.formats.text import Patch, Span, Text, readable
from landmark_studio.labels import Instance, Scheme, State


class Coco(FilePerSet):
    format, title, suffixes = "coco", "COCO", (".json",)
    export_name, blank = "annotations", "0"
    exif = holds_missing = holds_occluded = holds_empty = holds_names = True
    extras = "boxes, outlines, category names and other attributes"
    _shown: Sequence[Any] = (1,)  # the ids of the categories

    @classmethod
    def recognises(cls, sample: str) -> bool:
        is_coco = re.search(r'"(images|annotations|categories)"\s*:\s*\[', sample)
        return bool(is_coco and re.search(r'"(num_)?keypoints"\s*:', sample))

    def scan(self, text: Text) -> Document:
        index = CocoIndex(text)
        if index.span is None:
            raise text.error(0, 'there is no list of "annotations"')
        if self.is_opening:
            self._settle_scheme(index)
        document = self._by_image(index)
        self._images = {clean_name(name): (key, size) for key, name, size in index.images}
        return document

    def after(self, patch: Patch) -> Document:
        old: CocoIndex = self.document.extra
        new = CocoIndex(patch.result, old, patch)
        if (new.image_ids, new.category_ids) == (old.image_ids, old.category_ids):
            return Document(new.text, self.document.entries, new)
        return self._by_image(new)

    def _by_image(self, index: CocoIndex) -> Document:
        document, shown = Document(index.text, {}, index), set(self._shown)
        by_id = {key: document.entries_for(name, 0) for key, name, _ in index.images}
        if len(by_id) < len(index.images):
            raise StudioError(f"{self.path}: two images have the same id")
        strays: list[int] = []
        for number, category in enumerate(index.category_ids):
            if category in shown:
                by_id.get(index.image_ids[number], strays).append(number)
        if strays and self.is_opening:
            self.remarks.append(f"{len(strays)} annotations name an image that is not listed.")
        return document

    def _settle_scheme(self, index: CocoIndex) -> None:
        listed = index.categories.value if index.categories else []
        described = {
            c["id"]: c
            for c in listed
            if isinstance(c, dict) and isinstance(c.get("id"), int | float | str)
        }
        schemes, ids = dict[str, Sequence[str]](), {}
        for key in dict.fromkeys([*described, *index.sizes]):
            category = described.get(key, {})
            names = strings(category.get("keypoints"))
            index.text.within_limit(len(names), 0)
            if size := len(names) or index.sizes.get(key):
                title = readable(str(category.get("name", key)))
                title = f"{title} {key}" if title in schemes else title
                schemes[title], ids[title] = names or Scheme.numbered(size).names, key
        if not schemes:
            raise StudioError(f"{self.path}: no category has keypoints")
        ranked = sorted(schemes, key=lambda t: (ids[t] not in index.sizes, -len(schemes[t])))
        shown = self.use_alike({title: schemes[title] for title in ranked})
        self._shown, category = [ids[title] for title in shown], described.get(ids[shown[0]], {})
        self.use_names(schemes[shown[0]])
        self.use_edges(category.get("skeleton"), first=1)
        # mmpose's converters of face sets give every point v=1, and mean visible.
        is_converted = not category.get("keypoints") or len(self.scheme) >= 68
        self.holds_occluded = index.has_twos or not (is_converted and index.sizes)

    def stated_size(self, image: str) -> Size | None:
        return self._images[image][1] if image in self._images else None

    def parse(self, document: Document, entries: list[int]) -> list[Record]:
        return [self._record(document.extra, number) for number in entries]

    def _record(self, index: CocoIndex, number: int) -> Record:
        node = Node(index.text, index.starts[number])
        numbers = [node.number(value) for value in node.value["keypoints"]]
        if len(numbers) % 3:
            raise node.error("keypoints does not hold x, y, v triples")
        triples = np.reshape(numbers, (-1, 3))
        states = flag_states(triples[:, 2])
        if not self.holds_occluded:
            states[states == State.OCCLUDED] = State.VISIBLE

        def cells(point: int) -> list[Span]:
            return [item.span for item in node["keypoints"].items[3 * point : 3 * point + 3]]

        values = Instance.of(triples[:, :2], states, key=0)
        return Record(index.text, node.span, LazyCells(len(triples), cells), values, (node, number))

    def _flag(self, state: State) -> int:
        return state.value if self.holds_occluded else int(bool(state))

    def write_points(self, patch: Patch, record: Record, points: Mapping[int, Point]) -> None:
        super().write_points(patch, record, points)
        present = record.values.present.copy()
        for index, point in points.items():
            present[index] = bool(point.state)
            if point.state != record.values.states[index]:
                record.write_flag(patch, index, self._flag(point.state))
        node, total = record.extra[0], int(present.sum())
        if node.value.get("num_keypoints", record.values.present.sum()) != total:
            node.set(patch, "num_keypoints", total)

    def _editor(self, patch: Patch) -> ListEditor:
        index = self.document.extra
        return ListEditor.of(patch, index.span, index.starts, index.ends)

    def remove(self, patch: Patch, record: Record) -> None:
        self._editor(patch).removed.add(record.extra[1])

    def capacity(self, image: str) -> int | None:
        return None if image in self._images else 0

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        index: CocoIndex = self.document.extra
        ids = patch.shared("ids", lambda: count(index.last_id + 1))
        neighbours = [index.category_ids[number] for number in self.document.entries[change.image]]
        for shape in shapes:
            left, top, right, bottom = shape.bounds(margin=0.1)
            words = [str(word) for x, y, s in shape.points for word in (x, y, self._flag(s))]
            annotation = {
                "id": next(ids),
                "image_id": self._images[change.image][0],
                "category_id": [*neighbours, *self._shown][0],
                "keypoints": json.loads(f"[{','.join(words)}]"),
                "num_keypoints": int(shape.values.present.sum()),
                "bbox": [round(value, 2) for value in (left, top, right - left, bottom - top)],
                "area": round((right - left) * (bottom - top), 2),
                "iscrowd": 0,
            }
            self._editor(patch).add(annotation)

    def template(self) -> str:
        images = [
            {"id": key, "file_name": name}
            | dict(zip(("width", "height"), self.size_if_found(name) or (), strict=False))
            for key, name in enumerate(self.images, 1)
        ]
        skeleton = [[a + 1, b + 1] for a, b in self.scheme.edges]
        category = {"id": 1, "name": "object", "keypoints": self.scheme.names, "skeleton": skeleton}
        content = {"info": {}, "images": images, "categories": [category], "annotations": []}
        return json.dumps(content) + "\n"
