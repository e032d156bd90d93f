"""The list that a record stands in, such as the rows of a table or a JSON array.

Undo uses it to put a removed record back at its old place, in any format. The lists of JSON and
XML are in `json_lists.py` and `xml_text.py`.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence

from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Span, Text


class ItemList(ABC):
    """A list of items in a label file.

    `starts` has the position at which each item begins. `name` tells apart the lists of one file.
    """

    def __init__(self, text: Text, starts: Sequence[int], name: str = "") -> None:
        self.text = text
        self.starts = starts
        self.name = name

    def place_of(self, span: Span) -> int:
        """Return the index of the item at `span`."""
        return bisect_left(self.starts, span[0])

    @abstractmethod
    def insert(self, patch: Patch, place: int, item: str) -> None:
        """Insert text before the item that now has the index `place`, or else at the end."""

    def remove(self, patch: Patch, span: Span) -> None:
        patch.delete(span)


class LineList(ItemList):
    """A list whose items each take one line or several, such as the rows of a table."""

    def insert(self, patch: Patch, place: int, item: str) -> None:
        patch.moves_lines = True
        if place < len(self.starts):
            start = int(self.starts[place])
            indent = self.text.indent(start) or ""
            patch.insert(start - len(indent), f"{indent}{item}\n")
        else:
            patch.append_lines(item.splitlines())
