"""Label Studio's JSON export: a list of tasks, each with an image and its annotations.

A point is a result of the type `keypointlabels`, in per cent of the image as a browser shows it.
The points of one instance have the same `parentID`, which is usually that of a rectangle.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from landmark_studio.formats.builtin.annotators.marks import Mark, MarkFile, NewMark
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.record import Frame, Record, Shape, Style
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.json_lists import JsonList
from landmark_studio.formats.syntax.json_text import (
    JsonNode,
    is_number,
    number_for,
    spell_json,
    unquoted,
)
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.relisting import Edits
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.listing import has_image_suffix
from landmark_studio.media.reference import Size
from landmark_studio.media.search import ImageFinder, clean_name
from landmark_studio.support.wording import counted, printable

_POINT = "keypointlabels"
_RESULT_HOLDERS = ("annotations", "completions", "predictions", "prediction", "drafts")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
_ID_BYTES = 5
_POINT_WIDTH = 0.5  # per cent; how large Label Studio draws a new point


class _Task(NamedTuple):
    annotations: JsonNode
    shown: int | None  # the index of the annotation that is read

    @property
    def results(self) -> JsonNode | None:
        return None if self.shown is None else self.annotations.items[self.shown]["result"]

    @property
    def values(self) -> list[dict[str, Any]]:
        """The decoded results, which are quicker to get than their nodes."""
        return [] if self.shown is None else self.annotations.value[self.shown]["result"]


type _Tasks = Document[Mark, dict[str, _Task]]


class LabelStudio(MarkFile[dict[str, _Task]]):
    format = "label-studio"
    title = "Label Studio"
    suffixes = (".json",)
    origin = 0.5
    exif = True
    style = Style(decimals=6)
    extras = "other regions, annotations and predictions"

    _tag_names = ("keypoints", "image")  # the from_name and to_name of the set's points

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(re.search(rf'"{_POINT}"\s*[:,}}]', sample))

    @classmethod
    def is_emptied(cls, sample: str) -> bool:
        return all(f'"{key}"' in sample for key in ("data", "result"))

    # Opening

    def scan(self, text: Text) -> _Tasks:
        root = JsonNode.whole(text)
        document: _Tasks = Document(text, {}, {})
        skipped = []
        for node in root.items if isinstance(root.value, list) else [root]:
            node.expect(dict, "a task")
            if "data" not in node.value:
                raise node.error('"data" is missing; export as JSON, and not as JSON-MIN')
            image = clean_name(_image_of(node))
            marks = document.entries_for(image, node.span[0])
            if image in document.extra:
                if self.is_opening:
                    self.remarks.append(f"{image} has several tasks. Only the first is shown.")
                continue
            task = document.extra[image] = _read_task(node)
            for place, result in enumerate(task.values):
                if mark := _mark_of(node, image, place, result):
                    marks.append(mark)
                    self._tag_names = result.get("from_name", ""), result.get("to_name", "")
                elif result.get("type") in (_POINT, "keypoint"):
                    skipped.append(image)
        self.note_skipped("no position or no KeyPointLabels tag", skipped)
        if self.is_opening:
            self._note_other_annotations(document.extra)
        return self.settle(document)

    def _note_other_annotations(self, tasks: dict[str, _Task]) -> None:
        images = [image for image, task in tasks.items() if len(task.annotations.value) > 1]
        if images:
            self.remarks.append(
                f"There are several annotations for {counted(len(images), 'image')}, such as "
                f"{images[0]}. The ground truth is shown, or else the last that was not skipped."
            )

    def add_images(self, images: Sequence[str]) -> None:
        super().add_images(images)
        originals = [_UPLOAD_PREFIX.sub("", image) for image in self.images]
        self._originals = ImageFinder(self.path, self.options.images, originals)

    def image_path(self, image: str) -> Path:
        """An upload gets a prefix, which the user's own copy of the image lacks."""
        path = super().image_path(image)
        original_name = _UPLOAD_PREFIX.sub("", image)
        if original_name == image or path.is_file() or self._export_images:
            return path
        original = self._originals.path(original_name)
        return original if original.is_file() else path

    # Reading

    def stated_size(self, image: str) -> Size | None:
        task = self.document.extra.get(image)
        for result in task.values if task else []:
            match result:
                case {"original_width": int(width), "original_height": int(height)}:
                    if min(width, height) > 1:  # it says 1 if the image had not loaded
                        return width, height
        return None

    def _size(self, image: str) -> Size:
        return self.size_if_found(image) or self.stated_size(image) or self.reference(image).size()

    def frame(self, image: str) -> Frame:
        width, height = self._size(image)
        return Frame((-self.origin, -self.origin), (width / 100, height / 100))

    def _node_of(self, document: _Tasks, mark: Mark) -> JsonNode:
        results = document.extra[mark.image].results
        assert results is not None
        return results.items[mark.place]

    def span_of(self, document: _Tasks, mark: Mark) -> Span:
        return self._node_of(document, mark).span

    def cells_of(self, document: _Tasks, mark: Mark) -> list[Span]:
        value = self._node_of(document, mark)["value"]
        return [value["x"].digits, value["y"].digits]

    # Writing

    def capacity(self, image: str) -> int | None:
        return super().capacity(image) if image in self.document.extra else 0

    def renamed(self, mark: Mark, name: str) -> Edits:
        return [_renaming(self._node_of(self.document, mark), name)]

    def write_scheme(self, patches: Patches, change: SchemeChange) -> None:
        """The points that are not shown must follow too, or they would pass for other landmarks."""
        if not (self.holds_names and (change.renamed or change.removed)):
            return
        document = self.document
        patch = patches.of(document.text)
        shown = {self.span_of(document, mark) for mark in chain(*document.entries.values())}
        for results in _result_lists(JsonNode.whole(document.text)):
            editor = JsonList.of(results).editor(patch)
            for place, result in enumerate(results.items):
                name = "" if result.span in shown else printable(_name_of(result.value))
                if name in change.renamed:
                    patch.replace(*_renaming(result, change.renamed[name]))
                elif name in change.removed:
                    editor.removed.add(place)

    def group_for(self, image: str, shape: Shape, taken: set[str]) -> str:
        """A new instance joins a rectangle that lies round it and has no points yet."""
        left, top, right, bottom = shape.bounds()
        x = (left + right) / 2
        y = (top + bottom) / 2
        for result in self.document.extra[image].values:
            match result:
                case {"type": "rectanglelabels", "id": str(parent), "value": dict(box)}:
                    edges = [unquoted(box.get(key)) for key in ("x", "y", "width", "height")]
                    if parent not in taken and all(map(is_number, edges)) and _holds(edges, x, y):
                        return parent
        return _new_id() if taken else ""

    def insert_marks(self, patch: Patch, marks: list[NewMark], place: int | None) -> None:
        task = self.document.extra[marks[0].image]
        results = list(map(self._new_result, marks))
        if task.results is None:
            JsonList.of(task.annotations).editor(patch).add({"result": results})
            return
        editor = JsonList.of(task.results).editor(patch)
        for result in results:
            editor.add(result, place)

    def _new_result(self, mark: NewMark) -> dict[str, Any]:
        width, height = self._size(mark.image)
        from_name, to_name = self._tag_names
        parent = {"parentID": mark.group} if mark.group else {}
        return {
            "id": _new_id(),
            "type": _POINT,
            "from_name": from_name,
            "to_name": to_name,
            "original_width": width,
            "original_height": height,
            "image_rotation": 0,
            **parent,
            "value": {
                "x": number_for(mark.point.x),
                "y": number_for(mark.point.y),
                "width": _POINT_WIDTH,
                _POINT: [mark.name] if mark.name else [],
            },
        }

    def template(self) -> str:
        return spell_json(
            [{"data": {"image": image}, "annotations": [{"result": []}]} for image in self.images]
        )

    # Undoing a save

    def item_list(self, image: str) -> JsonList:
        task = self.document.extra.get(image)
        if task is None or task.results is None:
            raise self.document.text.error(0, f"{image} has no annotation to hold its points")
        return JsonList.of(task.results, name=image)

    def empty_entry(self, image: str) -> str | None:
        task = self.document.extra.get(image)
        if task is None or task.shown is not None:
            return None
        return self.document.text[task.annotations.span]

    def vacate(self, patch: Patch, change: Change, records: list[Record]) -> bool:
        task = self.document.extra[change.image]
        has_only_points = len(task.values) == len(self.document.entries[change.image])
        if task.shown is None or not has_only_points or change.added or any(change.kept):
            return False
        JsonList.of(task.annotations).editor(patch).removed.add(task.shown)
        return True


def _image_of(task: JsonNode) -> str:
    """Return the name of a task's image, without the address under which it was served."""
    data = task["data"].expect(dict, "data").value
    names = [_without_address(value) for value in data.values() if isinstance(value, str)]
    with_suffix = list(filter(has_image_suffix, names))
    return next(iter(with_suffix or names), "")


def _without_address(value: str) -> str:
    from urllib.parse import parse_qs, unquote, urlsplit  # not needed to recognise a file

    if not re.match(r"/data/(upload|local-files)/|\w+://[^[\]/]*/", value):
        return value
    try:
        address = urlsplit(value)
    except ValueError:
        return value
    if address.path.startswith("/data/local-files"):
        return parse_qs(address.query).get("d", [""])[0]
    if address.path.startswith("/data/upload/"):
        return unquote(address.path.rpartition("/")[2])
    return unquote(address.path.lstrip("/"))


def _read_task(node: JsonNode) -> _Task:
    key = "completions" if "completions" in node.value else "annotations"  # before version 1.0
    annotations = node[key].expect(list, key)
    ranks = []
    for index, annotation in enumerate(annotations.value):
        match annotation:
            case {"result": list(results)} if all(isinstance(each, dict) for each in results):
                if not annotation.get("was_cancelled"):
                    ranks.append((bool(annotation.get("ground_truth")), index))
            case _:
                raise annotations.error("an annotation has no list of results")
    return _Task(annotations, max(ranks)[1] if ranks else None)


def _mark_of(task: JsonNode, image: str, place: int, result: dict[str, Any]) -> Mark | None:
    match result:
        case {"type": "keypointlabels", "value": {"x": x, "y": y}} if None not in (x, y):
            group = str(result.get("parentID") or "")
            return Mark(image, place, _name_of(result), group, task.number(x), task.number(y))
    return None


def _name_of(result: Any) -> str:
    """Return the landmark that a result is a point of, or nothing."""
    match result:
        case {"type": "keypointlabels", "value": {"keypointlabels": [name, *_]}}:
            return str(name)
    return ""


def _renaming(result: JsonNode, name: str) -> tuple[Span, str]:
    return result["value"][_POINT].items[0].span, json.dumps(name, ensure_ascii=False)


def _result_lists(node: JsonNode) -> Iterator[JsonNode]:
    """Yield the results of every annotation, prediction and draft in these tasks."""
    if isinstance(node.value, list):
        for item in node.items:
            yield from _result_lists(item)
    elif isinstance(node.value, dict):
        if isinstance(node.value.get("result"), list):
            yield node["result"]
        for key in filter(node.value.get, _RESULT_HOLDERS):
            yield from _result_lists(node[key])


def _holds(box: list[Any], x: float, y: float) -> bool:
    left, top, width, height = box
    return bool(left <= x <= left + width and top <= y <= top + height)


def _new_id() -> str:
    return os.urandom(_ID_BYTES).hex()
