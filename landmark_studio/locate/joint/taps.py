"""The places at which a template reads the features, and the vector that it reads there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from landmark_studio.locate.basics.arrays import Doubles, Floats, Indices, Mask
from landmark_studio.locate.interfaces import Features
from landmark_studio.locate.joint.level import TAP_SPACING, TAPS

# The ridge's factor at a tap grows with the squared distance from the centre, in taps.
_CENTRE_RIDGE = 0.022
_FULL_RIDGE_AT = 8


@dataclass(frozen=True)
class TapDisc:
    """The taps within `radius` taps of a template's centre. The others keep a weight of zero."""

    radius: float
    features: Features

    @cached_property
    def used(self) -> Mask:
        """(TAPS, TAPS): which taps are in the disc."""
        return np.hypot(*np.indices((TAPS, TAPS)) - TAPS // 2) <= self.radius

    @cached_property
    def offsets(self) -> Indices:
        """(2, used taps): their rows and columns, counted in taps from the centre."""
        return np.array(np.nonzero(self.used)) - TAPS // 2

    @property
    def sample_length(self) -> int:
        return self.offsets.shape[1] * self.features.channels

    @cached_property
    def mirrored(self) -> Indices:
        """The permutation that turns a sample into that of the mirror image."""
        rows, columns = self.offsets
        entries = np.arange(self.sample_length).reshape(-1, self.features.channels)
        mirrored_taps = np.lexsort((-columns, rows))
        return entries[mirrored_taps][:, list(self.features.mirrored_channels)].ravel()

    @property
    def ridge_factors(self) -> Doubles:
        """A factor for each entry of a sample: a far tap moves less with the landmark."""
        by_tap = (self.offsets**2).sum(axis=0) / _FULL_RIDGE_AT + _CENTRE_RIDGE
        return np.repeat(by_tap, self.features.channels)

    def samples_at(self, values: Floats, cells: Indices) -> Floats:
        """Read (..., sample_length) samples at (..., 2) cells of (height, width, channels)."""
        _, width, channels = values.shape
        rows, columns = self.offsets * TAP_SPACING
        centres = cells[..., 1] * width + cells[..., 0]
        indices = centres[..., None] + (rows * width + columns)
        return values.reshape(-1, channels).take(indices, axis=0).reshape(*cells.shape[:-1], -1)

    def as_templates(self, vectors: Floats) -> Floats:
        """Lay (..., sample_length) vectors out as (..., TAPS, TAPS, channels)."""
        leading = vectors.shape[:-1]
        square = np.zeros((*leading, TAPS, TAPS, self.features.channels), np.float32)
        square[..., self.used, :] = vectors.reshape(*leading, -1, self.features.channels)
        return square
