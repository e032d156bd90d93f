"""Many kernels over one region: Eq. 14 as it stands, and through the frequency domain."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from landmark_studio.locate.arsvd import Floats

_KERNELS_AT_ONCE = 4  # their spectra then stay in the processor's cache
_ROWS_AT_ONCE = 8


class Spatial:
    """Every window times every kernel, as matrix products (Fig. 2)."""

    def __init__(self, kernels: Floats, region: tuple[int, int]) -> None:
        self._kernels = kernels

    def __call__(self, region: Floats) -> Floats:
        """(kernels, rows, columns), wherever the kernels fit inside the region."""
        windows = sliding_window_view(region, self._kernels.shape[1:])
        strips = (windows[at : at + _ROWS_AT_ONCE] for at in range(0, len(windows), _ROWS_AT_ONCE))
        return np.hstack([np.tensordot(self._kernels, strip, ((1, 2), (2, 3))) for strip in strips])


class Spectral:
    """Eq. 16 (Fig. 4), for regions of one (height, width). The kernels are transformed once."""

    def __init__(self, kernels: Floats, region: tuple[int, int]) -> None:
        from scipy import fft

        self._size = fft.next_fast_len(region[0]), fft.next_fast_len(region[1], real=True)
        self._valid = region[0] - kernels.shape[1] + 1, region[1] - kernels.shape[2] + 1
        self._spectra = fft.rfft2(kernels, self._size).conj()

    def __call__(self, region: Floats) -> Floats:
        from scipy import fft

        rows, columns = self._valid
        spectrum = fft.rfft2(region, self._size)
        planes = np.empty((len(self._spectra), rows, columns), np.float32)
        for start in range(0, len(planes), _KERNELS_AT_ONCE):
            some = slice(start, start + _KERNELS_AT_ONCE)
            # The rows that wrap round are dropped between the two halves of the inverse.
            half = fft.ifft(self._spectra[some] * spectrum, axis=1, overwrite_x=True)[:, :rows]
            planes[some] = fft.irfft(half, self._size[1], axis=2)[..., :columns]
        return planes
