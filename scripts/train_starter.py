"""Train the starter face model: python scripts/train_starter.py [FACELAB_FOLDER]

The faces and points are DeBruine and Jones (2017), "Face Research Lab London Set" and "Young
Adult White Faces with Manipulated Versions", under CC BY 4.0. They are neutral, frontal and
evenly lit, so each is also shown turned, with an expression, partly covered, and as a poor camera
would see it. Training needs the pretrained features: `landmark-studio download`.

Positions are written as x + iy. The numbers in the warps are in eye distances.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset, Instance, Points, Sample, builtin_scheme
from landmark_studio.locate import Model, Settings, train
from landmark_studio.locate.backbone.refinement import Blend
from landmark_studio.locate.basics.arrays import Complex
from landmark_studio.locate.basics.geometry import as_complex, as_points
from landmark_studio.media.reference import ImageInMemory

PROJECT = Path(__file__).parents[1]
SCHEME = builtin_scheme("starter-face")
WARPED_COPIES = 3  # of each face
INVERSION_STEPS = 8
TEETH_GREY = 120, 200  # the range of grey levels inside an opened mouth
THROAT_GREY = 10, 50
HEAD_TURN = np.radians([22, 11])  # standard deviations of yaw and pitch
LARGEST_TURN = np.radians([48, 25])
COVERED_SHARE = 0.4  # of the copies
GREY_SHARE = 0.25
SETTINGS = Settings(backbone="dinov2-small", copies=2)


@dataclass(frozen=True)
class FaceWarp:
    """A turn of the head and an expression, as smooth motions of the image in pixels."""

    eye_distance: float
    nose: complex
    mouth: complex
    brows: complex
    yaw: float
    pitch: float
    gape: float  # how far the jaw opens
    smile: float
    brow_lift: float

    @classmethod
    def draw(cls, points: Points, random: np.random.Generator) -> FaceWarp:
        """Draw a random warp for the face with these points. Half of them leave the jaw shut."""
        named = dict(zip(SCHEME.names, as_complex(points), strict=True))
        eye_distance = abs(named["left_pupil"] - named["right_pupil"])
        yaw, pitch = random.normal(0, HEAD_TURN).clip(-LARGEST_TURN, LARGEST_TURN)
        return cls(
            eye_distance=eye_distance,
            nose=named["nose_bottom"] - 0.2j * eye_distance,
            mouth=(named["upper_lip_bottom"] + named["lower_lip_top"]) / 2,
            brows=(named["right_brow_top_2"] + named["left_brow_top_2"]) / 2,
            yaw=yaw,
            pitch=pitch,
            gape=np.maximum(random.uniform(-0.25, 0.25), 0),
            smile=np.maximum(random.uniform(-0.1, 0.15), 0),
            brow_lift=random.normal(0, 0.04),
        )

    def depth(self, z: Complex) -> np.ndarray:
        """Return how far the head stands out at `z`: an egg with a nose on it."""
        offset = (z - self.nose) / self.eye_distance + 0.35j
        inside = 1 - (offset.real / 1.2) ** 2 - (offset.imag / 2.1) ** 2
        nose = self._bump(z, self.nose, width=0.15, height=0.25)
        return self.eye_distance * (1.1 * inside.clip(0) ** 0.6 + 0.33 * nose)

    def turned(self, z: Complex) -> Complex:
        """Return where `z` is seen once the head has turned about the line between the ears."""
        offset = z - self.nose
        depth = self.depth(z)
        x = offset.real * np.cos(self.yaw) + depth * np.sin(self.yaw)
        y = offset.imag * np.cos(self.pitch) + depth * np.sin(self.pitch)
        return self.nose + x + 1j * y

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


def with_expression(image: np.ndarray, warp: FaceWarp, random: np.random.Generator) -> np.ndarray:
    """Return the warped image, with teeth and a dark throat where the mouth has opened."""
    sources = pixel_positions(image)  # where each pixel comes from
    sources -= warp.expression(sources)
    below_lips = (sources - warp.mouth).imag
    opening = warp.jaw_drop(sources)
    sources -= 1j * below_lips.clip(0, opening)
    warped = resampled(image, sources)

    in_mouth = (below_lips > 0) & (below_lips < opening - 0.02 * warp.eye_distance)
    is_teeth = below_lips < random.uniform(-0.05, 0.12) * warp.eye_distance
    filling = np.where(is_teeth, random.uniform(*TEETH_GREY), random.uniform(*THROAT_GREY))
    warped[in_mouth] = filling[in_mouth, None]
    return warped


def with_turned_head(image: np.ndarray, warp: FaceWarp) -> np.ndarray:
    """Move the pixels along their rows, and then along their columns."""
    positions = pixel_positions(image)
    targets = warp.turned(positions)
    along_rows = visible_sources(targets.real, warp.yaw) + 1j * positions.imag
    image = resampled(image, along_rows)
    target_rows = resampled(targets.imag.astype(np.float32), along_rows)
    return resampled(image, positions.real + 1j * visible_sources(target_rows.T, warp.pitch).T)


def visible_sources(targets: np.ndarray, angle: float) -> np.ndarray:
    """Invert the motion along each row. Where it folds over, the near side hides the far one."""
    if angle > 0:
        rising = np.maximum.accumulate(targets, axis=1)
    else:
        rising = np.minimum.accumulate(targets[:, ::-1], axis=1)[:, ::-1]
    places = np.arange(targets.shape[1])
    return np.array([np.interp(places, row, places) for row in rising])


def pixel_positions(image: np.ndarray) -> Complex:
    rows, columns = np.indices(image.shape[:2], float)
    return columns + 1j * rows


def resampled(image: np.ndarray, sources: Complex) -> np.ndarray:
    maps = as_points(sources).astype(np.float32)
    return cv2.remap(image, maps, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def warp_points(points: Points, warp: FaceWarp) -> Points:
    """Return where the landmarks lie in the warped image."""
    moved = as_complex(points)
    is_on_jaw = moved.imag > warp.mouth.imag + 0.05 * warp.eye_distance
    is_on_jaw[SCHEME.names.index("lower_lip_top")] = True
    moved[is_on_jaw] += 1j * warp.jaw_drop(moved)[is_on_jaw]
    start = moved
    for _ in range(INVERSION_STEPS):  # the motion says where a pixel comes from; this inverts it
        moved = start + warp.expression(moved)
    return as_points(warp.turned(moved))


def cover(image: np.ndarray, points: Points, size: float, random: np.random.Generator) -> None:
    """Paint dark glasses over the eyes, or a blot of any colour over some part of the face."""
    if random.random() < 0.35:
        centres = points[:2]
        axes = size * random.uniform([0.36, 0.22], [0.46, 0.36])
        angle, colour, opacity = 0, random.uniform(0, 50, 3), random.uniform(0.5, 1)
    else:
        centres = [random.choice(points) + random.normal(0, 0.3 * size, 2)]
        axes = size * random.uniform([0.3, 0.08], [0.9, 0.35])
        angle, colour, opacity = random.uniform(0, 180), random.uniform(0, 220, 3), 1
    painted = image.copy()
    for centre in centres:
        cv2.ellipse(painted, (centre.tolist(), (2 * axes).tolist(), angle), colour.tolist(), -1)
    cv2.addWeighted(painted, opacity, image, 1 - opacity, 0, dst=image)


def degrade(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the image as a poor camera would see it: unevenly lit, tinted, soft and noisy."""
    coarse_log_light = random.normal(0, 0.4, (4, 4))
    size = image.shape[1::-1]
    light = np.exp(cv2.resize(coarse_log_light, size, interpolation=cv2.INTER_CUBIC))[..., None]
    gamma = random.uniform(0.7, 1.5)
    white = random.uniform(140, 255) * np.exp(random.normal(0, 0.07, 3))
    lit = (image / 255) ** gamma * light * white
    soft = cv2.GaussianBlur(lit, (0, 0), random.uniform(0.3, 1.2))
    if random.random() < GREY_SHARE:
        soft = soft.mean(axis=2)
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
            photo = cv2.pyrDown(sample.load())
            points = sample.instances[0].points[kept] / 2
            variants = [(photo, points)]
            for _ in range(WARPED_COPIES):
                warp = FaceWarp.draw(points, random)
                image = with_turned_head(with_expression(photo, warp, random), warp)
                moved = warp_points(points, warp)
                if random.random() < COVERED_SHARE:
                    cover(image, moved, warp.eye_distance, random)
                variants.append((degrade(image, random), moved))
            for number, (image, labels) in enumerate(variants):
                name = f"{part}/{sample.image}/{number}"
                samples.append(Sample(name, ImageInMemory(image), (Instance.of(labels),)))
    return Dataset(SCHEME, samples)


def for_any_photograph(model: Model) -> Model:
    """Undo what training has concluded from studio portraits that all look alike."""
    # Faces come in all sizes: these are sides of a view, in an image with that diagonal.
    scanner = replace(
        model.finder.scanner, spans=np.array([95.0, 700]), diagonals=np.full(2, 500.0)
    )
    # The gradient levels carry over to real turns and light less well than the network does.
    blend = Blend(local_share=1, joint_share=0.3, reach=0.7)
    finder = replace(model.finder, scanner=scanner)
    # BILBO keeps its usual threshold, since a face has no limbs.
    return replace(model, finder=finder, joint=replace(model.joint, blend=blend), settings=SETTINGS)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else PROJECT.parent / "shared/data/facelab"
    model = train(starter_faces(folder), SETTINGS)
    for_any_photograph(model).save(PROJECT / "resources/starter.model")
