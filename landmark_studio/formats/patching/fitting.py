"""Fitting an edit to a format: rounding its coordinates, and dropping what cannot be held."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.interface import LabelFormat
from landmark_studio.formats.record import Record
from landmark_studio.formats.source import Change
from landmark_studio.labels import Instance, Instances, Specimen, State
from landmark_studio.labels.specimen import FIELD_TITLES, UNSTATED
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted

# A smaller move, in pixels, is the rounding of a table, and leaves the file's digits alone.
_SMALLEST_MOVE = 1e-6

_LOST_STATES = {
    State.MISSING: "a missing point",
    State.OCCLUDED: "that a point is occluded",
    State.VISIBLE: "this point as visible on its own",
}


def fit_change(
    source: LabelFormat, change: Change, records: list[Record]
) -> tuple[Change, list[str]]:
    """Do the work of `Source.fit`, given the records that the image has now."""
    if not (change.added or any(change.kept)):
        return change, []
    fitter = _ChangeFitter(source, change.image, records)
    fitted = replace(change, kept=fitter.fit_kept(change))
    fitted = replace(fitted, added=fitter.fit_added(fitted))
    losses = dict.fromkeys(fitter.losses)
    return fitted, [f"The {source.title} format cannot hold {loss}." for loss in losses]


def with_spare_tracks(instances: Instances, spare_tracks: Sequence[str]) -> Instances:
    """Give each instance without a track the next of the spare ones, while they last."""
    unused = iter(spare_tracks)
    return tuple(
        instance if instance.track else replace(instance, track=next(unused, None))
        for instance in instances
    )


class _ChangeFitter:
    """Fits the instances of one image, and collects in `losses` a phrase on each thing lost."""

    def __init__(self, source: LabelFormat, image: str, records: list[Record]) -> None:
        self._source = source
        self._image = image
        self._records = records
        self._coordinate_frame = source.frame(image)
        self.losses: list[str] = []

    def fit_kept(self, change: Change) -> tuple[Instance | None, ...]:
        kept = list(change.kept)
        for place in change.edited_places:
            instance = kept[place]
            if instance:
                record = self._records[place] if place < len(self._records) else None
                kept[place] = self._fit_instance(instance, record)
        return tuple(kept)

    def fit_added(self, change: Change) -> Instances:
        """Fit the added instances of a change whose kept ones have been fitted."""
        fitted = (self._fit_instance(instance, None) for instance in change.added)
        added = tuple(filter(None, fitted))
        if not added:
            return ()
        capacity = self._source.capacity(self._image)
        if capacity is not None:
            room = max(capacity - sum(map(bool, change.kept)), 0)
            if len(added) > room:
                self.losses.append(f"more than {counted(capacity, 'instance')} in an image")
                added = added[:room]
        if not added:
            return ()
        added = self._source.assign_tracks(replace(change, added=added), self._records, self.losses)
        return self._without_repeats(added, change) if self._source.has_unique_tracks else added

    def _without_repeats(self, added: Instances, change: Change) -> Instances:
        """Leave out the instances of individuals that the image has already."""
        taken = {instance.track for instance in change.kept if instance}
        unique = []
        for instance in added:
            if instance.track and instance.track in taken:
                self.losses.append(f"{instance.track}, who is in the image already")
            else:
                taken.add(instance.track)
                unique.append(instance)
        return tuple(unique)

    def _fit_specimen(self, new: Specimen, record: Record | None) -> Specimen:
        if record is None:
            return new if self._source.holds_specimens else UNSTATED
        old = record.values.specimen
        fitted = self._source.storable_specimen(self._image, old, new.over(old))
        self.losses += [
            f"another {FIELD_TITLES[field]} for this specimen"
            for field in new.edited_fields(fitted)
        ]
        return fitted

    def _fit_instance(self, new: Instance, record: Record | None) -> Instance | None:
        """Return `new` as it will be read back, or None if the file cannot have it at all."""
        source = self._source
        if len(new) != len(source.scheme):
            raise StudioError(f"{source.path}: has {len(source.scheme)} points, not {len(new)}")
        old = self._coordinate_frame.instance_of(record) if record else Instance.empty(len(new))
        specimen = self._fit_specimen(new.specimen, record)
        if specimen != new.specimen:
            new = replace(new, specimen=specimen)
        if record and new.track != old.track and not source.changes_tracks:
            new = replace(new, track=old.track)
        if record and new == old:
            return new

        moved = _moved_coordinates(old, new)
        style = source.style_of(record) if record else source.style
        values = self._coordinate_frame.to_file(new.points)
        values[moved] = [round(value, style.decimals) for value in values[moved].tolist()]
        points = np.where(moved, self._coordinate_frame.from_file(values), old.points)

        states = source.storable_states(old, new, record)
        for state in np.unique(new.states[states != new.states]):
            self.losses.append(_LOST_STATES[State(int(state))])

        refused = moved.any(axis=1) & source.out_of_range(self._image, values)
        if refused.any():
            self.losses.append(source.range_rule)
            points[refused] = old.points[refused]
            states[refused] = old.states[refused]

        fitted = Instance.of(points, states, new.authors, new.key, new.track, specimen)
        if record is None and not source.holds_missing and not fitted.present.all():
            self.losses.append("an incomplete shape")
            return None
        if fitted.present.any():
            return fitted
        may_be_empty = source.holds_empty_record(record) if record else source.holds_empty
        return fitted if may_be_empty else None


def _moved_coordinates(old: Instance, new: Instance) -> NDArray[np.bool_]:
    """Return an (n, 2) mask of the coordinates that have moved or are newly placed."""
    is_same = np.abs(new.points - old.points) < _SMALLEST_MOVE
    return new.present[:, None] & ~is_same
