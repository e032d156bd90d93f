"""Time correlation in the frequency domain against the spatial one, at the sizes of Table I.

python benchmarks/spectral.py

Both score one landmark by Eq. 9 on one thread, with random kernels, since the time does not
depend on their values. The spatial path is a BLAS matrix product, not a loop over pixels.
"""

import sys
import time
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from landmark_studio.locate import preset
from landmark_studio.locate.paper.correlation import SpatialCorrelation, SpectralCorrelation
from landmark_studio.locate.paper.subspace import Subspace

FEATURES = preset("paper").features
# Sizes are (height, width). Both eyes and the mouth have the large template, the nose the small.
LARGE_TEMPLATE = 64, 96
SMALL_TEMPLATE = 48, 64
REGIONS = {
    "256×256": lambda template: (256, 256),  # Appendix C
    "48 px either way": lambda template: tuple(np.add(template, 96)),  # covers BioID's spread
}
REPEATS = 5
TARGET_RATIO = 10


class Comparison(NamedTuple):
    spatial: float  # CPU seconds, of the best repeat
    spectral: float
    difference: float  # between the two paths' scores at most, as a share of the largest score


def compare(template: tuple[int, int], region: tuple[int, int]) -> Comparison:
    random = np.random.default_rng(0)
    kernels = random.standard_normal((FEATURES, *template), np.float32)
    kernels /= np.sqrt(kernels[0].size)
    means = random.standard_normal((2, *template), np.float32)
    pixels = random.standard_normal(region, np.float32)
    variances = random.uniform(0.1, 1, FEATURES)
    all_kept = np.ones((1, 2))
    subspace = Subspace(kernels, variances, means, all_kept, all_kept)

    paths = SpatialCorrelation(kernels, region), SpectralCorrelation(kernels, region)
    seconds = np.empty((REPEATS, len(paths)))
    scores = {}
    for repeat, path in np.ndindex(seconds.shape):
        start = time.process_time()
        scores[path] = subspace.score(paths[path](pixels))
        seconds[repeat, path] = time.process_time() - start
    spatial, spectral = seconds.min(axis=0)
    difference = np.abs(scores[0] - scores[1]).max() / np.abs(scores[0]).max()
    return Comparison(spatial, spectral, difference)


def main() -> None:
    print("| Region | Template | Spatial, ms | Spectral, ms | Ratio |\n|---|---|---|---|---|")
    faces = []
    for title, region_for in REGIONS.items():
        large = compare(LARGE_TEMPLATE, region_for(LARGE_TEMPLATE))
        small = compare(SMALL_TEMPLATE, region_for(SMALL_TEMPLATE))
        face = Comparison(
            spatial=3 * large.spatial + small.spatial,
            spectral=3 * large.spectral + small.spectral,
            difference=max(large.difference, small.difference),
        )
        faces.append(face)
        for name, row in ("64×96", large), ("48×64", small), ("All four", face):
            times = f"{row.spatial * 1e3:.0f} | {row.spectral * 1e3:.0f}"
            print(f"| {title} | {name} | {times} | {row.spatial / row.spectral:.1f} |")
    difference = max(face.difference for face in faces)
    print(f"\nThe scores differ by at most {difference:.0e} of the largest.")
    if any(face.spatial / face.spectral < TARGET_RATIO for face in faces):
        sys.exit(f"A face is not scored {TARGET_RATIO} times faster")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
