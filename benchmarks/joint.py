"""The joint method in use: python benchmarks/joint.py [DATA]

Drags to a correct shape, poor labels, the starter model, and memory.
"""

import sys
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from accuracy import TITLES, draws, error, located, sets
from threadpoolctl import threadpool_limits

from landmark_studio.labels import Dataset, Instance, Points
from landmark_studio.labels.matching import ruler_length
from landmark_studio.locate import Model, Result, starter_model, train
from landmark_studio.locate.finding.training import train_finder

TOLERANCE = 0.06  # of the eye distance


def found_in(model: Model, test: Dataset) -> list:
    return [(sample, result) for sample in test.samples if (result := located(model, sample))]


def drags(model: Model, result: Result, label: Points, follow: bool) -> int:
    """How often a labeller drags the worst point to its place until all are near enough."""
    shape, known = result.shapes["joint"].copy(), np.full_like(label, np.nan)
    tolerance = TOLERANCE * ruler_length(model.scheme, label)
    while (distances := np.linalg.norm(shape - label, axis=1)).max() > tolerance:
        worst = distances.argmax()
        shape[worst] = known[worst] = label[worst]
        if follow:
            shape = model.follow(result, known)
    return int(np.isfinite(known[:, 0]).sum())


def labeller(data: Path) -> None:
    print("| Set | Labels | Drags alone | Drags when followed | ms to follow |")
    print("|---|---|---|---|---|")
    for name, labels in ("bioid", "10"), ("bioid", "all"), ("lfpw", "10"), ("lfpw", "all"):
        everything, test = sets(data, name)
        alone, followed, seconds = [], [], 0.0
        for training in draws(everything, labels):
            model = train(training)
            found = [(result, s.instances[0].points) for s, result in found_in(model, test)]
            alone += [drags(model, *each, follow=False) for each in found]
            start = time.process_time()
            followed += [drags(model, *each, follow=True) for each in found]
            seconds += time.process_time() - start
        print(
            f"| {TITLES[name].split(',')[0]} | {len(training)} | {np.mean(alone):.2f} "
            f"| {np.mean(followed):.2f} | {1000 * seconds / sum(followed):.1f} |",
            flush=True,
        )


def poor_labels(data: Path) -> None:
    everything, test = sets(data, "bioid")
    random, scheme = np.random.default_rng(0), everything.scheme

    def gaps(number: int, points: Points) -> Points:
        return np.where(random.random((len(points), 1)) < 0.5, np.nan, points)

    def mistakes(number: int, points: Points) -> Points:
        if number % 10:
            return points
        angle, one = random.uniform(0, 2 * np.pi), random.integers(len(points))
        step = ruler_length(scheme, points) * np.array([np.cos(angle), np.sin(angle)])
        nearest = np.linalg.norm(points - points[one], axis=1).argsort().argsort()[:, None]
        pair, swapped = list(scheme.mirror[one % len(scheme.mirror)]), points.copy()
        swapped[pair] = points[pair[::-1]]
        stale = everything.samples[random.integers(len(everything))].instances[0].points
        slip, group = points + 0.2 * step * (nearest < 1), points + 0.12 * step * (nearest < 4)
        return (slip, group, swapped, points + 0.12 * step, stale)[number // 10 % 5]

    print("\n| BioID labels | Error | Missed |\n|---|---|---|")
    for title, labels, spoil in (
        ("1", "1", lambda _, points: points),
        ("3", "3", lambda _, points: points),
        ("50, each without half its points", "50", gaps),
        ("50, a tenth of them wrong", "50", mistakes),
    ):
        errors = []
        for training in draws(everything, labels):
            samples = [
                replace(sample, instances=(Instance.of(spoil(number, sample.instances[0].points)),))
                for number, sample in enumerate(training.samples)
            ]
            found = found_in(train(Dataset(scheme, samples)), test)
            errors.append([error(test, sample, r.shapes["joint"]) for sample, r in found])
        missed = len(test) - np.mean(list(map(len, errors)))
        print(f"| {title} | {np.concatenate(errors).mean():.2f} | {missed:.0f} of {len(test)} |")


def starter(data: Path) -> None:
    model, test, errors = starter_model(), sets(data, "bioid")[1], []

    def pupils_and_mouth(names: tuple[str, ...], points: Points) -> Points:
        at = dict(zip(names, points, strict=True))
        mouth = (at["upper_lip_top"] + at["lower_lip_bottom"]) / 2
        return np.array([at["right_pupil"], at["left_pupil"], mouth])

    for sample in test.samples:
        label = pupils_and_mouth(test.scheme.names, sample.instances[0].points)
        results = model.locate(sample.load())
        found = [pupils_and_mouth(model.scheme.names, each.shapes["joint"]) for each in results]
        if found:
            distances = min(np.linalg.norm(found - label, axis=2), key=sum)
            errors.append(100 * distances / np.linalg.norm(label[0] - label[1]))
    right, left, mouth = np.mean(errors, axis=0)
    print(
        f"\nStarter model on BioID: pupils {(right + left) / 2:.2f}, mouth centre {mouth:.2f}, "
        f"{len(test) - len(errors)} of {len(test)} missed"
    )


def memory(data: Path) -> None:
    training = sets(data, "bioid")[0]
    for step in 9, 3, 1:
        some = training.take(range(0, len(training), step))
        finder = train_finder(some)
        tracemalloc.start()
        train(some, finder=finder)
        print(f"Training on {len(some)} images: {tracemalloc.get_traced_memory()[1] >> 20} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for part in labeller, poor_labels, starter, memory:
            part(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
