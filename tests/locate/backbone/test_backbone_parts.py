"""The network, its cache, the regression and the shape solver, each against plain arithmetic."""

import cv2
import numpy as np
import pytest
from creatures import creature
from safetensors.numpy import load_file
from scipy.special import erf, softmax

from landmark_studio.labels import State
from landmark_studio.locate.backbone import cache, network
from landmark_studio.locate.backbone.framing_choice import fixed_framing
from landmark_studio.locate.backbone.limbs import (
    choose_distinct_peaks,
    choose_peaks,
    fit_limb_prior,
)
from landmark_studio.locate.backbone.network import CHANNELS
from landmark_studio.locate.backbone.scorer_training import lesson_of, train_scorer
from landmark_studio.locate.backbone.views import View, token_places
from landmark_studio.locate.basics.logistic import fit_logistic
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.hidden import fit_hidden_rule


def normalised(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)


def plain_transformer(tensors, pixels):
    """Nine blocks of the published network in floating point, for 6 by 9 tokens."""
    image = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    patches = image.astype(np.float32).reshape(6, 14, 9, 14, 3)
    embedding = "embeddings.patch_embeddings.projection"
    x = np.tensordot(patches, tensors[f"{embedding}.weight"], ((4, 1, 3), (1, 2, 3)))
    x = x.reshape(-1, 384) + tensors[f"{embedding}.bias"]
    x = np.vstack([tensors["embeddings.cls_token"][0], x])
    places = tensors["embeddings.position_embeddings"][0]
    planes = places[1:].T.reshape(384, 37, 37)
    resized = [cv2.resize(plane, (9, 6), interpolation=cv2.INTER_CUBIC).ravel() for plane in planes]
    x = x + np.vstack([places[:1], np.transpose(resized)])
    kept = []
    for block in range(9):
        own = {
            name.removeprefix(f"encoder.layer.{block}."): tensor for name, tensor in tensors.items()
        }

        def linear(name, y, own=own):
            return y @ own[f"{name}.weight"].T + own[f"{name}.bias"]

        y = normalised(x) * own["norm1.weight"] + own["norm1.bias"]
        query, key, value = (
            linear(f"attention.attention.{role}", y).reshape(-1, 6, 64).swapaxes(0, 1)
            for role in ("query", "key", "value")
        )
        y = (softmax(query @ key.mT / 8, axis=-1) @ value).swapaxes(0, 1).reshape(-1, 384)
        x = x + linear("attention.output.dense", y) * own["layer_scale1.lambda1"]
        y = linear("mlp.fc1", normalised(x) * own["norm2.weight"] + own["norm2.bias"])
        x = x + linear("mlp.fc2", y * (1 + erf(y / 2**0.5)) / 2) * own["layer_scale2.lambda1"]
        if block % 3 == 2:
            kept.append(normalised(x)[1:])
    return np.hstack(kept)


def test_the_tokens_are_those_of_the_published_network(weights):
    pixels = View.around(75 + 75j, 12, 9, 6).pixels(Picture(creature(0)[0]))
    expected = plain_transformer(load_file(weights), pixels)
    tokens = network.tokens_of(pixels).reshape(-1, CHANNELS)
    first, second = (each - each.mean(axis=0) for each in (expected, tokens))
    cosines = np.vecdot(first, second) / np.sqrt(
        np.vecdot(first, first) * np.vecdot(second, second)
    )
    assert cosines.mean() > 0.95


def test_a_token_lies_in_the_middle_of_its_patch():
    pixels = np.zeros((100, 100), np.uint8)
    pixels[39:42, 59:62] = 255
    view = View.around(50 + 50j, 10j, 5, 5)
    assert np.allclose(view.in_tokens(np.array([[60, 40]])), [[1, 1]])
    light = view.pixels(Picture(pixels))[..., 0].astype(float)
    centre = (np.indices(light.shape) * light).sum(axis=(1, 2)) / light.sum()
    assert np.allclose(centre, 14 + 6.5, atol=0.05)


@pytest.fixture
def runs(monkeypatch):
    """Stands in for the network, and lists the grey level of each view that it is given."""
    levels = []

    def tokens_of(pixels):
        levels.append(pixels[0, 0, 0])
        return np.full((2, 2, CHANNELS), pixels[0, 0, 0], np.int8)

    monkeypatch.setattr(network, "tokens_of", tokens_of)
    return levels


def cached(level):
    return cache.cached_tokens(np.full((28, 28, 3), level, np.uint8))


def test_the_cache_runs_the_network_once_for_a_view_and_survives_damage(runs, user_home):
    assert [cached(level).max() for level in (1, 2, 1, 2)] == [1, 2, 1, 2]
    assert runs == [1, 2]
    for path in (user_home / "cache/features").iterdir():
        path.write_bytes(b"cut short")
    assert (cached(1) == 1).all()


def test_the_cache_stays_under_its_cap_and_keeps_what_is_in_use(runs, user_home, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 100 * 4 * CHANNELS)
    for level in range(1, 127):
        cached(level)
        cached(0)
    files = list((user_home / "cache/features").iterdir())
    assert 0.9 < sum(path.stat().st_size for path in files) / cache.MOST_BYTES <= 1
    assert runs.count(0) == 1


def test_a_fold_s_scorer_is_the_ridge_regression_without_that_fold():
    random = np.random.default_rng(0)
    views = random.integers(-40, 40, (4, 6, 6, CHANNELS), np.int8)
    lessons = [
        lesson_of(tokens, random.uniform(0, 5, (1, 3, 2)), np.ones(3), fold % 2, random)
        for fold, tokens in enumerate(views)
    ]
    trained = train_scorer(lessons, 40, 0.2, 0, lambda: None)
    embedding = trained.scorer.embedding
    exemplars = trained.scorer.exemplars.astype(float)

    def kernel(vectors):
        return np.exp(-((vectors[:, None] - exemplars) ** 2).sum(axis=2) / 2)

    inputs = np.vstack([kernel(embedding(each.tokens, each.places)) for each in lessons[1::2]])
    scores = np.vstack([each.scores for each in lessons[1::2]])
    system = inputs.T @ inputs + 0.03 * kernel(exemplars) + 0.002 * np.eye(40)
    expected = kernel(embedding.of_view(views[0])) @ np.linalg.solve(system, inputs.T @ scores)
    assert np.allclose(trained.without_fold[0].maps(views[0]).reshape(3, -1).T, expected, atol=0.01)


def bumps(*peaks):
    """A map of 20 by 20 tokens with a peak at each (x, y, height)."""
    places = token_places(20, 20)
    total = np.zeros(400, np.float32)
    for x, y, height in peaks:
        total += height * np.exp(-((places - (x, y)) ** 2).sum(axis=1))
    return total.reshape(20, 20)


@pytest.fixture
def prior():
    """Two fixed points, and a limb of two points that slides along x on its own."""
    random = np.random.default_rng(0)
    shapes = np.array([[3, 3], [16, 3], [10, 10], [10, 15]]) + random.normal(0, 0.2, (10, 4, 2))
    shapes[:, 2:, 0] += random.uniform(-6, 6, (10, 1))
    return fit_limb_prior(shapes)


def test_the_limb_s_other_point_chooses_between_two_peaks_and_does_not_move_them(prior):
    maps = [bumps((3, 3, 1)), bumps((16, 3, 1)), bumps((4.3, 10.6, 0.6), (12, 10, 0.8))]
    peaks = choose_peaks(np.array([*maps, bumps((5, 15, 1))]), prior)
    assert np.allclose(peaks.points, [[3, 3], [16, 3], [4.3, 10.6], [5, 15]], atol=0.1)


def test_a_badly_scored_point_drags_no_other(prior):
    maps = [bumps((3, 3, 1)), bumps((2, 18, 1)), bumps((14, 10, 0.5)), bumps()]
    points = choose_peaks(np.array(maps), prior).points
    assert np.allclose(points[[0, 2]], [[3, 3], [14, 10]], atol=0.05)
    assert np.allclose(points[3], [14, 15], atol=1.5)


def test_look_alikes_take_a_peak_each():
    shapes = np.random.default_rng(0).uniform(-20, 20, (20, 2, 2))
    prior = fit_limb_prior(np.concatenate([10 + shapes, 10 - shapes]))
    maps = np.array([bumps((6, 10, 1)), bumps((6, 10, 0.7), (13, 10, 0.55))])
    assert np.allclose(choose_peaks(maps, prior).points[1], [6, 10], atol=0.1)
    lending = np.array([[0, 0.4], [0.4, 0]], np.float32)
    assert np.allclose(
        choose_distinct_peaks(maps, prior, lending).points, [[6, 10], [13, 10]], atol=0.1
    )


def test_only_an_object_that_stays_in_view_goes_without_a_finder():
    random = np.random.default_rng(0)
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    sizes = np.full((8, 2), 400.0)
    filling = 200 + 160 * square + random.normal(0, 10, (8, 4, 2))
    roaming = random.uniform(50, 350, (8, 1, 2)) + 30 * square
    turning = np.array([np.roll(shape, turn, axis=0) for turn, shape in enumerate(filling)])
    assert fixed_framing(filling, sizes) is not None
    assert fixed_framing(roaming, sizes) is None
    assert fixed_framing(turning, sizes) is None


def test_logistic_regression_recovers_its_weights():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(20_000, 2))
    outcomes = random.random(20_000) < 1 / (1 + np.exp(-inputs @ [2, -1]))
    assert np.allclose(
        fit_logistic(inputs, outcomes, np.zeros(2), np.full(2, 10)), [2, -1], atol=0.1
    )


def test_hidden_points_get_the_state_that_the_labels_give_them():
    states = np.full((20, 3), State.VISIBLE, np.uint8)
    states[:5, 0] = State.MISSING
    states[5:10, 1] = State.OCCLUDED
    states[:16, 2] = State.MISSING  # mostly not labelled, though plain to see
    supports = np.where(states == State.VISIBLE, 1, 0.1)
    supports[:, 2] = 1
    rule = fit_hidden_rule(states, list(range(20)), supports)
    assert rule.states(np.zeros(3)).tolist() == [State.MISSING, State.OCCLUDED, State.MISSING]
    assert (rule.states(np.ones(3)) == State.VISIBLE).all()
