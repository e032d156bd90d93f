"""A scheme as a person types it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from landmark_studio.labels.scheme import Pair, Scheme, side_pairs
from landmark_studio.support.errors import StudioError

MOST_POINTS = 1000


def parse_scheme(names: str, edges: str, mirror: str) -> Scheme:
    """One name to a line, or just a count. A line of `edges` is a chain of names joined by
    commas, and one of `mirror` a pair. Names that differ only in left and right pair up anyway."""
    points = [line.strip() for line in names.splitlines() if line.strip()]
    if len(points) == 1 and re.fullmatch(r"[0-9]{1,4}", points[0]):
        points = list(Scheme.numbered(int(points[0])).names)
    if not 2 <= len(points) <= MOST_POINTS:
        raise StudioError(f"Give 2 to {MOST_POINTS} names, one to a line, or their number")
    pairs = _chains(mirror, points, "Mirror pairs")
    if odd := [pair for pair in pairs if len(pair) != 2]:
        raise StudioError(f"Mirror pairs: the line with {points[odd[0][0]]!r} needs two names")
    paired = [index for pair in pairs for index in pair]
    if twice := [index for index in paired if paired.count(index) > 1]:
        raise StudioError(f"Mirror pairs: {points[twice[0]]!r} is in there twice")
    sides = [pair for pair in side_pairs(points) if not set(pair) & set(paired)]
    lines = [edge for chain in _chains(edges, points, "Edges") for edge in pairwise(chain)]
    mirrored = (*((a, b) for a, b in pairs), *sides)
    return Scheme(f"{len(points)} points", tuple(points), tuple(lines), mirrored)


def scheme_text(scheme: Scheme) -> tuple[str, str, str]:
    """What `parse_scheme` takes."""

    def lines(pairs: Sequence[Pair]) -> str:
        return "\n".join(f"{scheme.names[a]}, {scheme.names[b]}" for a, b in pairs)

    return "\n".join(scheme.names), lines(scheme.edges), lines(scheme.mirror)


def _chains(text: str, names: list[str], what: str) -> list[list[int]]:
    known = {str(index): index for index in range(len(names))}
    known |= {name: index for index, name in enumerate(names)}
    chains = [
        [word.strip() for word in line.split(",") if word.strip()] for line in text.splitlines()
    ]
    for word in (word for chain in chains for word in chain if word not in known):
        raise StudioError(f"{what}: there is no landmark {word!r}")
    return [[known[word] for word in chain] for chain in chains if chain]
