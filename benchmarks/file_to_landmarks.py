"""From a BioID file to its 20 landmarks on one core, against dlib in the same run.

python benchmarks/file_to_landmarks.py [DATA]

The two take five turns each at all test files. A file counts with the median of its times.
"""

import sys
import time
from pathlib import Path

import cv2
import dlib
import numpy as np
from accuracy import dlib_settings, sets
from threadpoolctl import threadpool_limits

from landmark_studio import read_image
from landmark_studio.locate import train


def dlib_landmarker(training):
    """With the trees of the accuracy table. Their number sets the time, so few faces will do."""
    detect, options = dlib.get_frontal_face_detector(), dlib.shape_predictor_training_options()
    for name, value in dlib_settings("bioid", len(training))[0].items():
        setattr(options, name, value)
    images, objects = [], []
    for sample in training.samples[::30]:
        parts = [dlib.point(*xy) for xy in np.rint(sample.instances[0].points).astype(int).tolist()]
        images.append(sample.load())
        objects.append([dlib.full_object_detection(box, parts) for box in detect(images[-1])][:1])
    predict = dlib.train_shape_predictor(images, objects, options)

    def locate(path):
        grey = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
        return [predict(grey, box) for box in detect(grey)]

    return locate


def main(data):
    training, test = sets(data, "bioid")
    model = train(training)
    sides = (lambda path: model.locate(read_image(path))), dlib_landmarker(training)
    seconds = np.zeros((5, len(sides), len(test)))
    for place in np.ndindex(seconds.shape):
        start = time.perf_counter()
        sides[place[1]](test.samples[place[2]].path)
        seconds[place] = time.perf_counter() - start
    for name, average in ("Mean", np.mean), ("Median", np.median):
        ours, peer = 1000 * average(np.median(seconds, axis=0), axis=1)
        print(f"{name}: {ours:.1f} ms, dlib {peer:.1f} ms, ratio {ours / peer:.2f} (target 1)")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
