"""The demo's astronaut in different poses, on different backgrounds, with four exact labels."""

from dataclasses import replace
from functools import cache, partial
from importlib.resources import files

import cv2
import numpy as np
from drawn import Drawn

from landmark_studio.formats import plan_export
from landmark_studio.labels import Dataset, Instance, Sample, builtin_scheme
from landmark_studio.locate import Settings
from landmark_studio.media.images import read_image
from landmark_studio.support.files import replace_file

POINTS = np.array([[204.0, 101], [246, 103], [224, 125], [223, 146]])  # in the photo
QUICK = Settings(copies=2)  # trains fast

HEAD_CENTRE = (224, 118)
HEAD_RADIUS = 78
SIZE = (150, 150)


@cache
def portrait(seed):
    """Return the pixels and the (4, 2) labels of one portrait."""
    random = np.random.default_rng(seed)
    photo = read_image(files("landmark_studio.resources") / "demo" / "astronaut.png")
    degrees = random.uniform(-6, 6)
    scale = random.uniform(0.55, 0.65)
    move = cv2.getRotationMatrix2D(HEAD_CENTRE, degrees, scale)
    move[:, 2] += random.uniform(50, 100, 2) - HEAD_CENTRE
    head = cv2.circle(np.zeros(photo.shape[:2], np.uint8), HEAD_CENTRE, HEAD_RADIUS, 1, cv2.FILLED)
    is_head = cv2.warpAffine(head, move, SIZE)
    background = cv2.resize(random.integers(0, 256, (10, 10), np.uint8), SIZE)
    pixels = np.where(is_head[..., None], cv2.warpAffine(photo, move, SIZE), background[..., None])
    return pixels, POINTS @ move[:, :2].T + move[:, 2]


def _pixels(seed):
    return portrait(seed)[0]


def portraits(seeds):
    """Return a data set with one portrait for each seed, named p00.png, p01.png and so on."""
    samples = []
    for number, seed in enumerate(seeds):
        _, labels = portrait(seed)
        image = Drawn(partial(_pixels, seed))
        samples.append(Sample(f"p{number:02}.png", image, (Instance.of(labels),)))
    return Dataset(builtin_scheme("paper-4"), samples)


def write_table(dataset, table):
    """Write the images beside a point table, and return its path."""
    samples = []
    for sample in dataset.samples:
        path = table.parent / sample.image
        _, encoded = cv2.imencode(".png", sample.load()[..., ::-1])
        replace_file(path, encoded.tobytes())
        samples.append(Sample(sample.image, replace(sample.reference, path=path), sample.instances))
    for path, content in plan_export(Dataset(dataset.scheme, samples), table)[0].files.items():
        replace_file(path, content)
    return table
