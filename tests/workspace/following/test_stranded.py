"""Unsaved edits follow what is renamed. Where they cannot, they are listed and can be exported."""

import json
import os

import cv2
import numpy as np
import pytest
from small_sets import SHAPE, contents, move, point, write_pts

import landmark_studio as studio
from landmark_studio import Edit, Instance, StudioError
from landmark_studio.cli import main


def write_picture(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(seed).integers(0, 255, (48, 64), np.uint8)
    path.write_bytes(cv2.imencode(".png", noise)[1])


def write_coco(path, names=("l", "r"), keypoints=(20, 20, 2, 40, 20, 2), image="a.png"):
    content = {
        "images": [{"id": 1, "file_name": image}],
        "categories": [{"id": 1, "name": "x", "keypoints": names}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "keypoints": keypoints}],
    }
    path.write_text(json.dumps(content))


@pytest.fixture
def coco(tmp_path, opened):
    """With an unsaved move of the first point to 77, 77."""
    write_picture(tmp_path / "set/a.png", 0)
    write_coco(tmp_path / "set/l.json")
    with opened(tmp_path / "set") as workspace:
        move(workspace, "a.png", 0, (77, 77))
    return tmp_path / "set"


@pytest.fixture
def pictures(tmp_path, opened):
    """Three images, of which a.png has labels and b.png an unsaved instance."""
    for seed, name in enumerate("abc"):
        write_picture(tmp_path / f"set/{name}.png", seed)
    write_pts(tmp_path / "set/a.pts", SHAPE)
    with opened(tmp_path / "set") as workspace:
        workspace.apply(Edit("Add", {"b.png": (Instance.of(SHAPE + 1),)}))
        workspace.set_mark("excluded", "b.png", True)
    return tmp_path / "set"


def test_edits_and_originals_follow_a_renamed_label_file(coco, opened):
    before = (coco / "l.json").read_bytes()
    with opened(coco) as workspace:
        workspace.save()
        move(workspace, "a.png", 1, (5, 6))
    (coco / "l.json").rename(coco / "second version.json")
    workspace = opened(coco)
    assert point(workspace, "a.png", 1) == (5, 6) and not workspace.stranded()
    workspace.restore()
    assert (coco / "second version.json").read_bytes() == before


def test_edits_do_not_go_to_other_labels_when_their_file_is_deleted(coco, opened):
    (coco / "l.json").unlink()
    write_coco(coco / "other.json", keypoints=(5, 5, 2, 9, 30, 2))
    workspace = opened(coco)
    assert not workspace.unsaved
    assert "l.json, which is gone" in workspace.stranded()[0].sentence


def test_edits_follow_a_renamed_landmark(coco, opened):
    write_coco(coco / "l.json", ("top", "left", "r"), (5, 5, 2, 20, 20, 2, 40, 20, 2))
    workspace = opened(coco)
    assert workspace.instances("a.png")[0].points.tolist() == [[5, 5], [77, 77], [40, 20]]
    assert workspace.save().files and not workspace.stranded()


def test_edits_follow_an_image_that_is_renamed_in_the_label_file_too(coco, opened):
    (coco / "a.png").rename(coco / "z.png")
    write_coco(coco / "l.json", image="z.png")
    opened(coco).save()
    assert "[77, 77, 2, 40, 20, 2]" in (coco / "l.json").read_text()


@pytest.mark.parametrize("is_open", [False, True])
def test_a_new_instance_and_its_marks_follow_a_renamed_image(pictures, opened, is_open):
    workspace = opened(pictures) if is_open else None
    (pictures / "b.png").rename(pictures / "z.png")
    workspace = workspace or opened(pictures)
    assert workspace.save().files == (pictures / "z.pts",)
    assert list(workspace.marks("excluded")) == ["z.png"]
    assert workspace.undo().marks == {("excluded", "z.png"): None}


def test_an_edit_stays_with_its_picture_when_two_images_swap_names(pictures, opened):
    for old, new in ("b", "t"), ("c", "b"), ("t", "c"):
        (pictures / f"{old}.png").rename(pictures / f"{new}.png")
    assert opened(pictures).save().files == (pictures / "c.pts",)


def test_edits_to_a_lost_image_are_listed_and_wait_for_it(pictures, tmp_path, opened):
    (pictures / "b.png").rename(tmp_path / "away.png")
    before = contents(pictures)
    with opened(pictures) as workspace:
        report = workspace.save()
    assert not report.files and contents(pictures) == before
    assert report.notes == tuple(studio.info(pictures)["problems"])
    assert "Unsaved edits to b.png" in report.notes[0]
    (tmp_path / "away.png").rename(pictures / "b.png")
    assert opened(pictures).unsaved == {"b.png"}


def test_the_command_exports_and_discards_stranded_edits(pictures, tmp_path, capsys):
    (pictures / "b.png").unlink()
    assert main(["stranded", str(pictures), "-o", str(tmp_path / "kept.csv"), "--discard"]) == 0
    assert "no longer has the image" in capsys.readouterr().out
    assert "set/b.png,0,0,0,11.25,13.5,visible" in (tmp_path / "kept.csv").read_text()
    assert not studio.info(pictures)["problems"]


def test_an_edit_to_a_landmark_that_is_gone_outlives_further_saves(coco, tmp_path, opened):
    write_coco(coco / "l.json", ("r",), (40, 20, 2))
    with opened(coco) as workspace:
        move(workspace, "a.png", 0, (41, 21))
        assert "no longer has their landmarks" in workspace.save().notes[0]
    [table] = studio.export_stranded(coco, tmp_path / "kept.csv")
    assert "set/a.png,0,0,l,77,77,visible" in table.read_text()
    with opened(coco) as workspace:
        workspace.discard_stranded()
    assert not opened(coco).stranded()


@pytest.mark.parametrize(("edited", "then"), [("train", "."), (".", "train")])
def test_edits_made_in_an_inner_or_outer_folder_are_told_of(tmp_path, opened, edited, then):
    for seed, split in enumerate(("train", "test")):
        write_picture(tmp_path / "set" / split / "a.png", seed)
        write_pts(tmp_path / "set" / split / "a.pts", SHAPE)
    with opened(tmp_path / "set" / edited) as workspace:
        move(workspace, workspace.images[-1], 0, (77, 77))
    [stranded] = opened(tmp_path / "set" / then).stranded()
    assert opened(stranded.labels, stranded.options).unsaved
    [table] = studio.export_stranded(tmp_path / "set" / then, tmp_path / "kept.csv")
    assert "set/train/a.png,0,0,0,77,77,visible" in table.read_text()
    assert not opened(tmp_path / "set" / "test").stranded()


@pytest.mark.parametrize("has_pts", [True, False])
def test_an_image_whose_name_is_not_utf8_can_be_edited(tmp_path, opened, has_pts):
    name = os.fsdecode(b"caf\xe9.png")
    try:
        write_picture(tmp_path / name, 0)
    except OSError, UnicodeError:
        pytest.skip("this file system takes only UTF-8 names")
    if has_pts:
        write_pts((tmp_path / name).with_suffix(".pts"), SHAPE)
    before = contents(tmp_path)
    with opened(tmp_path) as workspace:
        workspace.apply(Edit("Put", {name: (Instance.of([(5, 6)] * len(workspace.scheme)),)}))
        workspace.set_mark("excluded", name, True)
    with opened(tmp_path) as workspace:
        assert workspace.save().files and list(workspace.marks("excluded")) == [name]
    assert point(opened(tmp_path, mode="fresh"), name, 0) == (5, 6)
    studio.restore(tmp_path)
    assert contents(tmp_path) == before


def test_looking_changes_no_scheme_and_an_empty_choice_has_no_samples(pts, opened):
    workspace = opened(pts, mode="look")
    assert len(workspace.dataset(only=[])) == 0
    with pytest.raises(StudioError, match="only to be looked at"):
        workspace.set_scheme(studio.Scheme.named(list("wxyz")))
    assert opened(pts).scheme.names == ("0", "1", "2", "3")
