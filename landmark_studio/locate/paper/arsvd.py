"""The approximate recursive singular value decomposition (Eq. 10-12)."""

import numpy as np

from landmark_studio.locate.basics.arrays import Floats


class Arsvd:
    """The leading modes of a stream of samples, in the memory of two blocks.

    Samples are rows here. After `finish`, `modes` is Uᵀ and `energies` the squared diagonal of W.
    """

    def __init__(self, length: int, block_size: int) -> None:
        self.block_size = block_size
        self.count = 0
        self.mean = np.zeros(length)
        self.total = 0.0  # the sum of squares about the mean, of which `energies` are a part
        self.energies = np.zeros(0)
        self.kept: list[tuple[float, float]] = []  # per block: share of that step, and of all
        self._scaled = np.zeros((0, length), np.float32)  # (U W)ᵀ
        self._block: list[Floats] = []

    @property
    def modes(self) -> Floats:
        return np.divide(self._scaled, np.sqrt(self.energies)[:, None], dtype=np.float32)

    def add(self, samples: Floats) -> None:
        for sample in samples:
            self._block.append(sample)
            if len(self._block) == self.block_size:
                self.finish()

    def finish(self) -> None:
        """Take in the block so far."""
        if not self._block:
            return
        block, self._block = np.array(self._block, np.float32), []
        size, mean = len(block), block.mean(axis=0)
        # The mean of all is not known yet; one more row accounts for how far it moves.
        drift = (mean - self.mean) * np.sqrt(self.count * size / (self.count + size))
        self.count += size
        self.mean += (mean - self.mean) * size / self.count
        stacked = np.vstack([self._scaled, block - mean, drift], dtype=np.float32)

        # Samples are longer than blocks, so the SVD is cheapest through the Gram matrix.
        gram = (stacked @ stacked.T).astype(float)
        self.total += gram.diagonal()[len(self._scaled) :].sum()
        energies, vectors = np.linalg.eigh(gram)
        rank = min(self.block_size, (energies > 1e-6 * energies[-1] + 1e-9).sum())
        self.energies = energies[::-1][:rank]
        self._scaled = vectors.T[::-1][:rank].astype(np.float32) @ stacked
        kept = self.energies.sum()
        self.kept.append((kept / gram.trace(), kept / self.total) if kept else (1, 1))
