"""Whole models on the real network."""

import csv
import threading
from dataclasses import replace
from importlib.resources import files

import cv2
import numpy as np
import pytest
from creatures import CLAW, SIDE, creature, creatures, draw, ground
from posed_portraits import POINTS, portraits, write_table

from landmark_studio import Model, Settings, State, StudioError, audit, read_image, starter_model
from landmark_studio.assist.model_training import learned_model
from landmark_studio.cli import main
from landmark_studio.formats import open_source, read_dataset
from landmark_studio.locate import inspect, train
from landmark_studio.locate.backbone import network, views
from landmark_studio.locate.backbone.weights import download
from landmark_studio.locate.basics import model_file
from landmark_studio.locate.basics.geometry import rectangle, transform
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress

LABELS = creatures(range(8))
ALWAYS = Settings(backbone="dinov2-small")


@pytest.fixture(scope="module")
def home(tmp_path_factory, hub_weights):
    """One home for all these tests, so that they share the cached tokens."""
    home = tmp_path_factory.mktemp("backbone")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LANDMARK_STUDIO_HOME", str(home))
        download(source=hub_weights)
        train(LABELS).save(home / "creatures.model")
    return home


@pytest.fixture
def model(home, monkeypatch):
    monkeypatch.setenv("LANDMARK_STUDIO_HOME", str(home))
    return Model.load(home / "creatures.model")


def errors_of(result, points, method="joint"):
    return np.linalg.norm(result.shapes[method] - points, axis=1)


def test_limbs_are_located_at_any_angle_and_a_hidden_one_is_left_out(model):
    assert model.backbone == "dinov2-small" and not model.wants_backbone
    for seed in range(100, 104):
        pixels, points = creature(seed)
        (result,) = model.locate(pixels)
        assert np.nanmean(errors_of(result, points)) < 3
        assert (result.states == State.MISSING).tolist() == np.isnan(points[:, 0]).tolist()
    assert result.confidence[CLAW] < np.delete(result.confidence, CLAW).min()


def test_the_window_takes_the_network_for_one_label_that_gradients_cannot_follow(model, tmp_path):
    for seed in range(4):
        cv2.imwrite(str(tmp_path / f"{seed}.png"), creature(seed)[0])
    rows = [f"0.png,p{index},{x},{y}" for index, (x, y) in enumerate(creature(0)[1]) if x > 0]
    (tmp_path / "landmarks.csv").write_text("\n".join(["image,landmark,x,y", *rows]))
    with Workspace.open(tmp_path) as workspace:
        assert learned_model(WorkspaceAddress.to(workspace)).backbone == "dinov2-small"


def test_the_learned_scores_peak_where_the_labels_were(model):
    scores = inspect.network_places(model, 0)
    middle = np.argwhere(scores > scores.max() / 2).mean(axis=0)[::-1]
    assert np.linalg.norm(middle - model.joint.locator.prior.mean[0]) < 2
    assert inspect.network_places(replace(model, joint=model.joint.gradient), 0) is None


def test_views_that_are_cached_ahead_are_those_that_training_asks_for(model, monkeypatch):
    asked = []
    tokens = views.cached_tokens

    def noting(pixels):
        asked.append((threading.current_thread(), pixels.tobytes()))
        return tokens(pixels)

    monkeypatch.setattr(views, "cached_tokens", noting)
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 2)
    again = train(LABELS)
    ahead = {pixels for thread, pixels in asked if thread is asked[0][0]}
    assert ahead <= {pixels for thread, pixels in asked if thread is not asked[0][0]}
    assert (again.joint.locator.scorer.weights == model.joint.locator.scorer.weights).all()


def test_several_objects_are_found_and_none_in_an_empty_image(model):
    pixels = ground(200, 2 * SIDE)
    assert model.locate(pixels[:, :SIDE]) == []
    shapes = [draw(pixels, 200, 70 + 75j), draw(pixels, 201, 225 + 75j)]
    results = sorted(model.locate(pixels), key=lambda result: result.box[:, 0].mean())
    assert [errors_of(*pair).mean() < 4 for pair in zip(results, shapes, strict=True)] == [True] * 2


def test_every_method_and_way_of_starting_works_on_the_tokens(model):
    pixels, points = creature(100)
    (result,) = model.locate(pixels, model.methods, trace=True)
    for method in "mlll", "bilbo", "troll", "map", "joint":
        assert np.median(errors_of(result, points, method)) < 4, method
    (strict,) = model.with_settings(Settings()).locate(pixels, "bilbo")  # a face's threshold
    assert errors_of(result, points, "bilbo").mean() < errors_of(strict, points, "bilbo").mean()
    for method in "mlll", "joint":  # the first heatmaps are the network's, and peak on the points
        nose = result.passes[method][0].maps[0]
        peak = np.unravel_index(nose.values.argmax(), nose.values.shape)[::-1]
        assert np.linalg.norm(transform(nose.to_image, [peak]) - points[0]) < 8

    in_box = model.locate_in(pixels, rectangle(points.min(axis=0) - 8, points.max(axis=0) + 8))
    assert errors_of(in_box, points).mean() < 3
    known = np.full_like(points, np.nan)
    known[[0, 2]] = points[[0, 2]]
    assert errors_of(model.refine(pixels, known), points).mean() < 3


def test_dragging_one_limb_leaves_the_others(model):
    pixels, points = creature(100)
    (result,) = model.locate(pixels)
    known = np.full_like(points, np.nan)
    known[3] = points[3] + 20
    moves = np.linalg.norm(model.follow(result, known) - result.shapes["joint"], axis=1)
    assert np.delete(moves, 3).max() == 0 and moves[3] > 20


def test_with_one_label_a_drag_moves_no_other_point(shared, weights):
    frames = read_dataset(open_source(shared / "treadmill"))
    model = train(frames.take([0]), Settings(backbone="dinov2-small"))
    sample = frames.samples[40]
    label = sample.instances[0].points
    result = model.refine(sample.load(), label)
    for dragged in np.eye(len(label), dtype=bool):
        followed = model.follow(result, np.where(dragged[:, None], label, np.nan))
        np.testing.assert_allclose(followed[~dragged], result.shapes["joint"][~dragged])


def test_training_again_on_one_core_needs_no_network_and_gives_the_same_model(model, monkeypatch):
    monkeypatch.setattr(network, "tokens_of", None)
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 1)
    again = train(LABELS).joint.arrays()
    for name, array in model.joint.arrays().items():
        assert np.array_equal(array, again[name]), name


def test_predict_writes_confidence_and_gaps(model, home, tmp_path):
    table = write_table(creatures([102, 103]), tmp_path / "set" / "labels.csv")
    out = tmp_path / "out.csv"
    assert (
        main(["predict", str(table), "--model", str(home / "creatures.model"), "-o", str(out)]) == 0
    )
    with out.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["landmark"] for row in rows if row["state"] == "missing"] == ["claw"]
    assert all(0.3 < float(row["confidence"]) <= 1 for row in rows if row["state"] == "visible")


def test_without_the_weights_a_model_says_what_it_needs(home):
    with pytest.raises(StudioError, match=r"creatures\.model: .* `landmark-studio download`"):
        Model.load(home / "creatures.model")
    with pytest.raises(StudioError, match="backbone=dinov2-small needs"):
        train(LABELS, ALWAYS)


def test_a_poor_fit_without_the_weights_asks_for_them(tmp_path):
    train(LABELS).save(tmp_path / "plain.model")
    plain = Model.load(tmp_path / "plain.model")
    assert plain.backbone is None and plain.wants_backbone
    assert not train(LABELS, Settings(backbone="none")).wants_backbone


def test_a_rigid_object_does_without_the_network(weights, monkeypatch):
    monkeypatch.setattr(network, "tokens_of", None)
    model = train(portraits(range(6)))
    assert model.backbone is None and not model.wants_backbone


def test_the_audit_mends_a_slipped_limb_and_leaves_the_sound_ones_alone(model, tmp_path):
    dataset = creatures(range(10))
    sample = dataset.samples[2]
    true = sample.instances[0].points
    slipped = sample.instances[0].placed([3], true[3] + (true[3] - true[2]) @ [[0, 1], [-1, 0]])
    dataset.samples[2] = replace(sample, instances=(slipped,))
    result = audit(write_table(dataset, tmp_path / "labels.csv"))
    [suspect] = [each for each in result.suspects if each.has_fix]
    assert ("c02" in suspect.image, suspect.landmarks) == (True, [3])
    assert np.abs(suspect.proposed - true[3]).max() < 5


def test_a_model_file_with_other_features_or_damage_is_refused(model, home, tmp_path):
    with model_file.reading(home / "creatures.model") as (header, arrays):
        del arrays["header"]
        model_file.write(tmp_path / "other", header | {"features": "dinov9"}, arrays)
        cut = arrays["backbone/scorer/exemplars"][:, 1:]
        model_file.write(tmp_path / "damaged", header, arrays | {"backbone/scorer/exemplars": cut})
    with pytest.raises(StudioError, match="needs the features 'dinov9'"):
        Model.load(tmp_path / "other")
    with pytest.raises(StudioError, match="damaged model"):
        Model.load(tmp_path / "damaged")


def test_the_starter_finds_a_tilted_and_half_covered_face(weights):
    photo = read_image(files("landmark_studio.resources") / "demo" / "astronaut.png").copy()
    photo[135:200, 170:280] = 40
    move = cv2.getRotationMatrix2D((224, 118), 40, 1)
    move[:, 2] += (-124, -18)
    (result,) = starter_model().locate(cv2.warpAffine(photo, move, (200, 200)))
    assert (
        np.linalg.norm(result.shapes["joint"][:2] - transform(move, POINTS[:2]), axis=1).max() < 4
    )


def test_a_running_mouse_is_learned_from_a_few_frames(shared, weights):
    frames = read_dataset(open_source(shared / "treadmill"))
    model = train(frames.take(range(0, 90, 12)), Settings(copies=1))
    errors = []
    for sample in frames.samples[4:90:24]:
        (result,) = model.locate(sample.load())
        errors += errors_of(result, sample.instances[0].points).tolist()
    assert np.nanquantile(errors, 0.75) < 10
    assert model.locate(np.full((406, 396), 30, np.uint8)) == []
