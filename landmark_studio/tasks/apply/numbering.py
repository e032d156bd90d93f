"""Working out which instance a number in a point table's `instance` column stands for.

There are up to three numberings of an image's instances. A table may count them as the label file
has them. It may count them as an export does, which includes a window's unsaved edits. Or it may
use numbers that the label file itself gives. One numbering is never taken for another: where they
disagree and the table does not show which it uses, the table is refused.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Instance, Instances, Points
from landmark_studio.labels.boxes import Box, holds, match_boxes
from landmark_studio.workspace.boxes import waiting_boxes
from landmark_studio.workspace.workspace import Workspace

TABLE_ROUNDING = 1e-6  # pixels; a table has six decimals

type KeysByNumber = dict[int, int | None]
"""For each number in the table, the key of the instance that it means, or None for a new one."""


class AmbiguousNumbers(Exception):
    """It is not clear which instances these numbers of a table stand for."""

    def __init__(self, numbers: Collection[int], cause: str) -> None:
        self.numbers = numbers
        self.cause = cause


def same_positions(points: Points, table_points: Points) -> NDArray[np.bool_]:
    """Tell for each of (..., n, 2) points whether a table gives it the position that it has."""
    is_close = np.abs(points - table_points) <= TABLE_ROUNDING
    return is_close[..., 0] & is_close[..., 1]


@dataclass(frozen=True)
class Numberings:
    """The instances of one image, and the ways in which a table may have numbered them."""

    instances: Instances
    exported_keys: Sequence[int]  # in the order in which an export lists the instances
    keys_by_own_number: Mapping[int, int] | None  # if the label file numbers its instances
    boxes: Mapping[int, Box]  # of the instances that have no points yet, by key

    @classmethod
    def of(cls, workspace: Workspace, image: str) -> Numberings:
        saved_keys = [instance.key for instance in workspace.saved_instances(image)]
        keys_by_own_number = None
        if own_numbers := workspace.source.own_numbers(image):
            keys_by_own_number = dict(zip(own_numbers, saved_keys, strict=True))
        exported_keys = workspace.keys_as_exported(image)
        instances = workspace.instances(image)
        boxes = waiting_boxes(workspace, image)
        waiting = [one.key for one in instances if one.key in boxes and not one.present.any()]
        return cls(
            instances, exported_keys, keys_by_own_number, {key: boxes[key] for key in waiting}
        )

    @property
    def keys(self) -> list[int]:
        return [instance.key for instance in self.instances]

    @property
    def export_counts_alike(self) -> bool:
        """Whether an export lists just these instances, in the same order."""
        return self.exported_keys == self.keys

    def resolve(self, given: Mapping[int, Instance]) -> KeysByNumber:
        """Find the instance for each number, from the points and track `given` under it.

        Raises `AmbiguousNumbers` if that cannot be told for certain.
        """
        keys = self._resolve_by_track(given)
        rest = {number: instance for number, instance in given.items() if number not in keys}
        if rest:
            keys |= self._resolve_by_number(rest)
        _require_distinct(keys, given)
        return self._by_boxes(keys, given)

    def _by_boxes(self, keys: KeysByNumber, given: Mapping[int, Instance]) -> KeysByNumber:
        """Let new points go to the waiting box that they lie in, if their number names no other.

        A table that was made elsewhere cannot know the order of the boxes.
        """
        boxes = self.boxes
        astray = [
            number
            for number, key in keys.items()
            if key is None or (key in boxes and not holds(boxes[key], given[number].points))
        ]
        settled = {key for number, key in keys.items() if number not in astray}
        free = {key: box for key, box in boxes.items() if key not in settled}
        matches = match_boxes(free, [given[number].points for number in astray])
        displaced: KeysByNumber = {number: None for number in astray if keys[number] in matches}
        return keys | displaced | {astray[index]: key for key, index in matches.items()}

    def _resolve_by_track(self, given: Mapping[int, Instance]) -> KeysByNumber:
        """Resolve the numbers whose track is new to the image, or names just one instance."""
        tracks = [instance.track for instance in self.instances]
        keys: KeysByNumber = {}
        for number, instance in given.items():
            if not instance.track:
                continue
            if instance.track not in tracks:
                most_unchanged = max(self._unchanged_points(instance).values(), default=0)
                if most_unchanged > instance.present.sum() / 2:
                    cause = f"{instance.track} has the points of an instance that is there already"
                    raise AmbiguousNumbers([number], f"{cause}, whose name a table cannot change")
                keys[number] = None
            elif tracks.count(instance.track) == 1:
                keys[number] = self.instances[tracks.index(instance.track)].key
        return keys

    def _resolve_by_number(self, given: Mapping[int, Instance]) -> KeysByNumber:
        """Take the numbering under which the table leaves most points where they are."""
        candidates = self._possible_numberings(given)
        if not candidates:
            last = max(given)
            cause = f"there is no instance {last}; the next is {len(self.instances)}"
            raise AmbiguousNumbers([last], cause)
        unchanged = {number: self._unchanged_points(one) for number, one in given.items()}

        def score(numbering: KeysByNumber) -> int:
            return sum(unchanged[number].get(key, 0) for number, key in numbering.items())

        best_score = max(map(score, candidates))
        best = [numbering for numbering in candidates if score(numbering) == best_score]
        self._require_agreement(best)

        for number, key in best[0].items():
            most_unchanged = max(unchanged[number].values(), default=0)
            another_fits_better = most_unchanged > unchanged[number].get(key, 0)
            if another_fits_better and most_unchanged > given[number].present.sum() / 2:
                cause = "their points are those of another instance, so the numbers are out of date"
                raise AmbiguousNumbers([number], cause)
        return best[0]

    def _possible_numberings(self, numbers: Collection[int]) -> list[KeysByNumber]:
        """Read the numbers under each numbering that has room for them all."""
        keys = self.keys
        existing = set(keys)
        candidates: list[KeysByNumber] = []
        for order in (keys, self.exported_keys):
            if _continues_without_gap(numbers, len(order)):
                key_at = {place: key for place, key in enumerate(order) if key in existing}
                candidates.append({number: key_at.get(number) for number in numbers})
        own = self.keys_by_own_number
        if own and list(own) != list(range(len(own))):
            candidates.append({number: own.get(number) for number in numbers})
        return candidates

    def _unchanged_points(self, given: Instance) -> dict[int | None, int]:
        """Count, by key, how many of the given points each instance has already, if it has any."""
        if not self.instances:
            return {}
        counts = same_positions(self._all_points, given.points).sum(axis=1)
        return {self.instances[place].key: int(counts[place]) for place in np.flatnonzero(counts)}

    @cached_property
    def _all_points(self) -> Points:
        return np.array([instance.points for instance in self.instances])

    def _require_agreement(self, numberings: Sequence[KeysByNumber]) -> None:
        first, *others = numberings
        disputed = [n for n, key in first.items() if any(other[n] != key for other in others)]
        if not disputed:
            return
        if self.export_counts_alike:
            cause = "the set numbers this image's instances otherwise than an export does"
        else:
            cause = "unsaved edits in the window change how this image's instances count"
        raise AmbiguousNumbers(disputed, f"{cause}; add a row with an unchanged point of each")


def _continues_without_gap(numbers: Collection[int], count: int) -> bool:
    """Whether the numbers beyond `count` existing instances are just the next ones in turn."""
    new_numbers = sorted(number for number in numbers if number >= count)
    return new_numbers == list(range(count, count + len(new_numbers)))


def _require_distinct(keys: KeysByNumber, given: Mapping[int, Instance]) -> None:
    """Refuse two numbers that mean one existing instance, or one new individual."""
    identities: dict[int, int | str] = {}
    for number, key in keys.items():
        identity = given[number].track if key is None else key
        if identity is not None:
            identities[number] = identity
    counts = Counter(identities.values())
    repeated = [number for number, identity in identities.items() if counts[identity] > 1]
    if repeated:
        raise AmbiguousNumbers(repeated, "they stand for one and the same instance")
