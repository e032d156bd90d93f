"""Sets at the edge of what training takes. A quick stand-in for the network gives the tokens."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from creatures import SCHEME, SIDE, creature, creatures, draw, ground
from drawn import Drawn

from landmark_studio import (
    Cancelled,
    Dataset,
    Instance,
    Model,
    Sample,
    Scheme,
    Settings,
    StudioError,
)
from landmark_studio.locate import train
from landmark_studio.locate.backbone import locator_training, network, scan_training
from landmark_studio.locate.backbone.network import CHANNELS, PATCH
from landmark_studio.media.reference import ImageInMemory

ALWAYS = Settings(backbone="dinov2-small", copies=1)
MIXING = np.random.default_rng(0).normal(0, 0.1, (12, CHANNELS)).astype(np.float32)


@pytest.fixture(autouse=True)
def colours_for_tokens(weights, monkeypatch):
    def tokens_of(pixels):
        rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
        quarters = cv2.resize(pixels, (2 * columns, 2 * rows), interpolation=cv2.INTER_AREA)
        colours = quarters.reshape(rows, 2, columns, 6).swapaxes(1, 2).reshape(rows, columns, 12)
        return ((colours - np.float32(128)) @ MIXING).clip(-127, 127).astype(np.int8)

    monkeypatch.setattr(network, "tokens_of", tokens_of)
    monkeypatch.setattr(locator_training, "_FEWEST_EXEMPLARS", 200)
    monkeypatch.setattr(scan_training, "_EXEMPLARS", 200)


def changed(count, pixels=lambda pixels: pixels, points=lambda points, seed: points, scheme=SCHEME):
    samples = []
    for seed in range(count):
        image, labels = creature(seed)
        label = Instance.of(points(labels, seed))
        samples.append(Sample(f"{seed}.png", ImageInMemory(pixels(image)), (label,)))
    return Dataset(scheme, samples)


def without(points, rows):
    points[rows] = np.nan
    return points


def pairs():
    samples = []
    for seed in 0, 2:
        pixels = ground(seed, 2 * SIDE)
        shapes = draw(pixels, seed, 70 + 75j), draw(pixels, seed + 1, 225 + 75j)
        samples.append(
            Sample(f"{seed}.png", ImageInMemory(pixels), tuple(map(Instance.of, shapes)))
        )
    return Dataset(SCHEME, samples)


def with_a_broken_image():
    def fail():
        raise StudioError("c00.png: cannot be read")

    first, *others = creatures(range(3)).samples
    return Dataset(SCHEME, [*others[:1], replace(first, reference=Drawn(fail)), *others[1:]])


SETS = {
    "one label": lambda: changed(1),
    "two landmarks": lambda: changed(3, points=lambda p, _: p[[0, 2]], scheme=Scheme.numbered(2)),
    "a landmark never labelled": lambda: changed(3, points=lambda p, _: without(p, 5)),
    "other gaps in each": lambda: changed(3, points=lambda p, seed: without(p, slice(seed, 7, 3))),
    "16 bits of grey": lambda: changed(2, pixels=lambda p: p[..., 0].astype(np.uint16) * 16),
    "blank images": lambda: changed(2, pixels=np.zeros_like),
    "two to an image": pairs,
    "a broken image": with_a_broken_image,
}


@pytest.mark.parametrize("name", SETS)
def test_an_odd_set_gives_a_model_that_saves_and_places_what_was_labelled(name, tmp_path):
    dataset = SETS[name]()
    train(dataset, ALWAYS).save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    sample = dataset.samples[0]
    result = model.refine(sample.load(), sample.instances[0].points, model.methods, trace=True)
    is_labelled = np.any([each.instances[0].present for each in dataset.samples], axis=0)
    for points in result.shapes.values():
        assert np.isfinite(points).all(axis=1).tolist() == is_labelled.tolist()
    assert ((result.confidence > 0) == is_labelled).all()
    for size in (1, 1), (9, 300):
        assert all(each.box.shape == (4, 2) for each in model.locate(np.zeros(size, np.uint8)))


def test_training_can_be_cancelled_while_the_network_runs():
    def cancel(stage, done, total):
        if "pretrained" in stage:
            raise Cancelled

    with pytest.raises(Cancelled):
        train(creatures(range(3)), ALWAYS, cancel)
