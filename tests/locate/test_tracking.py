"""Following objects through frames."""

import cv2
import numpy as np
import sleap_io
from walkers import walkers, walkers_model

from landmark_studio.labels import Dataset, Instance, Sample, Scheme
from landmark_studio.labels.matching import match_shapes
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


def flies(shared, *labelled):
    """Return the two flies' points in all frames, a reader of those, and a model of some."""
    labels = sleap_io.load_slp(str(shared / "video/clip.slp"), open_videos=False)
    truth = labels.numpy().astype(float)
    frames = [VideoFrame(shared / "video/clip.mp4", number=n) for n in range(len(truth))]
    samples = [Sample(str(n), frames[n], tuple(map(Instance.of, truth[n]))) for n in labelled]
    return truth, frames, train(Dataset(Scheme.named(labels.skeleton.node_names), samples))


def test_a_shape_that_has_slipped_onto_a_wing_returns_to_the_body(shared, weights):
    truth, frames, model = flies(shared, 0)
    folded, spread = truth[[0, 1200], 1]
    ends = np.isin(model.scheme.names, ["head", "wingL"])
    on_wing = transform(fit_similarity(folded[ends], spread[ends]), folded)
    picture = Picture(frames[1200].pixels())

    def abdomen_error(best_support):
        tracker = Tracker(model, "joint", [Track(on_wing, best_support=best_support)], picture)
        errors = np.linalg.norm(tracker.step(picture)[0].points - spread, axis=1)
        return errors[model.scheme.names.index("abdomen")]

    assert abdomen_error(best_support=0) > 25
    assert abdomen_error(best_support=1.3) < 10


def test_a_model_of_one_frame_takes_no_clutter_for_an_object(shared, weights):
    truth, frames, model = flies(shared, 1450)
    found = [result.shapes["joint"] for result in model.locate(frames[1499].pixels())]
    assert len(found) == 2
    assert sorted(match_shapes(list(truth[1499]), found)) == [0, 1]


def test_a_model_of_two_frames_that_are_alike_knows_the_objects_in_others(shared, weights):
    truth, frames, model = flies(shared, 1440, 1450)
    assert all(model.refine(frames[1200].pixels(), fly).fit.trust > 0.9 for fly in truth[1200])


def test_renewing_some_tokens_of_an_unchanged_view_gives_those_of_the_whole(weights):
    pixels = np.ascontiguousarray(walkers(1)[0][0][40:110, 30:114])
    whole = network.tokens_of(pixels).reshape(30, -1).astype(float)
    tokens = network.RenewedTokens(5, 6)
    assert (tokens.renew(pixels, np.ones(30, bool)) == whole).all()
    chosen = np.arange(30) % 4 == 1
    assert np.corrcoef(tokens.renew(pixels, chosen).ravel(), whole[chosen].ravel())[0, 1] > 0.98
