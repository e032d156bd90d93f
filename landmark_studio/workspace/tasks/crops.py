"""Writing every labelled object as a registered crop, with its points."""

import io
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

import cv2

from landmark_studio.analysis.crops import MARGIN, SIZE, reference_shape, registered_crops
from landmark_studio.analysis.parallel import parallel_map
from landmark_studio.errors import StudioError
from landmark_studio.formats import replace_file
from landmark_studio.formats.point_table import PointWriter
from landmark_studio.formats.source import OpenOptions
from landmark_studio.formats.text import encoded
from landmark_studio.labels import Instance, Points, Sample
from landmark_studio.progress import Progress, silent
from landmark_studio.workspace.tasks.common import AnyPath, Openable, check_output, opened
from landmark_studio.workspace.workspace import ASSUMED

TABLE = "landmarks.csv"


@dataclass
class Cropped:
    count: int = 0
    skipped: list[str] = field(default_factory=list)  # a message for each


def export_crops(
    dataset: Openable,
    out: AnyPath,
    size: int = SIZE,
    margin: float = MARGIN,
    *,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> Cropped:
    """Fill the new or empty folder `out` with a PNG for each object and a point table.

    The folder is a data set of its own. Its table also names the origin of each crop.
    """
    out, done = Path(out).absolute(), Cropped()
    with opened(dataset, options) as workspace:
        _check_folder(out, Path(workspace.path))
        check_output(workspace.source, out / TABLE)
        workspace.source.require_images()
        labels = workspace.dataset(progress, done.skipped).labelled()
    work = partial(_encoded_crops, reference_shape(labels, size, margin), size)
    table, taken = io.StringIO(), set[str]()
    writer = PointWriter(table, out, labels.scheme, ["from_image", "from_instance"])
    try:
        with closing(parallel_map(work, labels.samples, "Cropping", progress)) as results:
            for sample, crops in zip(labels.samples, results, strict=True):
                for number, crop in enumerate(crops):
                    if isinstance(crop, str):
                        done.skipped.append(crop)
                        continue
                    path = out / _free_name(sample.image, number, taken)
                    replace_file(path, crop[0])
                    origin = {"from_image": sample.image, "from_instance": number}
                    writer.write_instance(path, 0, crop[1], **origin)
                    done.count += 1
    finally:
        if done.count:  # an interrupted run leaves a smaller set, not crops without points
            replace_file(out / TABLE, encoded(table.getvalue()))
    if not done.count:
        raise StudioError(done.skipped[0])
    return done


def _check_folder(out: Path, dataset: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise StudioError(f"{out}: is there already; crops go into a new or empty folder")
    if out.resolve().is_relative_to(dataset.resolve()):
        raise StudioError(f"{out}: lies inside the data set, which the crops would become part of")


def _encoded_crops(
    reference: Points, size: int, sample: Sample
) -> list[tuple[bytes, Instance] | str]:
    """For each instance its PNG and points, or why it has none."""
    try:
        pixels = sample.load()
    except StudioError as error:
        return [str(error)]
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return [
        (cv2.imencode(".png", crop[0])[1].tobytes(), crop[1])
        if crop
        else f"{sample.image}, instance {number}: has too few points to register"
        for number, crop in enumerate(registered_crops(pixels, sample.instances, reference, size))
    ]


def _free_name(image: str, number: int, taken: set[str]) -> str:
    """Images of different folders may share a name, and some systems ignore letter case."""
    stem = name = f"{PurePosixPath(image).stem}_{number}"
    if name.casefold() in taken:
        name = f"{stem}-{len(taken)}"
    taken.add(name.casefold())
    return f"{name}.png"
