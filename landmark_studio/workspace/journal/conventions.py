"""The origin and scheme that each stored instance was made under.

So it still means the same in the label file after either has changed.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Instance, Scheme
from landmark_studio.labels.scheme import earlier_places
from landmark_studio.workspace.journal.blobs import frame_of, pack_instance, unpack_instance
from landmark_studio.workspace.journal.database import Journal


class Frame(NamedTuple):
    origin: float
    scheme: Scheme


class Frames:
    """Encodes instances of the `present` frame, and decodes those of any frame into it."""

    def __init__(self, journal: Journal, view: str, present: Frame) -> None:
        self._journal, self._view, self.present = journal, view, present
        self._number: tuple[int, int] | None = None  # with the journal's generation
        self._conversion = cache(self._conversion_from)

    def all(self) -> dict[int, Frame]:
        """Those of the view by number, oldest first."""
        query = "SELECT id, origin, scheme FROM frames WHERE view = ? ORDER BY id"
        rows = self._journal.run(query, self._view)
        return {number: Frame(origin, _scheme(text)) for number, origin, text in rows}

    def rename_landmarks(self, number: int, names: Mapping[str, str]) -> None:
        scheme = self.all()[number].scheme
        scheme = replace(scheme, names=tuple(names.get(name, name) for name in scheme.names))
        self._journal.run("UPDATE frames SET scheme = ? WHERE id = ?", _text(scheme), number)
        self._conversion.cache_clear()

    def lost_landmarks(self, number: int) -> list[int]:
        """The places in that frame's scheme of those that the present one lacks."""
        return np.flatnonzero(self._conversion(number, self._journal.generation)[1] < 0).tolist()

    def number(self) -> int:
        """Of the present frame. Needs a transaction."""
        journal = self._journal
        if self._number is None or self._number[1] != journal.generation:
            row = self._view, float(self.present.origin), _text(self.present.scheme)
            find = "SELECT max(id) FROM frames WHERE view = ? AND origin = ? AND scheme = ?"
            if journal.value(find, *row) is None:
                journal.run("INSERT INTO frames VALUES (NULL, ?, ?, ?)", *row)
            self._number = journal.value(find, *row), journal.generation
        return self._number[0]

    def encode(self, instance: Instance | None, listed: NDArray | None = None) -> bytes | None:
        return None if instance is None else pack_instance(self.number(), instance, listed)

    def decode(self, blob: bytes | None, key: int) -> Instance | None:
        """Points that the blob does not list, or whose landmark is gone, are missing."""
        with self._journal.decoding():
            return None if blob is None else self._decoded(blob, key)

    def _decoded(self, blob: bytes, key: int) -> Instance:
        shift, places = self._conversion(frame_of(blob), self._journal.generation)
        rows, track = unpack_instance(blob)
        size = len(self.present.scheme)
        # A landmark that is gone has the place -1, which is the spare last one.
        points, flags = np.full((size + 1, 2), np.nan), np.zeros((2, size + 1), np.uint8)
        indices = places[rows["index"]]
        points[indices] = rows["xy"] + shift
        flags[:, indices] = rows["state"], rows["author"]
        return Instance(points[:size], flags[0, :size], flags[1, :size], key, track)

    def _conversion_from(self, number: int, generation: int) -> tuple[float, NDArray[np.intp]]:
        """What to add to a position, and the present place of each landmark."""
        origin, scheme = frame_numbered(self._journal, number)
        places = earlier_places(self.present.scheme.names, scheme.names)
        return origin - self.present.origin, np.array(places, np.intp)


def frame_numbered(journal: Journal, number: int) -> Frame:
    [(origin, text)] = journal.run("SELECT origin, scheme FROM frames WHERE id = ?", number)
    return Frame(origin, _scheme(text))


def schemes_by_view(journal: Journal) -> list[tuple[str, Scheme]]:
    """Of all frames, oldest first."""
    rows = journal.run("SELECT view, scheme FROM frames ORDER BY id")
    return [(view, _scheme(text)) for view, text in rows]


def _text(scheme: Scheme) -> str:
    return json.dumps(scheme.to_json())


@lru_cache(16)
def _scheme(text: str) -> Scheme:
    return Scheme.from_json(json.loads(text))
