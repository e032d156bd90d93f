"""Training a model on a data set."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from landmark_studio import locate
from landmark_studio.assist.adopted_settings import adopted_settings
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels.derive import select_points
from landmark_studio.media.patterns import images_like
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, PathOrWorkspace, as_workspace
from landmark_studio.workspace.outputs.guard import check_output, write_output
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS


def train(
    dataset: PathOrWorkspace,
    out: AnyPath | None = None,
    settings: locate.Settings | None = None,
    *,
    points: str | None = None,
    exclude: Iterable[str] = (),
    force: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> locate.Model:
    """Train a model on a data set's labels, including their unsaved edits.

    Proposals are not learned from, nor are the images that the user has excluded.

    Args:
        dataset: The path of a labelled data set, or an open `Workspace`.
        out: The model file to write. Without it the model is only returned.
        settings: The landmarker's settings. They default to those adopted for the data set.
        points: The landmarks to learn, if not all: names of landmarks or groups with commas
            between them, or the name of a built-in scheme such as "paper-4".
        exclude: The names of further images to leave out, in which `*` and `?` are wild.
        force: Whether `out` may replace a file that is not an earlier, untouched output.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.

    Returns:
        The model. Its `skipped` has a message for each label file or image that was unreadable.
    """
    with as_workspace(dataset, options) as workspace:
        source = workspace.source
        if out is not None:
            check_output(source, Path(out), force)
        chosen_points = select_points(source.scheme, points)
        problems: list[str] = []
        labels = chosen_points.dataset(workspace.training_set(progress, problems))
        settings = settings or adopted_settings(workspace)
    source.require_images()

    left_out = images_like([sample.image for sample in labels.samples], exclude)
    samples = [sample for sample in labels.samples if sample.image not in left_out]
    if not samples:
        no_labels = f"{source.root}: has no labels to train on; an object needs two points or more"
        raise StudioError(problems[0] if problems else no_labels)

    model = locate.train(replace(labels, samples=samples), settings, progress)
    if out is not None:
        write_model(source, model, Path(out), force)
    return replace(model, skipped=(*problems, *model.skipped))


def write_model(source: Source, model: locate.Model, out: Path, force: bool = False) -> None:
    """Save a model to `out`, with the checks that protect other files from every output.

    Unlike `Model.save`, this never overwrites a file of the data set `source`, and needs `force`
    to replace a file that is not an earlier, untouched output.
    """
    with TemporaryDirectory() as folder:
        file = Path(folder, "model")
        model.save(file)
        write_output(source, out, file.read_bytes(), force)
