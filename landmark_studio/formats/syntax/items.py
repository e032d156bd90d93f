"""The lists that records stand in, so that a record can go back to its place in any format."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence

from landmark_studio.formats.syntax.json_text import ListEditor, Verbatim
from landmark_studio.formats.syntax.text import Patch, Span, Text
from landmark_studio.formats.syntax.xml_text import Element


class Items(ABC):
    """`starts` says where each item begins. `name` tells apart the lists of one file."""

    def __init__(self, text: Text, starts: Sequence[int], name: str = "") -> None:
        self.text, self.starts, self.name = text, starts, name

    def place_of(self, span: Span) -> int:
        return bisect_left(self.starts, span[0])

    @abstractmethod
    def insert(self, patch: Patch, place: int, item: str) -> None:
        """Before the item that is now at `place`, or else at the end."""

    def remove(self, patch: Patch, span: Span) -> None:
        patch.delete(span)


class Lines(Items):
    """Items of one line or several, such as the rows of a table."""

    def insert(self, patch: Patch, place: int, item: str) -> None:
        patch.moves_lines = True
        if place < len(self.starts):
            start = int(self.starts[place])
            indent = self.text.indent(start) or ""
            patch.insert(start - len(indent), f"{indent}{item}\n")
        else:
            patch.append_lines(item.splitlines())


class JsonItems(Items):
    def __init__(
        self, text: Text, span: Span, starts: Sequence[int], ends: Sequence[int], name: str = ""
    ) -> None:
        super().__init__(text, starts, name)
        self._span, self._ends = span, ends

    def insert(self, patch: Patch, place: int, item: str) -> None:
        self._editor(patch).add(Verbatim(item), min(place, len(self.starts)))

    def remove(self, patch: Patch, span: Span) -> None:
        self._editor(patch).removed.add(self.place_of(span))

    def _editor(self, patch: Patch) -> ListEditor:
        return ListEditor.of(patch, self._span, self.starts, self._ends)


class XmlChildren(Items):
    """The children of the elements of one image."""

    def __init__(self, parents: Sequence[Element], name: str) -> None:
        self._last = parents[-1]
        self._children = [(parent, child) for parent in parents for child in parent.children]
        super().__init__(self._last.text, [child.span[0] for _, child in self._children], name)

    def insert(self, patch: Patch, place: int, item: str) -> None:
        parent, before = self._children[place] if place < len(self.starts) else (self._last, None)
        position = before.span[0] if before else parent.closing[0]
        if parent.closes_itself or self.text.indent(position) is not None:
            parent.add(patch, [item], before)
        else:
            patch.insert(position, item)
