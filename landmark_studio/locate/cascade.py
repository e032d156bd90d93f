"""The Viola-Jones face finder."""

from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.errors import StudioError
from landmark_studio.locate.detection import UNIT_BOX, Detection, Grey

# A classifier serves one thread at a time and is slow to load, so idle ones are kept.
_idle: SimpleQueue = SimpleQueue()


def _load_classifier() -> "cv2.CascadeClassifier":
    file = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
    if not (hasattr(cv2, "CascadeClassifier") and file.is_file()):
        raise StudioError(
            f"{file.parents[1]}: this OpenCV has no face cascade, since another opencv package"
            " shadows ours. Uninstall them all, then install opencv-contrib-python-headless"
        )
    return cv2.CascadeClassifier(str(file))


@dataclass(frozen=True)
class FaceFinder:
    def find(self, grey: Grey) -> list[Detection]:
        shrink = max(1.0, max(grey.shape) / 480)
        small = cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        try:
            classifier = _idle.get_nowait()
        except Empty:
            classifier = _load_classifier()
        rects, votes = classifier.detectMultiScale2(small, 1.15, 3, minSize=(30, 30))
        _idle.put(classifier)
        found = [
            Detection(((UNIT_BOX + 0.5) * side + (x, y)) * shrink - 0.5, float(vote))
            for (x, y, side, _), vote in zip(rects, np.ravel(votes), strict=True)
        ]
        return sorted(found, key=lambda face: -face.score)

    def arrays(self) -> dict[str, NDArray]:
        return {"faces": np.zeros(0)}
