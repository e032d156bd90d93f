"""Finding the landmarks of every image, into a point table that grows as the work goes on."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TextIO

from landmark_studio.formats.point_table import PointWriter
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels import Instance
from landmark_studio.locate import Model, starter_model
from landmark_studio.media.reference import ImageReference
from landmark_studio.support.directories import cache_directory, name_for
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of, remove_file, replace_file, stamp
from landmark_studio.support.locks import try_lock
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent, tracked
from landmark_studio.tasks.arguments import AnyPath, Openable, images_meant, opened
from landmark_studio.workspace.outputs.guard import check_output, move_to_output
from landmark_studio.workspace.workspace import ASSUMED

VERSION = 1
CHECKPOINT = 1.0  # seconds of work that an interruption may cost


@dataclass
class Predicted:
    images: int = 0
    instances: int = 0
    missed: list[str] = field(default_factory=list)  # images in which nothing was found
    unreadable: list[str] = field(default_factory=list)  # a message for each
    resumed: int = 0  # images that an interrupted run had done


def predict(
    dataset: Openable,
    out: AnyPath,
    model: Model | AnyPath | None = None,
    method: str | None = None,
    *,
    scheduler: str | None = None,
    force: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> Predicted:
    """Write what `model`, or else the starter model, finds. Uses all cores, or a Dask cluster.

    Rows go to OUT.partial, which becomes `out` at the end. The same call takes up an
    interrupted one, provided that the model and the images done so far are unchanged.
    """
    out = Path(out).absolute()
    with opened(dataset, options) as workspace:
        source = workspace.source
    check_output(source, out, force)
    source.require_images()
    if not isinstance(model, Model):
        if model is not None and os.path.realpath(model) == os.path.realpath(out):
            raise StudioError(f"{out}: is the model; choose another name for the output")
        model = starter_model() if model is None else Model.load(Path(model))
    method = method or model.default_method
    if method not in model.methods:
        raise StudioError(f"The model has no method {method!r}; use {', '.join(model.methods)}")
    with _alone(out):
        images = images_meant(dataset, source)
        run = _Run(source, images, out, model, method, _columns(source, images, progress))
        run.finish(scheduler, progress)
        move_to_output(source, out, run.partial, force)
        remove_file(run.checkpoint)
    return run.tally


class _Run:
    """A checkpoint in the cache says how much of the partial table is good."""

    def __init__(
        self,
        source: Source,
        images: Sequence[str],
        out: Path,
        model: Model,
        method: str,
        columns: Sequence[str],
    ) -> None:
        import joblib

        self.source, self.out, self.model, self.method = source, out, model, method
        self.images, self.columns = images, columns
        self.partial = out.with_name(f"{out.name}.partial")
        self.checkpoint = cache_directory() / f"predict-{name_for(out)}.json"
        parts = [getattr(model, each.name) for each in fields(model) if each.name != "skipped"]
        self.inputs = sha256(f"{joblib.hash(parts)} {method} {source.exif} {columns}".encode())
        self.tally, self.size = Predicted(), 0
        self._resume()

    def finish(self, scheduler: str | None, progress: Progress) -> None:
        images = self.images[self.tally.images :]
        references = [self.source.reference(image) for image in images]
        work = partial(_locate, self.model, self.method)
        self.out.parent.mkdir(parents=True, exist_ok=True)
        with (
            self.partial.open("a", encoding="utf-8", errors="surrogateescape", newline="") as file,
            closing(
                parallel_map(work, references, "Predicting", progress, scheduler=scheduler)
            ) as found,
        ):
            file.truncate(self.size)
            writer = PointWriter(
                file, self.out.parent, self.model.scheme, self.columns, not self.size
            )
            due = 0.0
            for image, outcome in zip(images, found, strict=True):
                self._write(writer, image, outcome)
                if time.monotonic() > due or self.tally.images == len(self.images):
                    self._keep(file)
                    due = time.monotonic() + CHECKPOINT
        if self.tally.images and len(self.tally.unreadable) == self.tally.images:
            remove_file(self.checkpoint)
            remove_file(self.partial)
            raise StudioError(self.tally.unreadable[0])

    def _write(self, writer: PointWriter, image: str, outcome: Sequence[Instance] | str) -> None:
        if isinstance(outcome, str):
            self.tally.unreadable.append(outcome)
        elif not outcome:
            self.tally.missed.append(image)
        else:
            cells = {"source": "model"}
            if "exif" in self.columns:
                cells["exif"] = self.source.reference(image).exif_word()
            for number, instance in enumerate(outcome):
                writer.write_instance(self.source.image_path(image), number, instance, **cells)
            self.tally.instances += len(outcome)
        self.tally.images += 1
        self.inputs.update(self._identity(image))

    def _identity(self, image: str) -> bytes:
        path = self.source.image_path(image)
        return ascii((str(path), stamp(path))).encode()

    def _keep(self, file: TextIO) -> None:
        file.flush()
        os.fsync(file.fileno())
        size, inputs = os.fstat(file.fileno()).st_size, self.inputs.hexdigest()
        record = {"version": VERSION, "size": size, "inputs": inputs, "tally": vars(self.tally)}
        replace_file(self.checkpoint, json.dumps(record).encode())

    def _resume(self) -> None:
        if not (self.checkpoint.exists() and self.partial.exists()):
            return
        record, inputs = json.loads(self.checkpoint.read_bytes()), self.inputs.copy()
        if record["version"] == VERSION and record["size"] <= self.partial.stat().st_size:
            tally = Predicted(**record["tally"])
            for image in self.images[: tally.images]:
                inputs.update(self._identity(image))
            if inputs.hexdigest() == record["inputs"]:
                tally.resumed = tally.images
                self.tally, self.size, self.inputs = tally, record["size"], inputs
                return
        remove_file(self.checkpoint)


def _columns(source: Source, images: Sequence[str], progress: Progress) -> list[str]:
    """The further columns. A reader of the table must turn images as the set does."""
    references = map(source.reference, tracked(images, "Checking orientations", progress))
    return ["source", *["exif"] * any(reference.ignores_a_turn() for reference in references)]


def _locate(model: Model, method: str, image: ImageReference) -> list[Instance] | str:
    """The instances found, or why the image cannot be read."""
    try:
        pixels = image.pixels()
    except StudioError as error:
        return str(error)
    return [Instance.of(result.shapes[method]) for result in model.locate(pixels, [method])]


@contextmanager
def _alone(out: Path) -> Iterator[None]:
    if (lock := try_lock(cache_directory() / f"predict-{name_for(out)}.lock")) is None:
        raise StudioError(f"{out}: another run is writing it")
    try:
        with closing(lock):
            yield
    except OSError as error:
        raise StudioError(f"{out}: cannot be written: {cause_of(error)}") from error
