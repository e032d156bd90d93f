"""XML with the position of every element and attribute.

No XML library will do: dlib writes files that are not well-formed, and positions are needed.
Nothing is fetched and no declared entity is expanded.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from landmark_studio.formats.syntax.text import Patch, Span, Text, encoded
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_NESTING
from landmark_studio.support.wording import readable

_ATTRIBUTE = re.compile(r"""([^\s=<>/]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_TAG = re.compile(
    r"""<(/?)([^\s<>/!?]++)(?:\s*+[^\s=<>/]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'))*+\s*+(/?)>"""
)
_ASIDES = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>", "<!DOCTYPE": ">"}
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


@dataclass(eq=False)
class Element:
    text: Text
    tag: str
    opening: Span
    closing: Span = (0, 0)  # empty, and at the end of `opening`, if that closes itself
    children: list[Element] = field(default_factory=list)

    @property
    def span(self) -> Span:
        return self.opening[0], self.closing[1]

    @property
    def closes_itself(self) -> bool:
        return self.closing[0] == self.closing[1]

    @cached_property
    def attributes(self) -> dict[str, Span]:
        matches = _ATTRIBUTE.finditer(
            self.text.string, self.opening[0] + len(self.tag) + 1, self.opening[1]
        )
        return {match[1]: match.span(match.lastindex or 0) for match in matches}

    def opened(self) -> Element:
        """With its children, if `parse_xml` left it unopened."""
        return parse_xml(self.text, self.span)

    def at(self, name: str) -> Span:
        if name not in self.attributes:
            raise self.error(f"<{self.tag}> has no {name}")
        return self.attributes[name]

    def get(self, name: str) -> str:
        """An attribute's value, or "" if there is none."""
        return unescaped(self.text[self.attributes.get(name, (0, 0))])

    def content(self) -> str:
        return unescaped(self.text[self.opening[1], self.closing[0]]).strip()

    def all(self, *path: str) -> list[Element]:
        found = [self]
        for tag in path:
            found = [child for parent in found for child in parent.children if child.tag == tag]
        return found

    def content_of(self, tag: str) -> str:
        return next((child.content() for child in self.all(tag)), "")

    def error(self, cause: str) -> StudioError:
        return self.text.error(self.opening[0], cause)

    def size(self) -> tuple[int, int] | None:
        words = self.get("width"), self.get("height")
        is_stated = all(word.isdecimal() and len(word) < 10 for word in words)
        return (int(words[0]), int(words[1])) if is_stated else None

    def set(self, patch: Patch, name: str, value: str) -> None:
        if name in self.attributes:
            patch.replace(self.at(name), value)
        else:
            patch.insert(self.opening[0] + len(self.tag) + 1, f' {name}="{value}"')

    def add(self, patch: Patch, lines: Iterable[str], before: Element | None = None) -> None:
        """Add children, at the end unless `before` one."""
        outer = self.text.line_indent(self.opening[0])
        inner = self.text.indent(self.children[0].opening[0]) if self.children else None
        inner = outer + "  " if inner is None else inner
        added = "".join(f"{inner}{line}\n" for line in lines)
        if self.closes_itself:
            inside = patch.shared(self.span, list[str])
            inside.append(added)
            slash = self.opening[1] - 2, self.opening[1]
            patch.replace(slash, f">\n{''.join(inside)}{outer}</{self.tag}>")
        else:
            position = before.opening[0] if before else self.closing[0]
            patch.insert(position - len(self.text.indent(position) or ""), added)


def parse_xml(text: Text, within: Span | None = None, unopened: str = "") -> Element:
    """The one element of the text or span. Those tagged `unopened` are given no children."""
    string, (position, end) = text.string, within or (0, len(text.string))
    stack = [Element(text, "", (0, 0))]
    while (start := string.find("<", position, end)) >= 0:
        match = _TAG.match(string, start, end)
        if match is None:
            position = _end_of_aside(text, start, end)
            continue
        closes, tag, closes_itself = match.groups()
        position = match.end()
        if closes:
            if stack[-1].tag != tag:
                raise text.error(start, f"</{tag[:40]}> closes nothing that is open")
            stack.pop().closing = match.span()
            continue
        element = Element(text, tag, match.span(), (position, position))
        stack[-1].children.append(element)
        if not closes_itself:
            stack.append(element)
            if len(stack) > MAX_NESTING:
                raise text.error(start, f"the XML is nested beyond the limit of {MAX_NESTING}")
            if tag == unopened:
                close = string.find(f"</{tag}", position, end)
                # A comment may hide that tag, and a lost one makes this the next element's.
                if close >= 0 and all(
                    string.find(s, position, close) < 0 for s in ("<!", f"<{tag}")
                ):
                    position = close
    if len(stack) > 1:
        raise stack[-1].error(f"<{stack[-1].tag[:40]}> is never closed; is the file cut short?")
    if len(stack[0].children) != 1:
        raise text.error(0, "expected one XML element that holds all others")
    return stack[0].children[0]


def _end_of_aside(text: Text, start: int, end: int) -> int:
    for opening, closing in _ASIDES.items():
        if text.string.startswith(opening, start):
            close = text.string.find(closing, start, end)
            if opening == "<!DOCTYPE" and "[" in text.string[start:close]:
                raise text.error(start, "the XML declares entities, which are not read")
            if close >= 0:
                return close + len(closing)
    raise text.error(start, "not valid XML: a tag is damaged or cut short")


def unescaped(value: str) -> str:
    return _ENTITY.sub(lambda match: html.unescape(match[0]), value) if "&" in value else value


def as_declared(text: Text, name: str) -> str:
    """A name that is not UTF-8, in the encoding that the file declares."""
    if readable(name) != name and (declared := re.search(r"encoding=.([\w-]+)", text.string[:100])):
        with suppress(LookupError, UnicodeError):
            return encoded(name).decode(declared[1])
    return name
