"""ARSVD, the Approximate Recursive Singular Value Decomposition (Eq. 10-12).

It finds the main directions in which samples vary, without ever holding all the samples.
"""

import numpy as np

from landmark_studio.locate.basics.arrays import Floats

# A mode with less energy than this is rounding noise: a share of the largest, plus a constant.
_LEAST_SHARE = 1e-6
_LEAST_ENERGY = 1e-9


class Arsvd:
    """The leading modes of a stream of samples, found in the memory of two blocks.

    Each sample is a row of `length` numbers, whereas the paper has columns. After `flush`, `modes`
    is the paper's Uᵀ, and `energies` is the squared diagonal of its W.
    """

    def __init__(self, length: int, block_size: int) -> None:
        self.block_size = block_size
        self.count = 0
        self.mean = np.zeros(length)
        self.total = 0.0  # the sum of squares about the mean, of which `energies` are a part
        self.energies = np.zeros(0)
        # After each block, the share of energy that was kept: of that step's, and of `total`.
        self.kept: list[tuple[float, float]] = []
        self._scaled_modes = np.zeros((0, length), np.float32)  # (U W)ᵀ
        self._block: list[Floats] = []

    @property
    def modes(self) -> Floats:
        """(at most block_size, length): orthonormal rows, the one with most energy first."""
        return np.divide(self._scaled_modes, np.sqrt(self.energies)[:, None], dtype=np.float32)

    def add(self, samples: Floats) -> None:
        """Take in (count, length) samples. They count once their block is full, or flushed."""
        for sample in samples:
            self._block.append(sample)
            if len(self._block) == self.block_size:
                self.flush()

    def flush(self) -> None:
        """Update the modes with the samples that are waiting."""
        if not self._block:
            return
        block = np.array(self._block, np.float32)
        self._block = []
        size = len(block)
        block_mean = block.mean(axis=0)
        # The mean of all is not known yet; one more row accounts for how far it moves.
        drift = (block_mean - self.mean) * np.sqrt(self.count * size / (self.count + size))
        self.count += size
        self.mean += (block_mean - self.mean) * size / self.count
        stacked = np.vstack([self._scaled_modes, block - block_mean, drift], dtype=np.float32)

        # Samples are longer than blocks, so the SVD is cheapest through the Gram matrix.
        gram = (stacked @ stacked.T).astype(float)
        self.total += gram.diagonal()[len(self._scaled_modes) :].sum()
        energies, vectors = np.linalg.eigh(gram)  # in rising order
        is_real = energies > _LEAST_SHARE * energies[-1] + _LEAST_ENERGY
        rank = min(self.block_size, is_real.sum())
        self.energies = energies[::-1][:rank]
        self._scaled_modes = vectors.T[::-1][:rank].astype(np.float32) @ stacked
        kept = self.energies.sum()
        self.kept.append((kept / gram.trace(), kept / self.total) if kept else (1, 1))
