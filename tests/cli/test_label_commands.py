import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from small_sets import (
    SHAPE,
    contents,
    move,
    shifted,
    table_set,
    write_image,
    write_pts,
    write_table,
)

import landmark_studio as studio
from landmark_studio import Author, Workspace

HEADER = "image,instance,index,landmark,x,y,state"


@pytest.fixture
def rows(tmp_path):
    """Writes a table beside the data set."""

    def write(*lines, extra=""):
        (tmp_path / "rows.csv").write_text("\n".join([HEADER + extra, *lines, ""]))
        return tmp_path / "rows.csv"

    return write


def saved(folder, image):
    with Workspace.open(folder, mode="fresh") as workspace:
        return workspace.instances(image)


def test_info_counts_and_names_problems_and_writes_nothing(cli, pts):
    (pts / "b.pts").write_text("version: 1\nn_points: 4\n{\n1 oops\n")
    (pts / "c.png").write_bytes((pts / "c.png").read_bytes()[:60])
    before = sorted(pts.rglob("*"))
    facts = json.loads(cli("info", pts, "--json", "--origin", "1", "--check-images").out)
    assert (facts["format"], facts["frame"]["origin"]) == ("pts", 1)
    assert (facts["counts"]["images"], facts["counts"]["visible_points"]) == (3, 8)
    assert ["b.pts" in facts["problems"][0], "c.png" in facts["problems"][1]] == [True, True]
    assert "origin 0" in cli("info", pts).out and sorted(pts.rglob("*")) == before


def test_export_then_apply_changes_nothing(cli, pts, tmp_path):
    before = sorted(pts.rglob("*")), contents(pts)
    assert cli("export", pts, tmp_path / "out.csv").code == 0
    assert "Changed 0 points" in cli("apply", pts, tmp_path / "out.csv").out
    assert (sorted(pts.rglob("*")), contents(pts)) == before


def test_export_tells_its_losses_and_brings_the_images(cli, tmp_path):
    table = table_set(tmp_path / "table")
    with Workspace.open(table) as workspace:
        [one] = workspace.instances("b.png")
        workspace.apply(studio.Edit("Hide", {"b.png": (one.marked([0], studio.State.OCCLUDED),)}))
        run = cli("export", table, tmp_path / "out", "--format", "pts", "--dry-run")
    assert "occluded" in run.err and "unsaved" in run.err and not (tmp_path / "out").exists()
    cli("export", table, tmp_path / "out", "--format", "pts", "--out-origin", "1")
    np.testing.assert_array_equal(saved(tmp_path / "out", "b.png")[0].points, SHAPE + 1)
    assert (tmp_path / "out" / "b.png").read_bytes() == (table / "b.png").read_bytes()


def test_export_never_overwrites_the_data_set(refused, pts, tmp_path):
    table = table_set(tmp_path / "table")
    (tmp_path / "link.csv").symlink_to(table / "landmarks.csv")
    before = contents(tmp_path)
    assert "belongs to the data set" in refused("export", pts, pts, "--format", "pts")
    assert "belongs to the data set" in refused("export", table, tmp_path / "link.csv")
    assert contents(tmp_path) == before


def test_apply_changes_one_point_and_restore_takes_it_back(cli, refused, pts, rows):
    before, table = contents(pts), rows("pts/b.png,0,2,2,1.5,2,visible")
    dry = cli("apply", pts, table, "--dry-run")
    assert "b.png, instance 0, point 2: (20.500, 22.250) -> (1.500, 2.000)" in dry.out
    assert not (pts / ".landmark-studio").exists()
    assert cli("apply", pts, table).out == "Changed 1 point in 1 image; saved 1 file\n"
    expected = before["b.pts"].replace(b"20.500 22.250", b"1.500 2.000")
    assert contents(pts) == {**before, "b.pts": expected}
    assert "b.pts" in cli("restore", pts).out and contents(pts) == before
    assert "no save" in refused("restore", pts)


@pytest.mark.parametrize("is_open", [False, True])
def test_apply_leaves_a_windows_edits_unsaved(cli, pts, rows, is_open):
    with Workspace.open(pts) as window:
        move(window, "a.png", 0, (7, 8))
        if not is_open:
            window.close()
        cli("apply", pts, rows("pts/a.png,0,1,1,1,2,visible"))
    assert saved(pts, "a.png")[0].points[:2].tolist() == [SHAPE[0].tolist(), [1, 2]]
    with Workspace.open(pts) as window:
        assert window.instances("a.png")[0].points[:2].tolist() == [[7, 8], [1, 2]]


def test_apply_keeps_what_the_format_cannot_hold_for_the_window(cli, pts, rows):
    run = cli("apply", pts, rows("pts/a.png,0,0,0,10.25,12.5,occluded"))
    assert "except 1 edit that this format cannot hold" in run.out and "occluded" in run.err
    with Workspace.open(pts) as window:
        assert window.instances("a.png")[0].states[0] == studio.State.OCCLUDED


def test_apply_matches_points_by_name_and_adds_the_next_instance(cli, tmp_path, rows):
    table = table_set(tmp_path / "table")
    lines = "table/b.png,0,0,3,1,2,visible", "table/b.png,0,1,1,,,missing"
    cli("apply", table, rows(*lines, "table/b.png,1,0,0,5,6,occluded"))
    first, second = saved(table, "b.png")
    assert (first.points[3].tolist(), first.states.tolist()) == ([1, 2], [2, 0, 2, 2])
    assert second.states.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pts/a.png,0,1,nose,1,2,visible", "another scheme"),
        ("pts/z.png,0,1,1,1,2,visible", "not an image of"),
        ("pts/a.png,5,1,1,1,2,visible", "no instance 5"),
        ("pts/b.png,0,0,0,3,4,visible", "line 2 gives the same point"),
        ("pts/a.png,0,1,1,one,2,visible", "one"),
    ],
)
def test_one_bad_row_stops_the_whole_table(refused, pts, rows, line, cause):
    before = contents(pts)
    message = refused("apply", pts, rows("pts/b.png,0,0,0,1,2,visible", line))
    assert cause in message and "line 3" in message and contents(pts) == before


def test_a_models_rows_only_fill_gaps_unless_they_replace(cli, tmp_path):
    table, gap = table_set(tmp_path / "table"), shifted(100)
    gap[3] = np.nan
    write_table(table / "landmarks.csv", {"a.png": [SHAPE, gap], "b.png": [SHAPE]})
    found = {"a.png": [shifted(101), shifted(1)], "b.png": [shifted(90)], "c.png": [SHAPE]}
    predicted = write_table(table / "predicted.csv", found, source="model")
    assert "--replace" in cli("apply", table, predicted).err
    first, second = saved(table, "a.png")
    assert (first.points == SHAPE).all()
    assert second.points[:, 0].tolist() == [110.25, 130.75, 120.5, 121.5]
    assert second.authors.tolist() == [0, 0, 0, Author.ACCEPTED]
    assert (len(saved(table, "b.png")), len(saved(table, "c.png"))) == (1, 1)
    cli("apply", table, predicted, "--replace")
    assert (saved(table, "a.png")[0].points == shifted(1)).all()
    assert len(saved(table, "b.png")) == 2


def test_a_plain_folder_takes_the_tables_scheme_and_restore_empties_it(cli, tmp_path):
    write_image(tmp_path / "plain" / "a.png")
    table = write_table(tmp_path / "found.csv", {"plain/a.png": [SHAPE]}, source="model")
    assert cli("apply", tmp_path / "plain", table).code == 0
    assert (saved(tmp_path / "plain", "a.png")[0].points == SHAPE).all()
    cli("restore", tmp_path / "plain")
    assert list(contents(tmp_path / "plain")) == ["a.png"]


def test_proposals_are_taken_unless_their_label_has_changed(cli, refused, pts, rows):
    assert "proposed_x" in refused("apply", pts, rows("pts/a.png,0,0,0,1,2,visible"), "--proposed")
    table = rows(
        "pts/a.png,0,0,0,10.25,12.5,visible,1,2",
        "pts/a.png,0,1,1,30.75,12.5,visible,,",
        "pts/b.png,0,0,0,70,70,visible,3,4",
        extra=",proposed_x,proposed_y",
    )
    run = cli("apply", pts, table, "--proposed")
    assert "Changed 1 point" in run.out and "changed since the audit" in run.err
    assert saved(pts, "a.png")[0].points[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["inf"], "no such file, folder or command"),
        (["info"], "DATASET"),
        (["info", "nowhere"], "no such file"),
        (["info", ".", "--origin", "top"], "--origin"),
        (["--modle"], "--modle"),
    ],
)
def test_a_mistake_gets_one_line(refused, arguments, cause):
    assert cause in refused(*arguments)


def test_commands_start_without_qt_and_the_package_without_anything(pts):
    script = f"""
import sys, landmark_studio.cli
assert "numpy" not in sys.modules
assert landmark_studio.cli.main(["--help"]) == landmark_studio.cli.main(["info", {str(pts)!r}]) == 0
assert all(getattr(landmark_studio, name) for name in landmark_studio.__all__)
assert not {{"PySide6", "pyqtgraph"}} & sys.modules.keys()
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_a_later_table_revises_what_the_format_could_not_hold(cli, pts, rows, tmp_path):
    cli("apply", pts, rows("pts/a.png,0,0,0,,,missing", "pts/a.png,0,1,1,,,missing"))
    assert cli("apply", pts, rows("pts/b.png,0,0,0,1,2,visible")).out.endswith("saved 1 file\n")
    write_pts(pts / "a.pts", shifted(1))
    cli("apply", pts, rows("pts/a.png,0,0,0,5,6,visible"))
    assert not cli("export", pts, tmp_path / "out.csv").err
    for [one] in saved(pts, "a.png"), saved(tmp_path / "out.csv", "pts/a.png"):
        assert one.points.tolist() == [[5, 6], *shifted(1)[1:].tolist()]


def test_the_edits_of_a_failed_apply_or_a_window_are_not_saved_by_the_next(cli, pts, rows):
    cli("apply", pts, rows("pts/a.png,0,3,3,,,missing"))
    with Workspace.open(pts) as window:
        move(window, "a.png", 0, (7, 8))
    (pts / "a.pts").chmod(0o444)
    assert cli("apply", pts, rows("pts/a.png,0,1,1,1,2,visible")).code == 1
    (pts / "a.pts").chmod(0o644)
    cli("apply", pts, rows("pts/a.png,0,2,2,3,4,visible"))
    assert (saved(pts, "a.png")[0].points != SHAPE).any(axis=1).tolist() == [0, 0, 1, 0]


def test_an_export_into_the_folder_does_not_become_the_data_set(cli, refused, tmp_path):
    table = table_set(tmp_path / "table")
    cli("export", table, table / "copy.csv")
    assert studio.info(table)["path"] == str(table / "landmarks.csv")
    (table / "landmarks.csv").rename(table / "labels.csv")
    cli("export", table, table / "z.json")
    cli("export", table, table / "other", "--format", "pts")
    facts = studio.info(table)
    assert (facts["path"], facts["counts"]["images"]) == (str(table / "labels.csv"), 2)
    assert "name the label file" in refused("apply", table, table / "labels.csv")


def test_export_names_what_the_source_holds_besides_its_landmarks(cli, pts, tmp_path):
    assert not cli("export", pts, tmp_path / "coco.json").err
    assert "boxes, outlines" in cli("export", tmp_path / "coco.json", tmp_path / "1.csv").err
    table = write_table(tmp_path / "table.csv", {"pts/a.png": [SHAPE]}, source="survey")
    assert "further columns (source)" in cli("export", table, tmp_path / "2.csv").err
    write_pts(pts / "c.pts", SHAPE[:3])
    assert "Only the category 4" in cli("export", pts, tmp_path / "3.csv").err


@pytest.mark.parametrize("name", ["tps", "yolo", "asf"])
def test_info_counts_labels_whose_frame_needs_images_that_are_absent(cli, pts, tmp_path, name):
    cli("export", pts, tmp_path / "far" / "set", "--format", name)
    for image in list(tmp_path.rglob("*.png")):
        image.unlink()
    facts = json.loads(cli("info", tmp_path / "far" / "set", "--json").out)
    counts = [facts["counts"][key] for key in ("labelled_images", "instances", "visible_points")]
    assert (facts["format"], counts) == (name, [3, 3, 12])
    assert len(facts["problems"]) == 2 and "--images" in facts["problems"][1]


def test_one_image_or_its_label_file_means_that_image_alone(cli, pts, tmp_path):
    assert "Only b.png" in cli("export", pts / "b.pts", tmp_path / "out.csv").err
    assert studio.info(tmp_path / "out.csv")["counts"]["images"] == 1
    assert "in 1 image," in cli("predict", pts / "b.png", "-o", tmp_path / "found.csv").out


def test_apply_says_once_what_is_unheld_and_which_labels_go_stale(cli, pts, rows):
    (pts / "a.eye").write_text("1 2 3 4\n")
    run = cli("apply", pts, rows("pts/a.png,0,0,0,1,2,occluded"))
    assert (run.err.count("occluded"), run.err.count(".eye) is not updated")) == (1, 1)


def test_a_table_that_ignores_exif_is_turned_for_a_set_that_follows_it(cli, tmp_path):
    exif, raw, table = Image.Exif(), tmp_path / "raw", tmp_path / "rows.csv"
    exif[0x0112] = 6
    raw.mkdir()
    Image.new("L", (80, 60)).save(raw / "a.jpg", exif=exif)
    write_pts(raw / "a.pts", SHAPE)
    cli("export", raw, table)
    cli("export", raw, tmp_path / "coco.json")
    for dataset in raw, tmp_path / "coco.json":
        assert "Changed 0 points" in cli("apply", dataset, table).out


def test_a_table_of_a_set_that_turns_only_some_images_shows_each_alike(cli, tmp_path):
    exif, photos, table = Image.Exif(), tmp_path / "photos", tmp_path / "rows.csv"
    exif[0x0112] = 6
    photos.mkdir()
    for name, (width, height) in {"a": (60, 80), "b b": (80, 60)}.items():
        Image.new("L", (80, 60)).save(photos / f"{name}.jpg", exif=exif)
        shapes = [{"label": "nose", "points": [[10, 20]], "shape_type": "point"}]
        sizes = {"imageWidth": width, "imageHeight": height}
        labels = {"shapes": shapes, "imagePath": f"{name}.jpg", **sizes}
        (photos / f"{name}.json").write_text(json.dumps(labels))
    cli("export", photos, table)
    assert "Changed 0 points" in cli("apply", photos, table).out

    def views(dataset):
        with studio.Workspace.open(dataset, mode="look") as workspace:
            samples = workspace.dataset().samples
            return [(each.load().shape, each.instances[0].points.tolist()) for each in samples]

    assert [shape for shape, _ in views(photos)] == [(80, 60), (60, 80)]
    assert views(table) == views(photos)


def test_specimens_without_images_export_to_tps_but_not_to_yolo(cli, refused, tmp_path):
    content = "LM=2\n-1.5 -2\nNA NA\nID=trilobite\n"
    (tmp_path / "a.tps").write_text(content)
    assert cli("export", tmp_path / "a.tps", tmp_path / "out" / "b.tps").code == 0
    assert (tmp_path / "out" / "b.tps").read_text() == content
    assert "no label" in refused("export", tmp_path / "a.tps", tmp_path / "y", "--format", "yolo")
