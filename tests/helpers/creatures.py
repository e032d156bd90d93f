"""A drawn animal that turns any way, swings its arms and tail, and sometimes hides its claw."""

from functools import partial

import cv2
import numpy as np
from drawn import Drawn

from landmark_studio.labels import Dataset, Instance, Sample, Scheme

SCHEME = Scheme.named(["nose", "neck", "rump", "tail_tip", "claw", "elbow", "paw"])
CLAW = 4
SIDE = 150


def ground(seed, width=SIDE):
    random = np.random.default_rng([seed, 1])
    return cv2.resize(random.integers(70, 130, (6, 6, 3), np.uint8), (width, SIDE))


def draw(pixels, seed, middle=SIDE / 2 * (1 + 1j), hides=False):
    """Paint one creature, and return its (7, 2) points."""
    random = np.random.default_rng(seed)
    swings = np.exp(1j * random.uniform(-1.3, 1.3, 4))
    elbow = 8 + 24j * swings[2]
    body = [30, 12, -20, -20 - 28 * swings[0], 8 - 34j * swings[1], elbow, elbow + 18 * swings[3]]
    turn = random.uniform(0.9, 1.1) * np.exp(2j * np.pi * random.random())
    places = middle + complex(*random.uniform(-8, 8, 2)) + turn * np.array(body)
    points = np.column_stack([places.real, places.imag])
    nose, neck, rump, tail_tip, claw, elbow, paw = np.rint(points).astype(int).tolist()
    cv2.line(pixels, rump, tail_tip, (240, 170, 170), 3, cv2.LINE_AA)
    cv2.polylines(pixels, [np.array([neck, elbow, paw])], False, (20, 20, 20), 5, cv2.LINE_AA)
    cv2.circle(pixels, paw, 5, (250, 240, 60), -1, cv2.LINE_AA)
    if hides:
        points[CLAW] = np.nan
    else:
        cv2.line(pixels, neck, claw, (20, 20, 20), 4, cv2.LINE_AA)
        cv2.circle(pixels, claw, 6, (40, 60, 250), -1, cv2.LINE_AA)
    cv2.line(pixels, neck, rump, (230, 225, 215), 20, cv2.LINE_AA)
    cv2.line(pixels, neck, nose, (150, 90, 30), 11, cv2.LINE_AA)
    cv2.circle(pixels, nose, 4, (230, 20, 20), -1, cv2.LINE_AA)
    return points


def creature(seed):
    """Return the pixels and points of one image. Every fourth has no claw."""
    pixels = ground(seed)
    return pixels, draw(pixels, seed, hides=seed % 4 == 3)


def _pixels(seed):
    return creature(seed)[0]


def creatures(seeds):
    samples = []
    for seed in seeds:
        label = Instance.of(creature(seed)[1])
        samples.append(Sample(f"c{seed:02}.png", Drawn(partial(_pixels, seed)), (label,)))
    return Dataset(SCHEME, samples)
