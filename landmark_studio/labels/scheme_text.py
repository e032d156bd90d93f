"""Reading and writing a scheme as the text that a person types into the scheme dialog."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from landmark_studio.labels.scheme import Pair, Scheme, side_pairs
from landmark_studio.support.errors import StudioError

MOST_POINTS = 1000


class SchemeText(NamedTuple):
    """The three texts that `parse_scheme` takes."""

    names: str
    edges: str
    mirror: str


def parse_scheme(names: str, edges: str, mirror: str) -> Scheme:
    """Build a scheme from typed text.

    `names` has one name to a line, or just a count. Each line of `edges` is a chain of names
    joined by commas, and each line of `mirror` is a pair. Names that differ only in left and
    right become mirror pairs without being listed.
    """
    landmarks = _parse_names(names)
    listed = _parse_mirror_pairs(mirror, landmarks)
    paired = {index for pair in listed for index in pair}
    implied = [pair for pair in side_pairs(landmarks) if paired.isdisjoint(pair)]
    chains = _parse_chains(edges, landmarks, "Edges")
    lines = tuple(edge for chain in chains for edge in pairwise(chain))
    return Scheme(f"{len(landmarks)} points", tuple(landmarks), lines, (*listed, *implied))


def scheme_text(scheme: Scheme) -> SchemeText:
    """Write a scheme as the texts that `parse_scheme` reads."""

    def lines(pairs: Sequence[Pair]) -> str:
        return "\n".join(f"{scheme.names[a]}, {scheme.names[b]}" for a, b in pairs)

    return SchemeText("\n".join(scheme.names), lines(scheme.edges), lines(scheme.mirror))


def _parse_names(text: str) -> list[str]:
    names = [line.strip() for line in text.splitlines() if line.strip()]
    if len(names) == 1 and re.fullmatch(r"[0-9]{1,4}", names[0]):
        names = list(Scheme.numbered(int(names[0])).names)
    if not 2 <= len(names) <= MOST_POINTS:
        raise StudioError(f"Give 2 to {MOST_POINTS} names, one to a line, or their number")
    return names


def _parse_mirror_pairs(text: str, names: list[str]) -> list[Pair]:
    chains = _parse_chains(text, names, "Mirror pairs")
    for chain in chains:
        if len(chain) != 2:
            raise StudioError(f"Mirror pairs: the line with {names[chain[0]]!r} needs two names")
    paired = [index for chain in chains for index in chain]
    for index in paired:
        if paired.count(index) > 1:
            raise StudioError(f"Mirror pairs: {names[index]!r} is in there twice")
    return [(a, b) for a, b in chains]


def _parse_chains(text: str, names: list[str], heading: str) -> list[list[int]]:
    """Read each line as a list of landmarks, which are given by name or by index."""
    index_of = {str(index): index for index in range(len(names))}
    index_of |= {name: index for index, name in enumerate(names)}
    chains = []
    for line in text.splitlines():
        words = [word.strip() for word in line.split(",") if word.strip()]
        for word in words:
            if word not in index_of:
                raise StudioError(f"{heading}: there is no landmark {word!r}")
        if words:
            chains.append([index_of[word] for word in words])
    return chains
