"""What release 0.1.0 left on a user's disk still opens whole.

`scripts/pin_release.py` wrote the files, with that release's code. Never write them again.
"""

import hashlib
import json
import os
import shutil
from hashlib import blake2b
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from small_sets import contents

from landmark_studio import Author, Model, Settings, State, Workspace, read_image
from landmark_studio.assist.adopted_settings import adopted_settings
from landmark_studio.assist.review import stored_audit
from landmark_studio.assist.review.decisions import Status, is_kept
from landmark_studio.workspace.address import WorkspaceAddress

RELEASE = Path(__file__).parent / "0.1.0"


def triangle(shift, moves=None):
    """The shape of all labels here, with the points in `moves` elsewhere."""
    points = [[10 + shift, 10], [30 + shift, 10], [20 + shift, 30]]
    for index, xy in (moves or {}).items():
        points[index] = xy
    return points


COCO_ORIGINAL = {
    "a.png": [triangle(0), triangle(50, {1: [80.5, 10]}), triangle(100)],
    "b.png": [triangle(0), triangle(50)],
    "c.png": [triangle(0)],
}
COCO_SAVED = {
    "a.png": [triangle(0), triangle(100)],
    "b.png": [triangle(0), triangle(50, {0: [62.25, 11.5]})],
    "c.png": [triangle(0)],
    "d.png": [triangle(5)],
}
COCO_EDITED = {
    "a.png": [triangle(0), triangle(100, {2: [121.5, 33.25]})],
    "b.png": [triangle(50, {0: [62.25, 11.5]})],
    "c.png": [triangle(0), triangle(100)],
    "d.png": [triangle(5)],
}
COCO_STEPS = [
    "Remove in a.png",
    "Move in b.png",
    "Accept in d.png",
    "Move in a.png",
    "Remove in b.png",
    "Add in c.png",
    "Mark in c.png",
]
PTS_ORIGINAL = {"a.png": [triangle(0)], "b.png": [triangle(0)], "c.png": [triangle(0)]}
PTS_EDITED = {
    "a.png": [triangle(0, {0: [12.25, 11.5]})],
    "c.png": [triangle(0, {2: [21.5, 33.25]})],
    "d.png": [triangle(50)],
}
PTS_STEPS = ["Move in a.png", "Remove in b.png", "Add in d.png", "Move in c.png"]


def edited_set(name, tmp_path):
    folder = shutil.copytree(RELEASE / name / "saved", tmp_path / name)
    (folder / ".landmark-studio").mkdir()
    shutil.copy(RELEASE / name / "journal.sqlite", folder / ".landmark-studio")
    return folder


@pytest.fixture
def coco(tmp_path):
    return edited_set("coco", tmp_path)


@pytest.fixture
def pts(tmp_path):
    return edited_set("pts", tmp_path)


def labels(workspace):
    """The confirmed points of each labelled image, with its instances from left to right."""
    samples = workspace.dataset().labelled().samples
    return {s.image: sorted(one.points.tolist() for one in s.instances) for s in samples}


def name_in_home(path):
    """How the release named its files for `path` in the user's directories."""
    return blake2b(os.fsencode(os.path.normcase(path.resolve())), digest_size=10).hexdigest()


@pytest.mark.parametrize("mode", ["edit", "look"])
def test_unsaved_edits_and_proposals_are_back(coco, mode):
    for _ in range(2):  # the first opening may upgrade the journal
        with Workspace.open(coco, mode=mode) as workspace:
            assert labels(workspace) == COCO_EDITED
            assert set(workspace.unsaved) == {"a.png", "b.png", "c.png"}
            assert workspace.instances("c.png")[0].states[1] == State.OCCLUDED
            [proposal] = workspace.instances("e.png")
            assert proposal.proposed.all() and proposal.points.tolist() == triangle(50)
            for image, shapes in COCO_SAVED.items():
                assert [one.points.tolist() for one in workspace.saved_instances(image)] == shapes
    assert contents(coco) == contents(RELEASE / "coco" / "saved")


def test_labels_that_came_from_a_model_are_still_known_as_such(coco):
    with Workspace.open(coco) as workspace:
        assert (workspace.instances("d.png")[0].authors == Author.ACCEPTED).all()
        assert (workspace.instances("a.png")[0].authors == Author.USER).all()


def test_review_decisions_are_back(coco):
    with Workspace.open(coco) as workspace:
        kept = [is_kept(workspace, "a.png", one) for one in workspace.instances("a.png")]
        assert kept == [True, False]
        assert dict(workspace.marks("excluded")) == {"b.png": True}
        assert adopted_settings(workspace) == Settings(bilbo_weight=2, mirror=False)


def test_the_history_lists_every_correction_that_stands(coco):
    with Workspace.open(coco) as workspace:
        history = list(workspace.history())
    assert list(dict.fromkeys(each.title for each in history)) == COCO_STEPS
    assert len(history) == 15
    moves = [(c.image, c.instance, c.index, c.old, c.new) for c in history if "Move" in c.title]
    assert moves == [
        ("b.png", 1, 0, (60, 10), (62.25, 11.5)),
        ("a.png", 1, 2, (120, 30), (121.5, 33.25)),
    ]
    assert {each.author for each in history if each.image == "d.png"} == {Author.ACCEPTED}


def test_the_step_that_was_undone_can_be_redone(coco):
    with Workspace.open(coco) as workspace:
        assert workspace.redo_title == "Move in d.png"
        workspace.redo()
        assert labels(workspace) == COCO_EDITED | {"d.png": [triangle(5, {1: [36, 12]})]}
        assert workspace.redo_title is None


@pytest.mark.parametrize(
    ("name", "steps", "original", "edited"),
    [
        ("coco", COCO_STEPS, COCO_ORIGINAL, COCO_EDITED),
        ("pts", PTS_STEPS, PTS_ORIGINAL, PTS_EDITED),
    ],
)
def test_undo_goes_back_through_the_saves_and_redo_forward(tmp_path, name, steps, original, edited):
    with Workspace.open(edited_set(name, tmp_path)) as workspace:
        for title in reversed(steps):
            assert workspace.undo_title == title
            workspace.undo()
        assert workspace.undo_title is None
        assert labels(workspace) == original
        for title in steps:
            assert workspace.redo_title == title
            workspace.redo()
        assert labels(workspace) == edited


def test_unsaved_edits_are_saved_into_their_own_records(coco):
    with Workspace.open(coco) as workspace:
        workspace.save()
    with Workspace.open(coco, mode="fresh") as workspace:
        assert labels(workspace) == COCO_EDITED
    annotations = json.loads((coco / "moths.json").read_bytes())["annotations"]
    keypoints = {each["id"]: each["keypoints"] for each in annotations}
    assert 40 not in keypoints
    assert keypoints[25][6:] == [121.5, 33.25, 2]
    assert keypoints[41][:3] == [62.25, 11.5, 2]
    assert keypoints[50][3:6] == [30, 10, 1]


@pytest.mark.parametrize(
    ("name", "earlier"), [("coco", ["first-save", "original"]), ("pts", ["original"])]
)
def test_restore_reaches_the_original_bytes(tmp_path, name, earlier):
    folder = edited_set(name, tmp_path)
    with Workspace.open(folder) as workspace:
        for state in earlier:
            workspace.restore()
            assert contents(folder) == contents(RELEASE / name / state)
        assert not workspace.can_restore


def test_restore_reaches_the_original_bytes_after_a_new_save(pts):
    with Workspace.open(pts) as workspace:
        assert set(workspace.unsaved) == {"c.png"}
        workspace.save()
        workspace.restore()
        workspace.restore()
    assert contents(pts) == contents(RELEASE / "pts" / "original")


def test_the_model_finds_a_kite_that_it_has_not_seen():
    model, kites = Model.load(RELEASE / "kites" / "kites.model"), RELEASE / "kites" / "set"
    assert (model.instances, model.settings) == (10, Settings(bilbo_weight=2))
    assert model.has_seen(read_image(kites / "00.png"))
    pixels = read_image(kites / "11.png")
    assert not model.has_seen(pixels)
    [result] = model.locate(pixels)
    label = np.loadtxt(kites / "11.pts", skiprows=3, max_rows=4)
    np.testing.assert_allclose(result.shapes[model.default_method], label, atol=2)


def test_the_stored_audit_is_taken_up(tmp_path, user_home, monkeypatch):
    folder = shutil.copytree(RELEASE / "kites" / "set", tmp_path / "kites")
    stored = user_home / "cache" / "audits" / f"{name_in_home(folder)}.npz"
    stored.parent.mkdir(parents=True)
    shutil.copy(RELEASE / "kites" / "audit.npz", stored)
    with np.load(stored) as arrays:
        seal, [stored_suspect], *_ = json.loads(arrays["text"].tobytes())
    # The seal covers the images' paths and times, which no checkout keeps.
    monkeypatch.setattr(stored_audit, "_seal", lambda dataset, audit: seal)

    with Workspace.open(folder) as workspace:
        [(audit, statuses)] = stored_audit.audit_for_review(
            WorkspaceAddress.to(workspace), afresh=False
        )
        key = workspace.instances("05.png")[0].key
    [suspect] = audit.suspects
    assert (suspect.image, list(suspect.landmarks)) == ("05.png", [2])
    assert suspect.score == stored_suspect[3]
    np.testing.assert_allclose(suspect.proposed, [(106.67, 53.4)], atol=0.01)
    assert statuses == {("05.png", key): Status.OPEN}
    assert audit.is_complete and audit.point_scores.shape == (12, 4)


def test_an_audit_is_sealed_as_the_release_sealed_it(tmp_path):
    """Else a review that was begun before the upgrade would start again."""
    folder = shutil.copytree(RELEASE / "kites" / "set", tmp_path / "kites")
    scheme = (
        "Scheme(title='4 points', names=('0', '1', '2', '3'), edges=(), mirror=(), ruler=None, "
        "groups={})"
    )
    digest = hashlib.sha256(f"(1, {scheme})".encode())
    with Workspace.open(folder) as workspace:
        dataset = workspace.dataset()
    for sample in dataset.samples:
        path = folder / sample.image
        image = f"ImageFile(path={path!r}, exif=False, stated_size=None)"
        digest.update(f"({sample.image!r}, {image}, {path.stat().st_mtime_ns})".encode())
        digest.update(sample.instances[0].points.tobytes())
    assert stored_audit._seal(dataset, SimpleNamespace(suspects=[])) == digest.hexdigest()


@pytest.mark.parametrize("opened_by", ["", "a.png"])
def test_the_choices_for_a_set_still_hold(tmp_path, user_home, opened_by):
    folder = shutil.copytree(RELEASE / "pts" / "original", tmp_path / "moths")
    choices = user_home / "data" / "choices"
    choices.mkdir(parents=True)
    for file in (RELEASE / "choices").iterdir():
        shutil.copy(file, choices / f"{name_in_home(folder)}-{file.name}")
    with Workspace.open(folder / opened_by) as workspace:
        assert (workspace.source.origin, workspace.source.exif) == (1, False)
        assert workspace.scheme.names == ("left", "right", "tail")
        assert workspace.scheme.edges == ((0, 2), (1, 2))
        assert workspace.instances("a.png")[0].points[0].tolist() == [9, 9]
