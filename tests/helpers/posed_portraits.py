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

POINTS = np.array([[204.0, 101], [246, 103], [224, 125], [223, 146]])
QUICK = Settings(copies=2)


@cache
def portrait(seed):
    random = np.random.default_rng(seed)
    photo = read_image(files("landmark_studio.resources") / "demo" / "astronaut.png")
    move = cv2.getRotationMatrix2D((224, 118), random.uniform(-6, 6), random.uniform(0.55, 0.65))
    move[:, 2] += random.uniform(50, 100, 2) - [224, 118]
    head = cv2.circle(np.zeros(photo.shape[:2], np.uint8), (224, 118), 78, 1, -1)
    pixels, inside = (cv2.warpAffine(image, move, (150, 150)) for image in (photo, head))
    ground = cv2.resize(random.integers(0, 256, (10, 10), np.uint8), (150, 150))
    pixels = np.where(inside[..., None], pixels, ground[..., None])
    return pixels, POINTS @ move[:, :2].T + move[:, 2]


def _pixels(seed):
    return portrait(seed)[0]


def portraits(seeds):
    samples = [
        Sample(
            f"p{number:02}.png", Drawn(partial(_pixels, seed)), (Instance.of(portrait(seed)[1]),)
        )
        for number, seed in enumerate(seeds)
    ]
    return Dataset(builtin_scheme("paper-4"), samples)


def write_table(dataset, table):
    """Write the images beside a point table, and return its path."""
    samples = []
    for sample in dataset.samples:
        path = table.parent / sample.image
        replace_file(path, cv2.imencode(".png", sample.load()[..., ::-1])[1].tobytes())
        samples.append(Sample(sample.image, replace(sample.reference, path=path), sample.instances))
    for path, content in plan_export(Dataset(dataset.scheme, samples), table)[0].files.items():
        replace_file(path, content)
    return table
