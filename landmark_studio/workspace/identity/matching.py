"""The passes that pair one image's records with known keys. `recognise` sets their order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from math import isnan
from typing import NamedTuple

import numpy as np

from landmark_studio.formats.source import StoredInstance
from landmark_studio.labels import Instance
from landmark_studio.labels.differences import changed_points
from landmark_studio.workspace.identity.fingerprints import RecordFingerprint
from landmark_studio.workspace.identity.nearness import is_far, nearest_pairs

READ_BACK_TOLERANCE = 1e-3  # pixels between a point as it was written and as it is read back
_MOST_CANDIDATES = 3  # rows that are considered for one key by their shared points

type _Signature = Callable[[RecordFingerprint], Hashable]
"""Gives what two fingerprints must share to be paired, or 0 or None if this one lacks it."""

type _IsSure = Callable[[int, RecordFingerprint], bool]
"""Tells whether the pairing of a row with a known record is certain."""


class _Candidate(NamedTuple):
    """A row that has at least half the points of a known record."""

    shared_points: int
    row: int
    key: int
    is_clear: bool  # whether one row has more of that record's points than any other


class RecordMatcher:
    """Pairs *rows*, the indices of the records now in the file, with the keys known from before.

    Each pass pairs some of the `open_rows` with some of the `open_keys`. A pairing that is only
    a guess puts its key into `doubtful`, and a save then asks the user.
    """

    def __init__(
        self,
        records: Sequence[StoredInstance],
        known: Sequence[RecordFingerprint],
        instances: Mapping[int, Instance],
        firm_ids: bool,
    ) -> None:
        self.records = records
        self.found = [RecordFingerprint.of(record) for record in records]
        self.known = known
        self.instances = dict(instances)  # the last known points of some keys
        self.firm_ids = firm_ids
        self.open_rows = dict(enumerate(self.found))
        self.open_keys = {fingerprint.key: fingerprint for fingerprint in known}
        self.key_of_row: dict[int, int] = {}
        self.doubtful: set[int] = set()

    def is_unchanged(self) -> bool:
        """Whether the file has the known records, in the same order."""
        if len(self.records) != len(self.known):
            return False
        for row, known in enumerate(self.known):
            if known.digest:
                if known.checksums != self.found[row].checksums:
                    return False
            elif not self._has_points_of(row, known.key):
                return False
        return True

    def pair_in_order(self) -> None:
        """Pair all the rows of a file that `is_unchanged`."""
        self.key_of_row = {row: known.key for row, known in enumerate(self.known)}

    def pair_as_written(self, written: Mapping[int, Instance | None]) -> None:
        """Pair the keys that were just written with the rows that have exactly their points."""
        ids = {key: self.open_keys.pop(key).id for key in written if key in self.open_keys}
        self.pair_identical()
        row_of_id = {found.id: row for row, found in self.open_rows.items() if found.id}
        rows_by_first_point = defaultdict(list)
        for row in self.open_rows:
            rows_by_first_point[_first_point(self.records[row].instance)].append(row)
        for key, instance in written.items():
            if instance is None:
                continue
            self.instances[key] = instance
            # Trying the likely rows first spares a search through a whole crowd.
            likely = rows_by_first_point[_first_point(instance)]
            if ids.get(key) in row_of_id:
                likely = [row_of_id[ids[key]], *likely]
            match = self._first_with_points_of(key, likely)
            if match is None:
                match = self._first_with_points_of(key, self.open_rows)
            if match is not None:
                self._pair(match, key)

    def pair_identical(self) -> None:
        """Pair the records that have not changed at all."""
        self._pair_equal(lambda each: each.checksums if each.digest else None)

    def pair_by_checksums(self) -> None:
        """Pair the records that have kept their id, their text or their coordinates."""
        if self.firm_ids:
            # The id decides, unless the record's points now stand under another id.
            self._pair_equal(lambda each: (each.id, each.shape) if each.id else None)
            self._pair_equal_shapes(is_sure=lambda row, known: not known.id)
            self._pair_equal(lambda each: each.id)
        else:
            self._pair_equal(lambda each: (each.id, each.shape) if each.id and each.shape else None)
            self._pair_equal(lambda each: (each.digest, each.shape) if each.digest else None)
            self._pair_equal_shapes(is_sure=lambda row, known: True)

    def pair_by_shared_points(self) -> None:
        """Pair the records that still have at least half of their points, the best ones first."""
        if not self.open_keys:
            return
        candidates = self._candidates()
        rivals = Counter((each.shared_points, each.row) for each in candidates)
        candidates.sort(key=lambda each: (-each.shared_points, each.row, each.key))
        for shared_points, row, key, is_clear in candidates:
            if row in self.open_rows and key in self.open_keys:
                has_no_rival = rivals[shared_points, row] == 1
                has_lost_its_id = self._has_firm_id(self.open_keys[key])
                self._pair(row, key, is_sure=is_clear and has_no_rival and not has_lost_its_id)

    def pair_moved(self) -> None:
        """Pair records whose points have all changed: by id, then by nearness, then by row.

        That can be certain only if the file has as many records as before.
        """
        is_as_many = len(self.records) == len(self.known)

        def is_in_place(row: int, known: RecordFingerprint) -> bool:
            instance = self.instances.get(known.key)
            return instance is None or not is_far(instance, self.records[row].instance)

        self._pair_equal(
            lambda each: each.id, is_sure=lambda row, known: is_as_many and is_in_place(row, known)
        )
        keys = [key for key, known in self.open_keys.items() if not self._has_firm_id(known)]
        instances = [self.instances[key] for key in keys if key in self.instances]
        is_only_change = is_as_many and len(self.open_rows) == 1
        for row, key in self._nearest(instances).items():
            self._pair(row, key, is_sure=is_only_change)
        if is_as_many:
            for row, known in enumerate(self.known):
                is_open = row in self.open_rows and known.key in self.open_keys
                if is_open and not self._has_firm_id(known):
                    self._pair(row, known.key, is_sure=False)

    def doubt_duplicates(self) -> None:
        """If one of several equal records has gone, there is no telling which ones are left."""
        gone = {_content(known) for known in self.open_keys.values()} - {0}
        paired = set(self.key_of_row.values())
        for known in self.known:
            if known.key in paired and _content(known) in gone:
                self.doubtful.add(known.key)

    def pair_added_or_returned(self, added: Iterable[Instance], written: Collection[int]) -> None:
        """Pair new records with instances `added` on both sides, or with records that had gone."""
        if not self.open_rows:
            return
        taken = {*self.key_of_row.values(), *written}
        new = [one.confirmed() for one in added if one.key not in taken]
        new = [one for one in new if one.present.any()]
        gone = [one for key, one in self.instances.items() if key not in taken]
        self.instances |= {one.key: one for one in new}
        row_of_track = {self.records[row].instance.track: row for row in self.open_rows}
        for one in new:
            if one.track and one.track in row_of_track:
                self._pair(row_of_track.pop(one.track), one.key)
                taken.add(one.key)
        for row, key in self._nearest([one for one in new if one.key not in taken]).items():
            self._pair(row, key)
            taken.add(key)
        for row, key in self._nearest([one for one in gone if one.key not in taken]).items():
            if self._has_points_of(row, key):
                self._pair(row, key)

    def _pair(self, row: int, key: int, is_sure: bool = True) -> None:
        self.key_of_row[row] = key
        del self.open_rows[row]
        self.open_keys.pop(key, None)
        if not is_sure:
            self.doubtful.add(key)

    def _pair_equal(self, signature: _Signature, is_sure: _IsSure | None = None) -> None:
        """Pair rows and keys that have the same signature. Several such go in their order."""
        waiting: dict[Hashable, list[RecordFingerprint]] = defaultdict(list)
        for known in reversed(self.open_keys.values()):
            waiting[signature(known)].append(known)
        for row, found in list(self.open_rows.items()):
            value = signature(found)
            if value and waiting.get(value):
                known = waiting[value].pop()
                self._pair(row, known.key, is_sure is None or is_sure(row, known))

    def _pair_equal_shapes(self, is_sure: _IsSure) -> None:
        """Pair records with the same coordinates. Among several such, that is only a guess."""
        in_file = Counter(each.shape for each in self.open_rows.values())
        in_journal = Counter(each.shape for each in self.open_keys.values())

        def is_unique(row: int, known: RecordFingerprint) -> bool:
            return is_sure(row, known) and in_file[known.shape] == in_journal[known.shape] == 1

        self._pair_equal(lambda each: each.shape, is_unique)

    def _candidates(self) -> list[_Candidate]:
        rows_by_point = defaultdict(list)
        for row in self.open_rows:
            for point in _rounded_points(self.records[row].instance):
                rows_by_point[point].append(row)
        candidates = []
        for key in self.open_keys.keys() & self.instances.keys():
            points = _rounded_points(self.instances[key])
            shared = Counter(row for point in points for row in rows_by_point.get(point, ()))
            best = shared.most_common(_MOST_CANDIDATES)
            strong = [(row, count) for row, count in best if 2 * count >= len(points)]
            counts = [count for _, count in strong]
            is_clear = len(counts) < 2 or counts[0] > counts[1]
            candidates += [_Candidate(count, row, key, is_clear) for row, count in strong]
        return candidates

    def _has_firm_id(self, known: RecordFingerprint) -> bool:
        return self.firm_ids and bool(known.id)

    def _has_points_of(self, row: int, key: int) -> bool:
        known = self.instances.get(key)
        read = self.records[row].instance
        if known is None or known.track not in (None, read.track):
            return False
        return not changed_points(read, known, READ_BACK_TOLERANCE).any()

    def _first_with_points_of(self, key: int, rows: Iterable[int]) -> int | None:
        for row in rows:
            if row in self.open_rows and self._has_points_of(row, key):
                return row
        return None

    def _nearest(self, instances: Sequence[Instance]) -> dict[int, int]:
        return nearest_pairs({row: self.records[row].instance for row in self.open_rows}, instances)


def _content(known: RecordFingerprint) -> int:
    """Return a checksum that duplicates share. Those with ids differ in text, but not in shape."""
    return known.shape if known.id else known.digest


def _rounded_points(instance: Instance) -> list[tuple[int, float, float]]:
    """Return the index, x and y of each point, in whole pixels since other programs round."""
    points = enumerate(np.rint(instance.points).tolist())
    return [(index, x, y) for index, (x, y) in points if not isnan(x)]


def _first_point(instance: Instance) -> bytes:
    return instance.points[instance.present][:1].round(1).tobytes()
