"""Which record of a label file is which instance, after any program may have changed the file."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

import numpy as np

from landmark_studio.formats.source import StoredInstance
from landmark_studio.labels import Author, Instance, Instances
from landmark_studio.labels.differences import changed, moved
from landmark_studio.labels.matching import known_mean, mean_distance, shape_radius

READ_BACK = 1e-3  # pixels between a point as it was meant and as it is read back
NEAR = 0.5  # radii of a shape, within which another is probably the same object
FIRST_KEY = 1 << 48  # smaller numbers are places in a label file


class Known(NamedTuple):
    """A record as it was last seen. The numbers are checksums, and 0 where there is none."""

    key: int
    id: int = 0
    digest: int = 0  # of its text
    shape: int = 0  # of its coordinates


@dataclass(frozen=True)
class Reading:
    """An image's instances in the file, with their keys.

    For the `doubtful` keys the record is only the best guess.
    """

    instances: Instances
    roster: list[Known]
    doubtful: frozenset[int] = frozenset()
    noted: list[Known] | None = None  # the journal's roster when this was read


def recognise(
    read: Sequence[StoredInstance],
    roster: Sequence[Known],
    instances: Mapping[int, Instance],
    *,
    firm_ids: bool,
    added: Iterable[Instance] = (),
    meant: Mapping[int, Instance | None] | None = None,
) -> Reading:
    """Give each record the key that it has in `roster`, or else a new one.

    `instances` has the points of some keys, also of records that are gone. `added` are not in the
    file, unless another program has added them too. `meant` is what was just written for some keys.
    """
    match = _Matching(read, roster, instances)
    if meant is not None:
        match.pair_as_meant(meant)
    elif match.is_unchanged():
        match.keys = dict(enumerate(known.key for known in roster))
        return match.reading()
    match.pair_equal(lambda known: known.digest and known[1:])
    if firm_ids:
        match.pair_by_firm_id()
    match.pair_by_content(firm_ids)
    match.pair_moved(firm_ids)
    if not firm_ids and meant is None:
        match.doubt_twins()
    match.pair_outsiders(added, meant or {})
    return match.reading()


class _Matching:
    """Each pass pairs some of the records that are left with some of the keys that are left."""

    def __init__(
        self,
        read: Sequence[StoredInstance],
        roster: Sequence[Known],
        instances: Mapping[int, Instance],
    ) -> None:
        self.read, self.roster, self.instances = read, roster, dict(instances)
        self.found = [Known(0, _checksum(each.id), each.digest, each.shape) for each in read]
        self.rows = dict(enumerate(self.found))  # that are left, as is `known`
        self.known = {known.key: known for known in roster}
        self.keys: dict[int, int] = {}  # by row
        self.doubtful: set[int] = set()

    def pair(self, row: int, key: int, is_sure: bool = True) -> None:
        self.keys[row] = key
        del self.rows[row]
        self.known.pop(key, None)
        if not is_sure:
            self.doubtful.add(key)

    def is_unchanged(self) -> bool:
        return len(self.read) == len(self.roster) and all(
            known[1:] == found[1:] if known.digest else self._has_points(row, known.key)
            for row, (known, found) in enumerate(zip(self.roster, self.found, strict=True))
        )

    def pair_as_meant(self, meant: Mapping[int, Instance | None]) -> None:
        ids = {key: self.known.pop(key).id for key in meant if key in self.known}
        self.pair_equal(lambda known: known.digest and known[1:])
        by_id = {found.id: row for row, found in self.rows.items() if found.id}
        by_point = defaultdict(list)
        for row in self.rows:
            by_point[_first_point(self.read[row].instance)].append(row)
        for key, wanted in meant.items():
            if wanted is None:
                continue
            self.instances[key] = wanted
            likely = [by_id.get(ids.get(key, 0), -1), *by_point[_first_point(wanted)]]
            for rows in likely, self.rows:
                fitting = (r for r in rows if r in self.rows and self._has_points(r, key))
                if (match := next(fitting, None)) is not None:
                    self.pair(match, key)
                    break

    def pair_equal(
        self, sign: Callable[[Known], Hashable], is_sure: Callable[[int, Known], bool] | None = None
    ) -> None:
        """Those with the same sign, unless that is 0. Several go in their order."""
        waiting: dict[Hashable, list[Known]] = defaultdict(list)
        for known in reversed(self.known.values()):
            waiting[sign(known)].append(known)
        for row, found in list(self.rows.items()):
            if (value := sign(found)) and waiting.get(value):
                known = waiting[value].pop()
                self.pair(row, known.key, is_sure is None or is_sure(row, known))

    def pair_by_firm_id(self) -> None:
        """Unless the record's points now stand under another id."""
        self.pair_equal(lambda known: known.id and (known.id, known.shape))
        self._pair_by_shape(lambda row, known: not known.id)
        self.pair_equal(lambda known: known.id)

    def pair_by_content(self, firm_ids: bool) -> None:
        """The same text, the same coordinates, or most of them the same."""
        if not firm_ids:
            self.pair_equal(lambda known: known.id and known.shape and (known.id, known.shape))
            self.pair_equal(lambda known: known.digest and (known.digest, known.shape))
            self._pair_by_shape(lambda row, known: True)
        rows_at = defaultdict(list)
        for row in self.rows if self.known else ():
            for point in _whole_points(self.read[row].instance):
                rows_at[point].append(row)
        claims = []
        for key in self.known.keys() & self.instances.keys():
            points = _whole_points(self.instances[key])
            votes = Counter(row for point in points for row in rows_at.get(point, ()))
            strong = [(n, row) for row, n in votes.most_common(3) if 2 * n >= len(points)]
            is_clear = len(strong) == 1 or (len(strong) > 1 and strong[0][0] > strong[1][0])
            claims += [(-count, row, key, is_clear) for count, row in strong]
        rivals = Counter((count, row) for count, row, _, _ in claims)
        for count, row, key, is_clear in sorted(claims):
            if row in self.rows and key in self.known:
                is_renumbered = firm_ids and self.known[key].id
                self.pair(row, key, is_clear and rivals[count, row] == 1 and not is_renumbered)

    def pair_moved(self, firm_ids: bool) -> None:
        """Records whose points have all changed. That is sure only if nothing came or went."""
        is_as_many = len(self.read) == len(self.roster)
        self.pair_equal(lambda k: k.id, lambda row, k: is_as_many and self._is_near(row, k.key))
        left = [key for key, known in self.known.items() if not (firm_ids and known.id)]
        is_alone = is_as_many and len(self.rows) == 1
        for row, key in self._nearest([self.instances[k] for k in left if k in self.instances]):
            self.pair(row, key, is_alone)
        for row, known in enumerate(self.roster) if is_as_many else ():
            if row in self.rows and known.key in self.known and not (firm_ids and known.id):
                self.pair(row, known.key, is_sure=False)

    def doubt_twins(self) -> None:
        """Of records that were alike, there is no telling which has gone."""
        gone = {_likeness(known) for known in self.known.values()} - {0}
        paired = set(self.keys.values())
        self.doubtful |= {k.key for k in self.roster if k.key in paired and _likeness(k) in gone}

    def pair_outsiders(self, added: Iterable[Instance], meant: Collection[int]) -> None:
        """New records may be ones that had gone, or ones that were added on both sides."""
        if not self.rows:
            return
        taken = {*self.keys.values(), *meant}
        new = [one.confirmed() for one in added if one.key not in taken]
        new = [one for one in new if one.present.any()]
        tracks = {self.read[row].instance.track: row for row in self.rows}
        gone = [one for key, one in self.instances.items() if key not in taken]
        self.instances |= {one.key: one for one in new}
        for one in new:
            if one.track and (row := tracks.pop(one.track, None)) is not None:
                self.pair(row, one.key)
                taken.add(one.key)
        for row, key in self._nearest([one for one in new if one.key not in taken]):
            self.pair(row, key)
            taken.add(key)
        for row, key in self._nearest([one for one in gone if one.key not in taken]):
            if self._has_points(row, key):
                self.pair(row, key)

    def reading(self) -> Reading:
        taken = {*self.keys.values(), *self.instances, *self.known}
        instances = []
        for row, (one, *_) in enumerate(self.read):
            key, authors = self.keys.get(row), one.authors
            if key is None:
                key = _new_key(one, row, taken)
            elif (known := self.instances.get(key)) is not None and known.authors.any():
                accepted = (known.authors == Author.ACCEPTED) & ~moved(one, known, READ_BACK)
                authors = np.where(accepted, known.authors, authors)
            instances.append(Instance(one.points, one.states, authors, key, one.track))
        roster = [
            Known(one.key, *found[1:]) for one, found in zip(instances, self.found, strict=True)
        ]
        return Reading(tuple(instances), roster, frozenset(self.doubtful))

    def _pair_by_shape(self, is_sure: Callable[[int, Known], bool]) -> None:
        """Of several with the same coordinates, any may be the one."""
        counts = [Counter(each.shape for each in side.values()) for side in (self.rows, self.known)]

        def is_only(row: int, known: Known) -> bool:
            return is_sure(row, known) and all(count[known.shape] == 1 for count in counts)

        self.pair_equal(lambda known: known.shape, is_only)

    def _has_points(self, row: int, key: int) -> bool:
        known, read = self.instances.get(key), self.read[row].instance
        if known is None or known.track not in (None, read.track):
            return False
        return not changed(read, known, READ_BACK).any()

    def _is_near(self, row: int, key: int) -> bool:
        """Or there is nothing to compare."""
        known = self.instances.get(key)
        return known is None or not _gap(known, self.read[row].instance) > NEAR

    def _nearest(self, instances: Sequence[Instance]) -> list[tuple[int, int]]:
        """Pairs of a row that is left and the key of an instance that lies on it."""
        rows = [row for row in self.rows if self.read[row].instance.present.any()]
        instances = [one for one in instances if one.present.any()]
        if not (rows and instances):
            return []
        from scipy.spatial import KDTree  # slow to import, and seldom needed

        tree = KDTree([known_mean(self.read[row].instance.points, 0) for row in rows])
        centres = [known_mean(one.points, 0) for one in instances]
        nearest = tree.query(centres, list(range(1, min(4, len(rows)) + 1)))[1]
        gaps = []
        for one, near in zip(instances, nearest.tolist(), strict=True):
            for row in (rows[at] for at in near):
                other = self.read[row].instance
                if (gap := _gap(one, other)) <= NEAR and one.track in (None, other.track):
                    gaps.append((gap, row, one.key))
        pairs: dict[int, int] = {}
        keys = set()
        for _, row, key in sorted(gaps):
            if row not in pairs and key not in keys:
                pairs[row] = key
                keys.add(key)
        return list(pairs.items())


def _gap(one: Instance, other: Instance) -> float:
    """In radii; NaN without a point in common."""
    radius = max(shape_radius(one.points), shape_radius(other.points), 2)
    return mean_distance(one.points, other.points) / radius


def _likeness(known: Known) -> int:
    """The text of a numbered record differs from its twin's by that number alone."""
    return known.shape if known.id else known.digest


def _whole_points(instance: Instance) -> list[tuple[int, float, float]]:
    """Rounded, since other programs round."""
    points = enumerate(np.rint(instance.points).tolist())
    return [(index, x, y) for index, (x, y) in points if x == x]


def _first_point(instance: Instance) -> Hashable:
    return instance.points[instance.present][:1].round(1).tobytes()


def _checksum(id: str | None) -> int:
    return 0 if id is None else crc32(b"id " + id.encode(errors="surrogatepass"))


def _new_key(instance: Instance, row: int, taken: Collection[int]) -> int:
    """A key made from the contents stays the same without being written down."""
    digest = blake2b(instance.points.tobytes() + str(row).encode(), digest_size=6).digest()
    key = FIRST_KEY + int.from_bytes(digest)
    while key in taken:
        key += 1
    return key
