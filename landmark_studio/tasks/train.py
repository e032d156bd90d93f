"""Training a model on a data set."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from landmark_studio import locate
from landmark_studio.analysis.grouping import images_like
from landmark_studio.assist.settings import adopted_settings
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels.derive import select_points
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, Openable, opened
from landmark_studio.workspace.outputs.guard import check_output, write_output
from landmark_studio.workspace.workspace import ASSUMED


def train(
    dataset: Openable,
    out: AnyPath | None = None,
    settings: locate.Settings | None = None,
    *,
    points: str | None = None,
    exclude: Iterable[str] = (),
    force: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> locate.Model:
    """Train on the confirmed labels of the images that are not excluded, and save to `out`.

    `settings` default to the data set's own. `points` chooses landmarks, as `select_points` takes
    them, and `exclude` holds patterns of further images to leave out. The model's `skipped` tells
    which label files and images could not be read.
    """
    with opened(dataset, options) as workspace:
        source, problems = workspace.source, list[str]()
        if out is not None:
            check_output(source, Path(out), force)
        chosen = select_points(source.scheme, points)
        labels = chosen.dataset(workspace.training_set(progress, problems))
        settings = settings or adopted_settings(workspace)
    source.require_images()
    left_out = images_like([sample.image for sample in labels.samples], exclude)
    labels = replace(labels, samples=[s for s in labels.samples if s.image not in left_out])
    if not labels.samples:
        nothing = f"{source.root}: has no labels to train on; an object needs two points or more"
        raise StudioError(problems[0] if problems else nothing)
    model = locate.train(labels, settings, progress)
    if out is not None:
        write_model(source, model, Path(out), force)
    return replace(model, skipped=(*problems, *model.skipped))


def write_model(source: Source, model: locate.Model, out: Path, force: bool = False) -> None:
    """As `Model.save`, but with the care for other files that every output takes."""
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        write_output(source, out, Path(folder, "model").read_bytes(), force)
