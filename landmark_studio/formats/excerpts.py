"""A record's own text, kept so that undo can put back what a save changed or removed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import Any, NamedTuple
from zlib import crc32

from landmark_studio.formats.syntax.text import spliced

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
    """A three-way merge by token, for a piece that may have been laid out or edited since."""
    if now == after:
        return before
    if before == after:
        return now
    old, saved, present = (list(_TOKEN.finditer(text)) for text in (before, after, now))
    saved_values, present_values = _values(after), _values(now)
    places = _places(saved_values, present_values)

    def is_intact(at: int) -> bool:
        return at in places and saved_values[at] == present_values[places[at]]

    words, blocks, is_whole = [], [], True
    for start, end, old_start, old_end in _hunks([m[0] for m in saved], [m[0] for m in old]):
        if end - start == old_end - old_start:
            pairs = zip(range(start, end), old[old_start:old_end], strict=True)
            words += [(present[places[at]].span(), word[0]) for at, word in pairs if is_intact(at)]
            continue
        first, last = places.get(start - 1), places.get(end)
        if first is None or last != first + end - start + 1:
            is_whole = False
            continue
        is_whole &= all(map(is_intact, range(start, end)))
        text = before[_gap(old, old_start - 1, old_end, len(before))]
        gap = _gap(present, first, last, len(now))
        blocks.append(((gap.start, gap.stop), text))
    # Some blocks without the others could leave a bracket open.
    return spliced(now, words + blocks if is_whole else words)


def _hunks(one: list[str], other: list[str]) -> list[tuple[int, int, int, int]]:
    """The stretches of tokens in which the lists differ."""
    if _differ_in_numbers_alone([*map(_value, one)], [*map(_value, other)]):
        return [(at, at + 1, at, at + 1) for at in range(len(one)) if one[at] != other[at]]
    return [tuple(ends) for kind, *ends in _matcher(one, other).get_opcodes() if kind != "equal"]  # type: ignore[misc]


def _places(one: list[float | str], other: list[float | str]) -> dict[int, int]:
    """Where the tokens of one list stand in the other, with both ends."""
    places = {-1: -1, len(one): len(other)}
    if _differ_in_numbers_alone(one, other):
        return places | {at: at for at in range(len(one))}
    for a, b, size in _matcher(one, other).get_matching_blocks():
        places |= {a + step: b + step for step in range(size)}
    return places


def _differ_in_numbers_alone(one: list[float | str], other: list[float | str]) -> bool:
    return len(one) == len(other) and all(
        a == b or (isinstance(a, float) and isinstance(b, float))
        for a, b in zip(one, other, strict=True)
    )


def _matcher(one: Sequence[Any], other: Sequence[Any]) -> SequenceMatcher:
    return SequenceMatcher(None, one, other, autojunk=len(one) > 2000)  # else it is quadratic


def _gap(tokens: list[re.Match[str]], first: int, last: int, size: int) -> slice:
    """All that lies between two tokens."""
    start = tokens[first].end() if first >= 0 else 0
    return slice(start, tokens[last].start() if last < len(tokens) else size)


def _values(text: str) -> list[float | str]:
    """The tokens, with numbers by their value, since other programs spell them their own way."""
    return [_value(word) for word in _TOKEN.findall(text)]


def _value(word: str) -> float | str:
    try:
        return word if word.isalpha() else float(word)
    except ValueError:
        return word
