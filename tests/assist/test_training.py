import base64
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from small_sets import change

from landmark_studio import train
from landmark_studio.assist import training
from landmark_studio.assist.training import MOST_IMAGES, train_models
from landmark_studio.support.sampling import spread
from landmark_studio.tasks.demo import build_demo
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress

KITES = Path(__file__).parents[1] / "release" / "0.1.0" / "kites" / "set"


def test_the_full_model_comes_first_and_no_image_ever_gets_one_that_saw_it():
    with Workspace.open(build_demo()) as workspace:
        reference, images = WorkspaceAddress.to(workspace), workspace.images
        for image in images[4:]:
            workspace.set_mark("excluded", image, True)
        *_, older = train_models(reference)
        workspace.set_mark("excluded", images[4], None)
        first, last = train_models(reference)
        (cached,) = train_models(reference)

        assert (first.full.instances, first.has_folds, last.has_folds) == (5, False, True)
        for trained in first.with_folds_of(older), last, cached:
            for image in images[:5]:
                pixels = workspace.sample(image).load()
                assert trained.full.has_seen(pixels)
                assert not trained.folds[trained.fold_of[image]].has_seen(pixels)


@pytest.fixture
def kites(tmp_path):
    return shutil.copytree(KITES, tmp_path / "kites")


def window_model(folder):
    with Workspace.open(folder) as workspace:
        *_, trained = train_models(WorkspaceAddress.to(workspace))
    return trained and trained.full


@pytest.mark.parametrize("count", [1999, 2000, 2001, 3999, 4000, 100_000])
def test_a_large_set_is_spread_over_as_many_images_as_are_allowed(count):
    chosen = spread(range(count), MOST_IMAGES)
    assert len(set(chosen)) == min(count, MOST_IMAGES)
    assert np.ptp(np.diff([*chosen, count])) <= 1


def test_another_shift_spreads_over_other_items():
    seen = {item for shift in range(4) for item in spread(range(10), 3, shift)}
    assert seen == set(range(10))


def test_a_set_as_large_as_the_limit_is_learned_whole(kites, monkeypatch):
    monkeypatch.setattr(training, "MOST_IMAGES", 12)
    assert window_model(kites).instances == 12


def test_window_and_command_learn_from_the_same_labels(kites):
    (kites / "00.png").write_bytes(b"no image")
    (kites / "01.pts").write_text("no points")
    with Workspace.open(kites) as workspace:
        workspace.set_mark("excluded", "02.png", True)
        workspace.apply(change(workspace, "03.png", lambda one: one.marked([0, 1, 2], 0)))
    learned, trained = window_model(kites), train(kites)
    assert len(trained.checksums) == 8
    assert learned.checksums.tolist() == trained.checksums.tolist()
    np.testing.assert_array_equal(learned.shape.mean, trained.shape.mean)


def test_the_window_learns_from_images_that_are_embedded_in_their_labels(tmp_path):
    (folder := tmp_path / "labelme").mkdir()
    for name in "00", "01", "02":
        points = np.loadtxt(KITES / f"{name}.pts", skiprows=3, max_rows=4).tolist()
        shapes = [
            {"label": label, "points": [xy], "shape_type": "point"}
            for label, xy in zip("abcd", points, strict=True)
        ]
        data = base64.b64encode((KITES / f"{name}.png").read_bytes()).decode()
        content = {"shapes": shapes, "imagePath": f"{name}.png", "imageData": data}
        (folder / f"{name}.json").write_text(json.dumps(content))
    assert window_model(folder).instances == train(folder).instances == 3


@pytest.mark.parametrize(("readable", "has_model"), [(0, False), (1, True)])
def test_the_window_makes_do_with_the_images_that_can_be_read(kites, readable, has_model):
    for image in sorted(kites.glob("*.png"))[readable:]:
        image.write_bytes(b"no image")
    assert bool(window_model(kites)) == has_model
