"""What the points of an instance are called and how they relate."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.support.errors import StudioError

Pair = tuple[int, int]


@dataclass(frozen=True)
class Scheme:
    """`mirror` pairs swap under a left-right flip. `ruler` holds the two points whose distance
    normalises errors, such as the pupils. `groups` name sets of points for reports."""

    title: str
    names: tuple[str, ...]
    edges: tuple[Pair, ...] = ()
    mirror: tuple[Pair, ...] = ()
    ruler: Pair | None = None
    groups: Mapping[str, tuple[int, ...]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise StudioError(f"Two landmarks are both named {twice!r}")

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def numbered(cls, count: int) -> Scheme:
        """Names are zero-padded, since some trainers sort them as text."""
        width = len(str(count - 1))
        return cls(f"{count} points", tuple(f"{index:0{width}}" for index in range(count)))

    @classmethod
    def named(cls, names: Sequence[str]) -> Scheme:
        """The built-in scheme with exactly these names, or else one without edges."""
        known = (scheme for scheme in builtin_schemes().values() if scheme.names == tuple(names))
        return next(known, None) or cls(f"{len(names)} points", tuple(names), (), side_pairs(names))

    def mirrored_order(self) -> NDArray[np.intp]:
        """The permutation that renames the points of a flipped image."""
        order = np.arange(len(self))
        for a, b in self.mirror:
            order[a], order[b] = b, a
        return order

    def reordered(self, names: Sequence[str]) -> Scheme:
        """The same landmarks, edges and groups, listed in the order of `names`."""
        new = [names.index(name) for name in self.names]
        return Scheme(
            self.title,
            tuple(names),
            tuple((new[a], new[b]) for a, b in self.edges),
            tuple((new[a], new[b]) for a, b in self.mirror),
            (new[self.ruler[0]], new[self.ruler[1]]) if self.ruler else None,
            {name: tuple(new[i] for i in members) for name, members in self.groups.items()},
        )

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "groups": dict(self.groups)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Scheme:
        ruler = data.get("ruler")
        return cls(
            data["title"],
            tuple(data["names"]),
            tuple((a, b) for a, b in data.get("edges", ())),
            tuple((a, b) for a, b in data.get("mirror", ())),
            (ruler[0], ruler[1]) if ruler else None,
            {name: tuple(members) for name, members in data.get("groups", {}).items()},
        )


def earlier_places(old: Sequence[str], new: Sequence[str]) -> list[int]:
    """For each of the `new` names, its place among the `old` ones, or -1.

    Where there are as many names and none has moved, those that differ were renamed.
    """
    places = {name: place for place, name in enumerate(old)}
    if len(old) == len(new) and all(places.get(name, at) == at for at, name in enumerate(new)):
        return list(range(len(new)))
    return [places.get(name, -1) for name in new]


def side_pairs(names: Sequence[str]) -> tuple[Pair, ...]:
    """The points whose names differ only in left and right."""
    index_of = {name: index for index, name in enumerate(names)}
    sides = {"left": "right", "Left": "Right", "LEFT": "RIGHT"}
    return tuple(
        (index, index_of[twin])
        for name, index in index_of.items()
        for left, right in sides.items()
        if left in name and right not in name and (twin := name.replace(left, right)) in index_of
    )


@cache
def builtin_schemes() -> dict[str, Scheme]:
    """The schemes in `resources/schemes`, by file stem. Sides are the subject's."""
    folder = files("landmark_studio.resources") / "schemes"
    return {
        file.name.removesuffix(".json"): Scheme.from_json(json.loads(file.read_bytes()))
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
    }


def builtin_scheme(name: str) -> Scheme:
    return builtin_schemes()[name]


def scheme_for_count(count: int) -> Scheme:
    """The scheme to assume for a file that does not name its points."""
    name = {20: "bioid-20", 68: "ibug-68", 189: "facelab-189"}.get(count, "")
    return builtin_schemes().get(name) or Scheme.numbered(count)
