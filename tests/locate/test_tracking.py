"""Following objects through frames."""

import cv2
import numpy as np
import sleap_io
from walkers import walkers, walkers_model

from landmark_studio.labels import Dataset, Instance, Sample, Scheme
from landmark_studio.locate import Model, train
from landmark_studio.locate.backbone import network
from landmark_studio.locate.basics.geometry import fit_similarity, transform
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.tracking.flow import Surroundings
from landmark_studio.locate.tracking.tracker import Track, Tracker
from landmark_studio.media.video.frame import VideoFrame


def test_flow_finds_a_known_shift_and_loses_points_at_a_cut():
    noise = np.random.default_rng(0).integers(0, 256, (2, 40, 40), np.uint8)
    first, other = (cv2.resize(each, (240, 240), interpolation=cv2.INTER_CUBIC) for each in noise)
    points = np.array([[100, 90], [np.nan, np.nan], [140.5, 150]])
    surroundings = Surroundings(Picture(first), points)
    shifted = Picture(np.roll(first, (-3, 7), (0, 1)))
    carried = surroundings.carried_to(shifted)
    np.testing.assert_allclose(carried.points, points + np.array([7, -3]), atol=0.1)
    np.testing.assert_allclose(carried.likeness, [1, 0, 1], atol=0.01)
    assert surroundings.carried_to(Picture(other)).likeness.max() < 0.5
    assert surroundings.is_unchanged_in(Picture(first))
    assert not surroundings.is_unchanged_in(shifted)


def test_the_finder_runs_only_for_a_lost_object_which_keeps_its_identity(monkeypatch):
    frames, truth = walkers(9, absent=lambda frame, animal: animal == 0 and frame in (3, 4, 5))
    searched = []
    locate = Model.locate
    monkeypatch.setattr(Model, "locate", lambda *args: searched.append(frame) or locate(*args))
    tracker = Tracker(walkers_model(), "joint")
    animals = {}
    for frame, pixels in enumerate(frames):
        sightings = tracker.step(Picture(pixels))
        assert len(sightings) == np.isfinite(truth[frame, :, 0, 0]).sum()
        for identity, sighting in sightings.items():
            errors = np.linalg.norm(truth[frame] - sighting.points, axis=2).mean(axis=1)
            assert np.nanmin(errors) < 2
            assert animals.setdefault(identity, np.nanargmin(errors)) == np.nanargmin(errors)
    assert searched == [0, 3, 4, 6]
    assert len(animals) == 2


def test_a_shape_that_has_slipped_onto_a_wing_returns_to_the_body(shared, weights):
    labels = sleap_io.load_slp(str(shared / "video/clip.slp"), open_videos=False)
    males = labels.numpy()[:, 1].astype(float)
    first, spread = (VideoFrame(shared / "video/clip.mp4", number=n) for n in (0, 1200))
    flies = tuple(map(Instance.of, labels.numpy()[0].astype(float)))
    scheme = Scheme.named(labels.skeleton.node_names)
    model = train(Dataset(scheme, [Sample("first", first, flies)]))
    head_and_wing = np.isin(scheme.names, ["head", "wingL"])
    on_wing = transform(
        fit_similarity(males[0, head_and_wing], males[1200, head_and_wing]), males[0]
    )
    picture = Picture(spread.pixels())

    def abdomen_error(best_support):
        tracker = Tracker(model, "joint", [Track(on_wing, best_support=best_support)], picture)
        errors = np.linalg.norm(tracker.step(picture)[0].points - males[1200], axis=1)
        return errors[scheme.names.index("abdomen")]

    assert abdomen_error(best_support=0) > 25
    assert abdomen_error(best_support=1.3) < 10


def test_renewing_some_tokens_of_an_unchanged_view_gives_those_of_the_whole(weights):
    pixels = np.ascontiguousarray(walkers(1)[0][0][40:110, 30:114])
    whole = network.tokens_of(pixels).reshape(30, -1).astype(float)
    tokens = network.RenewedTokens(5, 6)
    assert (tokens.renew(pixels, np.ones(30, bool)) == whole).all()
    chosen = np.arange(30) % 4 == 1
    assert np.corrcoef(tokens.renew(pixels, chosen).ravel(), whole[chosen].ravel())[0, 1] > 0.98
