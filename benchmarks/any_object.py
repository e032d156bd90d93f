"""Finding objects with no box given: python benchmarks/any_object.py [DATA]"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate import Model, train
from landmark_studio.locate.basics.picture import Picture, to_grey


def spread(dataset: Dataset, count: int) -> Dataset:
    return dataset.take(np.linspace(0, len(dataset) - 1, count).astype(int))


def measure(title: str, model: Model, test: Dataset, foreign: list[np.ndarray]) -> None:
    errors, extra = [], 0
    for sample in test.samples:
        label = sample.instances[0].points
        found = [result.shapes[model.default_method] for result in model.locate(sample.load())]
        (match,) = match_shapes([label], found)
        missed = match is None
        errors.append(np.linalg.norm(label - (np.inf if missed else found[match]), axis=1))
        extra += len(found) - (not missed)
    print(
        f"| {title} | {model.instances} | {np.isfinite(errors).any(axis=1).sum()} of {len(test)} "
        f"| {extra} | {np.median(errors):.1f} | {np.mean(np.less_equal(errors, 10)):.1%} "
        f"| {sum(bool(model.locate(pixels)) for pixels in foreign)} of {len(foreign)} "
        f"| {milliseconds(lambda grey: list(model.finder.find(Picture(grey))), test):.1f} |"
    )


def milliseconds(find, dataset: Dataset) -> float:
    images = [to_grey(sample.load()) for sample in dataset.samples]
    start = time.process_time()
    for grey in images:
        find(grey)
    return 1000 * (time.process_time() - start) / len(images)


def main(data: Path) -> None:
    names = "mice", "wings/landmark-examples/tps-example.tps", "bioid/train", "bioid/test"
    mice, wings, faces, other_faces = (read_dataset(open_source(data / name)) for name in names)
    mice_train = mice.take(range(0, len(mice), 3))
    mice_test = mice.take(index for index in range(len(mice)) if index % 3)
    wings_test = wings.take(range(1, len(wings), 2))

    def images(*datasets: Dataset) -> list[np.ndarray]:
        return [sample.load() for each in datasets for sample in spread(each, 25).samples]

    print("| Set | Labels | Found | Extra | Median, px | Within 10 px | Invented | Finder, ms |")
    print("|---|---|---|---|---|---|---|---|")
    for count in (1, 10, len(mice_train)):
        measure("Mice", train(spread(mice_train, count)), mice_test, images(wings, other_faces))
    for count in (1, 5):
        model = train(wings.take(range(0, 2 * count, 2)))
        measure("Wings", model, wings_test, images(mice, other_faces))
    for count in (10, len(faces)):
        measure("BioID", train(spread(faces, count)), other_faces, images(mice, wings))

    import dlib

    peer = milliseconds(dlib.get_frontal_face_detector(), other_faces)
    print(f"\ndlib's face detector on BioID: {peer:.1f} ms")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
