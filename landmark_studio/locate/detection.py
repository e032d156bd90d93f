"""What every finder gives and is."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points

Grey = NDArray[np.uint8]
"""(height, width)"""


@dataclass(frozen=True)
class Detection:
    box: Points  # (4, 2): a square, clockwise from the object's top left, perhaps turned
    score: float  # ranks the detections of one image


class Finder(Protocol):
    """Picklable, and safe to call from several threads."""

    def find(self, grey: Grey) -> list[Detection]:
        """Every object in the image, best first."""

    def settle(self, grey: Grey, box: Points) -> Points:
        """The box that `find` would give, for the object in one that the user drew."""

    def arrays(self) -> dict[str, NDArray]:
        """What a model file must keep for `load_finder`."""
