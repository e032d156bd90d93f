"""Copies of a record's text, kept so that undo can put back what a save changed or removed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from zlib import crc32

from landmark_studio.formats.syntax.token_merge import revert_change, token_values

WHOLE = ""
"""The name of the only piece of a record that is all in one place."""

BOX = "\0box"
"""The name of the piece for a box that is a shape of its own."""


class Piece(NamedTuple):
    """One item of a list in a label file: a row, a JSON object or an XML element.

    `place` is its index in that list. A piece that is put back goes before the item that now has
    that index, and a fraction in `place` orders several pieces that go there.
    """

    text: str
    place: float = 0


@dataclass(frozen=True)
class Excerpt:
    """A copy of all the text of one record.

    Most records are one piece. In a point table each point is a row, and so a piece of its own.
    """

    pieces: Mapping[str, Piece]  # by names that the format chooses
    names: Sequence[str]  # of the landmarks, in the order that the file had
    holder: str = ""  # the name of the list that the pieces stood in
    context: Mapping[str, Any] = field(default_factory=dict)  # such as a table's headings

    @property
    def digest(self) -> int:
        return digest_of({name: piece.text for name, piece in self.pieces.items()})

    def with_texts(self, texts: Iterable[str], **changes: Any) -> Excerpt:
        """Return a copy whose pieces have these texts, and whose other fields have `changes`."""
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
    """Return a checksum of a record's pieces, by which it is recognised wherever it moves to."""
    joined = "\0".join(f"{name}\0{texts[name]}" for name in sorted(texts))
    with_single_spaces = " ".join(joined.split())
    return crc32(with_single_spaces.encode("utf-8", "surrogatepass"))


def taken_back(now: Excerpt, before: Excerpt, after: Excerpt) -> Excerpt:
    """Return `now` without the change that a save made from `before` to `after`.

    What another program has changed since then stays.
    """
    pieces = dict(now.pieces)
    for name in {**before.pieces, **after.pieces}:
        old = before.pieces.get(name)
        saved = after.pieces.get(name)
        present = now.pieces.get(name)
        if old and saved and present:  # the save may have edited the piece
            text = revert_change(present.text, old.text, saved.text)
            pieces[name] = present._replace(text=text)
        elif old and not saved and not present:  # the save removed it
            pieces[name] = old
        elif saved and present and token_values(present.text) == token_values(saved.text):
            del pieces[name]  # the save added it, and nobody has changed it since
    return replace(now, pieces=pieces)
