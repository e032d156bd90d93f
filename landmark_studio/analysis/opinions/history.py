"""Following landmarks from another source to the set, through the changes of scheme of both."""

from collections.abc import Mapping, Sequence

from landmark_studio.labels import Scheme

type Names = tuple[str, ...]
type History = Mapping[Names, Sequence[int]]
"""Each list of names that a source has had, with each present landmark's index in it, or -1.

The present list comes first, and the oldest last.
"""


def unchanged(scheme: Scheme) -> History:
    return {scheme.names: range(len(scheme))}


def possible_mappings(
    ours: History, theirs: History, start: Names | None = None
) -> list[dict[str, str]]:
    """Return each way in which their landmarks may be ours, or none if only names can tell.

    Names that both sides once had leave one way, and so does a known `start`. Numbered points
    may be in any order that the other side has had.
    """
    our_names, their_names = next(iter(ours)), next(iter(theirs))

    def mapping(own: Names, other: Names) -> dict[str, str]:
        """A landmark goes by its place in these two lists, or by its name if it came later."""
        ours_at = dict(zip(_keys(our_names, ours[own]), our_names, strict=True))
        pairs = zip(their_names, _keys(their_names, theirs[other]), strict=True)
        return {name: ours_at[key] for name, key in pairs if key in ours_at}

    for names in theirs:
        if names in ours and (names == start or not _is_numbered(names)):
            return [] if names == our_names == their_names else [mapping(names, names)]
    if any(name in our_names and not name.isdecimal() for name in their_names):
        return []
    mappings = [
        mapping(own, other)
        for own in ours
        for other in theirs
        if len(own) == len(other)
        and (own == other or _is_unnamed(own, our_names) or _is_unnamed(other, their_names))
    ]
    if set(our_names) == set(their_names):
        mappings.append({name: name for name in their_names})
    return [each for place, each in enumerate(mappings) if each and each not in mappings[:place]]


def _keys(names: Names, indices: Sequence[int]) -> list[int | str]:
    return [name if index < 0 else index for name, index in zip(names, indices, strict=True)]


def _is_numbered(names: Names) -> bool:
    return Scheme("", names).is_numbered


def _is_unnamed(earlier: Names, now: Names) -> bool:
    """Points that have all been given names since no longer go by order."""
    return _is_numbered(earlier) and any(map(str.isdecimal, now))
