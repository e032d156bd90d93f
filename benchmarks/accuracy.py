"""Compare the joint method's error and training time with dlib's, on the same labels and boxes.

python benchmarks/accuracy.py [DATA] [--rows bioid:10 lfpw:all ...] [--no-dlib] [--plot PNG]

A row names a data set and the number of labelled images to train on.
"""

import argparse
import time
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import scipy.linalg  # noqa: F401  (so that its import is not timed)
from threadpoolctl import threadpool_limits

from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset, Points, Sample
from landmark_studio.labels.matching import match_shapes, ruler_length
from landmark_studio.locate import Model, Result, train
from landmark_studio.locate.basics.picture import Picture, to_grey
from landmark_studio.locate.finding.training import train_finder
from landmark_studio.locate.trace import CHI_SQUARED_90

ROWS = [
    "bioid:10",
    "bioid:50",
    "bioid:all",
    "lfpw:10",
    "lfpw:50",
    "lfpw:all",
    "wings:5",
    "wings:all",
]
TITLES = {"bioid": "BioID, 17 points", "lfpw": "LFPW, 68 points", "wings": "Wings"}
UNITS = {"bioid": "% of pupil distance", "lfpw": "% of outer eye distance", "wings": "pixels"}
DRAWS = 3  # random training sets, for a row with few labels


class Figures(NamedTuple):
    """What is measured of one landmarker."""

    error: float
    seconds: float  # of CPU time, to train
    missed: float = 0  # test objects
    covered: float = 0  # the share of the labels that lie in their 90% ellipse


class Located(NamedTuple):
    """A test image whose labelled object the model has found."""

    sample: Sample
    result: Result

    @property
    def label(self) -> Points:
        return self.sample.instances[0].points

    @property
    def points(self) -> Points:
        return self.result.shapes["joint"]


class PlotPoint(NamedTuple):
    labels: int
    joint_error: float
    dlib_error: float


@cache
def training_and_test(data: Path, name: str) -> tuple[Dataset, Dataset]:
    if name == "wings":
        wings = read_dataset(open_source(data / "wings/landmark-examples/tps-example.tps"))
        return wings.take(range(0, len(wings), 2)), wings.take(range(1, len(wings), 2))
    training = read_dataset(open_source(data / name / "train"))
    test = read_dataset(open_source(data / name / "test"))
    return training, test


def training_sets(dataset: Dataset, labels: str) -> list[Dataset]:
    """Return the whole set for "all", or else a few random draws of that many images."""
    if labels == "all":
        return [dataset]
    draws = []
    for seed in range(DRAWS):
        chosen = np.random.default_rng(seed).choice(len(dataset), int(labels), replace=False)
        draws.append(dataset.take(sorted(chosen)))
    return draws


def locate_all(model: Model, test: Dataset) -> list[Located]:
    """Run the model on whole images, and keep the results for the labelled objects."""
    located = []
    for sample in test.samples:
        results = model.locate(sample.load())
        shapes = [result.shapes["joint"] for result in results]
        (match,) = match_shapes([sample.instances[0].points], shapes)
        if match is not None:
            located.append(Located(sample, results[match]))
    return located


def mean_error(test: Dataset, label: Points, points: Points) -> float:
    """Return one object's error, in the set's unit from `UNITS`."""
    scheme = test.scheme
    compared = list(scheme.groups.get("17 points", range(len(scheme))))
    pixels = np.linalg.norm(points - label, axis=1)[compared].mean()
    return pixels * (100 / ruler_length(scheme, label)) if scheme.ruler else pixels


def share_inside_ellipses(found: Located) -> float:
    errors = found.label - found.points
    mahalanobis = np.vecdot(errors, np.matvec(np.linalg.inv(found.result.covariance), errors))
    return np.mean(mahalanobis < CHI_SQUARED_90)


def dlib_settings(name: str, count: int) -> list[dict]:
    """Return dlib's defaults and a tuned setting; on whole sets, the one known to be better."""
    tuned = {"nu": 0.05, "tree_depth": 2, "oversampling_translation_jitter": 0.05}
    if count <= 50:
        return [{}, tuned | {"oversampling_amount": 300 if count <= 10 else 100}]
    if name == "bioid":
        return [tuned | {"tree_depth": 3, "cascade_depth": 12, "oversampling_amount": 30}]
    return [{}]


def dlib_options(settings: dict):
    import dlib

    options = dlib.shape_predictor_training_options()
    for key, value in settings.items():
        setattr(options, key, value)
    return options


def dlib_points(label: Points) -> list:
    import dlib

    return [dlib.point(x, y) for x, y in np.rint(label).astype(int).tolist()]


def run_dlib(
    name: str, model: Model, training: Dataset, test: Dataset, located: list[Located]
) -> list[Figures]:
    """Train and test dlib under each of its settings.

    It is given decoded images. Its box is our finder's, or on wings the whole image.
    """
    import dlib

    def rectangle(grey, box):
        if name == "wings":
            return dlib.rectangle(0, 0, grey.shape[1] - 1, grey.shape[0] - 1)
        centre = box.mean(axis=0)
        half = np.linalg.norm(box[1] - box[0]) / 2
        return dlib.rectangle(*np.rint([*(centre - half), *(centre + half)]).astype(int).tolist())

    images = [to_grey(sample.load()) for sample in training.samples]
    objects = []
    for grey, sample in zip(images, training.samples, strict=True):
        label = sample.instances[0].points
        implied_box = model.shape.box_of(label)
        found_boxes = [detection.box for detection in model.finder.find(Picture(grey))]
        (match,) = match_shapes([implied_box], found_boxes)
        box = implied_box if match is None else found_boxes[match]
        objects.append([dlib.full_object_detection(rectangle(grey, box), dlib_points(label))])

    figures = []
    for settings in dlib_settings(name, len(training)):
        options = dlib_options(settings)
        start = time.process_time()
        predictor = dlib.train_shape_predictor(images, objects, options)
        seconds = time.process_time() - start
        errors = []
        for found in located:
            grey = to_grey(found.sample.load())
            parts = predictor(grey, rectangle(grey, found.result.box)).parts()
            errors.append(mean_error(test, found.label, np.array([(p.x, p.y) for p in parts])))
        figures.append(Figures(np.mean(errors), seconds))
    return figures


def measure(data: Path, name: str, labels: str, with_dlib: bool) -> tuple[Figures, Figures]:
    """Return our figures and those of dlib's better setting, each as the mean of the draws."""
    everything, test = training_and_test(data, name)
    runs = []
    for training in training_sets(everything, labels):
        finder = train_finder(training)  # not timed, since both sides use it
        start = time.process_time()
        model = train(training, finder=finder)
        seconds = time.process_time() - start
        located = locate_all(model, test)
        ours = Figures(
            error=np.mean([mean_error(test, found.label, found.points) for found in located]),
            seconds=seconds,
            missed=len(test) - len(located),
            covered=np.mean([share_inside_ellipses(found) for found in located]),
        )
        peers = run_dlib(name, model, training, test, located) if with_dlib else []
        runs.append([ours, *peers])
    ours, *peers = (Figures(*values) for values in np.mean(runs, axis=0))
    return ours, min(peers, key=lambda peer: peer.error, default=Figures(np.nan, np.nan))


def plot(curves: dict[str, list[PlotPoint]], path: Path) -> None:
    """Draw error against the number of labels, with one panel for each data set."""
    from matplotlib.figure import Figure

    figure = Figure((3.2 * len(curves), 3), layout="constrained")
    (panels,) = figure.subplots(1, len(curves), squeeze=False)
    for axes, (name, points) in zip(panels, curves.items(), strict=True):
        counts, joint_errors, dlib_errors = zip(*sorted(points), strict=True)
        axes.plot(counts, dlib_errors, "s--", color="#777777", label="dlib")
        axes.plot(counts, joint_errors, "o-", color="#0072b2", label="joint")
        axes.set(title=TITLES[name], xscale="log", xlabel="Labelled images", ylim=(0, None))
        axes.set_ylabel(f"Mean error, {UNITS[name]}")
        axes.set_xticks(counts, map(str, counts))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False, loc="lower left")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--rows", nargs="+", default=ROWS)
    parser.add_argument("--no-dlib", action="store_true")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()

    print(
        "| Set | Labels | dlib | joint | Missed | In the 90% ellipse | dlib, s | joint, s | Ratio |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    curves = defaultdict(list)
    for row in arguments.rows:
        name, labels = row.split(":")
        training, test = training_and_test(arguments.data, name)
        count = len(training) if labels == "all" else int(labels)
        ours, peer = measure(arguments.data, name, labels, not arguments.no_dlib)
        curves[name].append(PlotPoint(count, ours.error, peer.error))
        print(
            f"| {TITLES[name]} | {count} | {peer.error:.2f} | **{ours.error:.2f}** "
            f"| {ours.missed:.3g} of {len(test)} | {ours.covered:.0%} "
            f"| {peer.seconds:.1f} | {ours.seconds:.2f} | {peer.seconds / ours.seconds:.0f} |",
            flush=True,
        )
    if arguments.plot:
        plot(curves, arguments.plot)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main()
