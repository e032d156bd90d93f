import base64
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from posed_portraits import portraits, write_table
from small_sets import change

from landmark_studio import train
from landmark_studio.assist import model_training
from landmark_studio.assist.model_training import train_models
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress

KITES = Path(__file__).parents[1] / "release" / "0.1.0" / "kites" / "set"


def test_the_full_model_comes_first_and_no_image_ever_gets_one_that_saw_it(tmp_path):
    with Workspace.open(write_table(portraits(range(5)), tmp_path / "points.csv")) as workspace:
        address, images = WorkspaceAddress.to(workspace), workspace.images
        for image in images[4:]:
            workspace.set_mark("excluded", image, True)
        *_, older = train_models(address)
        workspace.set_mark("excluded", images[4], None)
        first, last = train_models(address)
        (cached,) = train_models(address)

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


def test_a_set_as_large_as_the_limit_is_learned_whole(kites, monkeypatch):
    monkeypatch.setattr(model_training, "MAX_TRAINING_IMAGES", 12)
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


@pytest.fixture
def embedded(tmp_path):
    """Three labelme files that hold their images, which exist nowhere else."""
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
    return folder


def test_the_window_learns_from_images_that_are_embedded_in_their_labels(embedded):
    assert window_model(embedded).instances == train(embedded).instances == 3


@pytest.fixture
def three_kites(tmp_path):
    (folder := tmp_path / "three").mkdir()
    for file in KITES.glob("0[012].*"):
        shutil.copy(file, folder)
    return folder


def is_cached(folder):
    """Cached models come with their folds, while new training yields the full model first."""
    with Workspace.open(folder) as workspace:
        return next(train_models(WorkspaceAddress.to(workspace))).has_folds


def fill_cache(folder):
    window_model(folder)
    assert is_cached(folder)


def inverted_png(name):
    return cv2.imencode(".png", 255 - cv2.imread(str(KITES / name)))[1].tobytes()


def test_the_cache_misses_after_a_change_to_source_in_a_subfolder(
    three_kites, tmp_path, monkeypatch
):
    source = shutil.copytree(model_training.LANDMARKER_SOURCE, tmp_path / "locate")
    monkeypatch.setattr(model_training, "LANDMARKER_SOURCE", source)
    fill_cache(three_kites)
    with max(source.glob("*/*.py")).open("a") as file:
        file.write("# changed\n")
    assert not is_cached(three_kites)


def test_the_cache_misses_once_the_pretrained_weights_are_there(three_kites, monkeypatch):
    fill_cache(three_kites)
    monkeypatch.setattr(model_training, "weights_file", lambda: Path("weights"))
    assert not is_cached(three_kites)


def test_the_cache_misses_after_a_change_to_an_image(three_kites):
    fill_cache(three_kites)
    (three_kites / "01.png").write_bytes(inverted_png("01.png"))
    assert not is_cached(three_kites)


@pytest.mark.parametrize("has_file_too", [False, True])
def test_the_cache_misses_after_a_change_to_an_embedded_image(embedded, has_file_too):
    if has_file_too:
        shutil.copy(KITES / "01.png", embedded)
    fill_cache(embedded)
    content = json.loads((embedded / "01.json").read_text())
    content["imageData"] = base64.b64encode(inverted_png("01.png")).decode()
    (embedded / "01.json").write_text(json.dumps(content))
    assert not is_cached(embedded)


@pytest.mark.parametrize(("readable", "has_model"), [(0, False), (1, True)])
def test_the_window_makes_do_with_the_images_that_can_be_read(kites, readable, has_model):
    for image in sorted(kites.glob("*.png"))[readable:]:
        image.write_bytes(b"no image")
    assert bool(window_model(kites)) == has_model
