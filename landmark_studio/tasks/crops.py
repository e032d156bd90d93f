"""Writing every labelled object as a registered crop, with its points."""

import io
import re
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import cv2

from landmark_studio.analysis.crops import MARGIN, SIZE, reference_shape, registered_crops
from landmark_studio.formats.point_table import PointWriter
from landmark_studio.formats.source import OpenOptions, Plan
from landmark_studio.formats.syntax.text import encoded
from landmark_studio.labels import Dataset, Instance, Points, Sample
from landmark_studio.media.listing import absolute
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.wording import readable
from landmark_studio.tasks.arguments import AnyPath, Openable, opened
from landmark_studio.workspace.outputs.guard import check_output, note_output, plan_output
from landmark_studio.workspace.remembered.output_records import CROPS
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
    force: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> Cropped:
    """Fill the new or empty folder `out` with a PNG for each object and a point table.

    The folder is a data set of its own. Its table also names the origin of each crop.
    With `force` the folder may hold files: earlier crops go, and a table there is replaced.
    """
    out, done = absolute(out), Cropped()
    with opened(dataset, options) as workspace:
        source = workspace.source
        _check_folder(out, Path(workspace.path), force)
        check_output(source, out / TABLE, force)
        source.require_images()
        labels = workspace.dataset(progress, done.skipped).labelled()
    reference = reference_shape(labels, size, margin)
    if not holds_files(out):
        _cut(labels, reference, size, out, done, progress)
        note_output(source, out, CROPS, out.iterdir())
        return done
    with TemporaryDirectory() as name:  # what is there stays until the new crops are complete
        folder = Path(name)
        _cut(labels, reference, size, folder, done, progress)
        copies = {out / crop.name: crop for crop in folder.glob("*.png")}
        plan = Plan({out / TABLE: (folder / TABLE).read_bytes()}, copies=copies)
        plan_output(source, out, CROPS, plan).write(progress, force=force)
    return done


def holds_files(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _cut(
    labels: Dataset, reference: Points, size: int, out: Path, done: Cropped, progress: Progress
) -> None:
    """Write the crops and their table into the empty folder `out`, and count them in `done`."""
    work = partial(_encoded_crops, reference, size)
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
                    origin = {"from_image": readable(sample.image), "from_instance": number}
                    writer.write_instance(path, 0, crop[1], **origin)
                    done.count += 1
    finally:
        if done.count:  # an interrupted run leaves a smaller set, not crops without points
            replace_file(out / TABLE, encoded(table.getvalue()))
    if not done.count:
        raise StudioError(done.skipped[0])


def _check_folder(out: Path, dataset: Path, force: bool) -> None:
    if out.is_file() or (holds_files(out) and not force):
        raise StudioError(
            f"{out}: is there already; crops go into a new or empty folder, unless --force"
        )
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
    # The table can name a crop only in UTF-8.
    stem = re.sub(r"[\udc80-\udcff]", "_", PurePosixPath(image).stem)
    stem = name = f"{stem}_{number}"
    if name.casefold() in taken:
        name = f"{stem}-{len(taken)}"
    taken.add(name.casefold())
    return f"{name}.png"
