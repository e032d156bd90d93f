"""Training a model on a data set."""

from dataclasses import replace
from pathlib import Path

from landmark_studio import locate
from landmark_studio.errors import StudioError
from landmark_studio.formats.source import OpenOptions
from landmark_studio.labels.derive import select_points
from landmark_studio.progress import Progress, silent
from landmark_studio.workspace.tasks.common import AnyPath, Openable, check_output, opened
from landmark_studio.workspace.workspace import ASSUMED


def train(
    dataset: Openable,
    out: AnyPath | None = None,
    settings: locate.Settings | None = None,
    *,
    points: str | None = None,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> locate.Model:
    """Train on the confirmed labels of the images that are not excluded, and save to `out`.

    `points` chooses landmarks, as `select_points` takes them. The model's `skipped` tells
    which label files and images could not be read.
    """
    with opened(dataset, options) as workspace:
        source, problems = workspace.source, list[str]()
        if out is not None:
            check_output(source, Path(out))
        chosen = select_points(source.scheme, points)
        labels = chosen.dataset(workspace.training_set(progress, problems))
    source.require_images()
    if not labels.samples:
        raise StudioError(problems[0] if problems else f"{source.root}: has no labels to train on")
    model = locate.train(labels, settings or locate.Settings(), progress)
    if out is not None:
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        model.save(Path(out))
    return replace(model, skipped=(*problems, *model.skipped))
