"""Type aliases for the kinds of array that the landmarker works with."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
"""Single precision: pixels, features and scores."""

type Doubles = NDArray[np.float64]
"""Double precision: statistics and linear algebra."""

type Indices = NDArray[np.intp]

type Mask = NDArray[np.bool_]

type Complex = NDArray[np.complex128]
"""Positions written as x + iy, so that turning and scaling them is one multiplication."""

type Affine = NDArray[np.float64]
"""A (2, 3) matrix that maps (x, y, 1) to a new (x, y).

Where it places a 2-D array in an image, it takes (column, row, 1), and (0, 0) is the centre of the
array's first element.
"""
