"""What every finder gives."""

from dataclasses import dataclass

from landmark_studio.labels import Points


@dataclass(frozen=True, eq=False)
class Detection:
    box: Points  # (4, 2): a square, clockwise from the object's top left, perhaps turned
    score: float  # ranks the detections of one image
