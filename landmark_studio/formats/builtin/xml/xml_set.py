"""What imglab and CVAT share: one XML file with an <image> element for each image."""

import re

from landmark_studio.formats.excerpts import WHOLE
from landmark_studio.formats.per_set import Document, FilePerSet
from landmark_studio.formats.record import Record
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.items import ItemList
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Span
from landmark_studio.formats.syntax.xml_text import XmlChildren, XmlElement
from landmark_studio.media.reference import Size
from landmark_studio.support.errors import StudioError

type XmlDocument = Document[XmlElement, None]


class XmlSet(FilePerSet[XmlElement, None]):
    """A format whose records are children of <image> elements.

    The entries of its document are those elements, whose children are parsed only when needed.
    """

    def _image_elements(self, image: str) -> list[XmlElement]:
        return self.document.entries.get(image, [])

    def stated_size(self, image: str) -> Size | None:
        elements = self._image_elements(image)
        return elements[0].size() if elements else None

    def image_contains(self, image: str, pattern: str) -> bool:
        """Whether the text of the image's element has a match, which takes no parsing."""
        search = re.compile(pattern).search
        return any(search(each.text.string, *each.span) for each in self._image_elements(image))

    def capacity(self, image: str) -> int | None:
        return None if self._image_elements(image) else 0

    def add_to_image(self, patch: Patch, image: str, lines: list[str]) -> None:
        """Add lines of XML at the end of the image's element."""
        self._image_elements(image)[-1].with_children().add(patch, lines)

    # Undoing a save

    def pieces(self, record: Record) -> dict[str, Span]:
        return {WHOLE: record.span}

    def item_list(self, image: str) -> ItemList:
        elements = self._image_elements(image)
        if not elements:
            raise StudioError(f"{self.path}: has no image {image}")
        return XmlChildren([element.with_children() for element in elements], image)

    def empty_entry(self, image: str) -> str | None:
        """Return how an <image> without children ends, such as "/>" or "></image>"."""
        match self._image_elements(image):
            case [element] if "<" not in element.text[element.inside]:
                return element.text[_after_attributes(element)]
        return None

    def vacate(self, patch: Patch, change: Change, records: list[Record]) -> bool:
        element, *others = self._image_elements(change.image)
        if others or len(element.with_children().children) > len(records):
            return False
        if "<!" in element.text[element.span]:  # someone's comment
            return False
        patch.replace(_after_attributes(element), change.empty_entry or "")
        return True


def _after_attributes(element: XmlElement) -> Span:
    end_of_tag = "/>" if element.closes_itself else ">"
    return element.opening[1] - len(end_of_tag), element.span[1]
