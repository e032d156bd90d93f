"""Reading other labels as their own window shows them, which takes their journal."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.source import Source
from landmark_studio.labels import Instances
from landmark_studio.workspace.journal import Journal
from landmark_studio.workspace.workspace import Workspace


def as_shown(source: Source, *, with_edits: bool) -> Source:
    """Return the source in the scheme that its journal keeps, and perhaps with unsaved edits."""
    if Journal.file_for(source.root) is None:
        return source
    with Workspace.looking_at(cast(PatchingSource, source)) as copy:
        return cast(Source, ShownCopy(copy, with_edits))


class ShownCopy:
    """Stands in for a source that is only read, and forwards what the journal does not change."""

    def __init__(self, copy: Workspace, with_edits: bool) -> None:
        self._source = copy.source
        self.landmark_history = copy.landmark_history()
        self.edited: dict[str, Instances] = {}
        self._ids: dict[str, list[str | None]] = {}
        for image in copy.unsaved if with_edits else ():
            labels = copy.sample(image).instances
            self.edited[image] = tuple(replace(one, key=key) for key, one in enumerate(labels))
            keys = (one.key for one in copy.saved_instances(image))
            id_of = dict(zip(keys, copy.source.record_ids(image), strict=False))
            self._ids[image] = [id_of.get(one.key) for one in labels]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def read_with_confidences(self, image: str) -> tuple[Instances, NDArray[np.float64] | None]:
        if image in self.edited:
            return self.edited[image], None
        return self._source.read_with_confidences(image)

    def record_ids(self, image: str) -> list[str | None]:
        return self._ids[image] if image in self._ids else self._source.record_ids(image)
