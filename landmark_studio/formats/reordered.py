"""A label source whose landmarks are shown in another order than its files have."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from landmark_studio.formats.source import Change, Plan, Rewrite, Source, StoredInstance
from landmark_studio.labels import Instances, Scheme
from landmark_studio.support.progress import Progress, silent


def in_order(source: Source, scheme: Scheme) -> Source:
    """`source` as seen in `scheme`, which has the same names. The files keep their order."""
    if isinstance(source, _Reordered):
        source = source.inner
    return source if scheme.names == source.scheme.names else _Reordered(source, scheme)  # type: ignore[return-value]


def file_order(source: Source) -> tuple[str, ...]:
    """The landmarks' names as the files have their points."""
    return (source.inner if isinstance(source, _Reordered) else source).scheme.names


class _Reordered:
    """Passes on whatever does not depend on the order of points."""

    def __init__(self, inner: Source, scheme: Scheme) -> None:
        self.inner, self.scheme = inner, scheme
        self._shown = np.array([inner.scheme.names.index(name) for name in scheme.names])
        self._stored = np.argsort(self._shown)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def read(self, image: str) -> Instances:
        return tuple(one.reordered(self._shown) for one in self.inner.read(image))

    def read_unplaced(self, image: str) -> Instances:
        return tuple(one.reordered(self._shown) for one in self.inner.read_unplaced(image))

    def read_stored(self, image: str) -> list[StoredInstance]:
        return [
            each._replace(instance=each.instance.reordered(self._shown))
            for each in self.inner.read_stored(image)
        ]

    def fit(self, change: Change) -> tuple[Change, list[str]]:
        fitted, sentences = self.inner.fit(_reordered(change, self._stored))
        return _reordered(fitted, self._shown), sentences

    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        return self.inner.plan([_reordered(change, self._stored) for change in changes], progress)

    def rewritten(self, rewrites: Sequence[Rewrite]) -> tuple[Source, list[list[int]]]:
        source, digests = self.inner.rewritten(rewrites)
        return in_order(source, self.scheme), digests


def _reordered(change: Change, order: np.ndarray) -> Change:
    edited = range(len(change.kept)) if change.edited is None else change.edited
    kept = tuple(
        one.reordered(order) if one and place in edited else one
        for place, one in enumerate(change.kept)
    )
    return replace(change, kept=kept, added=tuple(one.reordered(order) for one in change.added))
