"""What imglab and CVAT share: an <image> for each image, read only when it is asked for."""

import re

from landmark_studio.formats.images import Size
from landmark_studio.formats.per_set import FilePerSet
from landmark_studio.formats.text import Patch
from landmark_studio.formats.xml_text import Element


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

    def add_lines(self, patch: Patch, image: str, lines: list[str]) -> None:
        self._elements(image)[-1].opened().add(patch, lines)
