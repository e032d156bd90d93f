"""Instances, rosters and excerpts as the bytes that the journal stores."""

import json
import struct
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.labels import Instance
from landmark_studio.workspace.identity.matching import Known

_HEAD = struct.Struct(">IH")  # the frame's number, and the length of the track's name
_POINT = np.dtype([("index", "<u2"), ("xy", "<f8", (2,)), ("state", "u1"), ("author", "u1")])
_KNOWN = struct.Struct("<qIII")


def pack_instance(frame: int, instance: Instance, listed: NDArray[np.bool_] | None = None) -> bytes:
    """Only the `listed` points, which by default are those that have a position."""
    indices = np.flatnonzero(instance.present if listed is None else listed)
    rows = np.empty(len(indices), _POINT)
    rows["index"], rows["xy"] = indices, instance.points[indices]
    rows["state"], rows["author"] = instance.states[indices], instance.authors[indices]
    track = (instance.track or "").encode(errors="surrogatepass")
    return _HEAD.pack(frame, len(track)) + track + rows.tobytes()


def frame_of(blob: bytes) -> int:
    return _HEAD.unpack_from(blob)[0]


def unpack_instance(blob: bytes) -> tuple[NDArray, str | None]:
    """A row for each listed point, and the track."""
    end = _HEAD.size + _HEAD.unpack_from(blob)[1]
    track = blob[_HEAD.size : end].decode(errors="surrogatepass")
    return np.frombuffer(blob, _POINT, offset=end), track or None


def pack_roster(roster: Sequence[Known]) -> bytes:
    return b"".join(_KNOWN.pack(each.key, each.id, each.digest, each.shape) for each in roster)


def unpack_roster(blob: bytes) -> list[Known]:
    return [Known(*row) for row in _KNOWN.iter_unpack(blob)]


def pack_excerpt(excerpt: Excerpt | None) -> bytes | None:
    return None if excerpt is None else zlib.compress(json.dumps(excerpt.to_json()).encode())


def unpack_excerpt(blob: bytes | None) -> Excerpt | None:
    return None if blob is None else Excerpt.from_json(json.loads(zlib.decompress(blob)))
