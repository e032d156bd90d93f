"""JSON with the position of every value. The standard decoder does the reading."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from math import nan
from typing import Any

from landmark_studio.formats.syntax.text import Patch, Span, Text, quoted
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_COORDINATE

_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_AFTER_VALUE = re.compile(r"[ \t\r\n]*(?:(,)[ \t\r\n]*|[\]}])")


def decode(text: Text, start: int) -> tuple[Any, int]:
    """The value at `start`, and where it ends."""
    try:
        return _DECODER.raw_decode(text.string, start)
    except json.JSONDecodeError as error:
        raise text.error(error.pos, f"not valid JSON: {error.msg.lower()}") from None
    except RecursionError:
        raise text.error(start, "the JSON is nested beyond the limit") from None
    except ValueError:
        raise text.error(start, "a number has too many digits") from None


def skip_space(text: Text, position: int) -> int:
    match = _SPACE.match(text.string, position)
    return match.end() if match else position


def walk_list(text: Text, start: int, read: Callable[[int], int], brackets: str = "[]") -> int:
    """Call `read` at each item. It returns where the item ends, and this where the list does."""
    string = text.string
    if not string.startswith(brackets[0], start):
        raise text.error(start, f"not valid JSON of this format: expected {brackets[0]}")
    position = skip_space(text, start + 1)
    if string.startswith(brackets[1], position):
        return position + 1
    while (after := _AFTER_VALUE.match(string, end := read(position))) and after[1]:
        position = after.end()
    if not after or after[0][-1] != brackets[1]:
        raise text.error(end, f"not valid JSON: expected a comma or {brackets[1]}")
    return after.end()


def walk_object(text: Text, start: int, read: Callable[[str, int], int]) -> int:
    """Likewise for the members of an object; `read` gets the key and the start of the value."""

    def member(position: int) -> int:
        key, end = decode(text, position)
        colon = skip_space(text, end)
        if not isinstance(key, str) or not text.string.startswith(":", colon):
            raise text.error(position, "not valid JSON: expected a key and a colon")
        return read(key, skip_space(text, colon + 1))

    return walk_list(text, start, member, "{}")


def expect_end(text: Text, position: int) -> None:
    if (rest := skip_space(text, position)) < len(text.string):
        raise text.error(rest, "not valid JSON: more follows its end")


class Node:
    """A value and its place. The places of its parts are found when first asked for."""

    def __init__(self, text: Text, start: int) -> None:
        self.text = text
        self.value, end = decode(text, start)
        self.span = start, end

    @classmethod
    def root(cls, text: Text) -> Node:
        node = cls(text, skip_space(text, 0))
        expect_end(text, node.span[1])
        return node.expect(dict, "the file")

    def error(self, cause: str) -> StudioError:
        return self.text.error(self.span[0], cause)

    def expect(self, kind: type, what: str) -> Node:
        if not isinstance(self.value, kind):
            raise self.error(f"{what} is not {'a list' if kind is list else 'an object'}")
        return self

    @cached_property
    def items(self) -> list[Node]:
        items = []

        def read(start: int) -> int:
            items.append(Node(self.text, start))
            return items[-1].span[1]

        walk_list(self.text, self.span[0], read)
        return items

    @cached_property
    def members(self) -> dict[str, Node]:
        members = {}

        def read(key: str, start: int) -> int:
            members[key] = Node(self.text, start)
            return members[key].span[1]

        walk_object(self.text, self.span[0], read)
        return members

    def __getitem__(self, key: str) -> Node:
        if key not in self.members:
            raise self.error(f'"{key}" is missing')
        return self.members[key]

    def number(self, value: Any) -> float:
        """A coordinate from within this value; NaN for null."""
        if value is None:
            return nan
        if type(value) not in (int, float):
            raise self.error(f"{quoted(str(value))} is not a number")
        if abs(value) > MAX_COORDINATE:
            raise self.error(f"a number is beyond the limit of {MAX_COORDINATE:g}")
        return value

    def set(self, patch: Patch, key: str, value: Any) -> None:
        """Give this object a member, be it new or not."""
        if key in self.members:
            patch.replace(self[key].span, json.dumps(value))
            return
        inside = skip_space(self.text, self.span[0] + 1)
        gap = "," + (self.text[self.span[0] + 1, inside] or " ") if self.members else ""
        patch.insert(inside, json.dumps({key: value})[1:-1] + gap)

    def editor(self, patch: Patch) -> ListEditor:
        starts, ends = ([item.span[side] for item in self.items] for side in (0, 1))
        return ListEditor.of(patch, self.span, starts, ends)


class Verbatim(str):
    """An item that is JSON text already."""


class ListEditor:
    """Removes and adds items of one list. Their commas depend on all the edits together."""

    def __init__(self, patch: Patch, span: Span, starts: Sequence[int], ends: Sequence[int]):
        self._patch, self._span, self._starts, self._ends = patch, span, starts, ends
        self.removed: set[int] = set()
        self._added: dict[int, list[Any]] = defaultdict(list)
        patch.last_steps.append(self._settle)

    @classmethod
    def of(cls, patch: Patch, span: Span, starts: Sequence[int], ends: Sequence[int]) -> ListEditor:
        return patch.shared(span, lambda: cls(patch, span, starts, ends))

    def add(self, value: Any, before: int | None = None) -> None:
        self._added[len(self._starts) if before is None else before].append(value)

    def _settle(self) -> None:
        patch, starts, ends = self._patch, self._starts, self._ends
        tail = len(starts)  # from here on all items go
        while tail - 1 in self.removed:
            tail -= 1
        lead, comma, spell = self._style()
        appended: list[str] = []
        for before, values in sorted(self._added.items()):
            if before < tail:
                patch.insert(starts[before], "".join(spell(value) + comma for value in values))
            else:
                appended += map(spell, values)
        for index in self.removed:
            if index < tail:
                patch.replace((starts[index], starts[index + 1]), "")
        if tail and (appended or tail < len(starts)):
            patch.replace((ends[tail - 1], ends[-1]), "".join(comma + new for new in appended))
        elif starts and appended:
            patch.replace((starts[0], ends[-1]), comma.join(appended))
        elif appended:
            closing = "\n" + patch.text.line_indent(self._span[0]) if lead else ""
            patch.replace(self._span, f"[{lead}{comma.join(appended)}{closing}]")
        elif not tail and starts:
            patch.replace(self._span, "[]")

    def _style(self) -> tuple[str, str, Callable[[Any], str]]:
        """What precedes the first item and each later one, and how to spell one like the rest."""
        text, (start, _) = self._patch.text, self._span
        outer = text.line_indent(start)
        if self._starts:
            indent = text.indent(self._starts[0])
            sample = text[self._starts[0], self._ends[0]]
        else:
            indent = outer * 2 if outer else None
            sample = "\n" if outer else text.string[:200]
        lead = "" if indent is None else "\n" + indent
        colon = ": " if '": ' in sample or "\n" in sample else ":"
        unit = (indent or "").removeprefix(outer) or "  " if "\n" in sample and lead else None
        within = ", " if unit is None and colon != ":" else ","

        def spell(value: Any) -> str:
            if isinstance(value, Verbatim):
                return value
            spelled = json.dumps(value, indent=unit, separators=(within, colon), ensure_ascii=False)
            return spelled.replace("\n", lead)

        if len(self._starts) > 1 and not lead:
            return lead, text[self._ends[0], self._starts[1]], spell
        return lead, "," + lead if lead else within, spell
