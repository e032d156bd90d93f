"""Measure the landmarker on objects that turn, bend and hide, under default settings.

python benchmarks/hard_objects.py [DATA] [--only PART,...] [--deeplabcut PYTHON [--train FOLDER]]

It needs the pretrained features (`landmark-studio download`), and takes about an hour. Models
see whole images. Few labels are the first of a seeded permutation of the training set, and a figure
is the mean of three such draws. A labelled point that is not proposed counts as wrong.

With the Python of an environment that has DeepLabCut, its time for a frame is measured too.
`--train` also trains it on the treadmill, which takes hours, and keeps the results in FOLDER.
"""

import argparse
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
from accuracy import DRAWS, locate_all, mean_error, training_and_test
from shrinkage import measure_shrinkage
from threadpoolctl import threadpool_limits

from landmark_studio import Model, State, read_image, starter_model
from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset
from landmark_studio.labels.matching import match_shapes, ruler_length
from landmark_studio.locate import train
from landmark_studio.locate.backbone.network import require_weights
from landmark_studio.locate.backbone.weights import download
from landmark_studio.locate.mirroring import in_one_form

NEAR = 10  # pixels
POOR_FACE = 8  # % of the distance between the outer eye corners
MISSED_FACE = 50
# The points that the starter and the 68-point scheme share: the starter's names, and their numbers.
SHARED_POINTS = {
    "right_eye_outer": 36,
    "right_eye_inner": 39,
    "left_eye_inner": 42,
    "left_eye_outer": 45,
    "right_mouth_corner": 48,
    "upper_lip_top": 51,
    "left_mouth_corner": 54,
    "lower_lip_bottom": 57,
}


class Row(NamedTuple):
    title: str
    measured: str
    target: str = ""


@cache
def read(path: Path) -> Dataset:
    return read_dataset(open_source(path))


def treadmill_split(data: Path) -> tuple[Dataset, Dataset]:
    frames = read(data / "treadmill")
    training = frames.take(row for row in range(len(frames)) if row % 3 != 2)
    return training, frames.take(range(2, len(frames), 3))


def draws(training: Dataset, labels: int) -> list[Dataset]:
    seeds = range(DRAWS if labels < len(training) else 1)
    orders = [np.random.default_rng(seed).permutation(len(training)) for seed in seeds]
    return [training.take(order[:labels]) for order in orders]


class Outcome(NamedTuple):
    """How a model did on each point of each test image, as (images, n) arrays."""

    errors: np.ndarray  # in pixels; NaN without a label, and infinite if the object was missed
    left_out: np.ndarray

    @property
    def near(self) -> float:
        return ((self.errors <= NEAR) & ~self.left_out)[~np.isnan(self.errors)].mean()


def outcome_of(model: Model, test: Dataset) -> Outcome:
    errors = []
    left_out = np.zeros((len(test), len(test.scheme)), bool)
    for row, sample in enumerate(test.samples):
        label = sample.instances[0].points
        results = model.locate(sample.load())
        (match,) = match_shapes([label], [result.shapes["joint"] for result in results])
        points = np.inf if match is None else results[match].shapes["joint"]
        errors.append(np.linalg.norm(label - points, axis=1))
        if match is not None and results[match].states is not None:
            left_out[row] = results[match].states == State.MISSING
    return Outcome(np.array(errors), left_out)


def pair(values: list[float], unit: str = "%", factor: float = 100) -> str:
    return " / ".join(f"{factor * value:.1f}" for value in values) + unit


def treadmill_rows(options: argparse.Namespace) -> Iterator[Row]:
    training, test = treadmill_split(options.data)
    outcomes = {
        labels: [outcome_of(train(each), test) for each in draws(training, labels)]
        for labels in (10, 60)
    }
    near = [np.mean([outcome.near for outcome in each]) for each in outcomes.values()]
    yield Row("Treadmill, within 10 px, 10 / 60 labels", pair(near), "88 / 94%")
    for labels, each in outcomes.items():
        is_hidden = np.isnan(each[0].errors)
        left_out = np.mean([outcome.left_out for outcome in each], axis=0)
        shares = pair([left_out[is_hidden].mean(), 1 - left_out[~is_hidden].mean()])
        title = f"Treadmill, {labels} labels: hidden points left out / visible points kept"
        yield Row(title, shares, "85 / 97%")
    if options.train:
        from deeplabcut_peer import predictions

        labelled = np.array([sample.instances[0].points for sample in test.samples])
        near = []
        for labels in outcomes:
            points = predictions(
                options.deeplabcut, draws(training, labels)[0], test, options.train
            )
            errors = np.linalg.norm(labelled - points, axis=2)
            near.append(Outcome(errors, np.zeros(errors.shape, bool)).near)
        yield Row("DeepLabCut there, first draw, 10 / 60 labels", pair(near))


def bee_rows(options: argparse.Namespace) -> Iterator[Row]:
    folder = options.data / "bees"
    reversed_labels = (folder / "reversed.txt").read_text().split()
    test = read(folder / "test.csv")
    test = Dataset(test.scheme, [one for one in test.samples if one.image not in reversed_labels])
    empty = [read_image(path) for path in sorted((folder / "empty").iterdir())]
    near = []
    finds = []
    for labels in 10, 60:
        models = [train(each) for each in draws(read(folder / "train.csv"), labels)]
        near.append(np.mean([outcome_of(model, test).near for model in models]))
        finds.append(np.mean([sum(len(model.locate(one)) for one in empty) for model in models]))
    yield Row("Bees, within 10 px, 10 / 60 labels", pair(near), "60 / 70%")
    title = f"Finds in the {len(empty)} images without a bee, 10 / 60 labels"
    yield Row(title, pair(finds, "", 1), "at most 1")


def face_errors(model: Model, test: Dataset, own: list[int], theirs: list[int]) -> np.ndarray:
    """Return the error of each image's best face, over some of the model's points and the set's."""
    errors = []
    for sample in test.samples:
        label = sample.instances[0].points
        shapes = [result.shapes["joint"][own] for result in model.locate(sample.load())]
        pixels = [np.linalg.norm(shape - label[theirs], axis=1).mean() for shape in shapes]
        errors.append(100 * min(pixels, default=np.inf) / ruler_length(test.scheme, label))
    return np.array(errors)


def afw_rows(options: argparse.Namespace) -> Iterator[Row]:
    afw = read(options.data / "afw")
    every = list(range(len(afw.scheme)))
    errors = np.array(
        [
            face_errors(train(each), afw, every, every)
            for each in draws(read(options.data / "lfpw/train"), 50)
        ]
    )
    shares = pair([(errors > MISSED_FACE).mean(), (errors > POOR_FACE).mean()])
    yield Row("AFW from 50 LFPW labels: missed / missed or over 8% error", shares, "1 / 10%")


def starter_rows(options: argparse.Namespace) -> Iterator[Row]:
    starter = starter_model()
    own = [starter.scheme.names.index(name) for name in SHARED_POINTS]
    errors = face_errors(starter, read(options.data / "afw"), own, list(SHARED_POINTS.values()))
    is_missed = errors > MISSED_FACE
    figures = f"{is_missed.mean():.1%} / {errors[~is_missed].mean():.2f}"
    yield Row("Starter on AFW: missed / error on the rest", figures, "2% / 4.5")


def mean_error_of(model: Model, test: Dataset) -> tuple[float, int]:
    """Return the mean error on the objects that are found, and the number that are missed."""
    located = locate_all(model, test)
    errors = [mean_error(test, found.label, found.points) for found in located]
    return float(np.mean(errors)), len(test) - len(located)


def wing_rows(options: argparse.Namespace) -> Iterator[Row]:
    def half_mirrored(wings: Dataset) -> Dataset:
        return in_one_form(wings, np.arange(len(wings)) % 2 == 1)

    training, test = training_and_test(options.data, "wings")
    sets = draws(training, 8)
    plain = [mean_error_of(train(each), test) for each in sets]
    mixed = [mean_error_of(train(half_mirrored(each)), half_mirrored(test)) for each in sets]
    error, missed = np.mean(mixed, axis=0)
    figures = f"{error / np.mean(plain, axis=0)[0]:.2f}, {missed:.0f} missed"
    yield Row("Wings, half of them mirrored: error over the unmirrored one", figures, "1.1")
    slopes = ", ".join(f"{slope:.2f}" for slope in measure_shrinkage(options.data).slopes)
    yield Row("Wings from 8 labels: slopes on three shape components", slopes, "0.9 to 1.1")


def face_rows(options: argparse.Namespace) -> Iterator[Row]:
    figures = []
    for name in "bioid", "lfpw":
        training, test = training_and_test(options.data, name)
        error, missed = mean_error_of(train(training), test)
        figures.append(f"{error:.2f} ({missed} missed)")
    yield Row("BioID / LFPW, all labels", " / ".join(figures), "2.55 / 3.3")


@contextmanager
def empty_cache() -> Iterator[None]:
    """Work in a new home that has the weights, but no tokens from earlier runs."""
    weights = require_weights("this benchmark")
    with TemporaryDirectory() as home, patch.dict(os.environ, LANDMARK_STUDIO_HOME=home):
        download(source=weights)
        yield


def time_rows(options: argparse.Namespace) -> Iterator[Row]:
    training, test = treadmill_split(options.data)
    seconds = []
    for labels in draws(training, 11):
        with empty_cache():  # whose weights are loaded anew
            for count in 10, 11:
                start = time.perf_counter()
                model = train(labels.take(range(count)))
                seconds.append(time.perf_counter() - start)
    figures = pair(np.reshape(seconds, (-1, 2)).mean(axis=0), " s", 1)
    yield Row(
        "Treadmill, all cores: first model from 10 labels / after one more", figures, "10 / 2 s"
    )

    frames = [sample.path for sample in test.samples]
    with empty_cache(), one_core():  # the network is loaded anew, with one thread
        seconds = []
        for frame in frames:
            start = time.process_time()
            model.locate(read_image(frame))
            seconds.append(time.process_time() - start)
    figures = f"{1000 * np.median(seconds):.0f} ms"
    if options.deeplabcut:
        from deeplabcut_peer import frame_seconds

        peer = frame_seconds(options.deeplabcut, frames, test.scheme.names)
        figures += f", {np.median(seconds) / peer:.2f} of DeepLabCut's {1000 * peer:.0f} ms"
    yield Row("A treadmill frame, file to landmarks, one core", figures, "0.5 of DeepLabCut's")


def command_rows(options: argparse.Namespace) -> Iterator[Row]:
    from file_to_landmarks import measure_command  # which needs dlib

    with one_core():
        ratio = measure_command(options.data).ratio
    yield Row(
        "`predict` on BioID, one core, each further image, over dlib's time", f"{ratio:.2f}", "0.8"
    )


@contextmanager
def one_core() -> Iterator[None]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yield
    cv2.setNumThreads(threads)


PARTS = {
    "treadmill": treadmill_rows,
    "bees": bee_rows,
    "afw": afw_rows,
    "starter": starter_rows,
    "wings": wing_rows,
    "faces": face_rows,
    "times": time_rows,
    "predict": command_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", default=",".join(PARTS), help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--deeplabcut", type=Path)
    parser.add_argument("--train", type=Path)
    options = parser.parse_args()
    if options.train and not options.deeplabcut:
        parser.error("--train needs --deeplabcut")
    require_weights("this benchmark")
    print("| Mean of three draws | Measured | Target |\n|---|---|---|")
    for part in options.only.split(","):
        for row in PARTS[part](options):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
