"""Knowing a record again, copying its text out of a label file, and putting that text back."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from landmark_studio.formats.excerpts import BOX, Excerpt, Piece, digest_of
from landmark_studio.formats.interface import DescribedSource
from landmark_studio.formats.record import Record
from landmark_studio.formats.source import Rewrite
from landmark_studio.formats.syntax.items import Items
from landmark_studio.formats.syntax.text import Patch, Patches, Span, Text


class RewritingSource(DescribedSource):
    """The part of `PatchedSource` that treats records as text. The defaults suit a record that
    has its lines to itself."""

    # Of a source that `rewritten` made: its files in memory, None if removed, and the real one.
    texts_in_memory: Mapping[Path, Text | None] = {}
    underlying: Self | None = None

    @abstractmethod
    def records(self, image: str) -> list[Record]:
        """The image's instances as they are on disk."""

    @abstractmethod
    def items(self, image: str) -> Items:
        """The list in which the image's records stand."""

    @abstractmethod
    def take_texts(self, patches: Patches) -> None:
        """Read from the results of these patches instead of the files."""

    def id_of(self, image: str, record: Record) -> str | None:
        """What tells the record from the image's others, if the format has that."""
        return None

    def pieces(self, record: Record) -> dict[str, Span]:
        """Where the record's text stands. Several pieces are named after their landmarks."""
        return {"": record.text.with_trailing_space(record.span)}

    def context(self, image: str, record: Record) -> dict[str, object]:
        """What `adapted` will need to know about the file, as JSON values."""
        return {}

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        return excerpt

    def with_free_id(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> Excerpt:
        """A returning record, with another id if a record that stays has taken its own."""
        return excerpt

    def remove(self, patch: Patch, record: Record) -> None:
        patch.delete(record.span)

    def digest(self, record: Record) -> int:
        return digest_of({name: record.text[span] for name, span in self.pieces(record).items()})

    def excerpts_of(self, image: str, records: Sequence[Record]) -> list[Excerpt]:
        if not records:
            return []
        items = self.items(image)
        return [
            Excerpt(
                {
                    name: Piece(record.text[span], items.place_of(span))
                    for name, span in self.pieces(record).items()
                },
                self.scheme.names,
                items.name,
                self.context(image, record),
            )
            for record in records
        ]

    def rewritten(self, rewrites: Sequence[Rewrite]) -> tuple[Self, list[list[int]]]:
        patches, digests = Patches(), []
        for rewrite in rewrites:
            records = self.records(rewrite.image)
            for place, excerpt in rewrite.kept.items():
                if excerpt is None:
                    self.remove(patches.of(records[place].text), records[place])
                else:
                    self.revert(patches, rewrite.image, records[place], excerpt)
            returning = [
                self.with_free_id(patches, rewrite, _without_box(excerpt))
                for excerpt in rewrite.returning
            ]
            for excerpt in returning:
                self.put_back(patches, rewrite, excerpt)
            digests.append([excerpt.digest for excerpt in returning])
        for (text, _), waiting in patches.insertions.items():
            items = waiting[0][0]
            for _, place, item in sorted(waiting, key=lambda each: each[1]):
                items.insert(patches.of(text), int(place), item)
        source = copy.copy(self)
        source.underlying = self
        source.texts_in_memory = {
            path: None if patch.removes_file else patch.result for path, patch in patches.items()
        }
        source.take_texts(patches)
        return source, digests

    def revert(self, patches: Patches, image: str, record: Record, excerpt: Excerpt) -> None:
        """Give a record that is in the file this text."""
        patch, spans = patches.of(record.text), self.pieces(record)
        for name, span in spans.items():
            if name not in excerpt.pieces:
                self.items(image).remove(patch, span)
            elif excerpt.pieces[name].text != record.text[span]:
                patch.replace(span, excerpt.pieces[name].text)
        self._insert(patches, image, [p for n, p in excerpt.pieces.items() if n not in spans])

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        """Bring back a record that is not in the file."""
        self._insert(patches, rewrite.image, list(excerpt.pieces.values()))

    def _insert(self, patches: Patches, image: str, pieces: Sequence[Piece]) -> None:
        """They wait for the others, since those of several images may go to one place."""
        if pieces:
            items = self.items(image)
            waiting = patches.insertions.setdefault((patches.of(items.text).text, items.name), [])
            waiting += [(items, piece.place, piece.text) for piece in pieces]

    def staying(self, rewrite: Rewrite) -> list[Record]:
        records = enumerate(self.records(rewrite.image))
        return [record for place, record in records if rewrite.kept.get(place, True) is not None]


def _without_box(excerpt: Excerpt) -> Excerpt:
    return replace(excerpt, pieces={n: p for n, p in excerpt.pieces.items() if n != BOX})
