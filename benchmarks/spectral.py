"""The spectral path against the spatial one at the sizes of Table I: python benchmarks/spectral.py

Both score one landmark by Eq. 9 on one thread, with random kernels, since the time does not
depend on their values. The spatial path is a BLAS matrix product, not a loop over pixels.
"""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from landmark_studio.locate import preset
from landmark_studio.locate.correlation import Spatial, Spectral
from landmark_studio.locate.subspace import Subspace

PAPER = preset("paper")
TEMPLATES = {"eye, mouth": (PAPER.template_height, PAPER.template_width), "nose": (48, 64)}
REGION = 256  # Appendix C
RADIUS = 48  # about what covers the spread of BioID's labels in the finder's box
TARGET = 10


def compare(template, region):
    """CPU seconds of either path, best of five, and their largest relative difference."""
    random = np.random.default_rng(0)
    kernels, means, pixels = (
        random.standard_normal(size, np.float32)
        for size in ((PAPER.features, *template), (2, *template), region)
    )
    kernels /= np.sqrt(kernels[0].size)
    subspace = Subspace(kernels, random.uniform(0.1, 1, len(kernels)), means, *np.ones((2, 1, 2)))
    paths = Spatial(kernels, region), Spectral(kernels, region)
    seconds, scores = np.empty((5, 2)), {}
    for repeat, which in np.ndindex(seconds.shape):
        start = time.process_time()
        scores[which] = subspace.score(paths[which](pixels))
        seconds[repeat, which] = time.process_time() - start
    return *seconds.min(axis=0), np.abs(scores[0] - scores[1]).max() / np.abs(scores[0]).max()


def main():
    print("| Template | Region | Spatial, ms | Spectral, ms | Ratio | Difference |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for name, (height, width) in TEMPLATES.items():
        for region in (REGION, REGION), (height + 2 * RADIUS, width + 2 * RADIUS):
            spatial, spectral, difference = compare((height, width), region)
            ratios.append(spatial / spectral)
            print(
                f"| {height}×{width} ({name}) | {region[0]}×{region[1]} | {spatial * 1e3:.0f} "
                f"| {spectral * 1e3:.0f} | {ratios[-1]:.1f} | {difference:.0e} |"
            )
    return 0 if min(ratios) >= TARGET else f"The spectral path is not {TARGET} times faster"


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
