"""Reading and editing XML while keeping the position of every element and attribute.

No XML library will do: dlib writes files that are not well-formed, and positions are needed.
Nothing is fetched and no declared entity is expanded.
"""

import html
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from landmark_studio.formats.syntax.items import ItemList
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Span, Text, encoded, is_small_number
from landmark_studio.media.reference import Size
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_NESTING
from landmark_studio.support.wording import printable

_ATTRIBUTE = re.compile(r"""([^\s=<>/]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
# Its groups are the slash of a closing tag, the name, and the slash of a tag that closes itself.
_TAG = re.compile(
    r"""<(/?)([^\s<>/!?]++)(?:\s*+[^\s=<>/]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'))*+\s*+(/?)>"""
)
# How the markup that is no element starts and ends.
_SKIPPED_MARKUP = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>", "<!DOCTYPE": ">"}
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_LONGEST_TAG_IN_MESSAGE = 40
_DECLARATION_LENGTH = 100


@dataclass(eq=False)
class XmlElement:
    """An element, with the positions of its opening and closing tags."""

    text: Text
    tag: str
    opening: Span
    closing: Span = (0, 0)  # empty, and at the end of `opening`, if that closes itself
    children: list[XmlElement] = field(default_factory=list)

    @property
    def span(self) -> Span:
        return self.opening[0], self.closing[1]

    @property
    def inside(self) -> Span:
        """What lies between the two tags."""
        return self.opening[1], self.closing[0]

    @property
    def closes_itself(self) -> bool:
        return self.closing[0] == self.closing[1]

    @property
    def _after_name(self) -> int:
        return self.opening[0] + len("<") + len(self.tag)

    @cached_property
    def attributes(self) -> dict[str, Span]:
        """Where the value of each attribute stands, within its quotes."""
        matches = _ATTRIBUTE.finditer(self.text.string, self._after_name, self.opening[1])
        return {match[1]: match.span(match.lastindex or 0) for match in matches}

    def with_children(self) -> XmlElement:
        """Parse the element again, with the children that `parse_xml` may have skipped."""
        return parse_xml(self.text, self.span)

    def span_of(self, name: str) -> Span:
        """Return where the value of an attribute stands. Raises if the element lacks it."""
        if name not in self.attributes:
            raise self.error(f"<{self.tag}> has no {name}")
        return self.attributes[name]

    def get(self, name: str) -> str:
        """Return an attribute's value, or "" if there is none."""
        return unescaped(self.get_raw(name))

    def get_raw(self, name: str) -> str:
        """Return an attribute's value with its entities as they stand."""
        return self.text[self.attributes.get(name, (0, 0))]

    def find_all(self, *path: str) -> list[XmlElement]:
        """Return the children with the first tag, or their children with the second, and so on."""
        found = [self]
        for tag in path:
            found = [child for parent in found for child in parent.children if child.tag == tag]
        return found

    def content_of(self, tag: str) -> str:
        """Return the text within the first child with this tag, or "" if there is none."""
        children = self.find_all(tag)
        return unescaped(self.text[children[0].inside]).strip() if children else ""

    def error(self, cause: str) -> StudioError:
        return self.text.error(self.opening[0], cause)

    def size(self) -> Size | None:
        """Return the attributes `width` and `height`, if both are whole numbers."""
        width = self.get("width")
        height = self.get("height")
        if is_small_number(width, most_digits=9) and is_small_number(height, most_digits=9):
            return int(width), int(height)
        return None

    def set(self, patch: Patch, name: str, value: str) -> None:
        """Set an attribute. A new one goes first."""
        if name in self.attributes:
            patch.replace(self.attributes[name], value)
        else:
            patch.insert(self._after_name, f' {name}="{value}"')

    def add(self, patch: Patch, lines: Iterable[str], before: XmlElement | None = None) -> None:
        """Add lines of XML as children, before the child `before` or else at the end."""
        own_indent = self.text.line_indent(self.opening[0])
        child_indent = self.text.indent(self.children[0].opening[0]) if self.children else None
        if child_indent is None:
            child_indent = own_indent + "  "
        added = "".join(f"{child_indent}{line}\n" for line in lines)
        if self.closes_itself:
            all_added = patch.shared(self.span, list[str])
            all_added.append(added)
            end_of_tag = self.opening[1] - len("/>"), self.opening[1]
            patch.replace(end_of_tag, f">\n{''.join(all_added)}{own_indent}</{self.tag}>")
        else:
            position = before.opening[0] if before else self.closing[0]
            indent = self.text.indent(position) or ""
            patch.insert(position - len(indent), added)


class XmlChildren(ItemList):
    """The children of one or more elements, as one list."""

    def __init__(self, parents: Sequence[XmlElement], name: str) -> None:
        self._last_parent = parents[-1]
        self._children = [(parent, child) for parent in parents for child in parent.children]
        starts = [child.span[0] for _, child in self._children]
        super().__init__(self._last_parent.text, starts, name)

    def insert(self, patch: Patch, place: int, item: str) -> None:
        if place < len(self._children):
            parent, before = self._children[place]
            position = before.span[0]
        else:
            parent = self._last_parent
            before = None
            position = parent.closing[0]
        if parent.closes_itself or self.text.indent(position) is not None:
            parent.add(patch, [item], before)
        else:  # the file does not give each element its own line
            patch.insert(position, item)


def parse_xml(text: Text, within: Span | None = None, skip_children_of: str = "") -> XmlElement:
    """Parse the text, or the span `within` it, and return its one outermost element.

    Elements with the tag `skip_children_of` may be left without children, which is much quicker.
    """
    string = text.string
    position, end = within or (0, len(string))
    document = XmlElement(text, "", (0, 0))
    stack = [document]
    while (start := string.find("<", position, end)) >= 0:
        match = _TAG.match(string, start, end)
        if match is None:
            position = _end_of_skipped_markup(text, start, end)
            continue
        is_closing, tag, closes_itself = match.groups()
        position = match.end()
        if is_closing:
            if stack[-1].tag != tag:
                name = tag[:_LONGEST_TAG_IN_MESSAGE]
                raise text.error(start, f"</{name}> closes nothing that is open")
            stack.pop().closing = match.span()
            continue
        element = XmlElement(text, tag, match.span(), (position, position))
        stack[-1].children.append(element)
        if not closes_itself:
            stack.append(element)
            if len(stack) > MAX_NESTING:
                raise text.error(start, f"the XML is nested beyond the limit of {MAX_NESTING}")
            if tag == skip_children_of:
                position = _skip_children(string, tag, position, end)
    if len(stack) > 1:
        name = stack[-1].tag[:_LONGEST_TAG_IN_MESSAGE]
        raise stack[-1].error(f"<{name}> is never closed; is the file cut short?")
    if len(document.children) != 1:
        raise text.error(0, "expected one XML element that holds all others")
    return document.children[0]


def _skip_children(string: str, tag: str, position: int, end: int) -> int:
    """Return where the element's closing tag starts, or `position` if that is in doubt."""
    closing = string.find(f"</{tag}", position, end)
    if closing < 0:
        return position
    may_be_in_comment = string.find("<!", position, closing) >= 0
    may_close_next_element = string.find(f"<{tag}", position, closing) >= 0
    return position if may_be_in_comment or may_close_next_element else closing


def _end_of_skipped_markup(text: Text, start: int, end: int) -> int:
    for opening, closing in _SKIPPED_MARKUP.items():
        if text.string.startswith(opening, start):
            close = text.string.find(closing, start, end)
            if opening == "<!DOCTYPE" and "[" in text.string[start:close]:
                raise text.error(start, "the XML declares entities, which are not read")
            if close >= 0:
                return close + len(closing)
    raise text.error(start, "not valid XML: a tag is damaged or cut short")


def unescaped(value: str) -> str:
    """Replace XML's own entities, such as &amp;, by their characters."""
    if "&" not in value:
        return value
    return _ENTITY.sub(lambda match: html.unescape(match[0]), value)


def in_declared_encoding(text: Text, name: str) -> str:
    """Decode a name that is not UTF-8 with the encoding that the file declares."""
    if printable(name) == name:
        return name
    declared = re.search(r"encoding=.([\w-]+)", text.string[:_DECLARATION_LENGTH])
    if declared:
        with suppress(LookupError, UnicodeError):
            return encoded(name).decode(declared[1])
    return name
