"""Time the way from a BioID file to its 20 landmarks on one core, against dlib in the same run.

python benchmarks/file_to_landmarks.py [DATA]

The two take turns at all test files. A file counts with the median of its times.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import dlib
import numpy as np
from accuracy import dlib_options, dlib_points, dlib_settings, training_and_test
from threadpoolctl import threadpool_limits

from landmark_studio import read_image
from landmark_studio.labels import Dataset
from landmark_studio.locate import train

TURNS = 5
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


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
