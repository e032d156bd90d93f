"""An export to a set's own format keeps everything, and has the unsaved edits."""

import json

import numpy as np
import pytest
import yaml
from format_kit import HEIGHT, exported, points, snapshot, write

import landmark_studio as studio
from landmark_studio.formats import OpenOptions, format_names, open_source
from landmark_studio.labels import Edit, State
from landmark_studio.workspace.pending import pending_changes
from landmark_studio.workspace.workspace import Workspace

TPS = (
    "LM=2\r\n10.00 20.00\r\n30.00 40.00\r\nCURVES=1\r\nPOINTS=2\r\n1 2\r\n3 4\r\n"
    "IMAGE=Flügel.png\r\nID=wing 7\r\nSCALE=0.01\r\nCOMMENT=torn\r\n"
)
TEM = "3\n1\t1\n2\t2\n3\t3\n1\n0\n3\n0 2 1\n"


def edit_first(folder, change):
    """Leave an unsaved edit to the first instance of the set, and return the result."""
    with Workspace.open(folder) as workspace:
        image = workspace.images[0]
        first, *others = workspace.instances(image)
        workspace.apply(Edit("Edit", {image: (change(first), *others)}))
        return workspace.sample(image).instances


def moved_to(x, y):
    return lambda instance: instance.placed([0], [(x, y)])


@pytest.mark.parametrize("name", format_names())
def test_a_copy_in_any_format_finds_its_images_and_has_the_edits(tmp_path, name):
    source, _ = exported(tmp_path, name)
    wanted = edit_first(tmp_path / "set", moved_to(11, 12))
    before = snapshot(tmp_path / "set")
    result = studio.export(tmp_path / "set", tmp_path / "far/away", name)
    copy = open_source(tmp_path / "far/away")
    assert len(copy.images) == len(source.images) and all(map(copy.has_image, copy.images))
    assert np.allclose(points(copy), wanted[0].points, atol=0.01)
    assert all(snapshot(tmp_path / "set")[path] == data for path, data in before.items())
    if name in ("coco", "cvat", "imglab", "labelme", "ljson", "wflw", "yolo"):
        assert not any("Only landmarks" in loss for loss in result.losses)


def test_tps_keeps_curves_scale_id_and_encoding(tmp_path):
    write(tmp_path / "set", {"w.tps": TPS.encode("cp1252"), "Flügel.png": None})
    edit_first(tmp_path / "set", moved_to(11, HEIGHT - 20))
    assert studio.export(tmp_path / "set", tmp_path / "w.tps").losses == ()
    expected = TPS.replace("10.00", "11.00").replace("IMAGE=", "IMAGE=set/")
    assert (tmp_path / "w.tps").read_bytes() == expected.encode("cp1252")


def test_tps_keeps_an_id_that_names_the_image_and_a_specimen_without_one(tmp_path):
    text = "LM=1\n1 2\nID=a.png\nLM=1\n-1 -2\nID=shell\n"
    write(tmp_path / "set", {"w.tps": text, "a.png": None})
    studio.export(tmp_path / "set", tmp_path / "w.tps")
    assert (tmp_path / "w.tps").read_text() == text.replace("a.png", "a.png\nIMAGE=set/a.png")


def test_a_file_whose_images_are_not_here_is_copied_as_it_is(tmp_path):
    write(tmp_path / "set", {"w.tps": TPS})
    assert studio.export(tmp_path / "set/w.tps", tmp_path / "w.tps").losses == ()
    assert (tmp_path / "w.tps").read_bytes() == TPS.encode()


def test_a_conversion_names_only_what_the_file_has(tmp_path):
    write(tmp_path, {"w.tps": "LM=1\n1 2\nIMAGE=a.png\nID=7\nSCALE=2\n", "a.png": None})
    assert studio.prepare_export(tmp_path, tmp_path / "out.csv").losses == (
        "Only landmarks are exported, not the TPS set's scales and IDs.",
    )


def test_tem_keeps_its_curves_even_if_an_edit_cannot_be_held(tmp_path):
    write(tmp_path / "set", {"a.tem": TEM, "a.png": None, "b.tem": TEM, "b.png": None})
    edit_first(tmp_path / "set", lambda shape: moved_to(7, 8)(shape).marked([1], State.MISSING))
    (loss,) = studio.export(tmp_path / "set", tmp_path / "out", "tem").losses
    assert "cannot hold a missing point" in loss
    assert (tmp_path / "out/a.tem").read_text() == TEM.replace("1\t1", "7\t8")
    assert (tmp_path / "out/b.tem").read_text() == TEM


def test_coco_keeps_boxes_attributes_and_other_categories(tmp_path):
    content = {
        "images": [{"id": 5, "file_name": "é.png", "license": 3}],
        "categories": [{"id": 1, "name": "bee", "keypoints": ["head"]}, {"id": 2, "name": "leaf"}],
        "annotations": [
            {"id": 8, "image_id": 5, "category_id": 1, "keypoints": [4, 5, 2], "caste": "queen"},
            {"id": 9, "image_id": 5, "category_id": 2, "bbox": [1, 2, 3, 4]},
        ],
    }
    write(tmp_path / "set", {"c.json": json.dumps(content), "é.png": None})
    assert studio.export(tmp_path / "set", tmp_path / "c.json").losses == ()
    content["images"][0]["file_name"] = "set/é.png"
    assert json.loads((tmp_path / "c.json").read_text()) == content


def test_yolo_keeps_classes_and_splits_and_trains_on_the_copy(tmp_path):
    row = "1 0.5 0.5 0.9 0.9 0.25 0.5 2\n"
    config = f"path: /old\ntrain: {tmp_path}/set/images/train\nval: images/val\n"
    files = {"d.yaml": config + "names: [cat, dog]\nkpt_shape: [1, 3]\n"}
    for split in ("train", "val"):
        files |= {f"images/{split}/a.png": None, f"labels/{split}/a.txt": row}
    out = tmp_path / "out"
    assert studio.export(write(tmp_path / "set", files), out, "yolo").losses == ()
    assert (out / "labels/val/a.txt").read_text() == row
    copied = yaml.safe_load((out / "d.yaml").read_text())
    assert (copied["path"], copied["train"]) == (str(out), f"{out}/images/train")
    assert copied["names"] == ["cat", "dog"]


def test_yolo_labels_without_a_yaml_file_keep_their_classes_too(tmp_path):
    row = "3 0.5 0.5 0.9 0.9 0.25 0.5 2\n"
    write(tmp_path / "set", {"images/a.png": None, "labels/a.txt": row})
    assert studio.export(tmp_path / "set", tmp_path / "out", "yolo").losses == ()
    assert (tmp_path / "out/labels/a.txt").read_text() == row


def test_another_origin_is_converted(tmp_path):
    write(tmp_path / "set", {"a.pts": "{\n5 6\n}\n", "a.png": None})
    result = studio.export(tmp_path / "set", tmp_path / "out", "pts", options=OpenOptions(origin=1))
    assert points(open_source(tmp_path / "out")) == [[4, 5]]
    assert "menpo subtracts 1" in result.plan.notes[0]
    assert studio.export(tmp_path / "set", tmp_path / "one", "pts", origin=1).plan.notes == ()


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("a.pts", "{\n" + "213.903 7.250\n" * 68 + "}\n", "213.903, 7.250", "11.000, 13.000"),
        ("a.tps", "LM=1\n1.5 2\nIMAGE=a.png\n", "1.5, 2", f"10, {HEIGHT - 12}"),
    ],
    ids=["pts", "tps"],
)
def test_pending_changes_have_the_numbers_of_the_file(tmp_path, name, text, old, new):
    edit_first(write(tmp_path, {name: text, "a.png": None}), moved_to(10, 12))
    with Workspace.open(tmp_path) as workspace:
        (change,) = pending_changes(workspace)
    assert (change.old_position, change.new_position) == (old, new)


def test_an_asf_file_without_edges_has_outlines_for_menpo_and_gains_no_edges(tmp_path):
    write(tmp_path / "set", {"a.pts": "{\n5 6\n7 8\n}\n", "a.png": None})
    studio.export(tmp_path / "set", tmp_path / "out", "asf")
    rows = [line.split() for line in (tmp_path / "out/a.asf").read_text().splitlines()]
    assert [row[:2] for row in rows if len(row) == 7] == [["0", "0"], ["1", "0"]]
    assert open_source(tmp_path / "out").scheme.edges == ()
