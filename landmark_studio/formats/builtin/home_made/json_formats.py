"""Home-made JSON as a format: one file for the whole set, or one file for each image."""

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.builtin.home_made.json_items import with_image
from landmark_studio.formats.builtin.home_made.json_paths import (
    EACH,
    Offer,
    Place,
    follow,
    image_key,
    nested,
    offers_in,
)
from landmark_studio.formats.builtin.home_made.json_records import JsonRecords, has_numbers
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.registry import built_in_formats
from landmark_studio.formats.side_files import SideFiles
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.items import ItemList, LineList
from landmark_studio.formats.syntax.json_lists import JsonList
from landmark_studio.formats.syntax.json_text import JsonNode, spell_json
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Text
from landmark_studio.media.listing import IMAGE_SUFFIXES, Listing, folded
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_SET_FILE_BYTES
from landmark_studio.support.wording import counted

_TWO_NUMBERS = re.compile(r'\[\s*-?\d[-+.\deE]*\s*,\s*-?\d|"[xX]"\s*:\s*-?\d')
_IMAGE_NAME = re.compile(
    rf'(?:{"|".join(map(re.escape, IMAGE_SUFFIXES))})"|"(?:image|img|file)\w{{0,5}}"\s*:\s*"',
    re.IGNORECASE,
)
_DETECTION_KEYS = re.compile(r'"(category_id|shape_attributes|rectanglelabels)"')
_FILES_SAMPLED = 40


def _may_hold_points(sample: str) -> bool:
    """Whether a sample is JSON with pairs of numbers, and no tool's own."""
    if not sample.lstrip().startswith(("{", "[")) or _DETECTION_KEYS.search(sample):
        return False
    tools = (each for each in built_in_formats([".json"]) if not issubclass(each, JsonRecords))
    return not any(tool.recognises(sample) for tool in tools) and bool(_TWO_NUMBERS.search(sample))


def _offers_in_file(path: Path) -> list[Offer]:
    try:
        return offers_in(JsonNode.whole(Text.read(path, MAX_SET_FILE_BYTES)).value)
    except StudioError:
        return []


class _SetIndex(NamedTuple):
    places: dict[str, list[Place]]  # by image, even if their points are blank
    lists: dict[str, JsonList]  # of instances, by image; one for all images is under ""


type _SetDocument = Document[Place, _SetIndex]


class JsonSet(JsonRecords, FilePerSet[Place, _SetIndex]):
    format = "json"
    title = "home-made JSON"

    steps = (EACH, "points")
    _image_key: str | None = "image"  # if each instance names its image

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return bool(_IMAGE_NAME.search(sample)) and _may_hold_points(sample)

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        stems = [folder.image_stems for folder in listing.folders if folder.images]
        for path in super().find(listing):
            is_side_file = any(folded(path.stem) in each for each in stems)
            if not is_side_file and any(offer.names_image for offer in _offers_in_file(path)):
                yield path

    def scan(self, text: Text) -> _SetDocument:
        root = Place(JsonNode.whole(text))
        if self.is_opening:
            offers = [offer for offer in offers_in(root.node.value) if offer.names_image]
            self.choose_path(offers, self.path)
        places = list(follow(root, self.steps))
        if self.is_opening:
            self.choose_scheme(places)
            self._learn_image_key(places)
        document: _SetDocument = Document(text, {}, _SetIndex({}, {}))
        if self.is_listed:
            self._index_lists(document, root)
        for place in places:
            entries = document.entries_for(place.image, place.node.span[0])
            document.extra.places.setdefault(clean_name(place.image), []).append(place)
            if has_numbers(place.node.value):
                entries.append(place)
        return document

    def _learn_image_key(self, places: list[Place]) -> None:
        item = places[0].item.value if places and places[0].item else None
        self._image_key = image_key(item) if isinstance(item, dict) else None

    def _index_lists(self, document: _SetDocument, root: Place) -> None:
        items = 0
        for node, image, *_ in follow(root, self.steps_to_list):
            if isinstance(node.value, list):
                name = "" if self._image_key else clean_name(image)
                document.extra.lists[name] = JsonList.of(node, name)
                items += len(node.value)
                if name:
                    document.entries_for(name, node.span[0])
        skipped = items - sum(1 for _ in follow(root, self.steps))
        if skipped and self.is_opening:
            without = "/".join(self.steps_in_item)
            self.remarks.append(
                f"Not shown, but kept: {counted(skipped, 'record')} without {without}."
            )

    def parse(self, document: _SetDocument, entries: list[Place]) -> list[Record]:
        return self.records_at(entries)

    def places(self, image: str) -> list[Place]:
        return self.document.extra.places.get(image, [])

    def _list_for(self, image: str) -> JsonList | None:
        return self.document.extra.lists.get("" if self._image_key else image)

    def capacity(self, image: str) -> int | None:
        if self.is_listed:
            return None if self._list_for(image) else 0
        return min(len(self.places(image)), 1)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        instances = self._list_for(change.image)
        if instances is None:
            patch.replace(self.fixed_place(change.image).span, self.spell_points(shapes[0].points))
            return
        for shape in shapes:
            item = nested(self.steps_in_item, self.new_points(shape))
            if self._image_key:
                item = {self._image_key: change.image} | item
            instances.editor(patch).add(item)

    def template(self) -> str:
        return "[]\n"

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        if self.is_listed and self._image_key:
            return with_image(excerpt, self._image_key, image)
        return excerpt

    def item_list(self, image: str) -> ItemList:
        return self._list_for(image) or LineList(self.document.text, [])


class JsonFiles(JsonRecords, SideFiles):
    format = "json-files"
    title = "home-made JSON for each image"

    holds_several = True
    steps = ("instances", EACH, "points")

    @classmethod
    def recognises(cls, sample: str) -> bool:
        return _may_hold_points(sample)

    @classmethod
    def suits_image(cls, label_file: Path, image: Path) -> bool:
        return cls.is_label_file(label_file) and bool(_offers_in_file(label_file))

    def survey(self) -> None:
        roots = self.sample(JsonNode.whole, _FILES_SAMPLED)
        offers = {offer.steps: offer for root in roots[::-1] for offer in offers_in(root.value)}
        if offers or not self.options.scheme:
            self.choose_path(list(offers.values()), self.named_file or self.path)
            self.choose_scheme(list(chain.from_iterable(map(self._places_in, roots))))

    def _places_in(self, root: JsonNode) -> list[Place]:
        return list(follow(Place(root), self.steps))

    def places(self, image: str) -> list[Place]:
        return self._places_in(JsonNode.whole(self.text_to_add_to(image)))

    def parse(self, text: Text) -> list[Record]:
        return self.records_at(self._places_in(JsonNode.whole(text)))

    def _last_list(self, text: Text, name: str = "") -> JsonList:
        nodes = [place.node for place in follow(Place(JsonNode.whole(text)), self.steps_to_list)]
        if not nodes:
            raise text.error(0, f"there is no list {'/'.join(self.steps_to_list)} to add to")
        return JsonList.of(nodes[-1].expect(list, "what holds the instances"), name)

    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        if not self.is_listed:
            patch.replace(self.fixed_place(change.image).span, self.spell_points(shapes[0].points))
            return
        editor = self._last_list(patch.text).editor(patch)
        for shape in shapes:
            editor.add(nested(self.steps_in_item, self.new_points(shape)))

    def render(self, image: str, shapes: list[Shape]) -> str:
        points = list(map(self.new_points, shapes))
        if not self.is_listed:
            return spell_json(nested(self.steps, points[0] if points else None))
        items = [nested(self.steps_in_item, each) for each in points]
        return spell_json(nested(self.steps_to_list, items))

    def item_list(self, image: str) -> ItemList:
        text = self.text_to_add_to(image)
        return self._last_list(text, image) if self.is_listed else LineList(text, [])
