"""Error and training time against dlib, on the same labels and from the same boxes.

python benchmarks/accuracy.py [DATA] [--rows bioid:10 lfpw:all ...] [--no-dlib] [--plot PNG]
"""

import argparse
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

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
from landmark_studio.locate.joint.search import CHI_SQUARED_90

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
DRAWS = 3


@dataclass
class Figures:
    error: float
    seconds: float
    missed: float = 0
    covered: float = 0


@cache
def sets(data: Path, name: str) -> tuple[Dataset, Dataset]:
    if name != "wings":
        training, test = (read_dataset(open_source(data / name / p)) for p in ("train", "test"))
        return training, test
    wings = read_dataset(open_source(data / "wings/landmark-examples/tps-example.tps"))
    return wings.take(range(0, len(wings), 2)), wings.take(range(1, len(wings), 2))


def draws(dataset: Dataset, labels: str) -> list[Dataset]:
    if labels == "all":
        return [dataset]
    generators = map(np.random.default_rng, range(DRAWS))
    return [
        dataset.take(sorted(each.choice(len(dataset), int(labels), replace=False)))
        for each in generators
    ]


def located(model: Model, sample: Sample) -> Result | None:
    """The result for the labelled object: an image may show others."""
    results = model.locate(sample.load())
    (match,) = match_shapes([sample.instances[0].points], [r.shapes["joint"] for r in results])
    return None if match is None else results[match]


def error(test: Dataset, sample: Sample, points: Points) -> float:
    label, scheme = sample.instances[0].points, test.scheme
    distances = np.linalg.norm(points - label, axis=1)
    distances = distances[list(scheme.groups.get("17 points", range(len(scheme))))]
    return distances.mean() * (100 / ruler_length(scheme, label) if scheme.ruler else 1)


def inside_ellipses(result: Result, label: Points) -> float:
    misses = label - result.shapes["joint"]
    squares = np.vecdot(misses, np.matvec(np.linalg.inv(result.covariance), misses))
    return np.mean(squares < CHI_SQUARED_90)


def dlib_settings(name: str, count: int) -> list[dict]:
    """Its defaults and a tuned setting. On whole sets, only the one that is known to be better."""
    tuned = {"nu": 0.05, "tree_depth": 2, "oversampling_translation_jitter": 0.05}
    if count <= 50:
        return [{}, tuned | {"oversampling_amount": 300 if count <= 10 else 100}]
    deeper = {"tree_depth": 3, "cascade_depth": 12, "oversampling_amount": 30}
    return [tuned | deeper if name == "bioid" else {}]


def run_dlib(
    name: str, model: Model, training: Dataset, test: Dataset, found: list[tuple[Sample, Result]]
) -> list[Figures]:
    """dlib is given decoded images. Its box is the finder's, or on wings the whole image."""
    import dlib

    def rectangle(grey, box):
        if name == "wings":
            return dlib.rectangle(0, 0, grey.shape[1] - 1, grey.shape[0] - 1)
        centre, half = box.mean(axis=0), np.linalg.norm(box[1] - box[0]) / 2
        return dlib.rectangle(*np.rint([*(centre - half), *(centre + half)]).astype(int).tolist())

    images, objects = [to_grey(sample.load()) for sample in training.samples], []
    for grey, sample in zip(images, training.samples, strict=True):
        label = sample.instances[0].points
        boxes = [
            model.shape.box_of(label),
            *(each.box for each in model.finder.find(Picture(grey))),
        ]
        (match,) = match_shapes(boxes[:1], boxes[1:])
        parts = [dlib.point(*xy) for xy in np.rint(label).astype(int).tolist()]
        box = rectangle(grey, boxes[0 if match is None else match + 1])
        objects.append([dlib.full_object_detection(box, parts)])

    figures = []
    for settings in dlib_settings(name, len(training)):
        options = dlib.shape_predictor_training_options()
        for key, value in settings.items():
            setattr(options, key, value)
        start = time.process_time()
        predictor = dlib.train_shape_predictor(images, objects, options)
        seconds, errors = time.process_time() - start, []
        for sample, result in found:
            grey = to_grey(sample.load())
            parts = predictor(grey, rectangle(grey, result.box)).parts()
            errors.append(error(test, sample, np.array([(p.x, p.y) for p in parts])))
        figures.append(Figures(np.mean(errors), seconds))
    return figures


def measure(data: Path, name: str, labels: str, with_dlib: bool) -> tuple[Figures, Figures]:
    """Ours and dlib's better setting, each as the mean of the draws."""
    everything, test = sets(data, name)
    runs = []
    for training in draws(everything, labels):
        finder = train_finder(training)
        start = time.process_time()
        model = train(training, finder=finder)
        seconds = time.process_time() - start
        results = [(sample, located(model, sample)) for sample in test.samples]
        found = [(sample, result) for sample, result in results if result]
        ours = Figures(
            np.mean([error(test, sample, result.shapes["joint"]) for sample, result in found]),
            seconds,
            len(test) - len(found),
            np.mean([inside_ellipses(r, sample.instances[0].points) for sample, r in found]),
        )
        peers = run_dlib(name, model, training, test, found) if with_dlib else []
        runs.append([list(vars(each).values()) for each in (ours, *peers)])
    ours, *peers = (Figures(*values) for values in np.mean(runs, axis=0))
    return ours, min(peers, key=lambda each: each.error, default=Figures(np.nan, np.nan))


def plot(curves: dict[str, list[tuple[int, float, float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((3.2 * len(curves), 3), layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True
    ):
        counts, ours, peer = zip(*sorted(rows), strict=True)
        axes.plot(counts, peer, "s--", color="#777777", label="dlib")
        axes.plot(counts, ours, "o-", color="#0072b2", label="joint")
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
    for name, labels in (row.split(":") for row in arguments.rows):
        training, test = sets(arguments.data, name)
        count = len(training) if labels == "all" else int(labels)
        ours, peer = measure(arguments.data, name, labels, not arguments.no_dlib)
        curves[name].append((count, ours.error, peer.error))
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
