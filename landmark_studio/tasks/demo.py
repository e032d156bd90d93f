"""Building the demo: a small data set to try the program on, from two public-domain portraits.

The starter model labels each portrait once. The portrait is then turned, scaled and lit in several
ways, and the labels move with the pixels. A few labels are made wrong, for the user to find.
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
from landmark_studio.media.encoding import encode_image
from landmark_studio.media.images import read_image
from landmark_studio.media.reference import Pixels
from landmark_studio.support.directories import demo_directory
from landmark_studio.support.files import replace_file
from landmark_studio.support.progress import Progress, silent, with_progress

PORTRAITS = {"collins": "astronaut.png", "hopper": "grace_hopper.jpg"}  # in resources/demo
LABELS = "landmarks.csv"
WIDTH = 560
HEIGHT = 480
FACE_CENTRE = (WIDTH * 0.5, HEIGHT * 0.54)
LIGHT_RAMP = 1.2  # side light changes evenly over the middle 1 / 1.2 of the width

PLASTER_RADIUS = 0.22  # in eye distances
PLASTER_SIDES = (3, 1.7)  # in radii
PLASTER_ANGLE = -35  # degrees
PLASTER_COLOUR = (226, 214, 196)


@dataclass(frozen=True)
class Variation:
    """How one image of the demo differs from the portrait that it is made from."""

    angle: float = 0  # degrees
    eye_distance: float = 100  # pixels
    squeeze: float = 1  # under 1 narrows the face, as a turned head does; negative mirrors it
    light: float = 0  # how much brighter the right edge is; negative lights the left
    gamma: float = 1  # over 1 darkens the image


VARIATIONS = (
    Variation(angle=-7, eye_distance=100, light=0.3),
    Variation(angle=4, eye_distance=105),
    Variation(angle=0, eye_distance=100, squeeze=-1, gamma=0.75),
    Variation(angle=11, eye_distance=85, squeeze=0.93),
    Variation(angle=-3, eye_distance=110, squeeze=-0.95, gamma=1.6),
    Variation(angle=-12, eye_distance=90, light=-0.6),
    Variation(angle=7, eye_distance=75, squeeze=-1, light=0.3),
    Variation(angle=2, eye_distance=115, squeeze=0.9, light=-0.3, gamma=0.85),
    Variation(angle=-5, eye_distance=80, squeeze=-0.92, gamma=1.25),
    Variation(angle=9, eye_distance=100, squeeze=-1, light=-0.5),
)

# The landmarks that a plaster hides, by image. Each image hides a different one, or the model
# would learn what a hidden one looks like.
COVERED = {
    "collins_01": "left_mouth_corner",
    "collins_04": "right_eye_outer",
    "collins_09": "chin",
    "hopper_01": "nose_bottom",
    "hopper_07": "left_brow_inner",
}

# The wrong labels, by image: one point moved, two points swapped, or the whole shape moved.
# Offsets are x and y in eye distances.
SLIPS = {
    "collins_01": ("right_brow_outer", (-0.12, -0.16)),
    "hopper_02": ("left_pupil", (0.15, 0.13)),
}
SWAPPED = {"collins_05": ["right_mouth_corner", "left_mouth_corner"]}
SHIFTED = {"hopper_08": (0.12, 0.08)}


def build_demo(progress: Progress = silent) -> Path:
    """Make the demo in the user's data directory, and return its folder.

    A demo that is already there is left alone, with the user's edits.
    """
    folder = demo_directory()
    if (folder / LABELS).exists():
        return folder
    model = starter_model()
    scheme = model.scheme
    table = io.StringIO(newline="")
    writer = PointWriter(table, folder, scheme)
    for person, file in with_progress(PORTRAITS.items(), "Making pictures", progress):
        with as_file(files("landmark_studio.resources") / "demo" / file) as path:
            portrait = read_image(path)
        largest_face = max(model.locate(portrait), key=lambda result: np.ptp(result.box))
        face_points = largest_face.shapes[model.default_method]
        for number, variation in enumerate(VARIATIONS, 1):
            name = f"{person}_{number:02}"
            pixels, points = _posed(portrait, face_points, scheme, variation)
            if name in COVERED:
                _draw_plaster(pixels, points[scheme.names.index(COVERED[name])], variation)
            image = folder / f"{name}.jpg"
            replace_file(image, encode_image(_lit(pixels, variation), image.suffix))
            labels = _with_mistakes(name, points, scheme).round(2)
            writer.write_instance(image, 0, Instance.of(labels))
    replace_file(folder / LABELS, table.getvalue().encode())  # last: it marks the demo as complete
    return folder


def _posed(
    portrait: Pixels, points: Points, scheme: Scheme, variation: Variation
) -> tuple[Pixels, Points]:
    """Turn, scale and squeeze the portrait, and its points with it."""
    scale = variation.eye_distance / ruler_length(scheme, points)
    rotation = cv2.getRotationMatrix2D((0, 0), variation.angle, scale)[:, :2]
    linear = rotation * (variation.squeeze, 1)
    shift = np.array(FACE_CENTRE) - linear @ points.mean(axis=0)
    warp = np.column_stack([linear, shift])
    pixels = cv2.warpAffine(
        portrait, warp, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    points = points @ linear.T + shift
    if variation.squeeze < 0:
        points = points[scheme.mirrored_order()]
    return pixels, points


def _draw_plaster(pixels: Pixels, centre: Points, variation: Variation) -> None:
    radius = variation.eye_distance * PLASTER_RADIUS
    length, width = PLASTER_SIDES
    corners = cv2.boxPoints((tuple(centre), (length * radius, width * radius), PLASTER_ANGLE))
    cv2.fillConvexPoly(pixels, np.rint(corners).astype(np.int32), PLASTER_COLOUR, cv2.LINE_AA)


def _lit(pixels: Pixels, variation: Variation) -> Pixels:
    left_to_right = np.linspace(-LIGHT_RAMP, LIGHT_RAMP, WIDTH).clip(-1, 1)
    gain = 1 + variation.light * left_to_right[:, None]
    brightness = (pixels / 255) ** variation.gamma * gain
    return np.rint(brightness.clip(0, 1) * 255).astype(np.uint8)


def _with_mistakes(name: str, points: Points, scheme: Scheme) -> Points:
    """Return a copy of the points with the mistakes that are listed for this image."""
    eye_distance = ruler_length(scheme, points)
    points = points.copy()
    if name in SLIPS:
        landmark, offset = SLIPS[name]
        points[scheme.names.index(landmark)] += np.multiply(offset, eye_distance)
    if name in SWAPPED:
        pair = [scheme.names.index(landmark) for landmark in SWAPPED[name]]
        points[pair] = points[pair[::-1]]
    if name in SHIFTED:
        points += np.multiply(SHIFTED[name], eye_distance)
    return points
