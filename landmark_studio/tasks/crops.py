"""Cutting out every labelled object in the pose of the mean shape, with its points."""

import io
import re
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from landmark_studio.analysis.crops import (
    DEFAULT_CROP_MARGIN,
    DEFAULT_CROP_SIZE,
    has_both_hands,
    reference_shape,
    registered_crops,
)
from landmark_studio.formats.point_table import PointWriter
from landmark_studio.formats.source import OpenOptions, Original, Plan
from landmark_studio.formats.syntax.text import encoded
from landmark_studio.labels import Dataset, Instance, Points, Sample
from landmark_studio.media.encoding import encode_image
from landmark_studio.media.listing import absolute
from landmark_studio.media.video.names import short_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.wording import printable
from landmark_studio.tasks.arguments import AnyPath, PathOrWorkspace, as_workspace
from landmark_studio.workspace.outputs.guard import check_output, note_output, plan_output
from landmark_studio.workspace.remembered.output_records import CROPS
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS

TABLE = "landmarks.csv"  # the name of the crops' point table
_UNDECODABLE_BYTE = re.compile(r"[\udc80-\udcff]")  # how Python keeps one in a file name


@dataclass
class CropReport:
    """What `export_crops` has written."""

    count: int = 0  # of crops
    skipped: list[str] = field(default_factory=list)  # a message for each file or object left out


class _Crop(NamedTuple):
    number: int  # of the instance in its original image
    png: bytes
    instance: Instance  # in the crop's own image coordinates


class _ImageCrops(NamedTuple):
    crops: list[_Crop]
    problems: list[str]


def export_crops(
    dataset: PathOrWorkspace,
    out: AnyPath,
    size: int = DEFAULT_CROP_SIZE,
    margin: float = DEFAULT_CROP_MARGIN,
    *,
    force: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> CropReport:
    """Write a square PNG of each labelled object, turned and scaled to match the mean shape.

    A point table goes with the crops, so the folder is a data set of its own. The table also
    names the image and instance that each crop came from.

    Args:
        dataset: The path of a data set, or an open `Workspace`.
        out: A new or empty folder outside the data set.
        size: The side of a crop, in pixels.
        margin: The room on each side of the mean shape, as a fraction of its extent.
        force: Whether `out` may hold files. Earlier crops then go, and their table is replaced.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.

    Returns:
        The number of crops, and a message for each file or object that was left out.
    """
    out = absolute(out)
    report = CropReport()
    with as_workspace(dataset, options) as workspace:
        source = workspace.source
        _check_folder(out, Path(workspace.path), force)
        check_output(source, out / TABLE, force)
        source.require_images()
        labels = workspace.dataset(progress, report.skipped).labelled()
    mean_shape = reference_shape(labels, size, margin)

    if not holds_files(out):
        _write_crops(labels, mean_shape, size, out, report, progress)
        note_output(source, out, CROPS, out.iterdir())
        return report
    with TemporaryDirectory() as name:  # what is in `out` stays until the new crops are complete
        scratch = Path(name)
        _write_crops(labels, mean_shape, size, scratch, report, progress)
        copies: dict[Path, Original] = {out / crop.name: crop for crop in scratch.glob("*.png")}
        plan = Plan({out / TABLE: (scratch / TABLE).read_bytes()}, copies=copies)
        plan_output(source, out, CROPS, plan).write(progress, force=force)
    return report


def holds_files(folder: Path) -> bool:
    """Whether this is a folder with anything in it."""
    return folder.is_dir() and any(folder.iterdir())


def _check_folder(out: Path, dataset: Path, force: bool) -> None:
    if out.is_file() or (holds_files(out) and not force):
        raise StudioError(
            f"{out}: is there already; crops go into a new or empty folder, unless --force"
        )
    if out.resolve().is_relative_to(dataset.resolve()):
        raise StudioError(f"{out}: lies inside the data set, which the crops would become part of")


def _write_crops(
    labels: Dataset,
    mean_shape: Points,
    size: int,
    out: Path,
    report: CropReport,
    progress: Progress,
) -> None:
    """Write the crops and their table into the empty folder `out`, and count them in `report`."""
    table = io.StringIO()
    writer = PointWriter(table, out, labels.scheme, ["from_image", "from_instance"])
    used_names: set[str] = set()
    crop_image = partial(_crop_image, mean_shape, size, has_both_hands(labels))
    try:
        with closing(parallel_map(crop_image, labels.samples, "Cropping", progress)) as results:
            for sample, (crops, problems) in zip(labels.samples, results, strict=True):
                report.skipped += problems
                image = printable(sample.image)
                for crop in crops:
                    path = out / _claim_name(sample.image, crop.number, used_names)
                    replace_file(path, crop.png)
                    writer.write_instance(
                        path, 0, crop.instance, from_image=image, from_instance=crop.number
                    )
                    report.count += 1
    finally:
        if report.count:  # an interrupted run leaves a smaller set, not crops without points
            replace_file(out / TABLE, encoded(table.getvalue()))
    if not report.count:
        raise StudioError(report.skipped[0])


def _crop_image(mean_shape: Points, size: int, may_mirror: bool, sample: Sample) -> _ImageCrops:
    """Cut out and encode the objects of one image."""
    try:
        pixels = sample.load()
    except StudioError as error:
        return _ImageCrops([], [str(error)])
    crops = []
    problems = []
    registered = registered_crops(pixels, sample.instances, mean_shape, size, may_mirror)
    for number, crop in enumerate(registered):
        if crop is None:
            problems.append(f"{sample.image}, instance {number}: has too few points to register")
            continue
        crops.append(_Crop(number, encode_image(crop.pixels), crop.instance))
    return _ImageCrops(crops, problems)


def _claim_name(image: str, number: int, used_names: set[str]) -> str:
    """Choose a crop's file name, and add it to `used_names`."""
    # The table can name a crop only in UTF-8.
    image_stem = _UNDECODABLE_BYTE.sub("_", short_name(image))
    name = f"{image_stem}_{number}"
    # Images of different folders may share a name, and some systems ignore letter case.
    if name.casefold() in used_names:
        name = f"{name}-{len(used_names)}"
    used_names.add(name.casefold())
    return f"{name}.png"
