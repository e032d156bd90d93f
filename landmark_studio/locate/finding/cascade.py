"""Finding faces with OpenCV's Viola-Jones cascade.

The cascade accepts or rejects one square window at a time, and an accepted window is a *hit*. A
quick, sparse scan of the image gives clusters of hits, the *candidates*. A dense scan round each
then counts its *votes*. Sides and positions are in pixels of the image. A *region* is a (2, 2)
array of its top left and bottom right corners.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.geometry import rectangle, region_around
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.interfaces import Detection
from landmark_studio.support.errors import StudioError

type Squares = NDArray[np.float64]
"""(..., 3): the x and y of a square's centre, and its side."""


class _Density(NamedTuple):
    """How closely a scan places its windows."""

    zoom: float  # beyond the least that shows the smallest face; more gives more positions
    size_step: float  # the factor from one size of window to the next


_SPARSE = _Density(zoom=1.0, size_step=1.18)
_DENSE = _Density(zoom=2.05, size_step=1.17)  # OpenCV tries every position only beyond a zoom of 2

_WINDOW = 20  # the side of the cascade's own window, and so of the smallest face
_OVERHANG = 0.25  # of its side, that the smallest face sought may lie outside the image
_SAMPLES_PER_PIXEL = 4  # along each axis, that are enough when the image is reduced
_CLUSTER_REACH = [0.2, 0.2, 0.45]  # by which x, y and side differ in a cluster, in sides
_SIDE_SPREAD = 1.5  # the cascade responds to a face in windows this much smaller or larger
_VOTING_REACH = 0.58  # of the dense scan from a candidate's centre, in sides of its largest window

_LEAST_VOTES = 4  # that make a face
_STRONG_VOTES = 2 * _LEAST_VOTES  # that make a face however small it is
_SURE_VOTES = 3 * _LEAST_VOTES  # from here on no rival can take its place
_CLEAR_HITS = 3  # of the sparse scan, that leave only a face's size in doubt
_VOTES_PER_HIT = 3  # about what the dense scan counts for each hit of the sparse one

_LIKELY_SIDE = 1.3  # times the least of the usual sides
_SMALLEST_FACE = 1 / 64  # of the image's longer side
_SMALLEST_COMPANION = 1 / 3  # beside a face, none is sought that is smaller than this share of it
_LARGE_FACES_ACROSS = 5  # a face is large if at most so many fit along the image's shorter side
_LARGEST_FACE = 1.2  # of the image's shorter side
_BAND_GAP = 1.05  # the factor between one band of sides and the next
_CROWD = 5  # faces
# A crowd is scanned again, from a little under its small faces to well over its large ones.
_CROWD_QUANTILES = [0.1, 0.9]
_CROWD_SMALLER = 1.15
_CROWD_LARGER = 1.3

# A classifier serves one thread at a time and is slow to load, so idle ones are kept.
_idle_classifiers: SimpleQueue = SimpleQueue()


@dataclass(frozen=True, eq=False)
class FaceFinder(StoredFields):
    """What a model knows of the faces that it was trained on, to find their like quickly.

    If all training images had one size and one face, another image of that size most likely comes
    from the same camera. The sides that were seen in training are then tried first.
    """

    usual_image: NDArray[np.int64]  # that height and width, or zeros
    usual_sides: Doubles  # the least and the greatest side of a face

    SHAPES: ClassVar = {"usual_image": "2", "usual_sides": "2"}
    LIMITS: ClassVar = {"usual_sides": (1, 1e6)}

    def find_familiar(self, picture: Picture) -> list[Detection]:
        """Return the faces of the usual sides in an image of the usual size, in rough boxes."""
        if picture.grey.shape != tuple(self.usual_image):
            return []
        least, greatest = self.usual_sides.clip(_WINDOW)
        # The smallest windows take half the time, and few faces need them.
        likely = min(_LIKELY_SIDE * least, np.sqrt(least * greatest))
        for side in likely, least:
            if faces := _elect(picture, _candidates(picture, side, greatest), trust_clusters=True):
                return faces
        return _elect(picture, _candidates(picture, least, greatest, density=_DENSE))


def faces_between(
    picture: Picture, least: float, greatest: float, region: Points
) -> list[Detection]:
    """Return the faces in a region whose sides are about `least` to `greatest`, best first."""
    return _elect(picture, _candidates(picture, max(least, _WINDOW), greatest, region))


def all_faces(picture: Picture) -> Iterator[Detection]:
    """Yield the faces of any size: each sure one at once, and the others at the end.

    Large faces cost little to find and small ones much, so the search works downwards, in bands.
    """
    shorter, longer = sorted(picture.grey.shape)
    smallest = max(_WINDOW, _SMALLEST_FACE * longer)
    large = max(smallest, shorter / _LARGE_FACES_ACROSS)
    largest = _LARGEST_FACE * shorter

    faces: list[Detection] = []
    smallest_wanted = smallest
    least = large
    greatest = largest
    while greatest > smallest_wanted:
        yield from _vote(faces, picture, _candidates(picture, least, greatest))
        faces = _credible(faces, large)
        smallest_found = min(map(_side_of, faces), default=0)
        smallest_wanted = max(smallest, _SMALLEST_COMPANION * smallest_found)
        greatest = least / _BAND_GAP
        least = max(least / 2, smallest_wanted)

    # The sparse scan misses one face in twenty, which matters in a crowd or when it was the only.
    if len(faces) >= _CROWD:
        small_side, large_side = np.quantile(list(map(_side_of, faces)), _CROWD_QUANTILES)
        least = max(small_side / _CROWD_SMALLER, smallest)
        greatest = _CROWD_LARGER * large_side
        yield from _vote(faces, picture, _candidates(picture, least, greatest, density=_DENSE))
    elif not faces:
        yield from _vote(faces, picture, _candidates(picture, large, largest, density=_DENSE))
    yield from (face for face in faces if face.score < _SURE_VOTES)


def _credible(faces: list[Detection], large: float) -> list[Detection]:
    """Drop the small faces that have neither many votes nor a strong face of their size beside.

    Small windows are many, so some of them pass by chance.
    """
    strong_sides = [_side_of(face) for face in faces if face.score >= _STRONG_VOTES]
    least = min([large, *(side / _SIDE_SPREAD for side in strong_sides)])
    return [face for face in faces if _side_of(face) >= least]


def _candidates(
    picture: Picture,
    least: float,
    greatest: float,
    region: Points | None = None,
    density: _Density = _SPARSE,
) -> Iterator[Squares]:
    """Scan a region, or the whole image, and yield each cluster of hits, the fullest first."""
    overhang = _OVERHANG * least
    height, width = picture.grey.shape
    whole = np.array([(-overhang, -overhang), (width + overhang, height + overhang)])
    region = whole if region is None else region.clip(*whole)
    hits = _scan(picture, region, least, greatest, density)
    reach = np.minimum.outer(hits[:, 2], hits[:, 2])[..., None] * _CLUSTER_REACH
    are_near: NDArray = np.all(np.abs(hits[:, None] - hits) < reach, axis=2)
    while are_near.any():
        cluster = are_near[are_near.sum(axis=1).argmax()].copy()
        yield hits[cluster]
        are_near[cluster] = False
        are_near[:, cluster] = False


def _elect(
    picture: Picture, candidates: Iterable[Squares], trust_clusters: bool = False
) -> list[Detection]:
    """Vote on all candidates, and return the faces, best first."""
    faces: list[Detection] = []
    for _ in _vote(faces, picture, candidates, trust_clusters):
        pass
    return faces


def _vote(
    faces: list[Detection],
    picture: Picture,
    candidates: Iterable[Squares],
    trust_clusters: bool = False,
) -> Iterator[Detection]:
    """Add the candidates with enough votes to `faces`, best first, and yield those that are sure.

    A new face replaces the weaker ones that it collides with. With `trust_clusters`, a clear
    candidate passes without the dense scan, which is faster but leaves its size rough.
    """
    for cluster in candidates:
        candidate = cluster.mean(axis=0)
        rivals = [face for face in faces if _collide(_square_of(face), candidate)]
        votes_to_beat = max((face.score for face in rivals), default=0)
        if votes_to_beat >= _SURE_VOTES:
            continue
        if trust_clusters and len(cluster) >= _CLEAR_HITS and not rivals:
            hits = cluster
            votes = _VOTES_PER_HIT * len(hits)
        else:
            hits = _scan_round(picture, candidate)
            votes = len(hits)
        if votes < _LEAST_VOTES or votes <= votes_to_beat:
            continue
        centre = hits[:, :2].mean(axis=0)
        side = hits[:, 2].mean()
        new_face = Detection(rectangle(centre - side / 2, centre + side / 2), votes)
        others = [face for face in faces if face not in rivals]
        faces[:] = sorted([*others, new_face], key=lambda face: -face.score)
        if votes >= _SURE_VOTES:
            yield new_face


def _square_of(face: Detection) -> Squares:
    (left, top), _, (right, bottom), _ = face.box.tolist()
    return np.array([(left + right) / 2, (top + bottom) / 2, right - left])


def _side_of(face: Detection) -> float:
    return _square_of(face)[2]


def _collide(a: Squares, b: Squares) -> bool:
    """Say whether either square holds the other's centre."""
    return bool(np.abs(a - b)[:2].max() < max(a[2], b[2]) / 2)


def _scan_round(picture: Picture, candidate: Squares) -> Squares:
    """Return the hits of a dense scan near a candidate's place and size."""
    side = candidate[2]
    region = region_around(candidate[:2], _VOTING_REACH * _SIDE_SPREAD * side)
    return _scan(picture, region, side / _SIDE_SPREAD, side * _SIDE_SPREAD, _DENSE)


def _scan(
    picture: Picture, region: Points, least: float, greatest: float, density: _Density
) -> Squares:
    """Return every window in a region, between two sides, that the cascade accepts."""
    zoom = density.zoom * _WINDOW / least
    inside = region.clip(0, picture.grey.shape[::-1]).astype(int)
    (left, top), (right, bottom) = inside.tolist()
    if min(right - left, bottom - top) * zoom < _WINDOW / 2:
        return np.zeros((0, 3))

    # Zoom the part that is in the image, and continue its edge over the rest of the region.
    stride = max(1, int(1 / (_SAMPLES_PER_PIXEL * zoom)))
    part = picture.grey[top:bottom:stride, left:right:stride]
    interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    zoomed = cv2.resize(part, None, fx=zoom * stride, fy=zoom * stride, interpolation=interpolation)
    (pad_left, pad_top), (pad_right, pad_bottom) = (np.abs(region - inside) * zoom).astype(int)
    padded = cv2.copyMakeBorder(
        zoomed, pad_top, pad_bottom, pad_left, pad_right, cv2.BORDER_REPLICATE
    )

    hits = _run_cascade(padded, round(least * zoom), round(greatest * zoom), density.size_step)
    x, y, side, _ = (hits - [pad_left, pad_top, 0, 0]).T / zoom
    return np.column_stack([left + x + (side - stride) / 2, top + y + (side - stride) / 2, side])


def _run_cascade(grey: NDArray, least: int, greatest: int, size_step: float) -> NDArray:
    """Return the (count, 4) left, top, width and height of each hit."""
    try:
        classifier = _idle_classifiers.get_nowait()
    except Empty:
        classifier = _load_classifier()
    hits = classifier.detectMultiScale(
        grey, size_step, minNeighbors=0, minSize=(least, least), maxSize=(greatest, greatest)
    )
    _idle_classifiers.put(classifier)
    distinct = {tuple(hit) for hit in np.asarray(hits).tolist()}
    return np.reshape(sorted(distinct), (-1, 4))  # OpenCV's threads report in any order


def _load_classifier() -> cv2.CascadeClassifier:
    file = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
    if not (hasattr(cv2, "CascadeClassifier") and file.is_file()):
        raise StudioError(
            f"{file.parents[1]}: this OpenCV has no face cascade, since another opencv package"
            " shadows ours. Uninstall them all, then install opencv-contrib-python-headless"
        )
    return cv2.CascadeClassifier(str(file))
