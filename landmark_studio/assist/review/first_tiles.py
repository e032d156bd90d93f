"""The first labels of a set, which the contact sheet shows until an audit has read them all."""

from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.audit.alignment import mean_shape
from landmark_studio.labels import Instance, Points
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.workspace.workspace import Workspace

MOST_INSTANCES = 200  # a few screens of tiles


class FirstTiles(NamedTuple):
    """Has those fields of an `Audit` that place tiles, with a row for each instance."""

    images: list[str]
    keys: list[int]
    point_scores: NDArray[np.float64]  # 0 for each point that is present, and else NaN
    mean: Points


def first_tiles(workspace: Workspace, progress: Progress = silent) -> FirstTiles:
    """Read the first labelled images. Broken ones are left for the audit to report."""
    labelled = list(islice(filter(workspace.has_labels, workspace.images), MOST_INSTANCES))
    rows: list[tuple[str, Instance]] = []
    for image in with_progress(labelled, "Reading labels", progress):
        with suppress(StudioError):
            rows += [(image, instance) for instance in workspace.sample(image).instances]
        if len(rows) >= MOST_INSTANCES:
            break
    scheme = workspace.scheme
    shapes = np.reshape([instance.points for _, instance in rows], (len(rows), len(scheme), 2))
    return FirstTiles(
        [image for image, _ in rows],
        [instance.key for _, instance in rows],
        np.where(np.isfinite(shapes[..., 0]), 0, np.nan),
        mean_shape(scheme, shapes) if rows else np.full((len(scheme), 2), np.nan),
    )
