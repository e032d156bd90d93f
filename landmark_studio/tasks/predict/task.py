"""The `predict` function: from a set's images to a finished point table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from landmark_studio.assist.model_landmarks import with_present_names
from landmark_studio.formats.point_table import frame_column
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels.landmark_map import LandmarkMap
from landmark_studio.locate import Model, starter_model
from landmark_studio.support.directories import cache_directory, hashed_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of, remove_file
from landmark_studio.support.locks import try_lock
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.tasks.arguments import (
    AnyPath,
    PathOrWorkspace,
    as_workspace,
    requested_images,
)
from landmark_studio.tasks.predict.partial_table import PartialTable, PredictReport
from landmark_studio.tasks.predict.predictions import Part, parts_of
from landmark_studio.tasks.predict.track_names import named_labels, write_named
from landmark_studio.workspace.outputs.guard import check_output, move_to_output
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS


def predict(
    dataset: PathOrWorkspace,
    out: AnyPath,
    model: Model | AnyPath | None = None,
    method: str | None = None,
    *,
    tracking: bool = True,
    scheduler: str | None = None,
    force: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> PredictReport:
    """Find the landmarks in every image, on all cores, and write them to a point table.

    The model also starts from each box that the label files have without points. The labels are
    not changed; `apply` brings the table into them. Each point has a `confidence` from 0 to 1.
    Hidden points are missing or occluded, as in the model's labels, if the set can hold that.

    In a video, objects are followed from frame to frame, which is quicker than finding them in
    each. The table then has the columns `frame` and `track`. A track has the name of the
    labelled individual that it passes through, or else a number from 1.

    Rows go to OUT.partial, which becomes `out` at the end. After an interruption the same call
    goes on from there, provided that the model and the images done so far are unchanged.

    Args:
        dataset: The path of a data set, a folder of images or one image, or an open `Workspace`.
        out: The point table to write.
        model: A trained model, or the path of its file. The default is the starter face model.
        method: One of `model.methods`, such as "troll". The default is the most accurate.
        tracking: Whether to follow objects in a video. If not, each frame is taken as a still.
        scheduler: The address of a Dask cluster to run on.
        force: Whether `out` may replace a file that is not an earlier, untouched output.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.

    Returns:
        How many objects were found, and which images had none or could not be read.
    """
    out = Path(out).absolute()
    with as_workspace(dataset, options) as workspace:
        source = workspace.source
        images = requested_images(dataset, source)
        labels = named_labels(workspace, images) if tracking else {}
        check_output(source, out, force)
        source.require_images()
        model = (
            starter_model() if model is None else with_present_names(_loaded(model, out), workspace)
        )
    method = method or model.default_method
    if method not in model.methods:
        raise StudioError(f"The model has no method {method!r}; use {', '.join(model.methods)}")

    with _locked(out):
        parts = parts_of(images) if tracking else [Part(range(len(images)), False)]
        columns = _extra_columns(source, images, progress) + frame_column(images)
        if any(part.is_video for part in parts):
            columns.append("track")
        table = PartialTable(source, images, out, model, method, columns)
        table.complete(parts, scheduler, progress)
        finished = table.path
        if labels and "track" in columns:
            finished = out.with_name(f"{out.name}.named.partial")
            write_named(
                table.path, finished, labels, LandmarkMap.between(table.scheme, source.scheme)
            )
        move_to_output(source, out, finished, force)
        table.path.unlink(missing_ok=True)
        remove_file(table.checkpoint_file)
    return table.report


def _loaded(model: Model | AnyPath, out: Path) -> Model:
    if isinstance(model, Model):
        return model
    if os.path.realpath(model) == os.path.realpath(out):
        raise StudioError(f"{out}: is the model; choose another name for the output")
    return Model.load(Path(model))


def _extra_columns(source: Source, images: Sequence[str], progress: Progress) -> list[str]:
    """Name the columns that follow the usual ones of a point table."""
    for image in with_progress(images, "Checking orientations", progress):
        if source.reference(image).ignores_a_turn():
            return ["source", "confidence", "exif"]  # so that a reader turns the images alike
    return ["source", "confidence"]


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """Keep other runs from writing `out`, and turn a system error into a message about it."""
    lock = try_lock(cache_directory() / f"predict-{hashed_name(out)}.lock")
    if lock is None:
        raise StudioError(f"{out}: another run is writing it")
    try:
        with closing(lock):
            yield
    except OSError as error:
        raise StudioError(f"{out}: cannot be written: {cause_of(error)}") from error
