"""What imglab and CVAT share: an <image> for each image, read only when it is asked for."""

import re

from landmark_studio.formats.per_set import FilePerSet
from landmark_studio.formats.record import Record
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.items import Items, XmlChildren
from landmark_studio.formats.syntax.text import Patch, Span
from landmark_studio.formats.syntax.xml_text import Element
from landmark_studio.media.reference import Size
from landmark_studio.support.errors import StudioError


class XmlSet(FilePerSet):
    """The entries of its document are <image> elements, as yet without their children."""

    def _elements(self, image: str) -> list[Element]:
        return self.document.entries.get(image, [])

    def stated_size(self, image: str) -> Size | None:
        return next((element.size() for element in self._elements(image)), None)

    def mentions(self, image: str, pattern: str) -> bool:
        search = re.compile(pattern).search
        return any(search(element.text.string, *element.span) for element in self._elements(image))

    def capacity(self, image: str) -> int | None:
        return None if self._elements(image) else 0

    def pieces(self, record: Record) -> dict[str, Span]:
        return {"": record.span}

    def items(self, image: str) -> Items:
        if not self._elements(image):
            raise StudioError(f"{self.path}: has no image {image}")
        return XmlChildren([element.opened() for element in self._elements(image)], image)

    def vacancy(self, image: str) -> str | None:
        match self._elements(image):
            case [element] if "<" not in element.text[element.opening[1], element.closing[0]]:
                return element.text[_after_attributes(element)]
        return None

    def vacate(self, patch: Patch, change: Change, records: list[Record]) -> bool:
        element, *others = self._elements(change.image)
        if others or len(element.opened().children) > len(records):
            return False
        if "<!" in element.text[element.span]:  # someone's comment
            return False
        patch.replace(_after_attributes(element), change.vacancy or "")
        return True

    def add_lines(self, patch: Patch, image: str, lines: list[str]) -> None:
        self._elements(image)[-1].opened().add(patch, lines)


def _after_attributes(element: Element) -> Span:
    return element.opening[1] - len("/>" if element.closes_itself else ">"), element.span[1]
