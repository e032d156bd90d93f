"""Measure how much of the variation between shapes the proposals keep.

python benchmarks/shrinkage.py [DATA]

A model is trained on a few images of a set, and proposes shapes for the others. Proposals and
labels are aligned together. A slope is that of the proposals' scores regressed on the labels'
scores, on one of the labels' principal components.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from accuracy import DRAWS, locate_all, mean_error
from threadpoolctl import threadpool_limits

from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Points
from landmark_studio.locate import train
from landmark_studio.locate.basics.geometry import align, procrustes_mean

SETS = {"wings": "wings/landmark-examples/tps-example.tps", "facelab": "facelab/london"}
COMPONENTS = 3


class Shrinkage(NamedTuple):
    """Means over the draws."""

    slopes: list[float]  # on the first three components
    variance: float  # the proposals' Procrustes variance, as a share of the labels'
    error: float  # in pixels, or in % of the scheme's ruler if it has one


def slopes_and_variance(labels: Points, proposals: Points) -> list[float]:
    """Compare two (count, n, 2) stacks of shapes."""
    both = np.concatenate([labels, proposals])
    aligned = align(both, procrustes_mean(both)).reshape(2, len(labels), -1)
    centred = aligned - aligned.mean(axis=1, keepdims=True)
    components = np.linalg.svd(centred[0], full_matrices=False).Vh[:COMPONENTS]
    labelled, proposed = centred @ components.T
    slopes = (labelled * proposed).sum(axis=0) / (labelled**2).sum(axis=0)
    return [*slopes, centred[1].var() / centred[0].var()]


def measure_shrinkage(data: Path, name: str = "wings", labels: int = 8) -> Shrinkage:
    """Train on `labels` images of one of `SETS`, and compare its proposals for all others."""
    dataset = read_dataset(open_source(data / SETS[name]))
    draws = []
    for seed in range(DRAWS):
        order = np.random.default_rng(seed).permutation(len(dataset))
        located = locate_all(train(dataset.take(order[:labels])), dataset.take(order[labels:]))
        labelled = np.array([found.label for found in located])
        proposed = np.array([found.points for found in located])
        error = np.mean([mean_error(dataset, found.label, found.points) for found in located])
        draws.append([*slopes_and_variance(labelled, proposed), error])
    *slopes, variance, error = np.mean(draws, axis=0).tolist()
    return Shrinkage(slopes, variance, error)


def main(data: Path) -> None:
    print("| Set, 8 labels | Slopes | Variance kept | Error |\n|---|---|---|---|")
    for name in SETS:
        slopes, variance, error = measure_shrinkage(data, name)
        listed = ", ".join(f"{slope:.2f}" for slope in slopes)
        print(f"| {name} | {listed} | {variance:.0%} | {error:.2f} |", flush=True)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
