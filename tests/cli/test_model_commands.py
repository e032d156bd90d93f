import base64
import csv
import json
import shutil
from dataclasses import replace
from importlib.resources import files

import cv2
import numpy as np
import pytest
from PIL import Image
from small_sets import contents, write_pts

import landmark_studio as studio
from landmark_studio.tasks.predict import partial_table

EYES_NOSE_MOUTH = np.array([[203.5, 101.0], [246.5, 103.5], [224.0, 127.0], [223.0, 146.0]])


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    """Six shifted crops of one portrait."""
    folder = tmp_path_factory.mktemp("faces")
    portrait = cv2.imread(str(files("landmark_studio.resources") / "demo" / "astronaut.png"))
    for number in range(6):
        left, top = 120 + 3 * number, 20 + 2 * number
        cv2.imwrite(str(folder / f"{number}.png"), portrait[top : top + 200, left : left + 200])
        write_pts(folder / f"{number}.pts", EYES_NOSE_MOUTH - (left, top))
    return folder


@pytest.fixture(scope="module")
def model(faces, tmp_path_factory):
    file = tmp_path_factory.mktemp("model") / "faces.model"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LANDMARK_STUDIO_HOME", str(file.parent))
        studio.train(faces, file)
    return file


@pytest.mark.parametrize("is_poor", [False, True])
def test_train_and_evaluate_say_what_would_help_a_poor_fit(
    cli, faces, model, tmp_path, monkeypatch, is_poor
):
    trained = replace(studio.Model.load(model), wants_backbone=is_poor)
    monkeypatch.setattr("landmark_studio.tasks.train.train", lambda *args, **kwargs: trained)
    monkeypatch.setattr(studio.Model, "load", lambda path: trained)
    for code, out, err in (
        cli("train", faces, "-o", tmp_path / "m.model"),
        cli("evaluate", faces, "--model", model, "--method", "joint"),
    ):
        assert code == 0 and ("landmark-studio download" in out + err) == is_poor


def test_train_takes_settings_and_leaves_out_excluded_and_broken(cli, faces, tmp_path):
    copy, out = shutil.copytree(faces, tmp_path / "copy"), tmp_path / "new" / "m.model"
    (copy / "0.pts").write_text("version: 1\nn_points: 4\n{\n")
    with studio.Workspace.open(copy) as workspace:
        workspace.set_mark("excluded", "1.png", True)
        workspace.set_mark("settings", "bilbo_iterations", 5)
    how = "--set", "troll_passes=2", "--points", "0,1,2", "--exclude", "2.*"
    run = cli("train", copy, "-o", out, *how)
    assert "3 landmarks on 3 instances" in run.out and "0.pts" in run.err
    settings = studio.Model.load(out).settings
    assert (settings.troll_passes, settings.bilbo_iterations) == (2, 5)


def test_predict_writes_a_table_and_reports_missed_and_unreadable(cli, faces, model, tmp_path):
    copy, out = shutil.copytree(faces, tmp_path / "copy"), tmp_path / "found.csv"
    cv2.imwrite(str(copy / "blank.png"), np.zeros((200, 200), np.uint8))
    (copy / "cut.png").write_bytes((copy / "0.png").read_bytes()[:900])
    before = sorted(copy.iterdir())
    run = cli("predict", copy, "-o", out, "--model", model, "--method", "troll")
    assert "6 instances in 8 images, 1 missed, 1 unreadable" in run.out
    assert "Nothing found: blank.png" in run.err and "cut.png" in run.err
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert {row["source"] for row in rows} == {"model"} and rows[0]["image"] == "copy/0.png"
    found = [(float(row["x"]), float(row["y"])) for row in rows[:4]]
    np.testing.assert_allclose(found, EYES_NOSE_MOUTH - (120, 20), atol=2)
    assert "Changed 0 points" in cli("apply", copy, out).out and sorted(copy.iterdir()) == before


def test_predictions_open_in_the_frame_of_the_set_they_were_made_on(faces, model, tmp_path):
    copy, tags = shutil.copytree(faces, tmp_path / "copy"), Image.Exif()
    tags[0x0112] = 6  # a quarter turn, which .pts files ignore
    Image.open(faces / "0.png").save(copy / "turned.jpg", exif=tags)
    studio.predict(copy, tmp_path / "found.csv", model)
    assert studio.info(tmp_path / "found.csv")["frame"]["exif"] is False


@pytest.mark.parametrize(("method", "resumed"), [("troll", 3), ("mlll", 0)])
def test_predict_goes_on_after_an_interruption_of_the_same_job(
    faces, model, tmp_path, monkeypatch, method, resumed
):
    def interrupt(stage, done, total):
        if (stage, done) == ("Predicting", 3):
            raise KeyboardInterrupt

    monkeypatch.setattr(partial_table, "CHECKPOINT_SECONDS", 0)
    out, whole = tmp_path / "out.csv", tmp_path / "whole.csv"
    with pytest.raises(KeyboardInterrupt):
        studio.predict(faces, out, model, "troll", progress=interrupt)
    assert not out.exists()
    with (tmp_path / "out.csv.partial").open("a") as file:
        file.write("half a ro")
    assert studio.predict(faces, out, model, method).resumed == resumed
    studio.predict(faces, whole, model, method)
    assert out.read_bytes() == whole.read_bytes() and len(contents(tmp_path)) == 2


@pytest.mark.parametrize(("is_changed", "resumed"), [(False, 1), (True, 0)])
def test_predict_starts_again_if_an_embedded_image_has_changed(
    faces, model, tmp_path, is_changed, resumed
):
    def embed(name, image):
        data = base64.b64encode((faces / image).read_bytes()).decode()
        shapes = [{"label": "a", "points": [[1, 2]], "shape_type": "point"}]
        content = {"shapes": shapes, "imagePath": f"{name}.png", "imageData": data}
        (folder / f"{name}.json").write_text(json.dumps(content))

    def interrupt(stage, done, total):
        if (stage, done) == ("Predicting", 1):
            raise KeyboardInterrupt

    (folder := tmp_path / "labelme").mkdir()
    embed("a", "0.png")
    embed("b", "1.png")
    with pytest.raises(KeyboardInterrupt):
        studio.predict(folder, tmp_path / "out.csv", model, "mlll", progress=interrupt)
    if is_changed:
        embed("a", "5.png")
    assert studio.predict(folder, tmp_path / "out.csv", model, "mlll").resumed == resumed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train -o {faces}/0.pts", "belongs to the data set"),
        ("train -o {faces}/x.model --set passes", "NAME=VALUE"),
        ("train -o {faces}/x.model --preset best", "best"),
        ("predict -o {faces}/0.png", "belongs to the data set"),
        ("predict -o {faces}", "belongs to the data set"),
        ("predict -o {model} --model {model}", "is the model"),
        ("predict -o {faces}/x.csv --model {faces}/0.pts", "0.pts"),
        ("predict -o {faces}/x.csv --model {model} --method best", "best"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(refused, faces, model, arguments, cause):
    before = contents(faces)
    command, *rest = (word.format(faces=faces, model=model) for word in arguments.split())
    assert cause in refused(command, faces, *rest) and contents(faces) == before
