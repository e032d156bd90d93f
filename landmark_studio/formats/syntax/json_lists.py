"""Adding items to a JSON list and removing them, in the layout that the list already has."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from landmark_studio.formats.syntax.items import ItemList
from landmark_studio.formats.syntax.json_text import JsonNode
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.relisting import relist, relist_points
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.labels.scheme_change import SchemeChange

_SAMPLE_LENGTH = 200  # characters of a file, from which the layout of an empty list is guessed


class JsonList(ItemList):
    """A JSON list at `span`, whose items reach from `starts` to `ends`."""

    def __init__(
        self, text: Text, span: Span, starts: Sequence[int], ends: Sequence[int], name: str = ""
    ) -> None:
        super().__init__(text, starts, name)
        self.span = span
        self.ends = ends

    @classmethod
    def of(cls, node: JsonNode, name: str = "") -> JsonList:
        starts = [item.span[0] for item in node.items]
        ends = [item.span[1] for item in node.items]
        return cls(node.text, node.span, starts, ends, name)

    def editor(self, patch: Patch) -> JsonListEditor:
        """Return the one editor that this list has in `patch`."""
        return patch.shared(self.span, lambda: JsonListEditor(patch, self))

    def insert(self, patch: Patch, place: int, item: str) -> None:
        self.editor(patch).add(_JsonText(item), min(place, len(self.starts)))

    def remove(self, patch: Patch, span: Span) -> None:
        self.editor(patch).removed.add(self.place_of(span))


class _JsonText(str):
    """An item that is JSON text already, and is inserted as it is."""


class _ListStyle(NamedTuple):
    """How the items of a list are laid out."""

    line_start: str  # the line end and indent before each item; empty if they share a line
    separator: str  # between two items
    indent: str | None  # of each level within an item; None if an item takes one line
    comma: str  # within an item
    colon: str

    def spell(self, value: Any) -> str:
        if isinstance(value, _JsonText):
            return value
        separators = self.comma, self.colon
        spelled = json.dumps(value, indent=self.indent, separators=separators, ensure_ascii=False)
        return spelled.replace("\n", self.line_start)


class JsonListEditor:
    """Collects the items to add to one list, and in `removed` the indices of those to remove.

    They are written as the patch's last step, because the commas depend on all of them together.
    """

    def __init__(self, patch: Patch, items: JsonList) -> None:
        self._patch = patch
        self._list = items
        self.removed: set[int] = set()
        self._added: dict[int, list[Any]] = defaultdict(list)
        patch.last_steps.append(self._write)

    def add(self, value: Any, before: int | None = None) -> None:
        """Add an item before the one with this index, or else at the end."""
        place = len(self._list.starts) if before is None else before
        self._added[place].append(value)

    def _write(self) -> None:
        starts = self._list.starts
        style = self._style()
        tail = len(starts)  # from this index on, all items are removed
        while tail - 1 in self.removed:
            tail -= 1
        appended: list[str] = []
        for place, values in sorted(self._added.items()):
            items = [style.spell(value) for value in values]
            if place < tail:
                self._patch.insert(starts[place], "".join(item + style.separator for item in items))
            else:
                appended += items
        for index in self.removed:
            if index < tail:
                self._patch.replace((starts[index], starts[index + 1]), "")
        if appended or tail < len(starts):
            self._replace_tail(tail, appended, style)

    def _replace_tail(self, tail: int, items: list[str], style: _ListStyle) -> None:
        """Replace the items from the index `tail` on. The last item must have no comma after it."""
        patch = self._patch
        starts = self._list.starts
        ends = self._list.ends
        if tail:
            new_text = "".join(style.separator + item for item in items)
            patch.replace((ends[tail - 1], ends[-1]), new_text)
        elif not items:
            patch.replace(self._list.span, "[]")
        elif starts:
            patch.replace((starts[0], ends[-1]), style.separator.join(items))
        else:
            content = style.line_start + style.separator.join(items)
            if style.line_start:
                content += "\n" + patch.text.line_indent(self._list.span[0])
            patch.replace(self._list.span, f"[{content}]")

    def _style(self) -> _ListStyle:
        """Copy the layout of the list's first item, or if it is empty, that of the file."""
        text = self._patch.text
        starts = self._list.starts
        ends = self._list.ends
        list_indent = text.line_indent(self._list.span[0])
        if starts:
            item_indent = text.indent(starts[0])
            sample = text[starts[0], ends[0]]
        elif list_indent:
            item_indent = list_indent * 2
            sample = "\n"
        else:
            item_indent = None
            sample = text.string[:_SAMPLE_LENGTH]

        is_multi_line = "\n" in sample
        is_spaced = is_multi_line or '": ' in sample
        colon = ": " if is_spaced else ":"
        line_start = ""
        indent = None
        if item_indent is not None:
            line_start = "\n" + item_indent
            if is_multi_line:
                indent = item_indent.removeprefix(list_indent) or "  "
        comma = ", " if is_spaced and indent is None else ","
        if line_start:
            separator = "," + line_start
        elif len(starts) > 1:
            separator = text[ends[0], starts[1]]
        else:
            separator = comma
        return _ListStyle(line_start, separator, indent, comma, colon)


def relist_json(
    patch: Patch, node: JsonNode, change: SchemeChange, new_value: Callable[[int], Any]
) -> None:
    """Rearrange a list with an item for each landmark. `new_value` is given a new one's index."""

    def spell_new(index: int) -> str:
        return json.dumps(new_value(index), ensure_ascii=False)

    relist_points(patch, [item.span for item in node.items], change, spell_new, ", ")


def set_json_items(patch: Patch, node: JsonNode, values: Sequence[Any]) -> None:
    """Make a list of these values. Its layout stays, and so does each value that it has."""
    if not (isinstance(node.value, list) and node.value and values):
        patch.replace(node.span, json.dumps(values, ensure_ascii=False))
        return
    spelled = {json.dumps(item.value): patch.text[item.span] for item in node.items}
    items = [spelled.get(json.dumps(v)) or json.dumps(v, ensure_ascii=False) for v in values]
    relist(patch, [item.span for item in node.items], items, ", ")
