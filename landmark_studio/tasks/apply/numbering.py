"""Which instance a number in a point table's `instance` column stands for.

It may count an image's instances as the file has them, or as an export does, which includes unsaved
edits, or it may be a number that the file itself gives. One is never taken for another.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from landmark_studio.labels import Instance, Instances
from landmark_studio.workspace.workspace import Workspace

TABLE_ROUNDING = 1e-6  # pixels; a table has six decimals

Targets = dict[int, int | None]
"""By number, the key of an instance, or None for a new one."""


class InDoubt(Exception):
    def __init__(self, numbers: Collection[int], cause: str) -> None:
        self.numbers, self.cause = numbers, cause


@dataclass(frozen=True)
class Numberings:
    """The ways in which one image's instances can be counted."""

    instances: Instances
    as_exported: Sequence[int]  # keys
    own: Mapping[int, int] | None  # keys by the file's own numbers

    @classmethod
    def of(cls, workspace: Workspace, image: str) -> "Numberings":
        keys = [one.key for one in workspace.saved_instances(image)]
        numbers = workspace.source.own_numbers(image)
        own = dict(zip(numbers, keys, strict=True)) if numbers else None
        return cls(workspace.instances(image), workspace.keys_as_exported(image), own)

    def targets(self, given: Mapping[int, Instance]) -> Targets:
        """For the points `given` under each number. A track says it outright."""
        tracks = [one.track for one in self.instances]
        by_track: Targets = {}
        for number, one in given.items():
            if one.track and one.track not in tracks:
                by_track[number] = None
            elif one.track and tracks.count(one.track) == 1:
                by_track[number] = self.instances[tracks.index(one.track)].key
        rest = {number: one for number, one in given.items() if number not in by_track}
        targets = by_track | (self._by_number(rest) if rest else {})
        names = {n: given[n].track if key is None else key for n, key in targets.items()}
        counts = Counter(name for name in names.values() if name is not None)
        if twice := [
            number for number, name in names.items() if name is not None and counts[name] > 1
        ]:
            raise InDoubt(twice, "they stand for one and the same instance")
        return targets

    def _by_number(self, given: Mapping[int, Instance]) -> Targets:
        """Where the ways differ, the points that the table leaves as they are decide."""
        agreeing = self._agreeing(given)
        ways = self._ways(given)
        if not ways:
            last = max(given)
            raise InDoubt([last], f"there is no instance {last}; the next is {len(self.instances)}")
        scores = [sum(agreeing[n].get(key, 0) for n, key in way.items()) for way in ways]
        best = [way for way, score in zip(ways, scores, strict=True) if score == max(scores)]
        if differing := [n for n in given if len({way[n] for way in best}) > 1]:
            cause = "the set numbers this image's instances otherwise than an export does"
            if self.as_exported != [one.key for one in self.instances]:
                cause = "unsaved edits in the window change how this image's instances count"
            raise InDoubt(differing, f"{cause}; add a row with an unchanged point of each")
        for number, key in best[0].items():
            most = max(agreeing[number].values(), default=0)
            if most > agreeing[number].get(key, 0) and 2 * most > given[number].present.sum():
                cause = "their points are those of another instance, so the numbers are out of date"
                raise InDoubt([number], cause)
        return best[0]

    def _ways(self, numbers: Collection[int]) -> list[Targets]:
        """Those that have a place for all the numbers."""
        keys = [one.key for one in self.instances]
        present, ways = set(keys), list[Targets]()
        for listed in keys, self.as_exported:
            beyond = sorted(number for number in numbers if number >= len(listed))
            if beyond == list(range(len(listed), len(listed) + len(beyond))):
                found = {n: key for n, key in enumerate(listed) if key in present}
                ways.append({number: found.get(number) for number in numbers})
        if self.own and list(self.own) != list(range(len(self.own))):
            ways.append({number: self.own.get(number) for number in numbers})
        return ways

    def _agreeing(self, given: Mapping[int, Instance]) -> dict[int, dict[int | None, int]]:
        """By number and key, how many of the given points that instance has already."""
        if not self.instances:
            return {number: {} for number in given}
        points, counts = np.array([one.points for one in self.instances]), {}
        for number, one in given.items():
            same = (np.abs(points - one.points) <= TABLE_ROUNDING).all(axis=2).sum(axis=1)
            counts[number] = {self.instances[at].key: int(same[at]) for at in np.flatnonzero(same)}
        return counts  # type: ignore[return-value]
