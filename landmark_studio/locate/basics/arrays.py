"""The kinds of arrays that the numerics pass round."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Matrix = NDArray[np.float64]

Complex = NDArray[np.complex128]
"""Positions as x + iy."""

Affine = NDArray[np.float64]
"""(2, 3). That of an array takes (column, row, 1), with (0, 0) the centre of its first element."""
