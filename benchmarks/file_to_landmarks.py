"""Time the way from a BioID file to its 20 landmarks on one core, against dlib in the same run.

python benchmarks/file_to_landmarks.py [DATA]

The two take turns at all test files. A file counts with the median of its times. Then
the `predict` command is timed for each further image, with the writing of its table.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import dlib
import numpy as np
from accuracy import dlib_options, dlib_points, dlib_settings, training_and_test
from threadpoolctl import threadpool_limits

from landmark_studio import read_image
from landmark_studio.labels import Dataset
from landmark_studio.locate import Model, train

TURNS = 5
FIRST_IMAGES = 10  # whose time, with that of the program's start, is not counted
DLIB_STRIDE = 30  # dlib's time depends on its number of trees alone, so few faces will do


def dlib_landmarker(training: Dataset) -> Callable:
    """Return a function from a path to dlib's landmarks, trained as in the accuracy table."""
    detect = dlib.get_frontal_face_detector()
    images = []
    objects = []
    for sample in training.samples[::DLIB_STRIDE]:
        image = sample.load()
        parts = dlib_points(sample.instances[0].points)
        faces = [dlib.full_object_detection(box, parts) for box in detect(image)]
        images.append(image)
        objects.append(faces[:1])
    options = dlib_options(dlib_settings("bioid", len(training))[0])
    predict = dlib.train_shape_predictor(images, objects, options)

    def locate(path):
        grey = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
        return [predict(grey, box) for box in detect(grey)]

    return locate


class CommandTime(NamedTuple):
    """Milliseconds of CPU time for each further image."""

    ours: float
    dlib: float

    @property
    def ratio(self) -> float:
        return self.ours / self.dlib


def command_seconds(folder: Path, model_file: Path) -> float:
    """Run `predict` on one core, and return its CPU time."""
    out = model_file.with_name("points.csv")
    command = [sys.executable, "-m", "landmark_studio", "predict", folder, "-o", out, "--force"]
    command += ["--model", model_file]
    one_core = dict.fromkeys(["LOKY_MAX_CPU_COUNT", "OPENCV_FOR_THREADS_NUM"], "1")
    before = _children_seconds()
    subprocess.run(command, env=os.environ | one_core, check=True, capture_output=True)
    return _children_seconds() - before


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure_command(data: Path, model: Model | None = None) -> CommandTime:
    """Time `predict` on the BioID test set, less a run on its first few images, against dlib.

    `model` is one that was trained on all of BioID's training set, if that is at hand.
    """
    training, test = training_and_test(data, "bioid")
    peer = dlib_landmarker(training)
    further = [sample.path for sample in test.samples[FIRST_IMAGES:]]
    turns = []
    with TemporaryDirectory() as temporary:
        model_file = Path(temporary, "bioid.model")
        (model or train(training)).save(model_file)
        whole = data / "bioid/test"
        few = Path(temporary, "few")
        few.mkdir()
        first = {sample.path.stem.lower() for sample in test.samples[:FIRST_IMAGES]}
        for file in whole.iterdir():
            if file.stem.lower() in first:
                shutil.copy(file, few)
        for _ in range(TURNS):
            ours = command_seconds(whole, model_file) - command_seconds(few, model_file)
            start = time.process_time()
            for path in further:
                peer(path)
            turns.append([ours, time.process_time() - start])
    return CommandTime(*(1000 * np.median(turns, axis=0) / len(further)).tolist())


def main(data: Path) -> None:
    training, test = training_and_test(data, "bioid")
    model = train(training)
    landmarkers = [lambda path: model.locate(read_image(path)), dlib_landmarker(training)]
    seconds = np.zeros((TURNS, len(landmarkers), len(test)))
    for turn, landmarker, image in np.ndindex(seconds.shape):
        start = time.perf_counter()
        landmarkers[landmarker](test.samples[image].path)
        seconds[turn, landmarker, image] = time.perf_counter() - start
    for name, average in ("Mean", np.mean), ("Median", np.median):
        ours, peer = 1000 * average(np.median(seconds, axis=0), axis=1)
        print(f"{name}: {ours:.1f} ms, dlib {peer:.1f} ms, ratio {ours / peer:.2f} (target 1)")
    command = measure_command(data, model)
    print(
        f"Command: {command.ours:.1f} ms, dlib {command.dlib:.1f} ms, "
        f"ratio {command.ratio:.2f} (target 0.8)"
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
