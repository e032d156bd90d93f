"""Looking all over an image for places that may hold an object, at any size and angle.

A scorer marks a few *parts* of the object in coarse views of the image. Each position, size and
angle then gets the mean score of the places where it would put those parts. The scorer knows parts
that are turned by up to 45°, so the views are taken at each quarter turn that is needed.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.backbone.scorer import KernelScorer
from landmark_studio.locate.backbone.views import View
from landmark_studio.locate.basics.arrays import Doubles, Floats, Mask
from landmark_studio.locate.basics.geometry import as_complex, as_points, similarity, transform
from landmark_studio.locate.basics.model_file import Arrays, StoredFields
from landmark_studio.locate.basics.picture import Picture

SPANS = 6.0, 12.0  # the tokens across an object's own view, between which the scorer knows it
QUARTER_TURNS = 1, 1j, -1, -1j

_ANGLES = np.radians(np.arange(-45, 46, 15))
_SIZES = np.geomspace(SPANS[0] / 1.1, SPANS[1] * 1.1, 6)
_FINE = 3  # places to a token, along each side
_TILE = 22  # tokens along the side of what the network sees at once
_OVERLAP = 2  # tokens on each side of a tile that only give it context
_FEWEST_TOKENS = 6  # along the side of a view
_MOST_TOKENS = 64  # along the diagonal of an image that is larger than any in training
_LEAST_SCORE = 0.06


class Candidate(NamedTuple):
    """A place that may hold an object."""

    score: float
    centre: complex
    span: complex  # the side of its view, and its angle


@dataclass(frozen=True, eq=False)
class Scanner(StoredFields):
    scorer: KernelScorer
    parts: Points  # where they lie, from the object's centre, in sides of its view
    usual_turns: Mask  # which of QUARTER_TURNS the labels show
    spans: Doubles  # the least and greatest side of a view to expect, in pixels
    diagonals: Doubles  # the least and greatest of the training images, in pixels

    SHAPES: ClassVar = {"parts": "k 2", "usual_turns": "4", "spans": "2", "diagonals": "2"}
    LIMITS: ClassVar = {"parts": (-1, 1), "spans": (1, 1e7), "diagonals": (1, 1e7)}

    def spans_in(self, picture: Picture) -> tuple[float, float]:
        """Return the least and greatest span to look for.

        An image of another size than in training may be a scaled copy, or show a wider or narrower
        view. The range covers both cases.
        """
        least, greatest = np.sort(self.spans)
        diagonal = math.hypot(*picture.grey.shape)
        against_smallest, against_largest = diagonal / self.diagonals
        if against_largest > 1:
            least = np.clip(SPANS[0] * diagonal / _MOST_TOKENS, least, least * against_largest)
            greatest *= against_largest
        least = max(least * min(against_smallest, 1), 4 * SPANS[0])
        return float(least), float(max(min(greatest, 1.5 * diagonal), least))

    def candidates(
        self, picture: Picture, region: Points, spans: tuple[float, float], turn: complex
    ) -> list[Candidate]:
        """Scan between the (2, 2) top left and bottom right of `region`, at one quarter turn."""
        least, greatest = spans
        ratio = SPANS[1] / SPANS[0]
        levels = max(1, math.ceil(math.log(greatest / least, ratio) - 0.2))
        middle_spans = np.geomspace(least, greatest, 2 * levels + 1)[1::2]
        sides = (region[1] - region[0])[:: 1 if turn.real else -1]
        found: list[Candidate] = []
        for span in middle_spans:
            # Rounded, so that the models of one set share the tokens of a scan.
            token_size = np.exp2(np.rint(3 * np.log2(span / np.sqrt(np.prod(SPANS)))) / 3)
            columns, rows = np.ceil(sides / token_size).clip(_FEWEST_TOKENS).astype(int).tolist()
            view = View.around(complex(*region.mean(axis=0)), token_size * turn, columns, rows)
            found += self._peaks(self._part_maps(picture, view), view)
        return found

    def _part_maps(self, picture: Picture, view: View) -> Floats:
        maps = np.empty((len(self.parts), view.rows, view.columns), np.float32)
        for (top, bottom), (left, right) in product(_tiles(view.rows), _tiles(view.columns)):
            first_row = max(top - _OVERLAP, 0)
            first_column = max(left - _OVERLAP, 0)
            rows = min(bottom + _OVERLAP, view.rows) - first_row
            columns = min(right + _OVERLAP, view.columns) - first_column
            (origin,) = transform(view.to_image, [[first_column, first_row]])
            tile = View(np.column_stack([view.to_image[:, :2], origin]), columns, rows)
            scores = self.scorer.maps(tile.tokens(picture))
            inner = scores[:, top - first_row :, left - first_column :]
            maps[:, top:bottom, left:right] = inner[:, : bottom - top, : right - left]
        return maps

    def _peaks(self, maps: Floats, view: View) -> Iterator[Candidate]:
        """Try every place, size and angle on the parts' maps, and yield the local maxima."""
        height, width = view.rows * _FINE, view.columns * _FINE
        margin = math.ceil(_SIZES[-1] * _FINE * abs(as_complex(self.parts)).max())
        padded = [
            np.pad(cv2.resize(each, (width, height), interpolation=cv2.INTER_CUBIC), margin)
            for each in np.sqrt(maps.clip(0))  # so that all parts count, and not one bright one
        ]
        spans = np.outer(_SIZES, np.exp(1j * _ANGLES)).ravel()
        offsets = np.rint(as_points(np.outer(spans, as_complex(self.parts))) * _FINE).astype(int)
        scores = np.zeros((len(spans), height, width), np.float32)
        for total, shifts in zip(scores, offsets + margin, strict=True):
            for part, (x, y) in zip(padded, shifts, strict=True):
                total += part[y : y + height, x : x + width]
        best = (scores.max(axis=0) / len(maps)) ** 2
        is_maximum = best == cv2.dilate(best, np.ones((2 * _FINE + 1,) * 2, np.uint8))
        to_image = view.to_image
        step = complex(*to_image[:, 0])
        to_tokens = similarity(complex(1 / _FINE), (0.5 / _FINE - 0.5) * (1 + 1j))
        for row, column in np.argwhere(is_maximum & (best > _LEAST_SCORE)):
            (centre,) = transform(to_image, transform(to_tokens, [[column, row]]))
            span = spans[scores[:, row, column].argmax()] * step
            yield Candidate(float(best[row, column]), complex(*centre), complex(span))

    def arrays(self, prefix: str) -> dict[str, NDArray]:
        return super().arrays(prefix) | self.scorer.arrays(f"{prefix}/scorer")

    @classmethod
    def load(cls, arrays: Arrays, prefix: str) -> Scanner:
        scorer = KernelScorer.load(arrays, f"{prefix}/scorer", len(arrays[f"{prefix}/parts"]))
        return cls.from_arrays(arrays, prefix, scorer=scorer)


def _tiles(length: int) -> list[tuple[int, int]]:
    """Divide so many tokens into even runs, as (first, end)."""
    edges = np.linspace(0, length, math.ceil(length / _TILE) + 1).round().astype(int).tolist()
    return list(pairwise(edges))
