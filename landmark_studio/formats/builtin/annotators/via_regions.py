"""What the JSON and CSV files of the VGG Image Annotator (VIA) have in common: their regions.

A landmark is a region whose shape is a point. VIA's users make up the regions' attributes, so the
one that names the points has to be found from its values.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from landmark_studio.formats.builtin.annotators.marks import Mark, MarkFile, NewMark
from landmark_studio.formats.per_set import Document
from landmark_studio.formats.syntax.json_text import is_number, number_for, unquoted
from landmark_studio.support.limits import MAX_COORDINATE

_GROUP_ATTRIBUTE = re.compile(r"(instance|individual|group|person|animal)[ _]?(id)?", re.IGNORECASE)
_NAME_ATTRIBUTE = re.compile(r"name|label|landmark|(key)?point|(body_?)?part", re.IGNORECASE)


class Region(NamedTuple):
    """A region of any shape, as it was decoded."""

    image: str
    place: int
    position: int  # in the text, for messages
    shape: Any
    attributes: Any

    def attribute(self, key: str | None) -> str:
        value = self.attributes.get(key) if isinstance(self.attributes, dict) else None
        return str(value).strip() if isinstance(value, str) or is_number(value) else ""


class Via[Extra](MarkFile[Extra]):
    origin = 0.5  # VIA draws on a canvas, which counts from the image's corner
    exif = True
    extras = "other regions and attributes"

    _name_attribute: str | None = "name"
    _group_attribute = "instance"

    def with_regions(
        self, document: Document[Mark, Extra], regions: Sequence[Region]
    ) -> Document[Mark, Extra]:
        """Finish a scan by adding the points among these regions to the document."""
        points = [region for region in regions if _is_point(region.shape)]
        if points and not self.has_seen_marks:
            self._choose_attributes(points)
        for region in points:
            x = unquoted(region.shape.get("cx"))
            y = unquoted(region.shape.get("cy"))
            if not all(is_number(value) and abs(value) <= MAX_COORDINATE for value in (x, y)):
                raise document.text.error(region.position, "a point needs numbers for cx and cy")
            name = region.attribute(self._name_attribute)
            group = region.attribute(self._group_attribute)
            mark = Mark(region.image, region.place, name, group, x, y)
            document.entries[region.image].append(mark)
        return self.settle(document)

    def _choose_attributes(self, points: Sequence[Region]) -> None:
        """The names are in the attribute that tells most points of one image apart."""
        values: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for region in points:
            for key in region.attributes if isinstance(region.attributes, dict) else ():
                if value := region.attribute(key):
                    values[key].add((region.image, value))
        self._group_attribute = next(filter(_GROUP_ATTRIBUTE.fullmatch, values), "instance")
        values.pop(self._group_attribute, None)
        keys = [key for key in values if _tells_apart(key, values[key], len(points))]
        self._name_attribute = max(
            keys,
            key=lambda key: (len(values[key]), bool(_NAME_ATTRIBUTE.fullmatch(key))),
            default=None,
        )
        if len(keys) > 1:
            self.remarks.append(
                f"The attribute {self._name_attribute} is taken to name the points."
            )

    def new_region(self, mark: NewMark) -> dict[str, dict[str, Any]]:
        attributes = {self._name_attribute or "": mark.name, self._group_attribute: mark.group}
        x, y, _ = mark.point
        return {
            "shape_attributes": {"name": "point", "cx": number_for(x), "cy": number_for(y)},
            "region_attributes": {key: value for key, value in attributes.items() if value},
        }

    def file_size(self, image: str) -> int:
        """Return the image's size in bytes, by which VIA tells files of one name apart."""
        return self.image_path(image).stat().st_size if self.has_image(image) else -1


def _is_point(shape: Any) -> bool:
    return isinstance(shape, dict) and shape.get("name") == "point"


def _tells_apart(key: str, values: set[tuple[str, str]], points: int) -> bool:
    """Whether an attribute can be the points' names, given its distinct values in each image.

    One that is the same for all points of an image, such as a species, cannot.
    """
    images = {image for image, _ in values}
    if _NAME_ATTRIBUTE.fullmatch(key):
        return len(values) > len(images) or len(values) == points
    return 2 * len(values) > points and len(values) > len(images)
