"""Train the starter face model: python scripts/train_starter.py [FACELAB_FOLDER]

The faces and points are DeBruine and Jones (2017), "Face Research Lab London Set" and "Young
Adult White Faces with Manipulated Versions", under CC BY 4.0. They are neutral, frontal and
evenly lit, so each is also shown turned, with an expression, and as a poor camera would see it.

Positions are written as x + iy. The numbers in the warps are in eye distances.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset, Instance, Points, Sample, builtin_scheme
from landmark_studio.locate import train
from landmark_studio.locate.basics.arrays import Complex
from landmark_studio.locate.basics.geometry import as_complex, as_points
from landmark_studio.locate.basics.picture import to_grey
from landmark_studio.media.reference import ImageInMemory

PROJECT = Path(__file__).parents[1]
SCHEME = builtin_scheme("starter-face")
WARPED_COPIES = 3  # of each face
INVERSION_STEPS = 8
TEETH_GREY = 120, 200  # the range of grey levels inside an opened mouth
THROAT_GREY = 10, 50


@dataclass(frozen=True)
class FaceWarp:
    """A turn of the head and an expression, as smooth motions of the image in pixels."""

    eye_distance: float
    nose: complex
    mouth: complex
    brows: complex
    turn: complex  # how far the middle of the face moves
    gape: float  # how far the jaw opens
    smile: float
    brow_lift: float

    @classmethod
    def draw(cls, points: Points, random: np.random.Generator) -> FaceWarp:
        """Draw a random warp for the face with these points. Half of them leave the jaw shut."""
        named = dict(zip(SCHEME.names, as_complex(points), strict=True))
        eye_distance = abs(named["left_pupil"] - named["right_pupil"])
        return cls(
            eye_distance=eye_distance,
            nose=named["nose_bottom"] - 0.2j * eye_distance,
            mouth=(named["upper_lip_bottom"] + named["lower_lip_top"]) / 2,
            brows=(named["right_brow_top_2"] + named["left_brow_top_2"]) / 2,
            turn=complex(*random.normal(0, [0.1, 0.07])),
            gape=np.maximum(random.uniform(-0.25, 0.25), 0),
            smile=np.maximum(random.uniform(-0.1, 0.15), 0),
            brow_lift=random.normal(0, 0.04),
        )

    def turning(self, z: Complex) -> Complex:
        """Return the motion at `z` as the head turns: the face moves, and the nose moves more."""
        face = self._bump(z, self.nose, width=0.8, height=1.2)
        nose = self._bump(z, self.nose, width=0.2, height=0.3)
        return self.eye_distance * self.turn * (face + 0.5 * nose)

    def expression(self, z: Complex) -> Complex:
        """Return the motion at `z` as the mouth's corners go out and up, and the brows rise."""
        sideways = ((z - self.mouth) / self.eye_distance).real
        mouth = self._bump(z, self.mouth, width=0.45, height=0.3)
        brows = self._bump(z, self.brows, width=0.9, height=0.13)
        corners = (2.5 * sideways - 4j * sideways**2) * mouth
        return self.eye_distance * (self.smile * corners - 1j * self.brow_lift * brows)

    def jaw_drop(self, z: Complex) -> np.ndarray:
        """Return how far the jaw opens at `z`: as an oval between the lips, and wider below."""
        offset = (z - self.mouth) / self.eye_distance
        width = 0.3 + offset.imag.clip(0)
        return self.eye_distance * self.gape * np.exp(-((offset.real / width) ** 2))

    def _bump(self, z: Complex, centre: complex, width: float, height: float) -> np.ndarray:
        offset = (z - centre) / self.eye_distance
        return np.exp(-0.5 * ((offset.real / width) ** 2 + (offset.imag / height) ** 2))


def warp_image(grey: np.ndarray, warp: FaceWarp, random: np.random.Generator) -> np.ndarray:
    """Return the warped image, with teeth and a dark throat where the mouth has opened."""
    rows, columns = np.indices(grey.shape, np.float32)
    sources = columns + 1j * rows  # where each pixel comes from
    sources -= warp.turning(sources)
    sources -= warp.expression(sources)
    below_lips = (sources - warp.mouth).imag
    opening = warp.jaw_drop(sources)
    sources -= 1j * below_lips.clip(0, opening)
    maps = as_points(sources).astype(np.float32)
    warped = cv2.remap(grey, maps, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    in_mouth = (below_lips > 0) & (below_lips < opening - 0.02 * warp.eye_distance)
    is_teeth = below_lips < random.uniform(-0.05, 0.12) * warp.eye_distance
    filling = np.where(is_teeth, random.uniform(*TEETH_GREY), random.uniform(*THROAT_GREY))
    warped[in_mouth] = filling[in_mouth]
    return warped


def warp_points(points: Points, warp: FaceWarp) -> Points:
    """Return where the landmarks lie in the warped image."""
    moved = as_complex(points)
    is_on_jaw = moved.imag > warp.mouth.imag + 0.05 * warp.eye_distance
    is_on_jaw[SCHEME.names.index("lower_lip_top")] = True
    moved[is_on_jaw] += 1j * warp.jaw_drop(moved)[is_on_jaw]
    for motion in warp.expression, warp.turning:
        start = moved
        for _ in range(INVERSION_STEPS):  # a motion says where a pixel comes from; this inverts it
            moved = start + motion(moved)
    return as_points(moved)


def degrade(grey: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the image as a poor camera would see it: unevenly lit, soft and noisy."""
    coarse_log_light = random.normal(0, 0.4, (4, 4))
    light = np.exp(cv2.resize(coarse_log_light, grey.shape[::-1], interpolation=cv2.INTER_CUBIC))
    gamma = random.uniform(0.7, 1.5)
    white = random.uniform(120, 255)
    lit = (grey / 255) ** gamma * light * white
    soft = cv2.GaussianBlur(lit, (0, 0), random.uniform(0.3, 1.2))
    noise = random.normal(0, random.uniform(0, 3), soft.shape)
    return (soft + noise).clip(0, 255).astype(np.uint8)


def starter_faces(folder: Path) -> Dataset:
    """Return each face at half its size, followed by its warped and degraded copies."""
    random = np.random.default_rng(0)
    all_names = builtin_scheme("facelab-189").names
    kept = [all_names.index(name) for name in SCHEME.names]
    samples = []
    for part in "london", "canada":
        for sample in read_dataset(open_source(folder / part)).samples:
            grey = cv2.pyrDown(to_grey(sample.load()))
            points = sample.instances[0].points[kept] / 2
            variants = [(grey, points)]
            for _ in range(WARPED_COPIES):
                warp = FaceWarp.draw(points, random)
                image = degrade(warp_image(grey, warp, random), random)
                variants.append((image, warp_points(points, warp)))
            for number, (image, labels) in enumerate(variants):
                name = f"{part}/{sample.image}/{number}"
                samples.append(Sample(name, ImageInMemory(image), (Instance.of(labels),)))
    return Dataset(SCHEME, samples)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else PROJECT.parent / "shared/data/facelab"
    train(starter_faces(folder)).save(PROJECT / "resources/starter.model")
