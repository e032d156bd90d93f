"""A change of scheme together with kills, unsaved edits, other windows and trainers' files."""

import json

import numpy as np
import pytest
from format_kit import write
from small_sets import SHAPE, contents, move, pts_set, table_set, write_pts
from stopping import Killed, stop_at

import landmark_studio as studio
from landmark_studio import Cancelled, Edit, SchemeChanged, StudioError, Workspace


def reverse_and_drop(scheme):
    return scheme.remove("0").reorder(["3", "2", "1"])


def labels(folder):
    with Workspace.open(folder, mode="fresh") as workspace:
        return [workspace.instances(image)[0].points.tolist() for image in workspace.images]


@pytest.mark.parametrize(
    ("stage", "count", "error", "is_changed"),
    [
        ("Keeping the originals", 0, Killed, False),
        ("Saving", 1, Killed, True),
        ("Reading back", 0, Killed, True),
        ("Saving", 2, Cancelled, False),
    ],
)
def test_a_change_that_is_cut_short_leaves_all_files_in_one_scheme(
    pts, stage, count, error, is_changed
):
    before = contents(pts)
    with pytest.raises(error):
        studio.change_scheme(pts, reverse_and_drop, progress=stop_at(stage, count, error))
    if is_changed:
        with pytest.raises(StudioError, match="cut short"):
            studio.info(pts)
    assert labels(pts) == [(SHAPE[:0:-1] if is_changed else SHAPE).tolist()] * 3
    if is_changed:
        studio.restore(pts)
    assert contents(pts) == before


def test_a_restore_that_is_cut_short_is_finished_on_opening(pts, monkeypatch):
    from landmark_studio.workspace.save import originals

    before = contents(pts)
    studio.change_scheme(pts, reverse_and_drop)
    replace_file = originals.replace_file

    def die_at_second(path, content):
        if path.stem == "b":
            raise Killed
        replace_file(path, content)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(originals, "replace_file", die_at_second)
        studio.restore(pts)
    assert labels(pts) == [SHAPE.tolist()] * 3
    assert contents(pts) == before


def test_edits_and_history_follow_their_landmarks(pts):
    with Workspace.open(pts) as workspace:
        move(workspace, "a.png", 1, (1, 1))
        workspace.save()
        move(workspace, "a.png", 2, (2, 2))
        move(workspace, "b.png", 3, (3, 3))
        moved = workspace.instances("a.png")[0].points
    # The new last landmark stands where the removed one stood, and must not get its edit.
    studio.change_scheme(pts, lambda s: s.remove("3").rename({"1": "2", "2": "1"}).add("tip"))
    with Workspace.open(pts) as workspace:
        assert workspace.instances("a.png")[0].points[:3].tolist() == moved[:3].tolist()
        assert not workspace.instances("b.png")[0].present[3]
        assert "no longer has their landmarks" in workspace.remarks()[0]
        workspace.restore()
        assert workspace.instances("b.png")[0].points[3].tolist() != SHAPE[3].tolist()
        assert not workspace.remarks()
        workspace.change_scheme(studio.SchemeChange.of(workspace.scheme).reorder("3210"))
        while workspace.undo():
            pass
        workspace.save()
    assert labels(pts) == [SHAPE[::-1].tolist()] * 3


def test_undoing_an_earlier_save_does_not_bring_back_the_old_scheme(tmp_path):
    with Workspace.open(table_set(tmp_path / "set")) as workspace:
        move(workspace, "b.png", 1, (1, 1))
        workspace.save()
        workspace.change_scheme(reverse_and_drop(studio.SchemeChange.of(workspace.scheme)))
        workspace.undo()
        workspace.save()
        assert workspace.source.read("b.png")[0].points.tolist() == SHAPE[:0:-1].tolist()


def test_another_window_cannot_save_into_the_new_order(pts):
    with Workspace.open(pts) as workspace:
        move(workspace, "a.png", 0, (1, 1))
        moved = workspace.instances("a.png")[0].points
        studio.change_scheme(pts, lambda scheme: scheme.reorder("3210"))
        with pytest.raises(SchemeChanged):
            workspace.save()
    with Workspace.open(pts) as workspace:
        workspace.save()
    assert labels(pts)[0] == moved[::-1].tolist()


def test_a_point_waits_until_a_format_without_gaps_has_it_everywhere(tmp_path):
    folder = pts_set(tmp_path / "set", "ab")
    for name in "ab":  # files of 68 points count pixels from 1, and must go on doing so
        write_pts(folder / f"{name}.pts", np.arange(136).reshape(68, 2))
    before = contents(folder)
    assert not studio.change_scheme(folder, lambda scheme: scheme.add("tip")).files
    for image in "a.png", "b.png":
        assert contents(folder) == before
        with Workspace.open(folder) as workspace:
            placed = workspace.instances(image)[0].placed([68], (5, 6))
            workspace.apply(Edit("Place", {image: (placed,)}))
            report = workspace.save()
            is_waiting = "cannot hold a missing point" in report.notes[0]
            assert is_waiting == bool(workspace.unsaved) == (image == "a.png")
    text = (folder / "a.pts").read_text()
    assert "n_points: 69" in text and text.endswith("134.000 135.000\n6.000 7.000\n}\n")
    assert labels(folder)[0][::68] == [[-1, 0], [5, 6]]


def test_deeplabcut_keeps_comments_and_its_twin(tmp_path):
    from landmark_studio.formats.builtin.dlc.hdf import read_grid

    config = "scorer: me # who\nbodyparts:\n- a\n- b\n- c\n\n  # lines\nskeleton:\n{}\ndotsize: 4\n"
    table = "scorer,me,me,me,me,me,me\nbodyparts,{}\ncoords,x,y,x,y,x,y\nlabeled-data/v/i.png,{}\n"
    csv = tmp_path / "labeled-data/v/CollectedData_me.csv"
    files = {
        "config.yaml": config.format("- - a\n  - b\n- - a\n  - c"),
        csv.with_name("i.png"): None,
    }
    write(tmp_path, files | {csv: table.format("a,a,b,b,c,c", "1,2,3,4,5.50,6")})
    studio.change_scheme(
        tmp_path, lambda s: s.remove("b").rename({"a": "no"}).add("d").reorder(["c", "no", "d"])
    )
    assert csv.read_text() == table.format("c,c,no,no,d,d", "5.50,6,1,2,,")
    expected = config.replace("- a\n- b\n- c", '- c\n- "no"\n- d').format('- ["no", c]')
    assert (tmp_path / "config.yaml").read_text() == expected
    assert [key[1] for key in read_grid(csv.with_suffix(".h5")).columns[::2]] == ["c", "no", "d"]


LIGHTNING_POSE = """data:
  csv_file: {}
  num_keypoints: {} # in all
  keypoint_names:
    - {}
  mirrored_column_matches:
    - [{}]
    - [{}]
  columns_for_singleview_pca: [{}]
losses:
  temporal:
    epsilon: [{}]
"""


def test_lightning_poses_files_follow_if_they_describe_the_table(tmp_path):
    def config(table, names, *indices):
        return LIGHTNING_POSE.format(table, len(names), "\n    - ".join(names), *indices)

    def change(table):
        steps = {"a": "e"}, ["d", "c", "f", "g", "e"]
        return studio.change_scheme(
            tmp_path / table,
            lambda scheme: scheme.remove("b").add("f", "g").rename(steps[0]).reorder(steps[1]),
        )

    table = "scorer" + ",s" * 8 + "\nbodyparts,a,a,b,b,c,c,d,d\ncoords" + ",x,y" * 4
    table += "\ni.png,1,2,3,4,5,6,7,8\n"
    before = "abcd", "0, 1", "2, 3", "0, 1, 3", "1, 2, 3.0, 4"
    after = "dcfge", "4", "1", "4, 0", "4, 3.0, 4, 4, 1"
    files = {
        "project.yaml": "view_names: []\nkeypoint_names: [a, b, c, d]\n",
        "configs/default.yaml": config("CollectedData.csv", *before),
        "models/config.yaml": config("CollectedData.csv", *before),
        "other.yaml": config("other.csv", *before),
        "broken.yaml": "data: [",
    }
    write(tmp_path, files | {"CollectedData.csv": table, "test.csv": table, "i.png": None})
    assert not any("Lightning Pose" in note for note in change("CollectedData.csv").notes)
    assert "Lightning Pose" in change("test.csv").notes[0]
    files["project.yaml"] = "view_names: []\nkeypoint_names: [d, c, f, g, e]\n"
    files["configs/default.yaml"] = config("CollectedData.csv", *after)
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_yolo_follows_in_its_rows_and_its_yaml_file(tmp_path):
    config = "train: images # all\nnames: [fly]\nkpt_shape: [{}, 3]\nflip_idx: [{}]\n"
    row = "0 0.5 0.5 0.4 0.4 {}\n"
    files = {"data.yaml": config.format(2, "1, 0"), "images/a.png": None, "labels.cache": "old"}
    write(tmp_path, files | {"labels/a.txt": row.format("0.4 0.4 2 0.6 0.60 1")})
    studio.change_scheme(tmp_path, lambda scheme: scheme.add("tip").reorder(["tip", "0", "1"]))
    assert (tmp_path / "labels/a.txt").read_text() == row.format("0 0 0 0.4 0.4 2 0.6 0.60 1")
    names = 'kpt_names: {0: [tip, "0", "1"]}\n'
    assert (tmp_path / "data.yaml").read_text() == config.format(3, "0, 2, 1") + names
    assert not (tmp_path / "labels.cache").exists()


def test_the_command_previews_changes_and_refuses(tmp_path, cli, refused):
    category = {"id": 1, "keypoints": ["a", "b", "c"], "skeleton": [[1, 3]], "sigmas": [1, 2, 3]}
    point = {"image_id": 1, "category_id": 1, "keypoints": [1, 2, 2] * 3, "num_keypoints": 3}
    coco = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [category]}
    write(tmp_path, {"a.png": None, "set.json": json.dumps(coco | {"annotations": [point]})})
    file = tmp_path / "set.json"
    before = contents(tmp_path)
    words = "scheme", file, "--remove", "b", "--outline", "rim=3,closed", "--mirror", "a,c"
    assert "deletes 1 labelled point" in cli(*words, "--dry-run").out
    assert "no landmark 'z'" in refused("scheme", file, "--rename", "z=y")
    assert "both named 'a'" in refused("scheme", file, "--add", "a")
    assert "lacks it" in refused("scheme", file, "--order", "a,b")
    assert contents(tmp_path) == before

    cli(*words)
    saved = json.loads(file.read_text())
    assert saved["categories"][0]["skeleton"] == [[1, 2], [3, 4], [4, 5], [5, 3]]
    assert saved["categories"][0]["sigmas"] == [1, 3, 3, 3, 3]
    assert saved["annotations"] == [
        point | {"keypoints": [1, 2, 2] * 2 + [0] * 9, "num_keypoints": 2}
    ]
    assert "Mirror pair: a,c\nContour: rim=rim_1,rim_2,rim_3,rim_1" in cli("scheme", file).out
