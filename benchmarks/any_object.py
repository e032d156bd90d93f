"""Measure how well objects are found in whole images, with no box given.

python benchmarks/any_object.py [DATA]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate import Model, train
from landmark_studio.locate.basics.picture import Picture, to_grey

NEAR = 10  # pixels
FOREIGN_IMAGES = 25  # from each other data set, in which nothing should be found


def evenly_spaced(dataset: Dataset, count: int) -> Dataset:
    return dataset.take(np.linspace(0, len(dataset) - 1, count).astype(int))


def images_of(*datasets: Dataset) -> list[np.ndarray]:
    images = []
    for dataset in datasets:
        images += [sample.load() for sample in evenly_spaced(dataset, FOREIGN_IMAGES).samples]
    return images


def print_row(title: str, model: Model, test: Dataset, foreign: list[np.ndarray]) -> None:
    errors = []  # of each point; infinite for an object that is missed
    found = 0
    extra = 0
    for sample in test.samples:
        label = sample.instances[0].points
        shapes = [result.shapes[model.default_method] for result in model.locate(sample.load())]
        (match,) = match_shapes([label], shapes)
        if match is None:
            errors.append(np.linalg.norm(label - np.inf, axis=1))
        else:
            errors.append(np.linalg.norm(label - shapes.pop(match), axis=1))
            found += 1
        extra += len(shapes)
    invented = sum(bool(model.locate(pixels)) for pixels in foreign)
    finder_time = milliseconds(lambda grey: list(model.finder.find(Picture(grey))), test)
    print(
        f"| {title} | {model.instances} | {found} of {len(test)} | {extra} "
        f"| {np.median(errors):.1f} | {np.mean(np.less_equal(errors, NEAR)):.1%} "
        f"| {invented} of {len(foreign)} | {finder_time:.1f} |"
    )


def milliseconds(find: Callable, dataset: Dataset) -> float:
    """Return the mean CPU time that `find` takes on a decoded grey image."""
    images = [to_grey(sample.load()) for sample in dataset.samples]
    start = time.process_time()
    for grey in images:
        find(grey)
    return 1000 * (time.process_time() - start) / len(images)


def main(data: Path) -> None:
    mice = read_dataset(open_source(data / "mice"))
    wings = read_dataset(open_source(data / "wings/landmark-examples/tps-example.tps"))
    faces_training = read_dataset(open_source(data / "bioid/train"))
    faces_test = read_dataset(open_source(data / "bioid/test"))
    mice_training = mice.take(range(0, len(mice), 3))
    mice_test = mice.take(index for index in range(len(mice)) if index % 3)
    wings_test = wings.take(range(1, len(wings), 2))

    print("| Set | Labels | Found | Extra | Median, px | Within 10 px | Invented | Finder, ms |")
    print("|---|---|---|---|---|---|---|---|")
    for count in (1, 10, len(mice_training)):
        model = train(evenly_spaced(mice_training, count))
        print_row("Mice", model, mice_test, images_of(wings, faces_test))
    for count in (1, 5):
        model = train(wings.take(range(0, 2 * count, 2)))
        print_row("Wings", model, wings_test, images_of(mice, faces_test))
    for count in (10, len(faces_training)):
        model = train(evenly_spaced(faces_training, count))
        print_row("BioID", model, faces_test, images_of(mice, wings))

    import dlib

    dlib_time = milliseconds(dlib.get_frontal_face_detector(), faces_test)
    print(f"\ndlib's face detector on BioID: {dlib_time:.1f} ms")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
