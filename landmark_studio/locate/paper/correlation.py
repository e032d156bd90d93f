"""Many kernels over one region: Eq. 14 as it stands, and through the frequency domain.

Either path yields (kernels, rows, columns) responses in batches, for each place where the kernels
fit inside the region.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from landmark_studio.locate.basics.arrays import Floats

_KERNELS_AT_ONCE = 8  # their spectra then stay in the processor's cache
_ROWS_AT_ONCE = 8


class Spatial:
    """Every window times every kernel, as matrix products (Fig. 2)."""

    def __init__(self, kernels: Floats, region: tuple[int, int]) -> None:
        self._kernels = kernels

    def __call__(self, region: Floats) -> Iterator[Floats]:
        windows = sliding_window_view(region, self._kernels.shape[1:])
        strips = (windows[at : at + _ROWS_AT_ONCE] for at in range(0, len(windows), _ROWS_AT_ONCE))
        yield np.hstack([np.tensordot(self._kernels, strip, ((1, 2), (2, 3))) for strip in strips])


class Spectral:
    """Eq. 16 (Fig. 4), for regions of one (height, width). The kernels are transformed once."""

    def __init__(self, kernels: Floats, region: tuple[int, int]) -> None:
        from scipy import fft

        self._size = fft.next_fast_len(region[0]), fft.next_fast_len(region[1], real=True)
        self._valid = region[0] - kernels.shape[1] + 1, region[1] - kernels.shape[2] + 1
        self._spectra = fft.rfft2(kernels, self._size).conj()

    def __call__(self, region: Floats) -> Iterator[Floats]:
        from scipy import fft

        rows, columns = self._valid
        spectrum = fft.rfft2(region, self._size)
        for start in range(0, len(self._spectra), _KERNELS_AT_ONCE):
            products = self._spectra[start : start + _KERNELS_AT_ONCE] * spectrum
            # The rows that wrap round are dropped between the two halves of the inverse.
            half = fft.ifft(products, axis=1, overwrite_x=True)[:, :rows]
            yield fft.irfft(half, self._size[1], axis=2)[..., :columns]
