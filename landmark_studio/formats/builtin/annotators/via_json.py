"""The JSON of VIA 1 and 2: an export of the annotations, or a whole project."""

import json
import re

from landmark_studio.formats.builtin.annotators.marks import Mark, NewMark
from landmark_studio.formats.builtin.annotators.via_regions import Region, Via
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.syntax.items import ItemList
from landmark_studio.formats.syntax.json_lists import JsonList
from landmark_studio.formats.syntax.json_text import JsonNode, spell_json
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.relisting import Edits
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError

_POINT_SHAPE = re.compile(r'"shape_attributes"\s*:\s*\{[^{}]{0,200}"name"\s*:\s*"point"')

type _Files = Document[Mark, dict[str, JsonNode]]  # with the regions of each image


class _KeyedRegions(ItemList):
    """The regions of VIA 1, which are an object with numbered keys and not a list."""

    def insert(self, patch: Patch, place: int, item: str) -> None:
        raise self.refusal()

    def remove(self, patch: Patch, span: Span) -> None:
        raise self.refusal()

    def refusal(self) -> StudioError:
        return StudioError(
            f"{self.text.path}: points of VIA 1 can be moved, but not added or removed as in "
            f"{self.name}; undo that, or first import and export the file in VIA 2"
        )


class ViaJson(Via[dict[str, JsonNode]]):
    format = "via"
    title = "VIA JSON"
    suffixes = (".json",)

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(_POINT_SHAPE.search(sample))

    @classmethod
    def is_emptied(cls, sample: str) -> bool:
        return all(f'"{key}"' in sample for key in ("filename", "regions"))

    def scan(self, text: Text) -> _Files:
        root = JsonNode.root(text)
        files = root.members.get("_via_img_metadata", root)
        document: _Files = Document(text, {}, {})
        regions = []
        for file in files.expect(dict, "_via_img_metadata").members.values():
            name = file.expect(dict, "the entry of an image")["filename"].value
            image = clean_name(name if isinstance(name, str) else "")
            document.entries_for(image, file.span[0])
            if image in document.extra:
                if self.is_opening:
                    self.remarks.append(f"{image} is listed twice. Only the first is shown.")
                continue
            document.extra[image] = file["regions"]
            for place, node in enumerate(_nodes_in(file["regions"])):
                value = node.expect(dict, "a region").value
                shape = value.get("shape_attributes")
                attributes = value.get("region_attributes")
                regions.append(Region(image, place, node.span[0], shape, attributes))
        return self.with_regions(document, regions)

    def span_of(self, document: _Files, mark: Mark) -> Span:
        return _nodes_in(document.extra[mark.image])[mark.place].span

    def cells_of(self, document: _Files, mark: Mark) -> list[Span]:
        shape = _nodes_in(document.extra[mark.image])[mark.place]["shape_attributes"]
        return [shape["cx"].digits, shape["cy"].digits]

    def renamed(self, mark: Mark, name: str) -> Edits:
        region = _nodes_in(self.document.extra[mark.image])[mark.place]
        label = region["region_attributes"][self._name_attribute or ""]
        return [(label.span, json.dumps(name, ensure_ascii=False))]

    def capacity(self, image: str) -> int | None:
        return super().capacity(image) if image in self.document.extra else 0

    def item_list(self, image: str) -> JsonList | _KeyedRegions:
        regions = self.document.extra.get(image)
        if regions is None:
            raise StudioError(f"{self.path}: no longer lists {image}")
        if isinstance(regions.value, list):
            return JsonList.of(regions, name=image)
        return _KeyedRegions(regions.text, [node.span[0] for node in _nodes_in(regions)], image)

    def insert_marks(self, patch: Patch, marks: list[NewMark], place: int | None) -> None:
        regions = self.item_list(marks[0].image)
        if isinstance(regions, _KeyedRegions):
            raise regions.refusal()
        for mark in marks:
            regions.editor(patch).add(self.new_region(mark), place)

    def template(self) -> str:
        files = {}
        for image in self.images:
            size = self.file_size(image)
            entry = {"filename": image, "size": size, "regions": [], "file_attributes": {}}
            files[f"{image}{size}"] = entry
        return spell_json(files)


def _nodes_in(regions: JsonNode) -> list[JsonNode]:
    if isinstance(regions.value, dict):
        return list(regions.members.values())
    return regions.expect(list, "regions").items
