"""The point table while `predict` writes it, with the checkpoints from which a run can go on."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields
from hashlib import sha256
from pathlib import Path
from typing import Any, NotRequired, TextIO, TypedDict

from landmark_studio.assist.model_landmarks import without_removed
from landmark_studio.assist.proposing import Proposer
from landmark_studio.formats.point_table import PointWriter
from landmark_studio.formats.source import Source
from landmark_studio.labels import Scheme, builtin_scheme
from landmark_studio.labels.starter_recipes import STARTER_SCHEME, starter_serves
from landmark_studio.locate import Model
from landmark_studio.locate.tracking.tracker import Track
from landmark_studio.support.directories import cache_directory, hashed_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import remove_file, replace_file
from landmark_studio.support.progress import Progress
from landmark_studio.tasks.predict.predictions import ImagePrediction, Part, Predictions

CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 1.0  # the most work that an interruption may cost


@dataclass
class PredictReport:
    """What `predict` has found. The counts include the work of an interrupted run."""

    images: int = 0  # all that were tried
    instances: int = 0  # the objects that were found
    missed: list[str] = field(default_factory=list)  # the images in which nothing was found
    unreadable: list[str] = field(default_factory=list)  # a message for each such image
    resumed: int = 0  # the images that an interrupted run had done already


class _Checkpoint(TypedDict):
    """A JSON file in the cache that says how much of a partial table is good."""

    version: int
    size: int  # of the good part, in bytes
    inputs: str  # a hash of the model, the method, and the images that are done
    tally: dict[str, Any]  # the fields of the `PredictReport` so far
    tracks: NotRequired[list[Any]]  # in the last of those images, if it is a frame


class PartialTable:
    """The point table while it is being written. It takes up what an interrupted run has left."""

    def __init__(
        self,
        source: Source,
        images: Sequence[str],
        out: Path,
        model: Model,
        method: str,
        extra_columns: Sequence[str],
    ) -> None:
        self.path = out.with_name(f"{out.name}.partial")
        self.checkpoint_file = cache_directory() / f"predict-{hashed_name(out)}.json"
        self.report = PredictReport()
        self._source = source
        self._images = images
        self._model = model
        self.scheme = _table_scheme(model, source)
        self._proposer = Proposer.of(model, source, self.scheme, method)
        self._extra_columns = extra_columns
        table = (self.scheme.names, extra_columns, source.holds_missing, source.holds_occluded)
        job = f"{_model_hash(model)} {method} {source.exif} {table}"
        self._inputs_hash = sha256(job.encode())  # each image is added when it is done
        self._resumed_size = 0
        self._resumed_tracks: list[Track] = []
        self._resume()

    def complete(self, parts: Sequence[Part], scheduler: str | None, progress: Progress) -> None:
        """Predict the images that are not yet done, and append their rows."""
        images = self._images[self.report.images :]
        every = Predictions(
            self._source, self._images, self._model, self._proposer, scheduler, progress
        )
        predictions = every.after(self.report.images, self._resumed_tracks, parts)
        folder = self.path.parent
        folder.mkdir(parents=True, exist_ok=True)
        with (
            self.path.open("a", encoding="utf-8", errors="surrogateescape", newline="") as file,
            closing(predictions),
        ):
            file.truncate(self._resumed_size)
            is_new = self._resumed_size == 0
            writer = PointWriter(file, folder, self.scheme, self._extra_columns, is_new)
            checkpoint_due = 0.0
            for image, prediction in zip(images, predictions, strict=True):
                self._add_image(writer, image, prediction)
                is_due = time.monotonic() > checkpoint_due or image == images[-1]
                if is_due and prediction.tracks is not None:
                    self._write_checkpoint(file, prediction.tracks)
                    checkpoint_due = time.monotonic() + CHECKPOINT_SECONDS

        unreadable = self.report.unreadable
        if unreadable and len(unreadable) == self.report.images:
            remove_file(self.checkpoint_file)
            remove_file(self.path)
            raise StudioError(unreadable[0])

    def _add_image(self, writer: PointWriter, image: str, prediction: ImagePrediction) -> None:
        if prediction.problem is not None:
            self.report.unreadable.append(prediction.problem)
        elif not prediction.objects:
            self.report.missed.append(image)
        else:
            cells = {"source": "model"}
            if "exif" in self._extra_columns:
                cells["exif"] = self._source.reference(image).exif_word()
            path = self._source.image_path(image)
            for number, (instance, confidence, track) in enumerate(prediction.objects):
                writer.write_instance(path, number, instance, confidence, track=track, **cells)
            self.report.instances += len(prediction.objects)
        self.report.images += 1
        self._inputs_hash.update(self._fingerprint(image))

    def _fingerprint(self, image: str) -> bytes:
        return ascii(self._source.reference(image).fingerprint()).encode()

    def _write_checkpoint(self, file: TextIO, tracks: Sequence[Track]) -> None:
        file.flush()
        os.fsync(file.fileno())
        checkpoint = _Checkpoint(
            version=CHECKPOINT_VERSION,
            size=os.fstat(file.fileno()).st_size,
            inputs=self._inputs_hash.hexdigest(),
            tally=vars(self.report),
            tracks=[track.to_json() for track in tracks],
        )
        replace_file(self.checkpoint_file, json.dumps(checkpoint).encode())

    def _resume(self) -> None:
        if self.checkpoint_file.exists() and self.path.exists():
            checkpoint = json.loads(self.checkpoint_file.read_bytes())
            if not self._take_up(checkpoint):
                remove_file(self.checkpoint_file)

    def _take_up(self, checkpoint: _Checkpoint) -> bool:
        """Go on from the checkpoint if it belongs to the same job, and return whether it does."""
        if checkpoint["version"] != CHECKPOINT_VERSION:
            return False
        if checkpoint["size"] > self.path.stat().st_size:
            return False
        report = PredictReport(**checkpoint["tally"])
        inputs_hash = self._inputs_hash.copy()
        for image in self._images[: report.images]:
            inputs_hash.update(self._fingerprint(image))
        if inputs_hash.hexdigest() != checkpoint["inputs"]:
            return False
        report.resumed = report.images
        self.report = report
        self._resumed_size = checkpoint["size"]
        self._resumed_tracks = [Track.from_json(each) for each in checkpoint.get("tracks", ())]
        self._inputs_hash = inputs_hash
        return True


def _model_hash(model: Model) -> str:
    import joblib

    # `skipped` holds messages from the training, and has no effect on predictions.
    parts = [getattr(model, each.name) for each in fields(model) if each.name != "skipped"]
    return joblib.hash(parts)


def _table_scheme(model: Model, source: Source) -> Scheme:
    """The starter's points are written in the data set's own face scheme, for `apply` to take."""
    is_starter = model.scheme.names == builtin_scheme(STARTER_SCHEME).names
    if is_starter and starter_serves(source.scheme):
        return source.scheme
    return without_removed(model.scheme)
