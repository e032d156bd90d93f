"""Changing values in a trainer's YAML file, and leaving its comments and layout as they are."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.relisting import relist
from landmark_studio.formats.syntax.text import Span, Text
from landmark_studio.support.limits import MAX_CONFIG_BYTES

_PLAIN_WORD = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_][\w-]*", re.IGNORECASE)


class YamlEditor:
    """Edits a file that `read_config` has read. A value is a number, a list or a mapping."""

    def __init__(self, patches: Patches, path: Path) -> None:
        import yaml

        self._patch: Patch = patches.of(Text.read(path, MAX_CONFIG_BYTES))
        self._root: Any = yaml.compose(self._patch.text.string, yaml.BaseLoader)

    def set(self, keys: Sequence[str], value: Any) -> None:
        """Set the value under these nested keys. Only one at the top may be new."""
        key = None
        node: Any = self._root
        for name in keys:
            key, node = next(((k, v) for k, v in node.value if k.value == name), (None, None))
        if key is None:
            self._patch.append_lines([f"{keys[0]}: {_spell(value)}"])
        elif node.id == "sequence" and node.value and value and not _is_alias(key, node):
            self._set_items(node, value)
        elif _is_alias(key, node):
            colon = self._patch.text.string.index(":", key.end_mark.index)
            alias = re.compile(r"\*[^\s,}]+").search(self._patch.text.string, colon)
            self._patch.replace(alias.span() if alias else (colon, colon), _spell(value))
        else:
            self._patch.replace((key.end_mark.index, self._span(node)[1]), f": {_spell(value)}")

    def _set_items(self, node: Any, values: Sequence[Any]) -> None:
        """An item that the list has already keeps its spelling."""
        text = self._patch.text
        spans = list(map(self._span, node.value))
        spelled = {_plain(item): text[span] for item, span in zip(node.value, spans, strict=True)}
        items = [spelled.get(_as_read(value)) or _spell(value) for value in values]
        next_line = f"\n{' ' * node.start_mark.column}- "
        relist(self._patch, spans, items, ", " if node.flow_style else next_line)

    def _span(self, node: Any) -> Span:
        """The parser lets a list of lines reach up to the next key, over any comments between."""
        if node.id == "sequence" and not node.flow_style:
            return node.start_mark.index, self._span(node.value[-1])[1]
        return node.start_mark.index, node.end_mark.index


def _is_alias(key: Any, node: Any) -> bool:
    return bool(node.start_mark.index < key.start_mark.index)


def _plain(node: Any) -> object:
    return tuple(map(_plain, node.value)) if node.id == "sequence" else str(node.value)


def _as_read(value: Any) -> object:
    return tuple(map(_as_read, value)) if isinstance(value, list | tuple) else str(value)


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_spell(key)}: {_spell(each)}' for key, each in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spell, value))}]"
    if isinstance(value, str) and _PLAIN_WORD.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)
