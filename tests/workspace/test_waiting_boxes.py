"""A box without points is an instance that waits for them, in every format that has boxes."""

import json

import numpy as np
import pytest
from box_sets import BOX_SETS, RIGHT_BOX, box_set
from small_sets import change, contents

from landmark_studio import Edit, Instance, State, Workspace, apply, info
from landmark_studio.formats import open_source
from landmark_studio.workspace.boxes import waiting_boxes

IN_RIGHT_BOX = [[50, 20], [70, 40]]
ELSEWHERE = [[40, 2], [41, 58]]
NOWHERE = [[np.nan, np.nan]] * 2

every_set = pytest.mark.parametrize("name", BOX_SETS)


def assert_saved(folder, *shapes):
    found = [instance.points for instance in open_source(folder).read("b.png")]
    np.testing.assert_allclose(found, shapes, atol=0.01)


def placing(workspace, points):
    return change(workspace, "b.png", lambda one: one.placed([0, 1], points), number=1)


def undo_all_and_save(workspace):
    while workspace.undo():
        workspace.save()


@every_set
def test_points_fill_the_record_of_the_box_and_undo_gives_back_its_bytes(tmp_path, name):
    original = contents(box_set(tmp_path, name))
    with Workspace.open(tmp_path) as workspace:
        box = waiting_boxes(workspace, "b.png")[workspace.instances("b.png")[1].key]
        np.testing.assert_allclose(box.ravel(), RIGHT_BOX, atol=0.51)
        workspace.apply(placing(workspace, IN_RIGHT_BOX))
        assert not workspace.save().notes
        assert_saved(tmp_path, NOWHERE, IN_RIGHT_BOX)
        assert list(open_source(tmp_path).waiting_boxes("b.png")) == [0]

        workspace.apply(placing(workspace, ELSEWHERE))  # the points stay with their box
        workspace.save()
        assert_saved(tmp_path, NOWHERE, ELSEWHERE)
        undo_all_and_save(workspace)
    assert contents(tmp_path) == original


@every_set
def test_boxes_are_removed_and_instances_added_beside_them(tmp_path, name):
    original = contents(box_set(tmp_path, name))
    with Workspace.open(tmp_path) as workspace:
        left, right = workspace.instances("b.png")
        workspace.apply(Edit("Add", {"b.png": (left, right, Instance.of(IN_RIGHT_BOX))}))
        workspace.save()
        assert_saved(tmp_path, NOWHERE, NOWHERE, IN_RIGHT_BOX)
        workspace.apply(Edit("Remove", {"b.png": workspace.instances("b.png")[1:]}))
        workspace.save()
        assert_saved(tmp_path, NOWHERE, IN_RIGHT_BOX)
        undo_all_and_save(workspace)
    assert contents(tmp_path) == original


@every_set
def test_a_box_that_loses_its_points_waits_again(tmp_path, name):
    original = contents(box_set(tmp_path, name))
    with Workspace.open(tmp_path) as workspace:
        workspace.apply(change(workspace, "a.png", lambda one: one.marked([0, 1], State.MISSING)))
        workspace.save()
        [instance] = workspace.source.read("a.png")
        assert not instance.present.any() and not workspace.unsaved
        undo_all_and_save(workspace)
    assert contents(tmp_path) == original


@pytest.mark.parametrize("name", ["coco without keypoints", "yolo", "labelme ungrouped"])
def test_a_box_that_was_filled_and_then_removed_comes_back_empty(tmp_path, name):
    original = contents(box_set(tmp_path, name))
    with Workspace.open(tmp_path) as workspace:
        workspace.apply(placing(workspace, IN_RIGHT_BOX))
        workspace.save()
        workspace.apply(Edit("Remove", {"b.png": workspace.instances("b.png")[:1]}))
        workspace.save()
        workspace.undo()
        workspace.undo()
    with Workspace.open(tmp_path) as workspace:
        workspace.save()
    assert contents(tmp_path) == original


def apply_to_right_box(tmp_path, name, source):
    folder = box_set(tmp_path / "set", name)
    rows = [f"set/b.png,0,{i},{x},{y},{source}\n" for i, (x, y) in enumerate(IN_RIGHT_BOX)]
    (tmp_path / "t.csv").write_text("image,instance,index,x,y,source\n" + "".join(rows))
    apply(folder, tmp_path / "t.csv")
    assert_saved(folder, NOWHERE, IN_RIGHT_BOX)
    return folder


@pytest.mark.parametrize("source", ["model", "hand"])
def test_apply_keeps_the_class_of_a_yolo_box(tmp_path, source):
    rows = (apply_to_right_box(tmp_path, "yolo", source) / "b.txt").read_text().splitlines()
    assert rows[1] == "1 0.75 0.5 0.4 0.8 0.63125 0.341667 2 0.88125 0.675 2"


def test_apply_keeps_the_id_and_category_of_a_coco_box(tmp_path):
    folder = apply_to_right_box(tmp_path, "coco without keypoints", "model")
    assert json.loads((folder / "l.json").read_text())["annotations"][2] == {
        **{"id": 7, "image_id": 2, "category_id": 2, "bbox": [44, 6, 32, 48]},
        **{"keypoints": [50, 20, 2, 70, 40, 2], "num_keypoints": 2},
    }


def test_apply_joins_the_group_of_a_rectangle(tmp_path):
    folder = apply_to_right_box(tmp_path, "labelme grouped", "model")
    shapes = json.loads((folder / "b.json").read_text())["shapes"]
    assert [shape["group_id"] for shape in shapes] == [3, 7, 7, 7]


@every_set
def test_info_counts_the_boxes_that_still_wait(tmp_path, name):
    before = info(box_set(tmp_path, name))["counts"]
    with Workspace.open(tmp_path) as workspace:
        workspace.apply(placing(workspace, IN_RIGHT_BOX))
    after = info(tmp_path)["counts"]
    assert (before["waiting_boxes"], after["waiting_boxes"]) == (2, 1)
    assert after["instances"] == before["instances"] + 1
