"""The spectral path against the spatial one at the sizes of Table I: python benchmarks/spectral.py

Both score one landmark by Eq. 9 on one thread, with random kernels, since the time does not
depend on their values. The spatial path is a BLAS matrix product, not a loop over pixels.
"""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from landmark_studio.locate import preset
from landmark_studio.locate.paper.correlation import SpatialCorrelation, SpectralCorrelation
from landmark_studio.locate.paper.subspace import Subspace

PAPER = preset("paper")
EYE, NOSE = (64, 96), (48, 64)  # the mouth is as the eye
REGIONS = {
    "256×256": lambda template: (256, 256),  # Appendix C
    "48 px either way": lambda template: tuple(np.add(template, 96)),  # covers BioID's spread
}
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
    paths = SpatialCorrelation(kernels, region), SpectralCorrelation(kernels, region)
    seconds, scores = np.empty((5, 2)), {}
    for repeat, which in np.ndindex(seconds.shape):
        start = time.process_time()
        scores[which] = subspace.score(paths[which](pixels))
        seconds[repeat, which] = time.process_time() - start
    return *seconds.min(axis=0), np.abs(scores[0] - scores[1]).max() / np.abs(scores[0]).max()


def main():
    print("| Region | Template | Spatial, ms | Spectral, ms | Ratio |\n|---|---|---|---|---|")
    ratios, differences = [], []
    for title, region_for in REGIONS.items():
        large, small = (np.array(compare(size, region_for(size))) for size in (EYE, NOSE))
        face = 3 * large + small
        for name, (spatial, spectral, _) in ("64×96", large), ("48×64", small), ("All four", face):
            times = f"{spatial * 1e3:.0f} | {spectral * 1e3:.0f} | {spatial / spectral:.1f}"
            print(f"| {title} | {name} | {times} |")
        ratios.append(face[0] / face[1])
        differences += [large[2], small[2]]
    print(f"\nThe scores differ by at most {max(differences):.0e} of the largest.")
    return 0 if min(ratios) >= TARGET else f"A face is not scored {TARGET} times faster"


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
