"""The Viola-Jones face finder: a sparse scan proposes faces, and a dense one votes on each."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.geometry import rectangle
from landmark_studio.locate.basics.model_file import Stored
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.finding.detection import Detection
from landmark_studio.support.errors import StudioError

Squares = NDArray[np.float64]
"""(..., 3): the centre's x and y, and the side."""

_WINDOW = 20  # the side of the cascade's window, in pixels
_SPARSE = 1.0, 1.18  # the zoom beyond the least that shows a face, and the step between sizes
_DENSE = 2.05, 1.17  # OpenCV tries every position only where it has halved the image
_VOTES = 4  # of the dense scan, that make a face
_SURE = 3 * _VOTES  # from here on no rival can take its place
_PLAIN = 4  # sparse hits, that leave only a face's size in doubt
_SPREAD = 1.5  # the cascade answers to a face in windows this much smaller or larger
_CROWD = 5
_OVERHANG = 0.25  # of its side, that the smallest face sought may lie outside the image
_SMALLEST = 1 / 64  # of the image's longer side
_COMPANION = 1 / 3  # beside a face, none is sought that is smaller than this share of it

# A classifier serves one thread at a time and is slow to load, so idle ones are kept.
_idle: SimpleQueue = SimpleQueue()


@dataclass(frozen=True, eq=False)
class FaceFinder(Stored):
    """If training saw single faces in images of one size, such an image most likely comes from
    the same camera, and the sides seen there are tried first."""

    usual_image: NDArray[np.int64]  # height and width, or zeros
    usual_sides: NDArray[np.float64]  # least and greatest

    SHAPES: ClassVar = {"usual_image": "2", "usual_sides": "2"}
    LIMITS: ClassVar = {"usual_sides": (1, 1e6)}

    def glance(self, picture: Picture) -> list[Detection]:
        """Faces of the usual sides, in boxes of rough size. None in an unusual image."""
        if picture.grey.shape != tuple(self.usual_image):
            return []
        least, greatest = self.usual_sides.clip(_WINDOW)
        for density in _SPARSE, _DENSE:
            proposals = _proposals(picture, least, greatest, density=density)
            if faces := _faces(picture, proposals, rough=density == _SPARSE):
                break
        return faces


def faces_between(
    picture: Picture, least: float, greatest: float, region: Points
) -> list[Detection]:
    """The faces with about these sides, best first. `region` is a top left and a bottom right."""
    return _faces(picture, _proposals(picture, max(least, _WINDOW), greatest, region))


def all_faces(picture: Picture) -> Iterator[Detection]:
    """Large faces cost little to find and small ones much, so the search works downwards.

    A sure face is given at once, and the others at the end.
    """
    faces: list[Detection] = []
    shape = picture.grey.shape
    wanted = floor = max(_WINDOW, _SMALLEST * max(shape))
    least, greatest = large = max(floor, min(shape) / 5), 1.2 * min(shape)
    while greatest > wanted:
        yield from _vote(faces, picture, _proposals(picture, least, greatest))
        faces = _credible(faces, large[0])
        wanted = max(floor, _COMPANION * min((_square(face)[2] for face in faces), default=0))
        least, greatest = max(least / 2, wanted), least / 1.05
    # The sparse scan misses one face in twenty, which matters in a crowd or when it was the only.
    if len(faces) >= _CROWD:
        least, greatest = np.quantile([_square(face)[2] for face in faces], [0.1, 0.9])
        again = _proposals(picture, max(least / 1.15, floor), 1.3 * greatest, density=_DENSE)
        yield from _vote(faces, picture, again)
    elif not faces:
        yield from _vote(faces, picture, _proposals(picture, *large, density=_DENSE))
    yield from (face for face in faces if face.score < _SURE)


def _credible(faces: list[Detection], large: float) -> list[Detection]:
    """Small windows are many, and some pass by chance: those need more votes, or company."""
    sure = [_square(face)[2] for face in faces if face.score >= 2 * _VOTES]
    least = min([large, *(side / 1.5 for side in sure)])
    return [face for face in faces if _square(face)[2] >= least]


def _proposals(
    picture: Picture,
    least: float,
    greatest: float,
    region: Points | None = None,
    density: tuple[float, float] = _SPARSE,
) -> Iterator[Squares]:
    """Each cluster of hits, the fullest first."""
    whole = np.array([(0, 0), picture.grey.shape[::-1]]) + _OVERHANG * least * np.array([[-1], [1]])
    hits = _scan(
        picture, whole if region is None else region.clip(*whole), least, greatest, density
    )
    reach = np.minimum.outer(hits[:, 2], hits[:, 2])[..., None] * [0.2, 0.2, 0.45]
    near: NDArray = np.all(np.abs(hits[:, None] - hits) < reach, axis=2)
    while near.any():
        cluster = near[near.sum(axis=1).argmax()].copy()
        yield hits[cluster]
        near[cluster] = near[:, cluster] = False


def _faces(picture: Picture, proposals: Iterator[Squares], rough: bool = False) -> list[Detection]:
    faces: list[Detection] = []
    list(_vote(faces, picture, proposals, rough))
    return faces


def _vote(
    faces: list[Detection], picture: Picture, proposals: Iterator[Squares], rough: bool = False
) -> Iterator[Detection]:
    """Put the proposals that pass into `faces`, best first, and yield those that are sure."""
    for cluster in proposals:
        proposal = cluster.mean(axis=0)
        rivals = [face for face in faces if _collide(_square(face), proposal)]
        to_beat = max((face.score for face in rivals), default=0)
        if to_beat >= _SURE:
            continue
        if rough and len(cluster) >= _PLAIN and not rivals:
            hits, votes = cluster, 3 * len(cluster)  # about what the dense scan would count
        else:
            centre, side = proposal[:2], proposal[2]
            around = centre + 0.58 * _SPREAD * side * np.array([[-1], [1]])
            votes = len(hits := _scan(picture, around, side / _SPREAD, side * _SPREAD, _DENSE))
        if votes >= _VOTES and votes > to_beat:
            centre, side = hits[:, :2].mean(axis=0), hits[:, 2].mean()
            new = Detection(rectangle(centre - side / 2, centre + side / 2), votes)
            apart = (face for face in faces if face not in rivals)
            faces[:] = sorted([*apart, new], key=lambda face: -face.score)
            if votes >= _SURE:
                yield new


def _square(face: Detection) -> Squares:
    (left, top), _, (right, bottom), _ = face.box.tolist()
    return np.array([(left + right) / 2, (top + bottom) / 2, right - left])


def _collide(a: Squares, b: Squares) -> bool:
    """Whether either square holds the other's centre."""
    return bool(np.abs(a - b)[:2].max() < max(a[2], b[2]) / 2)


def _scan(
    picture: Picture, region: Points, least: float, greatest: float, density: tuple[float, float]
) -> Squares:
    """Every window in the region, between two sides, that the cascade accepts."""
    zoom = density[0] * _WINDOW / least
    inside = region.clip(0, picture.grey.shape[::-1]).astype(int)
    (left, top), (right, bottom) = inside.tolist()
    if min(right - left, bottom - top) * zoom < _WINDOW / 2:
        return np.zeros((0, 3))
    skip = max(1, int(1 / (4 * zoom)))  # sixteen samples to a pixel are enough
    part = picture.grey[top:bottom:skip, left:right:skip]
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    zoomed = cv2.resize(part, None, fx=zoom * skip, fy=zoom * skip, interpolation=how)
    (before, above), (after, below) = (np.abs(region - inside) * zoom).astype(int)
    zoomed = cv2.copyMakeBorder(zoomed, above, below, before, after, cv2.BORDER_REPLICATE)

    low, high = (round(least * zoom),) * 2, (round(greatest * zoom),) * 2
    try:
        classifier = _idle.get_nowait()
    except Empty:
        classifier = _load_classifier()
    hits = classifier.detectMultiScale(zoomed, density[1], 0, minSize=low, maxSize=high)
    _idle.put(classifier)
    # Sorted, because OpenCV's threads report in any order.
    hits = np.reshape(sorted(set(map(tuple, np.asarray(hits).tolist()))), (-1, 4))
    x, y, side, _ = (hits - [before, above, 0, 0]).T / zoom
    return np.column_stack([left + x + (side - skip) / 2, top + y + (side - skip) / 2, side])


def _load_classifier() -> "cv2.CascadeClassifier":
    file = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
    if not (hasattr(cv2, "CascadeClassifier") and file.is_file()):
        raise StudioError(
            f"{file.parents[1]}: this OpenCV has no face cascade, since another opencv package"
            " shadows ours. Uninstall them all, then install opencv-contrib-python-headless"
        )
    return cv2.CascadeClassifier(str(file))
