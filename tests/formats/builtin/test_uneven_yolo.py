"""YOLO sets that are partly labelled, or that a model has written."""

import numpy as np
import pytest
from format_kit import move, points, save, write

from landmark_studio import Edit, Instance, Workspace
from landmark_studio.formats import open_source

ROW = "0 0.5 0.5 0.4 0.4 0.4 0.35 2 0.6 0.65 2\n"
SHAPE = [[31.5, 20.5], [47.5, 38.5]]


def yolo(folder, row, **files):
    return open_source(write(folder, {"images/a.png": None, "labels/a.txt": row, **files}))


@pytest.mark.parametrize("config", [{}, {"data.yaml": "kpt_shape: [2, 3]"}])
@pytest.mark.parametrize("ending", ["", " 0.91", " 0.91 12"])
def test_predictions_are_points_with_confidences(tmp_path, ending, config):
    row = f"0 0.5 0.5 0.4 0.4 0.4 0.35 0.981 0.6 0.65 0.034{ending}\n"
    source = yolo(tmp_path, row, **config)
    np.testing.assert_allclose(points(source), SHAPE)
    assert any("confidences" in sentence for sentence in source.problems())
    save(source, move(source, "images/a.png", 0, (39.5, 20.5)))
    assert (tmp_path / "labels/a.txt").read_text() == row.replace("0.4 0.35", "0.5 0.35")


def test_full_confidence_is_not_occlusion(tmp_path):
    source = yolo(tmp_path, "0 0.5 0.5 0.4 0.4 0.4 0.35 1 0.6 0.65 0.97\n")
    assert source.read("images/a.png")[0].states.tolist() == [2, 2]


def test_three_pairs_in_their_box_stay_pairs(tmp_path):
    assert len(yolo(tmp_path, "0 0.5 0.5 0.4 0.4 0.4 0.35 0.5 0.5 0.6 0.65\n").scheme) == 3


def test_a_kpt_shape_that_does_not_fit_is_named(tmp_path):
    source = yolo(tmp_path, ROW, **{"data.yaml": "kpt_shape: [17, 3]"})
    assert len(source.scheme) == 2 and "kpt_shape does not fit" in source.problems()[0]


def test_rows_of_a_class_that_no_category_has_are_named(tmp_path):
    config = "classes: {cat: [p, q], dog: [r, s]}"
    source = yolo(tmp_path, ROW + ROW.replace("0", "5", 1), **{"pose.yaml": config})
    assert "class 5" in source.problems()[0]


def test_boxes_alone_may_lie_beside_their_images(tmp_path):
    write(tmp_path, {"a.png": None, "a.txt": "0 .5 .5 .4 .4\n", "data.yaml": "kpt_shape: [2, 3]"})
    assert list(open_source(tmp_path).waiting_boxes("a.png")) == [0]


def test_a_set_of_boxes_alone_waits_for_the_points_of_its_kpt_shape(tmp_path):
    source = yolo(tmp_path, "3 0.5 0.5 0.4 0.4\n", **{"data.yaml": "kpt_shape: [2, 2]"})
    save(source, move(source, "images/a.png", 0, SHAPE[0]))
    assert (tmp_path / "labels/a.txt").read_text() == "3 0.5 0.5 0.4 0.4 0.4 0.35 -0.001 -0.001\n"


@pytest.mark.parametrize("layout", ["{kind}/{split}", "{split}/{kind}"])
def test_an_unlabelled_split_is_shown_and_its_first_label_keeps_the_history(tmp_path, layout):
    def name(kind, split, file):
        return f"{layout.format(kind=kind, split=split)}/{file}"

    images = [name("images", "train", "a.png"), name("images", "val", "b.png")]
    write(tmp_path, dict.fromkeys(images) | {name("labels", "train", "a.txt"): ROW})
    new_file = tmp_path / name("labels", "val", "b.txt")
    with Workspace.open(tmp_path) as workspace:
        assert workspace.images == images
        workspace.apply(Edit("Add", {images[1]: (Instance.of(SHAPE),)}))
        workspace.save()
    assert new_file.read_text().endswith(" 0.4 0.35 2 0.6 0.65 2\n")
    with Workspace.open(tmp_path) as workspace:
        assert workspace.undo_title == "Add" and workspace.can_restore


def test_a_split_with_a_journal_of_its_own_keeps_it(tmp_path):
    write(tmp_path, {"train/images/a.png": None, "train/labels/a.txt": ROW})
    with Workspace.open(tmp_path) as workspace:
        workspace.apply(Edit("Remove", {"images/a.png": ()}))
    with Workspace.open(write(tmp_path, {"val/images/b.png": None})) as workspace:
        assert workspace.unsaved == {"images/a.png"}
        assert "val/images are not shown" in workspace.source.problems()[0]
