"""What the network is shown of an image: a *view*, which is a grid of tokens laid on it.

A *framing* says which view shows an object. It is the same part of every image if the object is
always there, and otherwise follows the object's position, size and angle.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.labels.matching import shape_radius
from landmark_studio.locate.backbone.cache import cached_tokens
from landmark_studio.locate.backbone.network import PATCH, Tokens
from landmark_studio.locate.basics.arrays import Affine, Doubles, Floats, Mask
from landmark_studio.locate.basics.geometry import (
    as_complex,
    compose,
    factor_of,
    fit_similarity,
    invert,
    similarity,
    transform,
)
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.basics.picture import Picture

REGISTERED_SIDE = 18  # tokens

_PIXELS_TO_TOKENS = similarity(complex(1 / PATCH), (0.5 / PATCH - 0.5) * (1 + 1j))


class View(NamedTuple):
    """A grid of tokens in an image."""

    to_image: Affine  # from a token's (column, row)
    columns: int
    rows: int

    @classmethod
    def around(cls, centre: complex, step: complex, columns: int, rows: int) -> View:
        """Make a view about `centre`, where `step` leads from one column to the next."""
        first = centre - step * complex(columns - 1, rows - 1) / 2
        return cls(similarity(complex(step), complex(first)), columns, rows)

    @property
    def token_size(self) -> float:
        """The side of a token, in pixels of the image."""
        return float(abs(factor_of(self.to_image)))

    def in_tokens(self, points: Points) -> Points:
        """Convert points of the image to (column, row)."""
        return transform(invert(self.to_image), points)

    def pixels(self, picture: Picture) -> np.ndarray:
        size = self.columns * PATCH, self.rows * PATCH
        return picture.colour_crop(compose(self.to_image, _PIXELS_TO_TOKENS), size)

    def tokens(self, picture: Picture) -> Tokens:
        """Return the view's (rows, columns, channels) tokens."""
        return cached_tokens(self.pixels(picture))


def token_places(rows: int, columns: int) -> Floats:
    """Return the (rows * columns, 2) column and row of each token, row by row."""
    return np.indices((rows, columns), np.float32)[::-1].reshape(2, -1).T


@dataclass(frozen=True, eq=False)
class FixedFraming(StoredFields):
    """The same part of every image, for an object that fills it, or a scene before one camera."""

    centre: Doubles  # as shares of the image's width and height
    token_share: float  # a token's side over the root of the image's area
    columns: int
    rows: int

    SHAPES: ClassVar = {"centre": "2", "token_share": "", "columns": "", "rows": ""}
    LIMITS: ClassVar = {
        "centre": (0, 1),
        "token_share": (1e-4, 10),
        "columns": (3, 64),
        "rows": (3, 64),
    }

    def view(self, picture: Picture, points: Points) -> View:
        size = np.array(picture.grey.shape[::-1])
        centre = complex(*(self.centre * size - 0.5))
        return View.around(centre, self.token_share * np.sqrt(size.prod()), self.columns, self.rows)


@dataclass(frozen=True, eq=False)
class RegisteredFraming(StoredFields):
    """A square round the object, turned with it.

    Its centre and size come from the object's own points, so a new label does not change the views
    of the others.
    """

    mean: Points  # the mean shape as a view shows it: centred on the origin, with a radius of 1
    seen: Mask  # which landmarks were ever labelled
    span: float  # the side of a view, in radii of the shape

    SHAPES: ClassVar = {"mean": "n 2", "seen": "n", "span": ""}
    LIMITS: ClassVar = {"mean": (-100, 100), "span": (1, 100)}

    def completed(self, points: Points) -> Points:
        """Fill the gaps of (n, 2) points from the mean shape."""
        mean = np.where(self.seen[:, None], self.mean, np.nan)
        expected = transform(fit_similarity(mean, points), self.mean)
        return np.where(np.isfinite(points + mean), points, expected)

    def place_of(self, points: Points) -> tuple[complex, complex]:
        """Return the centre of (n, 2) points, and their radius and angle as one number."""
        shape = self.completed(points)[self.seen]
        angle = np.angle(
            np.vdot(as_complex(self.mean[self.seen]), as_complex(shape - shape.mean(0)))
        )
        radius = max(shape_radius(shape), 1)
        return complex(*shape.mean(axis=0)), complex(radius * np.exp(1j * angle))

    def view(self, picture: Picture, points: Points) -> View:
        return self.view_at(*self.place_of(points))

    def view_at(self, centre: complex, axis: complex) -> View:
        step = axis * self.span / REGISTERED_SIDE
        return View.around(centre, step, REGISTERED_SIDE, REGISTERED_SIDE)


type Framing = FixedFraming | RegisteredFraming
