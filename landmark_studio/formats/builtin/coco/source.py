"""COCO keypoints: one JSON file, with x, y, v triples in each annotation."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from landmark_studio.formats.boxes import MARGIN, BoxCells, Edges
from landmark_studio.formats.builtin.coco.index import FLAGS_KEY, CocoIndex
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import LazyCells, Point, Record, Shape, flag_states
from landmark_studio.formats.source import Change, Rewrite
from landmark_studio.formats.syntax.items import Items, JsonItems
from landmark_studio.formats.syntax.json_text import ListEditor, Node
from landmark_studio.formats.syntax.text import Patch, Patches, Span, Text, spliced
from landmark_studio.formats.syntax.yaml_config import strings
from landmark_studio.labels import Instance, Scheme, State
from landmark_studio.labels.scheme import earlier_places
from landmark_studio.media.reference import Size
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import readable

_FACE_POINTS = 68
_ALL_VISIBLE = "No point has v=2, so v=1 is read as visible, as in mmpose's converted face sets."


class Coco(FilePerSet):
    format, title, suffixes = "coco", "COCO", (".json",)
    export_name, blank = "annotations", "0"
    has_firm_ids = True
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
        is_converted = not category.get("keypoints") or len(self.scheme) >= _FACE_POINTS
        if is_converted and index.sizes and not (index.has_twos or index.says_flags):
            self.holds_occluded = False
            self.remarks.append(_ALL_VISIBLE)

    def trust_flags(self) -> None:
        self.holds_occluded = True
        self.remarks = [remark for remark in self.remarks if remark != _ALL_VISIBLE]

    def has_same_landmarks(self, document: Document) -> bool:
        def naming(index: CocoIndex) -> list[tuple[Any, Any]]:
            listed = index.categories.value if index.categories else []
            return [(c.get("id"), c.get("keypoints")) for c in listed if isinstance(c, dict)]

        sizes = {document.extra.sizes.get(key, len(self.scheme)) for key in self._shown}
        is_same = naming(document.extra) == naming(self.document.extra)
        has_new_flags = document.extra.has_twos and not self.holds_occluded
        return is_same and sizes == {len(self.scheme)} and not has_new_flags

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
        if total != record.values.present.sum() and node.value.get("num_keypoints") != total:
            node.set(patch, "num_keypoints", total)

    def box_cells(self, record: Record) -> BoxCells | None:
        node = record.extra[0]
        box = node.value.get("bbox")
        if not (isinstance(box, list) and [type(n) in (int, float) for n in box] == [True] * 4):
            return None
        spans = [item.span for item in node["bbox"].items]
        return BoxCells(record.text, spans[::2], spans[1::2], "start")

    def write_box(self, patch: Patch, record: Record, box: BoxCells, edges: Edges) -> None:
        """An area that was the box's follows it. That of an outline stays."""
        super().write_box(patch, record, box, edges)
        node = record.extra[0]
        area, (_, _, width, height) = node.value.get("area"), node.value["bbox"]
        is_derived = type(area) in (int, float) and abs(area - width * height) <= 1 + area / 1000
        if is_derived:
            node.set(patch, "area", round(float(np.prod(edges[1] - edges[0])), 2))

    def id_of(self, image: str, record: Record) -> str | None:
        key = record.extra[0].value.get("id")
        return None if key is None else str(key)

    def pieces(self, record: Record) -> dict[str, Span]:
        return {"": record.span}

    def items(self, image: str) -> Items:
        index = self.document.extra
        return JsonItems(index.text, index.span, index.starts, index.ends)

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        node, changes = self._node_of(excerpt), []
        if image in self._images and node.value.get("image_id") != self._images[image][0]:
            changes.append((node["image_id"].span, json.dumps(self._images[image][0])))
        order = earlier_places(excerpt.names, self.scheme.names)
        if order != list(range(len(excerpt.names))):
            listed = node["keypoints"]
            words = [node.text[item.span] for item in listed.items]
            comma = node.text[listed.items[0].span[1], listed.items[1].span[0]]
            triples = (comma.join(words[3 * at : 3 * at + 3] or "000") for at in order)
            span = listed.items[0].span[0], listed.items[-1].span[1]
            changes.append((span, comma.join(triples)))
        return excerpt.with_texts([spliced(node.text.string, changes)], names=self.scheme.names)

    def with_free_id(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> Excerpt:
        node, patch = self._node_of(excerpt), patches.of(self.document.text)
        if not isinstance(key := node.value.get("id"), int | float | str):
            return excerpt
        returned = patch.shared("returned ids", set[Any])
        users = self.document.extra.numbers_with_id(key)
        if key in returned or not self._editor(patch).removed.issuperset(users):
            fresh = next(new for new in self._new_ids(patch) if new not in returned)
            returned.add(fresh)
            return excerpt.with_texts([spliced(node.text.string, [(node["id"].span, str(fresh))])])
        returned.add(key)
        return excerpt

    def _node_of(self, excerpt: Excerpt) -> Node:
        return Node.root(Text(self.path, excerpt.pieces[""].text))

    def _new_ids(self, patch: Patch) -> Iterator[int]:
        return patch.shared("ids", lambda: count(self.document.extra.last_id + 1))

    def _editor(self, patch: Patch) -> ListEditor:
        index = self.document.extra
        return ListEditor.of(patch, index.span, index.starts, index.ends)

    def remove(self, patch: Patch, record: Record) -> None:
        self._editor(patch).removed.add(record.extra[1])

    def capacity(self, image: str) -> int | None:
        return None if image in self._images else 0

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        index: CocoIndex = self.document.extra
        ids = self._new_ids(patch)
        neighbours = [index.category_ids[number] for number in self.document.entries[change.image]]
        for shape in shapes:
            left, top, right, bottom = shape.bounds(MARGIN)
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
        flags = "0 missing, 1 occluded, 2 visible"
        info = {FLAGS_KEY: flags} if len(self.scheme) >= _FACE_POINTS else {}
        content = {"info": info, "images": images, "categories": [category], "annotations": []}
        return json.dumps(content) + "\n"
