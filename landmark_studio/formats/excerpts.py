"""A record's own text, kept so that undo can put back what a save changed or removed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import Any, NamedTuple
from zlib import crc32

BOX = "\0box"  # names the piece of a box that is a shape of its own, and outlives its points

_TOKEN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|\S")


class Piece(NamedTuple):
    """One item of a list in a label file: a row, a JSON object, an XML element."""

    text: str
    place: float = 0  # among the items of that list


@dataclass(frozen=True)
class Excerpt:
    """All the text of one record. Most are one piece; a point table has a piece for each point."""

    pieces: Mapping[str, Piece]
    names: Sequence[str]  # of the landmarks, in the order that the file had
    holder: str = ""  # names the list that the pieces stood in
    context: Mapping[str, Any] = field(default_factory=dict)  # such as a table's headings

    @property
    def digest(self) -> int:
        return digest_of({name: piece.text for name, piece in self.pieces.items()})

    def with_texts(self, texts: Iterable[str], **changes: Any) -> Excerpt:
        """A copy whose pieces have these texts, in their order."""
        pieces = {
            name: piece._replace(text=text)
            for (name, piece), text in zip(self.pieces.items(), texts, strict=True)
        }
        return replace(self, pieces=pieces, **changes)

    def to_json(self) -> list[Any]:
        return [self.pieces, self.names, self.holder, self.context]

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Excerpt:
        pieces, names, holder, context = data
        pieces = {name: Piece(*piece) for name, piece in pieces.items()}
        return cls(pieces, tuple(names), holder, context)


def digest_of(texts: Mapping[str, str]) -> int:
    """A checksum of a record's pieces, by which it is known again wherever it then stands."""
    joined = "\0".join(f"{name}\0{texts[name]}" for name in sorted(texts) if name != BOX)
    return crc32(" ".join(joined.split()).encode("utf-8", "surrogatepass"))


def taken_back(now: Excerpt, before: Excerpt, after: Excerpt) -> Excerpt:
    """`now` without the change that a save made from `before` to `after`.

    What another program has changed since then stays.
    """
    pieces = dict(now.pieces)
    for name in {**before.pieces, **after.pieces}:
        old, new, present = before.pieces.get(name), after.pieces.get(name), pieces.get(name)
        if present is None:
            if old is not None and new is None and name != BOX:
                pieces[name] = old
        elif new is None:
            continue
        elif old is not None:
            pieces[name] = present._replace(text=_text_back(present.text, old.text, new.text))
        elif _values(present.text) == _values(new.text) and name != BOX:
            del pieces[name]
    return replace(now, pieces=pieces)


def _text_back(now: str, before: str, after: str) -> str:
    """If the piece was laid out or edited since, only its own numbers and words go back."""
    if now == after:
        return before
    old_words, saved = _TOKEN.findall(before), _values(after)
    if before == after or len(old_words) != len(saved):
        return now
    saved_words, tokens = _TOKEN.findall(after), list(_TOKEN.finditer(now))
    parts, done = [], 0
    for saved_at, now_at in _alignment(saved, _values(now)):
        if old_words[saved_at] != saved_words[saved_at]:
            parts += [now[done : tokens[now_at].start()], old_words[saved_at]]
            done = tokens[now_at].end()
    return "".join([*parts, now[done:]])


def _alignment(one: list[float | str], other: list[float | str]) -> list[tuple[int, int]]:
    """The places in both lists of the tokens that they have in common."""
    if len(one) == len(other):
        same = [at for at in range(len(one)) if one[at] == other[at]]
        if all(isinstance(token, float) or token == other[at] for at, token in enumerate(one)):
            return [(at, at) for at in same]
    blocks = SequenceMatcher(None, one, other, autojunk=len(one) > 2000).get_matching_blocks()
    return [(a + step, b + step) for a, b, size in blocks for step in range(size)]


def _values(text: str) -> list[float | str]:
    """The tokens, with numbers by their value, since other programs spell them their own way."""
    return [_value(word) for word in _TOKEN.findall(text)]


def _value(word: str) -> float | str:
    try:
        return word if word.isalpha() else float(word)
    except ValueError:
        return word
