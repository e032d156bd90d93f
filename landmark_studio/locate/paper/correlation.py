"""Two ways to correlate many kernels with one region of an image, with the same result.

Both are made from (kernels, height, width) kernels and the region's (height, width). Called with
the region's pixels, they yield (some kernels, rows, columns) responses in batches. There is a
response for each place where a kernel fits wholly inside the region.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from landmark_studio.locate.basics.arrays import Floats

_KERNELS_AT_ONCE = 8  # their spectra then stay in the processor's cache
_ROWS_AT_ONCE = 8


class SpatialCorrelation:
    """Multiplies every window by every kernel, as matrix products (Eq. 14, Fig. 2)."""

    def __init__(self, kernels: Floats, region_size: tuple[int, int]) -> None:
        self._kernels = kernels

    def __call__(self, region: Floats) -> Iterator[Floats]:
        windows = sliding_window_view(region, self._kernels.shape[1:])
        strips = []
        for first in range(0, len(windows), _ROWS_AT_ONCE):
            some_rows = windows[first : first + _ROWS_AT_ONCE]
            strips.append(np.tensordot(self._kernels, some_rows, ((1, 2), (2, 3))))
        yield np.hstack(strips)


class SpectralCorrelation:
    """Multiplies in the frequency domain, which is over ten times faster (Eq. 16, Fig. 4)."""

    def __init__(self, kernels: Floats, region_size: tuple[int, int]) -> None:
        from scipy import fft

        height, width = region_size
        self._padded_size = fft.next_fast_len(height), fft.next_fast_len(width, real=True)
        self._rows = height - kernels.shape[1] + 1
        self._columns = width - kernels.shape[2] + 1
        self._spectra = fft.rfft2(kernels, self._padded_size).conj()

    def __call__(self, region: Floats) -> Iterator[Floats]:
        from scipy import fft

        spectrum = fft.rfft2(region, self._padded_size)
        for first in range(0, len(self._spectra), _KERNELS_AT_ONCE):
            products = self._spectra[first : first + _KERNELS_AT_ONCE] * spectrum
            # The rows that wrap round are dropped between the two halves of the inverse.
            half_inverted = fft.ifft(products, axis=1, overwrite_x=True)[:, : self._rows]
            yield fft.irfft(half_inverted, self._padded_size[1], axis=2)[..., : self._columns]
