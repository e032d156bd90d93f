"""Learning to find the labelled objects in an image."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Dataset, Points
from landmark_studio.locate.cascade import FaceFinder
from landmark_studio.locate.detection import Detection, Finder
from landmark_studio.progress import Progress, silent, tracked

__all__ = ["Detection", "Finder", "FinderFit", "load_finder", "train_finder"]


@dataclass(frozen=True)
class FinderFit:
    """`boxes[i][j]` is the finder's box round instance j of sample i, or None where the finder
    missed it or was not run: training looks at a bounded number of images."""

    finder: Finder
    boxes: list[list[Points | None]]


def load_finder(arrays: Mapping[str, NDArray]) -> Finder:
    return FaceFinder()


def train_finder(dataset: Dataset, progress: Progress = silent) -> FinderFit:
    finder = FaceFinder()
    boxes: list[list[Points | None]] = [[None] * len(s.instances) for s in dataset.samples]
    for index in tracked(range(0, len(dataset), len(dataset) // 48 + 1), "Finding", progress):
        sample = dataset.samples[index]
        pixels = sample.load()
        grey: NDArray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
        grey = (grey >> 8).astype(np.uint8) if grey.dtype == np.uint16 else grey
        for face in finder.find(grey)[::-1]:
            for j, instance in enumerate(sample.instances):
                if instance.present.any():
                    centre = instance.points[instance.present].mean(axis=0)
                    if np.hypot(*(centre - face.box.mean(axis=0))) < 0.3 * np.ptp(face.box[:, 0]):
                        boxes[index][j] = face.box
    return FinderFit(finder, boxes)
