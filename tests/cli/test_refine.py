"""Machine labels as proposals: what is proposed, in which order, and where accepted ones go."""

import json
from functools import partial

import numpy as np
import pytest
from machine_labels import PARTS, PICTURE, SHAPE, frame, predict, project
from small_sets import contents

import landmark_studio as studio
from landmark_studio.assist.refining.reading import read_machine_labels
from landmark_studio.formats import open_source
from landmark_studio.formats.builtin.dlc.hdf import read_grid
from landmark_studio.labels import Edit, Instance
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.individuals import swap_edit

MICE = ("m1", "m2")
LIKELIHOODS = [[0.99, 0.95, 0.99], [0.9, 0.1, 0.99], [0.7, 0.99, 0.99]]


def label(root, image, points, track=None):
    with Workspace.open(root) as workspace:
        workspace.apply(Edit("Label", {image: (Instance.of(points, track=track),)}))
        workspace.save()


def test_machine_labels_are_listed_least_confident_first_and_nothing_is_written(tmp_path, cli):
    predict(project(tmp_path / "p", 3), LIKELIHOODS)
    before = contents(tmp_path / "p")
    assert cli("refine", tmp_path / "p/labeled-data/new").out.splitlines() == [
        "3 proposals from machinelabels-iter0.h5 to check",
        f"0.100  {frame(1)}  ear",
        f"0.700  {frame(2)}  snout",
        f"0.950  {frame(0)}  ear",
    ]
    assert "Would accept 1" in cli("refine", tmp_path / "p", "--accept-above=.9", "--dry-run").out
    assert "machinelabels-iter0.h5" in cli("info", tmp_path / "p").out
    assert contents(tmp_path / "p") == before


def test_accepted_ones_reach_the_table_that_is_trained_on(tmp_path):
    root = project(tmp_path / "p", 3)
    machine = predict(root, LIKELIHOODS)
    before = machine.read_bytes()
    report = studio.refine(root, accept_above=0.8, drop_doubtful=True)
    assert [each.image for each in report.waiting] == [frame(2)]
    grid = read_grid(root / "labeled-data/new/CollectedData_me.h5")
    assert grid.columns == [("me", part, axis) for part in PARTS for axis in "xy"]
    rows = dict(zip(map("/".join, grid.rows), grid.values.reshape(2, 3, 2), strict=True))
    np.testing.assert_array_equal(rows[frame(0)], SHAPE)
    np.testing.assert_array_equal(rows[frame(1)], [SHAPE[0], [np.nan, np.nan], SHAPE[2]])
    assert machine.read_bytes() == before
    assert [each.image for each in studio.refine(root).waiting] == [frame(2)]


def test_a_label_is_neither_replaced_nor_completed(tmp_path):
    root = project(tmp_path / "p", 3)
    predict(root, LIKELIHOODS)
    far_off = [[100, 5], [np.nan, np.nan], [110, 40]]
    label(root, frame(1), far_off)
    assert len(studio.refine(root, accept_above=0).accepted) == 2
    assert open_source(root).read(frame(1)) == (Instance.of(far_off),)


def test_the_latest_round_counts_and_a_broken_one_spoils_no_other(tmp_path):
    root = project(tmp_path / "p", 3)
    predict(root, LIKELIHOODS, iteration=2)
    predict(root, LIKELIHOODS[:1], iteration=10, shift=3)
    (root / "labeled-data/new/machinelabels-iter3.h5").write_bytes(b"damaged")
    report = studio.refine(root)
    shifts = {each.image: each.instance.points[0, 0] - SHAPE[0, 0] for each in report.waiting}
    assert shifts == {frame(0): 3, frame(1): 0, frame(2): 0}
    assert ["machinelabels-iter3.h5" in note for note in report.notes] == [True]


def test_only_the_animal_without_a_label_is_proposed_whatever_the_model_calls_it(tmp_path):
    root = project(tmp_path / "p", 2, MICE)
    predict(root, np.full((2, 2, 3), 0.9), MICE)
    label(root, frame(0), SHAPE + 1, "m1")
    label(root, frame(1), SHAPE + 1, "m2")  # the model's m1
    assert len(studio.refine(root, accept_above=0.5).accepted) == 2
    for image, tracks in (frame(0), MICE), (frame(1), MICE[::-1]):
        found = {each.track: each.points[0, 0] for each in open_source(root).read(image)}
        assert found == dict(zip(tracks, SHAPE[0, 0] + [1, 64], strict=True))


def test_proposals_that_a_window_has_swapped_are_accepted_as_swapped(tmp_path):
    root = project(tmp_path / "p", 3, MICE)
    predict(root, np.full((3, 2, 3), 0.9), MICE)
    with Workspace.open(root) as window:
        shown = partial(read_machine_labels(window).labels.shown, window)
        window.apply(swap_edit(window, *MICE, frame(1), shown=shown))
        first, second = window.instances(frame(2))
        window.apply(Edit("Correct", {frame(2): (first.placed([0], (5, 5)), second)}))
        assert {each.image for each in studio.refine(root, accept_above=0).accepted} == {frame(0)}
    assert {each.image for each in studio.refine(root, accept_above=0).accepted} == {frame(1)}
    with Workspace.open(root) as window:
        assert window.unsaved == {frame(2)} and len(window.instances(frame(1))) == 2
        found = {each.track: each.points[0, 0] for each in window.saved_instances(frame(1))}
    assert found == {"m2": SHAPE[0, 0], "m1": SHAPE[0, 0] + 64}


def test_what_the_user_removes_stays_away_until_that_is_undone(tmp_path):
    root = project(tmp_path / "p", 1, MICE)
    predict(root, np.full((1, 2, 3), 0.9), MICE)
    with Workspace.open(root) as workspace:
        labels = read_machine_labels(workspace).labels
        first, second = labels.shown(workspace, frame(0))
        workspace.propose({frame(0): (first, second)})
        workspace.apply(labels.with_rejections(workspace, Edit("Remove", {frame(0): (first,)})))
    with Workspace.open(root) as workspace:
        assert len(read_machine_labels(workspace)) == 1
        workspace.undo()
        assert len(read_machine_labels(workspace)) == 2


def coco_set(root):
    """Its ids are not the numbers in the images' names, and one box waits for its points."""
    root.mkdir()
    for name in ("1.png", "2.png"):
        (root / name).write_bytes(PICTURE)
    box = {"id": 7, "image_id": 1, "category_id": 1, "bbox": [5, 5, 30, 30], "keypoints": [0] * 9}
    document = {
        "images": [{"id": 1, "file_name": "2.png"}, {"id": 2, "file_name": "1.png"}],
        "annotations": [box],
        "categories": [{"id": 1, "name": "mouse", "keypoints": PARTS}],
    }
    (root / "train.json").write_text(json.dumps(document))
    return root / "train.json"


def yolo(triples):
    fractions = np.add(triples, [0.5, 0.5, 0]) / [128, 48, 1]
    return "2.txt", " ".join(map(str, [0, 0.15, 0.4, 0.3, 0.7, *fractions.ravel(), 0.8]))


def coco(triples):
    result = {"image_id": 1, "category_id": 1, "keypoints": triples.ravel().tolist(), "score": 0.8}
    return "results.json", json.dumps([result])


def openpose(triples):
    people = [{"pose_keypoints_2d": triples.ravel().tolist()}]
    return "2_keypoints.json", json.dumps({"version": 1.3, "people": people})


@pytest.mark.parametrize(("write", "cutoff"), [(yolo, 0.25), (coco, 0.3), (openpose, 0.05)])
def test_other_tools_predictions_lose_the_points_that_those_tools_hide(tmp_path, write, cutoff):
    labels = coco_set(tmp_path / "set")
    name, text = write(np.column_stack([SHAPE, [0.9, cutoff - 0.01, cutoff + 0.01]]))
    path = tmp_path / "far/away/runs/predict" / name
    path.parent.mkdir(parents=True)
    path.write_text(text)
    (proposal,) = studio.refine(labels, path, accept_above=0).accepted
    assert proposal.confidence == pytest.approx(cutoff + 0.01)
    (annotation,) = json.loads(labels.read_text())["annotations"]
    assert annotation["id"] == 7
    assert annotation["keypoints"] == pytest.approx([*SHAPE[0], 2, 0, 0, 0, *SHAPE[2], 2])
    assert path.read_text() == text


def test_a_folder_without_labels_takes_the_predictions_landmarks(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/2.png").write_bytes(PICTURE)
    name, text = openpose(np.column_stack([SHAPE, [0.9] * 3]))
    (tmp_path / name).write_text(text)
    table = studio.OpenOptions("csv")
    studio.refine(tmp_path / "photos", tmp_path / name, accept_above=0.5, options=table)
    assert open_source(tmp_path / "photos", table).read("2.png") == (Instance.of(SHAPE),)


def test_bad_input_is_named_and_changes_nothing(tmp_path, refused):
    labels = coco_set(tmp_path / "set")
    before = contents(tmp_path / "set")
    assert "no machine labels" in refused("refine", labels)
    assert "own labels" in refused("refine", labels, labels, "--accept-above=0")
    assert "between 0 and 1" in refused("refine", labels, "--accept-above=90")
    other = predict(project(tmp_path / "p", 1), LIKELIHOODS[:1])
    (tmp_path / "p" / frame(0)).write_bytes(PICTURE + b" ")
    assert "none of the images" in refused("refine", labels, other, "--accept-above=0")
    assert contents(tmp_path / "set") == before
