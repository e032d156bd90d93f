"""Records as text: recognising one, copying it out of its file, and putting such a copy back."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from landmark_studio.formats.excerpts import Excerpt, Piece, digest_of
from landmark_studio.formats.interface import LabelFormat
from landmark_studio.formats.record import Record
from landmark_studio.formats.source import Rewrite
from landmark_studio.formats.syntax.patch import Patches


def text_digest(source: LabelFormat, record: Record) -> int:
    """Return a checksum of all the record's text."""
    return digest_of({name: record.text[span] for name, span in source.pieces(record).items()})


def shape_digest(record: Record) -> int:
    """Return a checksum of the record's coordinates, whatever their order and spelling."""
    values = record.values
    coordinates = values.points[values.present] + 0.0  # turns -0 into 0
    return crc32(np.sort(coordinates, axis=None).tobytes())


def copy_out(source: LabelFormat, image: str, records: Sequence[Record]) -> list[Excerpt]:
    """Return an excerpt of each of these records of one image."""
    if not records:
        return []
    items = source.item_list(image)
    excerpts = []
    for record in records:
        pieces = {
            name: Piece(record.text[span], items.place_of(span))
            for name, span in source.pieces(record).items()
        }
        context = source.context(image, record)
        excerpts.append(Excerpt(pieces, source.scheme.names, items.name, context))
    return excerpts


def rewrite_stored(source: LabelFormat, patches: Patches, rewrite: Rewrite) -> None:
    """Add to `patches` what a rewrite does to the records that are in the file."""
    records = source.records(rewrite.image)
    for place, excerpt in rewrite.kept.items():
        record = records[place]
        if excerpt is None:
            source.remove(patches.of(record.text), record)
        else:
            source.revert(patches, rewrite.image, record, excerpt)


def bring_back(source: LabelFormat, patches: Patches, rewrite: Rewrite) -> list[int]:
    """Add a rewrite's returning records to `patches`, and return the digest of each."""
    returning = [source.with_free_id(patches, rewrite, excerpt) for excerpt in rewrite.returning]
    for excerpt in returning:
        source.put_back(patches, rewrite, excerpt)
    return [excerpt.digest for excerpt in returning]
