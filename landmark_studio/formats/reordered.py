"""Showing a source's landmarks in another order than its files have."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.source import (
    Change,
    Plan,
    PredictedTracks,
    Rewrite,
    Source,
    StoredInstance,
)
from landmark_studio.labels import Instances, Scheme
from landmark_studio.support.progress import Progress, silent


def in_order(source: Source, scheme: Scheme) -> Source:
    """Return `source` with its points in the order of `scheme`, which has all its names.

    The files keep their own order. The landmarks that they lack are missing, and are not saved.
    """
    source = as_in_files(source)
    if scheme.names == source.scheme.names:
        return source
    return cast(Source, _ReorderedSource(source, scheme))


def file_order(source: Source) -> tuple[str, ...]:
    """Return the landmarks' names in the order in which the files have their points."""
    return as_in_files(source).scheme.names


def waiting_landmarks(source: Source) -> list[str]:
    """Return the names of the landmarks that are shown, though the files do not have them yet."""
    in_files = set(file_order(source))
    return [name for name in source.scheme.names if name not in in_files]


def as_in_files(source: Source) -> Source:
    """Return the source with just the landmarks of its files, in their order."""
    return source.wrapped if isinstance(source, _ReorderedSource) else source


class _ReorderedSource:
    """Stands in for a source: it reorders the points that pass, and forwards everything else."""

    def __init__(self, wrapped: Source, scheme: Scheme) -> None:
        self.wrapped = wrapped
        self.scheme = scheme
        in_files = {name: index for index, name in enumerate(wrapped.scheme.names)}
        self._to_shown = np.array([in_files.get(name, -1) for name in scheme.names])
        self._to_file = np.array([scheme.names.index(name) for name in in_files])

    def __getattr__(self, name: str) -> Any:
        return getattr(self.wrapped, name)

    def read(self, image: str) -> Instances:
        return _reordered(self.wrapped.read(image), self._to_shown)

    def read_unplaced(self, image: str) -> Instances:
        return _reordered(self.wrapped.read_unplaced(image), self._to_shown)

    def read_with_confidences(self, image: str) -> tuple[Instances, NDArray[np.float64] | None]:
        instances, confidences = self.wrapped.read_with_confidences(image)
        if confidences is not None:
            confidences = confidences[:, self._to_shown]
        return _reordered(instances, self._to_shown), confidences

    def read_stored(self, image: str) -> list[StoredInstance]:
        return [
            stored._replace(instance=stored.instance.reordered(self._to_shown))
            for stored in self.wrapped.read_stored(image)
        ]

    def fit(self, change: Change) -> tuple[Change, list[str]]:
        fitted, sentences = self.wrapped.fit(_reordered_change(change, self._to_file))
        return _reordered_change(fitted, self._to_shown), sentences

    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        in_file_order = [_reordered_change(change, self._to_file) for change in changes]
        return self.wrapped.plan(in_file_order, progress)

    def with_predicted_tracks(self, tracks: PredictedTracks) -> Source:
        return in_order(self.wrapped.with_predicted_tracks(tracks), self.scheme)

    def rewritten(self, rewrites: Sequence[Rewrite]) -> tuple[Source, list[list[int]]]:
        source, digests = self.wrapped.rewritten(rewrites)
        return in_order(source, self.scheme), digests


def _reordered(instances: Instances, order: NDArray[np.integer]) -> Instances:
    return tuple(instance.reordered(order) for instance in instances)


def _reordered_change(change: Change, order: NDArray[np.integer]) -> Change:
    """The points of unedited instances are never looked at, so those are left as they are."""
    edited = change.edited_places
    kept = tuple(
        instance.reordered(order) if instance and place in edited else instance
        for place, instance in enumerate(change.kept)
    )
    return replace(change, kept=kept, added=_reordered(change.added, order))
