"""The window shows a box without points, starts the model from it, and fills its record."""

import json

import numpy as np
import pytest
from box_sets import box_set

from landmark_studio import apply, predict, read_image, starter_model
from landmark_studio.assist.bulk_proposals import propose_all
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress


@pytest.fixture
def face_boxes(unlabelled):
    """A COCO file with a box in a corner and one round the face, and that face's points."""
    model = starter_model()
    [face] = model.locate(read_image(unlabelled / "collins_02.jpg"))
    truth = face.shapes[model.default_method]
    size = np.ptp(truth, axis=0)
    boxes = [[0, 0, 40, 40], [*(truth.min(axis=0) - size / 4), *(1.5 * size)]]
    content = {
        "images": [{"id": 1, "file_name": "collins_02.jpg"}],
        "categories": [{"id": 1, "keypoints": model.scheme.names}],
        "annotations": [{"id": 7 + n, "image_id": 1, "bbox": box} for n, box in enumerate(boxes)],
    }
    (unlabelled / "l.json").write_text(json.dumps(content))
    return unlabelled / "l.json", truth


def saved_points(path):
    annotations = json.loads(path.read_text())["annotations"]
    return {one["id"]: np.reshape(one.get("keypoints", []), (-1, 3))[:, :2] for one in annotations}


def test_a_proposal_lands_in_each_box_and_enter_fills_its_record(start, face_boxes):
    path, truth = face_boxes
    original = path.read_bytes()
    user = start(path)
    assert [one.proposed.all() for one in user.session.scene.instances] == [True, True]
    assert np.linalg.norm(user.points.mean(axis=0) - 20) < 25
    user.press("Shift+Del")  # only the proposal goes
    user.press("E", "Return")
    user.save()
    saved = saved_points(path)
    assert list(saved) == [7, 8] and not len(saved[7])
    np.testing.assert_allclose(saved[8], truth, atol=0.01)
    user.press("Ctrl+Z")
    user.save()
    assert path.read_bytes() == original


@pytest.mark.parametrize("begins_with_n", [False, True])
def test_clicks_in_a_box_fill_it(start, tmp_path, begins_with_n):
    user = start(box_set(tmp_path / "set", "yolo"))
    user.press("D")
    user.settle()
    x, y = user.on_screen(np.array([43.5, 30])).round().astype(int)
    assert np.ptp(user.screen()[y, x - 3 : x + 4], axis=0).max() > 60  # the edge of the box
    if begins_with_n:
        user.press("N")
    else:
        user.click(user.on_screen(np.array([60, 30])))
    for point in (50, 20), (70, 40):
        user.click(user.on_screen(np.array(point)))
    user.save()
    rows = [row.split() for row in (tmp_path / "set/b.txt").read_text().splitlines()]
    assert [(row[0], len(row)) for row in rows] == [("0", 5), ("1", 11)]
    assert len(user.session.scene.instances) == 2


def test_proposals_for_the_whole_set_go_to_the_boxes(face_boxes):
    path, truth = face_boxes
    with Workspace.open(path) as workspace:
        for batch in propose_all(WorkspaceAddress.to(workspace), starter_model()):
            workspace.propose(batch)
        _, face = workspace.instances("collins_02.jpg")
    np.testing.assert_allclose(face.points, truth, atol=0.01)


def test_predict_starts_from_boxes_and_apply_fills_them(face_boxes, tmp_path):
    path, truth = face_boxes
    predict(path, tmp_path / "found.csv")
    apply(path, tmp_path / "found.csv")
    saved = saved_points(path)
    assert list(saved) == [7, 8] and len(saved[7])
    np.testing.assert_allclose(saved[8], truth, atol=0.01)
