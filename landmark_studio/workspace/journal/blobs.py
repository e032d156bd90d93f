"""Instances, fingerprints and excerpts as the bytes that the journal stores.

These layouts are a stored format: changing one takes a migration.
"""

import json
import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.labels import Instance
from landmark_studio.workspace.identity.fingerprints import RecordFingerprint

# An instance is a header, the name of its track, and a row for each point that has a position.
_HEADER = struct.Struct(">IH")  # the number of its convention, and the length of the track's name
_POINT = np.dtype([("index", "<u2"), ("xy", "<f8", (2,)), ("state", "u1"), ("author", "u1")])
_FINGERPRINT = struct.Struct("<qIII")


class UnpackedInstance(NamedTuple):
    rows: NDArray  # one for each point that has a position: its index, xy, state and author
    track: str | None


def pack_instance(convention: int, instance: Instance) -> bytes:
    """`convention` is the number of the origin and scheme that the instance is in."""
    indices = np.flatnonzero(instance.present)
    rows = np.empty(len(indices), _POINT)
    rows["index"] = indices
    rows["xy"] = instance.points[indices]
    rows["state"] = instance.states[indices]
    rows["author"] = instance.authors[indices]
    track = (instance.track or "").encode(errors="surrogatepass")
    return _HEADER.pack(convention, len(track)) + track + rows.tobytes()


def convention_of(blob: bytes) -> int:
    """Return the number of the convention that an instance was packed in."""
    convention, _ = _HEADER.unpack_from(blob)
    return convention


def unpack_instance(blob: bytes) -> UnpackedInstance:
    _, track_length = _HEADER.unpack_from(blob)
    rows_start = _HEADER.size + track_length
    track = blob[_HEADER.size : rows_start].decode(errors="surrogatepass")
    return UnpackedInstance(np.frombuffer(blob, _POINT, offset=rows_start), track or None)


def pack_fingerprints(fingerprints: Sequence[RecordFingerprint]) -> bytes:
    return b"".join(_FINGERPRINT.pack(*fingerprint) for fingerprint in fingerprints)


def unpack_fingerprints(blob: bytes) -> list[RecordFingerprint]:
    return [RecordFingerprint(*row) for row in _FINGERPRINT.iter_unpack(blob)]


def pack_excerpt(excerpt: Excerpt | None) -> bytes | None:
    return None if excerpt is None else zlib.compress(json.dumps(excerpt.to_json()).encode())


def unpack_excerpt(blob: bytes | None) -> Excerpt | None:
    return None if blob is None else Excerpt.from_json(json.loads(zlib.decompress(blob)))
