"""Which labels a model learns from, in the window and by command alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from landmark_studio.labels import Dataset, Sample
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import spread
from landmark_studio.workspace.options import MarkKind

if TYPE_CHECKING:
    from landmark_studio.workspace.workspace import Workspace


def training_set(
    workspace: Workspace,
    progress: Progress = silent,
    problems: list[str] | None = None,
    *,
    most: int | None = None,
) -> Dataset:
    """The images that have an object with two confirmed points, and are not excluded.

    With `most`, only an even spread of that many labelled images is read. Broken label files
    are left out, and told in `problems`.
    """
    excluded = workspace.marks(MarkKind.EXCLUDED)
    images: Sequence[str] = [
        image for image in workspace.images if image not in excluded and workspace.has_labels(image)
    ]
    if not images:
        return Dataset(workspace.scheme, [])
    if most is not None:
        images = spread(images, most)
    samples = workspace.dataset(progress, problems, only=images).samples
    return Dataset(workspace.scheme, [sample for sample in samples if _has_shape(sample)])


def _has_shape(sample: Sample) -> bool:
    return any(instance.present.sum() > 1 for instance in sample.instances)
