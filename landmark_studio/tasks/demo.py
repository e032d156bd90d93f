"""A small set to try the program on, made from two public-domain portraits.

The starter model labels each portrait once. The labels then move with the pixels.
"""

import io
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path

import cv2
import numpy as np

from landmark_studio.formats.point_table import PointWriter
from landmark_studio.labels import Instance, Points, Scheme
from landmark_studio.labels.matching import ruler_length
from landmark_studio.locate import starter_model
from landmark_studio.media.images import read_image
from landmark_studio.media.reference import Pixels
from landmark_studio.support.directories import data_directory
from landmark_studio.support.files import replace_file
from landmark_studio.support.progress import Progress, silent, tracked

PORTRAITS = {"collins": "astronaut.png", "hopper": "grace_hopper.jpg"}
WIDTH, HEIGHT = 560, 480
LABELS = "landmarks.csv"


@dataclass(frozen=True)
class Variation:
    angle: float = 0  # degrees
    eye_distance: float = 100  # pixels
    squeeze: float = 1  # under 1 narrows the face, as a turned head does; negative mirrors it
    light: float = 0  # from the side
    gamma: float = 1


VARIATIONS = (
    Variation(-7, 100, light=0.3),
    Variation(4, 105),
    Variation(0, 100, -1, gamma=0.75),
    Variation(11, 85, 0.93),
    Variation(-3, 110, -0.95, gamma=1.6),
    Variation(-12, 90, light=-0.6),
    Variation(7, 75, -1, 0.3),
    Variation(2, 115, 0.9, -0.3, 0.85),
    Variation(-5, 80, -0.92, gamma=1.25),
    Variation(9, 100, -1, -0.5),
)
# Each covers another landmark, or the model would learn what a covered one looks like.
COVERED = {
    "collins_01": "left_mouth_corner",
    "collins_04": "right_eye_outer",
    "collins_09": "chin",
    "hopper_01": "nose_bottom",
    "hopper_07": "left_brow_inner",
}
SLIPS = {
    "collins_01": ("right_brow_outer", (-0.12, -0.16)),
    "hopper_02": ("left_pupil", (0.15, 0.13)),
}
SWAPPED = {"collins_05": ["right_mouth_corner", "left_mouth_corner"]}
SHIFTED = {"hopper_08": (0.12, 0.08)}


def build_demo(progress: Progress = silent) -> Path:
    """The demo's folder. One that is already there is left alone, with the user's edits."""
    folder = data_directory() / "demo"
    if (folder / LABELS).exists():
        return folder
    model, table = starter_model(), io.StringIO(newline="")
    writer = PointWriter(table, folder, model.scheme)
    for person, file in tracked(PORTRAITS.items(), "Making pictures", progress):
        with as_file(files("landmark_studio.resources") / "demo" / file) as path:
            portrait = read_image(path)
        face = max(model.locate(portrait), key=lambda result: np.ptp(result.box))
        for number, variation in enumerate(VARIATIONS, 1):
            name = f"{person}_{number:02}"
            pixels, points = _vary(
                portrait,
                face.shapes[model.default_method],
                model.scheme,
                variation,
                COVERED.get(name, ""),
            )
            replace_file(
                folder / f"{name}.jpg", cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes()
            )
            points = _spoiled(name, points, model.scheme).round(2)
            writer.write_instance(folder / f"{name}.jpg", 0, Instance.of(points))
    replace_file(folder / LABELS, table.getvalue().encode())  # last: it marks the demo as complete
    return folder


def _vary(
    portrait: Pixels, points: Points, scheme: Scheme, variation: Variation, covered: str
) -> tuple[Pixels, Points]:
    scale = variation.eye_distance / ruler_length(scheme, points)
    linear = cv2.getRotationMatrix2D((0, 0), variation.angle, scale)[:, :2] * (variation.squeeze, 1)
    shift = np.array([WIDTH * 0.5, HEIGHT * 0.54]) - linear @ points.mean(axis=0)
    warp = np.column_stack([linear, shift])
    pixels = cv2.warpAffine(
        portrait, warp, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    points = points @ linear.T + shift
    if variation.squeeze < 0:
        points = points[scheme.mirrored_order()]
    if covered:
        _cover(pixels, points[scheme.names.index(covered)], variation.eye_distance * 0.22)
    gain = 1 + variation.light * np.linspace(-1.2, 1.2, WIDTH).clip(-1, 1)[:, None]
    lit = (pixels / 255) ** variation.gamma * gain
    return np.rint(lit.clip(0, 1) * 255).astype(np.uint8), points


def _cover(pixels: Pixels, centre: Points, radius: float) -> None:
    """A strip of plaster."""
    strip = cv2.boxPoints((tuple(centre), (3 * radius, 1.7 * radius), -35))
    cv2.fillConvexPoly(pixels, np.rint(strip).astype(np.int32), (226, 214, 196), cv2.LINE_AA)


def _spoiled(name: str, points: Points, scheme: Scheme) -> Points:
    """Distances are in eye distances."""
    points, unit = points.copy(), ruler_length(scheme, points)
    if name in SLIPS:
        landmark, offset = SLIPS[name]
        points[scheme.names.index(landmark)] += np.multiply(offset, unit)
    if name in SWAPPED:
        pair = [scheme.names.index(landmark) for landmark in SWAPPED[name]]
        points[pair] = points[pair[::-1]]
    return points + np.multiply(SHIFTED.get(name, (0, 0)), unit)
