"""Changing the names of images in the text of a JSON file, an XML file or a table."""

import json
import re
from collections.abc import Iterator, Mapping
from html import escape, unescape

from landmark_studio.formats.syntax.delimited import DelimitedText, as_path_text
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Text
from landmark_studio.media.search import clean_name

_JSON_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_XML_VALUE = re.compile(r"""=\s*("[^"]*"|'[^']*')""")


def with_image_names(text: Text, new_names: Mapping[str, str]) -> Text:
    """Replace each string, attribute or cell that is one of the old names by its new name."""
    patch = Patch(text)
    match text.path.suffix.lower():
        case ".json":
            _rename_in_json(patch, new_names)
        case ".xml":
            _rename_in_xml(patch, new_names)
        case _:
            _rename_in_table(patch, new_names)
    return patch.result


def _rename_in_json(patch: Patch, new_names: Mapping[str, str]) -> None:
    for string in _with_dot(_JSON_STRING, patch.text):
        if name := new_names.get(clean_name(json.loads(string[0], strict=False))):
            patch.replace(string.span(), json.dumps(name))


def _rename_in_xml(patch: Patch, new_names: Mapping[str, str]) -> None:
    for attribute in _with_dot(_XML_VALUE, patch.text):
        start, end = attribute.span(1)
        if name := new_names.get(clean_name(unescape(attribute[1][1:-1]))):
            patch.replace((start + 1, end - 1), escape(name))


def _rename_in_table(patch: Patch, new_names: Mapping[str, str]) -> None:
    table = DelimitedText(patch.text)
    for row in table.rows():
        for column, value in enumerate(row.values):
            if name := new_names.get(clean_name(value)):
                table.write(patch, row.span, {column: as_path_text(name)})


def _with_dot(pattern: re.Pattern[str], text: Text) -> Iterator[re.Match[str]]:
    """Yield the matches that could be a file's name. Most are keys, and need no decoding."""
    return (match for match in pattern.finditer(text.string) if "." in match[0])
