"""What an audit says. Light to import, and quick to send to another process."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points

RAISED = 0.5  # the score from which an instance is a suspect

XY = tuple[float, float]


class Reason(StrEnum):
    OFF = "off its feature"
    SWAPPED = "left and right swapped"
    EXCHANGED = "two points exchanged"
    SHIFTED = "whole shape shifted"
    STALE = "labels of another image"
    ODD = "unlike the other shapes"


class Suspect(NamedTuple):
    """One doubtful instance. Its points come most suspect first."""

    image: str
    key: int
    number: int  # of the instance within the image
    score: float
    reason: str
    landmarks: Sequence[int]
    labelled: Sequence[XY]  # where the audit saw them
    proposed: Sequence[XY]  # empty if the audit knows no better place


class Finding(NamedTuple):
    """A fault of files or of the whole set, which moving a point would not mend."""

    kind: str
    text: str
    images: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Audit:
    """`images`, `keys`, `numbers` and both kinds of scores have a row for each labelled instance.

    A score is the log odds that the label is wrong, roughly. Suspects come most suspect first.
    """

    suspects: Sequence[Suspect]
    findings: Sequence[Finding]
    images: Sequence[str]
    keys: NDArray[np.int64]
    numbers: NDArray[np.int32]
    scores: NDArray[np.float32]
    point_scores: NDArray[np.float16]  # (instances, n); NaN for a missing point
    mean: Points  # the mean shape, with a ruler of length 1
    is_complete: bool
