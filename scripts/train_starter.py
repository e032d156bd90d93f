"""Train the starter face model: python scripts/train_starter.py [FACELAB_FOLDER]

The faces and points are DeBruine and Jones (2017), "Face Research Lab London Set" and "Young
Adult White Faces with Manipulated Versions", under CC BY 4.0. They are neutral, frontal and
evenly lit, so each is also shown turned, with an expression, and as a poor camera would see it.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset, Instance, Sample, builtin_scheme
from landmark_studio.locate import train
from landmark_studio.locate.basics.geometry import as_complex, as_points
from landmark_studio.locate.basics.picture import to_grey
from landmark_studio.media.reference import ImageInMemory

PROJECT = Path(__file__).parents[1]
SCHEME = builtin_scheme("starter-face")
VARIANTS = 4


def posed(grey, points, random):
    """The face turned a little, with its mouth open or wide, and its brows raised."""
    named = dict(zip(SCHEME.names, as_complex(points), strict=True))
    eyes = abs(named["left_pupil"] - named["right_pupil"])
    mouth = (named["upper_lip_bottom"] + named["lower_lip_top"]) / 2
    brows = (named["right_brow_top_2"] + named["left_brow_top_2"]) / 2
    turn = complex(*random.normal(0, [0.1, 0.07]))
    gape, smile = random.uniform([-0.25, -0.1], [0.25, 0.15]).clip(0)
    lift = random.normal(0, 0.04)

    def bump(z, centre, width, height):
        offset = (z - centre) / eyes
        return np.exp(-0.5 * ((offset.real / width) ** 2 + (offset.imag / height) ** 2))

    def turning(z):
        nose = named["nose_bottom"] - 0.2j * eyes
        return eyes * turn * (bump(z, nose, 0.8, 1.2) + 0.5 * bump(z, nose, 0.2, 0.3))

    def expression(z):
        lips = (z - mouth) / eyes
        corners = (2.5 * lips.real - 4j * lips.real**2) * bump(z, mouth, 0.45, 0.3)
        return eyes * (smile * corners - 1j * lift * bump(z, brows, 0.9, 0.13))

    def drop(z):
        """How far the jaw opens at `z`: as an oval between the lips, and more widely below."""
        lips = (z - mouth) / eyes
        return eyes * gape * np.exp(-((lips.real / (0.3 + lips.imag.clip(0))) ** 2))

    rows, columns = np.indices(grey.shape, np.float32)
    sources = columns + 1j * rows
    sources -= turning(sources)
    sources -= expression(sources)
    below, gap = (sources - mouth).imag, drop(sources)
    sources -= 1j * below.clip(0, gap)
    maps = as_points(sources).astype(np.float32)
    warped = cv2.remap(grey, maps, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    inside = (below > 0) & (below < gap - 0.02 * eyes)
    teeth = below < random.uniform(-0.05, 0.12) * eyes
    warped[inside] = np.where(teeth, random.uniform(120, 200), random.uniform(10, 50))[inside]

    moved = as_complex(points)
    lower = (moved.imag > mouth.imag + 0.05 * eyes) | (np.array(SCHEME.names) == "lower_lip_top")
    moved += 1j * lower * drop(moved)
    for motion in expression, turning:
        start = moved
        for _ in range(8):  # the warp says where a pixel comes from, so this inverts it
            moved = start + motion(moved)
    return warped, as_points(moved)


def degraded(grey, random):
    """Lit from one side, soft and noisy."""
    light = np.exp(
        cv2.resize(random.normal(0, 0.4, (4, 4)), grey.shape[::-1], None, 0, 0, cv2.INTER_CUBIC)
    )
    lit = (grey / 255) ** random.uniform(0.7, 1.5) * light * random.uniform(120, 255)
    soft = cv2.GaussianBlur(lit, (0, 0), random.uniform(0.3, 1.2))
    return (soft + random.normal(0, random.uniform(0, 3), soft.shape)).clip(0, 255).astype(np.uint8)


def starter_faces(folder: Path) -> Dataset:
    names, random = builtin_scheme("facelab-189").names, np.random.default_rng(0)
    kept, samples = [names.index(name) for name in SCHEME.names], []
    for part in "london", "canada":
        for sample in read_dataset(open_source(folder / part)).samples:
            grey, points = cv2.pyrDown(to_grey(sample.load())), sample.instances[0].points[kept] / 2
            variants = [(grey, points)]
            for _ in range(VARIANTS - 1):
                warped, moved = posed(grey, points, random)
                variants.append((degraded(warped, random), moved))
            samples += [
                Sample(
                    f"{part}/{sample.image}/{number}", ImageInMemory(image), (Instance.of(labels),)
                )
                for number, (image, labels) in enumerate(variants)
            ]
    return Dataset(SCHEME, samples)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else PROJECT.parent / "shared/data/facelab"
    train(starter_faces(folder)).save(PROJECT / "resources/starter.model")
