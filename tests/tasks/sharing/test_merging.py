"""Handing over, merging and notes, on the command line and in Python."""

import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from format_kit import picture, write
from PIL import ExifTags, Image
from small_sets import (
    SHAPE,
    change,
    contents,
    move,
    point,
    pts_set,
    shifted,
    write_image,
    write_pts,
    write_table,
)

import landmark_studio as studio
from landmark_studio import Edit, Instance, State, Workspace
from landmark_studio.formats.hand_over import RECORD
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.workspace.opinion_choices import OpinionChoice, remember_choice


@pytest.fixture
def anna(pts, tmp_path):
    return studio.hand_over(pts, tmp_path / "anna", "pts", only=["a", "b*"]).folder


def moved(path, image, index, xy, save=True):
    with Workspace.open(path) as workspace:
        move(workspace, image, index, xy)
        if save:
            workspace.save()


@pytest.mark.parametrize("format", ["tps", "dlc"])
def test_a_hand_over_opens_anywhere_and_names_no_path(cli, pts, tmp_path, format):
    sent = tmp_path / "sent"
    result = cli(
        "export", pts, sent, "--format", format, "--only", "a", "--only", "c", "--hand-over"
    )
    assert result.out == f"Handed over 2 images: {sent}\n"
    for file in filter(lambda path: path.is_file(), sent.rglob("*")):
        assert tmp_path.name.encode() not in file.read_bytes(), file
    assert json.loads((sent / RECORD).read_text().splitlines()[0])["version"] == 1
    shutil.unpack_archive(shutil.make_archive(tmp_path / "packed", "zip", sent), tmp_path / "far")
    shutil.rmtree(sent)
    shutil.rmtree(pts)
    with Workspace.open(tmp_path / "far") as copy:
        assert copy.source.format == format and not copy.source.problems()
        assert [image[-5:] for image in copy.images] == ["a.png", "c.png"]
        assert copy.sample(copy.images[0]).load().shape == (48, 160)
        assert np.allclose(copy.instances(copy.images[1])[0].points, SHAPE, atol=1e-3)


def test_unlabelled_images_come_back_labelled(table, tmp_path, opened):
    studio.hand_over(table, table / "part" / "points.csv", only="c.png")
    assert len(opened(table).images) == 3  # the copies are no images of the set
    copy = opened(table / "part")
    copy.apply(Edit("Add", {"images/c.png": (Instance.of(SHAPE),)}))
    report = studio.merge(table, table / "part")
    assert report.remarks == ["part has unsaved edits to 1 image, which are merged too."]
    assert opened(table).saved_instances("c.png") == (Instance.of(SHAPE),)


def test_a_hand_over_replaces_nothing(refused, pts, anna, tmp_path):
    assert "holds a hand-over already" in refused("export", pts, anna, "--hand-over", "--force")
    assert "folder of its own" in refused("export", pts, tmp_path / "x.csv", "--hand-over")
    assert "no image has" in refused("export", pts, tmp_path / "new", "--hand-over", "--only", "z")

    def cancel(stage, done, total):
        if stage == "Recording the start":
            raise studio.Cancelled

    with pytest.raises(studio.Cancelled):
        studio.hand_over(pts, tmp_path / "new", progress=cancel)
    assert not (tmp_path / "new").exists()


def test_only_exports_some_images(cli, pts, tmp_path, opened):
    assert cli("export", pts, tmp_path / "some", "--format", "pts", "--only", "B.png").code == 0
    assert opened(tmp_path / "some").images == ["b.png"]


def test_conflicts_are_listed_and_settled_and_only_their_bytes_change(
    cli, refused, pts, anna, tmp_path
):
    for index in 0, 1:
        moved(pts, "a.png", index, (1 + index, 2))
        moved(anna, "a.png", index, (5 + index, 6))
    moved(anna, "b.png", 3, (7, 8))
    before = contents(pts)
    assert "2 conflicts open, first a.png, point 0" in refused("merge", pts, anna)
    assert "no conflict 3" in refused("merge", pts, anna, "--mine", "3")
    assert cli("merge", pts, anna, "--dry-run").out.splitlines() == [
        "b.png, instance 0, point 3: (20.500, 32.750) -> (7.000, 8.000)",
        "Conflict 1: a.png, point 0: mine (1.00, 2.00), theirs (5.00, 6.00)",
        "Conflict 2: a.png, point 1: mine (2.00, 2.00), theirs (6.00, 6.00)",
        "Would change 1 point in 1 image; 2 conflicts to settle",
    ]
    assert contents(pts) == before
    assert cli("merge", pts, anna, "--prefer", "mine", "--theirs", "2").code == 0
    assert contents(pts) == before | {
        "a.pts": before["a.pts"].replace(b"2.000 2.000", b"6.000 6.000"),
        "b.pts": before["b.pts"].replace(b"20.500 32.750", b"7.000 8.000"),
    }
    cli("history", pts, "-o", tmp_path / "history.csv")
    rows = csv.DictReader((tmp_path / "history.csv").read_text().splitlines())
    assert [row["source"] for row in rows] == ["user", "user", "merge: anna", "merge: anna"]
    assert "merged already" in refused("merge", pts, anna, "--prefer", "theirs")


def test_a_merge_that_was_undone_or_restored_can_be_done_again(pts, anna):
    moved(pts, "a.png", 0, (1, 2))
    moved(anna, "a.png", 0, (5, 6))
    moved(anna, "b.png", 0, (7, 8))
    before = contents(pts)
    studio.merge(pts, anna, prefer="mine")
    studio.restore(pts)
    assert contents(pts) == before
    with Workspace.open(pts) as workspace:
        for _ in range(2):
            report = studio.merge(workspace, anna, prefer="theirs")
            assert len(report.conflicts) == 1 and point(workspace, "b.png", 0) == (7, 8)
            assert workspace.undo().title == "Merge anna" and not workspace.unsaved


def test_an_image_whose_last_label_is_gone_still_belongs_to_the_set(cli, refused, tmp_path, opened):
    ours = tmp_path / "wings" / "labels" / "wings.csv"
    ours.parent.mkdir(parents=True)
    write_table(ours, {f"{name}.png": [SHAPE] for name in "abc"})
    for name in "abc":
        write_image(tmp_path / "wings" / "images" / f"{name}.png")
    anna = studio.hand_over(tmp_path / "wings", tmp_path / "wings" / "anna").folder
    assert not opened(tmp_path / "wings").source.alternatives
    for path, image in (ours, "a.png"), (anna, "images/b.png"):
        with Workspace.open(path) as side:
            side.apply(Edit("Remove", {image: ()}))
            side.save()
    moved(anna, "images/a.png", 0, (5, 6))
    studio.set_note(anna, "c.png", flag=True)
    assert cli("merge", ours, anna, "--dry-run").out.splitlines()[:3] == [
        "b.png, instance 0: 4 points are removed",
        "c.png: a note or flag changes",
        "Conflict 1: a.png, an instance near (19, 18) that theirs has and mine lacks",
    ]
    assert not studio.compare(ours, anna).opinion.unmatched_images
    studio.merge(ours, anna, prefer="theirs")
    assert point(opened(ours), "a.png", 0) == (5, 6)
    assert "merged already" in refused("merge", ours, anna, "--dry-run")


def test_my_unsaved_edits_are_neither_lost_nor_saved(pts, anna, opened):
    moved(pts, "a.png", 0, (1, 2), save=False)
    moved(anna, "a.png", 1, (5, 6))
    moved(anna, "b.png", 1, (5, 6))
    assert "unsaved edits to a.png" in studio.merge(pts, anna).remarks[0]
    workspace = opened(pts)
    assert workspace.unsaved == {"a.png"}
    assert [point(workspace, "a.png", index) for index in (0, 1)] == [(1, 2), (5, 6)]


def test_work_by_another_program_is_found_by_position(table, tmp_path, opened):
    folder = studio.hand_over(table, tmp_path / "anna").folder
    edited = shifted(100)
    edited[0] = 111, 13
    shapes = {"images/a.png": [edited, SHAPE]}  # in another order, and without that of b.png
    write_table(folder / "landmarks.csv", shapes)
    shutil.rmtree(folder / ".landmark-studio")
    (table / "a.png").rename(table / "z.png")
    write_table(table / "landmarks.csv", {"z.png": [SHAPE, shifted(100)], "b.png": [SHAPE]})
    for number, name in enumerate("bc"):  # so that content tells the images apart
        shutil.copy(picture(table / f"{name}.png", (170 + number, 48)), folder / "images")
    (folder / "images" / "a.png").touch()
    report = studio.merge(table, folder)
    assert "without its hidden folder" in report.remarks[0]
    workspace = opened(table)
    assert workspace.instances("z.png") == (Instance.of(SHAPE), Instance.of(edited))
    assert workspace.instances("b.png") == ()


def test_without_a_common_start_every_difference_is_a_conflict(table, tmp_path, opened):
    other = tmp_path / "other.xml"
    studio.export(table, other)  # which rounds to whole pixels
    assert not studio.merge(table, other).conflicts
    with Workspace.open(other) as copy:
        first, second, third = copy.images
        move(copy, first, 2, (20, 25))
        copy.apply(change(copy, second, lambda one: one.marked([0], State.MISSING)))
        copy.apply(Edit("Add", {third: (Instance.of(SHAPE.round()),)}))
        copy.save()
    report = studio.merge(table, other, prefer="theirs")
    places = [(each.image, each.index) for each in report.conflicts]
    assert places == [("a.png", 2), ("b.png", 0), ("c.png", None)]
    workspace = opened(table)
    assert workspace.instances("a.png")[0] == Instance.of(SHAPE).placed([2], [(20, 25)])
    assert not studio.merge(table, other).conflicts


def test_a_photo_that_was_sent_upright_comes_back_as_it_is_stored(tmp_path, opened):
    ours = tmp_path / "ours"
    ours.mkdir()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.linear_gradient("L").resize((80, 60)).save(ours / "a.jpg", exif=exif)
    write_pts(ours / "a.pts", SHAPE)
    copy = opened(studio.hand_over(ours, tmp_path / "anna", "dlc").folder)
    [image] = copy.images
    assert point(copy, image, 2) == (59 - SHAPE[2, 1], SHAPE[2, 0])
    move(copy, image, 0, point(copy, image, 2))
    [correction] = studio.merge(ours, copy.path).corrections
    assert correction.new == tuple(SHAPE[2])


def test_a_specimens_id_and_scale_are_merged(pts, tmp_path, opened):
    ours = tmp_path / "ours.tps"
    studio.export(pts, ours)
    theirs = studio.hand_over(ours, tmp_path / "anna" / "part.tps").folder
    for path, values in (ours, {"scale": 2}), (theirs, {"id": "fly", "scale": 3}):
        with Workspace.open(path) as side:
            side.apply(
                change(side, side.images[0], lambda one, new=values: one.with_specimen(**new))
            )
            side.save()
    [conflict] = studio.merge(ours, theirs, prefer="mine").conflicts
    assert conflict.values == ("2", "3")
    workspace = opened(ours)
    assert workspace.saved_instances(workspace.images[0])[0].specimen == ("fly", 2)


@pytest.mark.parametrize(("format", "name"), [("csv", "Cy"), ("dlc", None)])
def test_swapped_individuals_are_merged(tmp_path, format, name):
    rows = "".join(f"a.png,{x},nose,{x},5,{track}\n" for x, track in ((10, "Ada"), (40, "Bo")))
    write(tmp_path, {"a.png": None, "t.csv": f"image,instance,landmark,x,y,track\n{rows}"})
    ours = tmp_path / "ours" / ("t.csv" if format == "csv" else "")
    studio.export(tmp_path / "t.csv", ours, format)
    theirs = studio.hand_over(ours, tmp_path / "anna", "coco").folder
    with Workspace.open(theirs) as side:
        studio.swap_individuals(side, "Ada", "Bo", side.images[0])
        side.save()
    if name:
        with Workspace.open(ours) as side:
            studio.rename_individual(side, "Bo", name)
            side.save()
    conflicts = studio.merge(ours, theirs, prefer="theirs").conflicts
    assert [conflict.values for conflict in conflicts] == ([(name, "Ada")] if name else [])
    with Workspace.open(ours) as side:
        saved = side.saved_instances(side.images[0])
    assert {one.track: one.points[0, 0] for one in saved} == {"Bo": 10, "Ada": 40}


def change_landmarks(path, step):
    with Workspace.open(path) as workspace:
        workspace.change_scheme(step(SchemeChange.of(workspace.scheme)))


def disputed(ours, theirs):
    """Return the image and landmark of each point that `compare` finds elsewhere."""
    found = studio.compare(ours, theirs)
    rows, landmarks = np.nonzero(found.distances > 0.01)
    names = found.scheme.names
    return [(found.ours.place(row)[0], names[at]) for row, at in zip(rows, landmarks, strict=True)]


def backwards(change):
    return change.reorder(change.new.names[::-1])


@pytest.mark.parametrize(
    ("mine", "theirs", "name"),
    [
        (backwards, None, "0"),
        (None, backwards, "0"),
        (lambda change: change.rename({"0": "1", "1": "0"}), backwards, "1"),
        (lambda change: backwards(change.rename({"0": "tip"})).add("new"), None, "tip"),
    ],
)
@pytest.mark.parametrize("is_hand_over", [True, False])
def test_work_reaches_its_landmark_after_a_change_of_scheme(
    pts, anna, opened, mine, theirs, name, is_hand_over
):
    if not is_hand_over:
        (anna / RECORD).unlink()
    before = opened(pts).instances("a.png")[0].points
    moved(anna, "a.png", 0, (33, 22))
    for path, step in [(pts, mine), (anna, theirs)]:
        if step:
            change_landmarks(path, step)
    assert disputed(pts, anna) == [("a.png", name)]
    report = studio.merge(pts, anna, prefer=None if is_hand_over else "theirs")
    assert [report.landmarks[each.index] for each in report.corrections] == [name]
    after = opened(pts).instances("a.png")[0]
    expected = [[33, 22], *before[1:].tolist()]
    assert sorted(after.points[after.present].tolist()) == sorted(expected)


@pytest.mark.parametrize("is_hand_over", [True, False])
def test_a_remembered_mapping_follows_a_change_of_scheme(pts, anna, opened, is_hand_over):
    if not is_hand_over:
        (anna / RECORD).unlink()
    moved(anna, "a.png", 0, (33, 22))
    studio.compare(pts, anna, mapping={name: name for name in opened(pts).scheme.names})
    change_landmarks(pts, lambda change: backwards(change.rename({"0": "1", "1": "0"})))
    (disagreement,) = studio.compare(pts, anna).disagreements()
    assert disagreement.image == "a.png"
    report = studio.merge(pts, anna, prefer="theirs")
    assert [report.landmarks[each.index] for each in report.corrections] == ["1"]


def test_an_added_source_with_numbered_points_follows_a_reorder(pts, anna, opened):
    workspace = opened(pts)
    for path in (anna, pts):
        added = OpinionChoice(path, is_added=True, our_names=workspace.scheme.names)
        remember_choice(workspace.source, added)
    workspace.change_scheme(backwards(SchemeChange.of(workspace.scheme)))
    for path in (anna, pts):
        assert not list(studio.compare(workspace, path).disagreements())


def test_numbered_points_may_be_from_before_or_after_a_reorder(table, tmp_path, refused):
    studio.export(table, tmp_path / "before.tps")
    change_landmarks(table, lambda change: change.reorder(["1", "0", "2", "3"]))
    studio.export(table, tmp_path / "after.tps")
    moved(table, "b.png", 0, (33, 14))
    for name in "before.tps", "after.tps":
        assert disputed(table, tmp_path / name) == [("b.png", "1")]
        assert len(studio.merge(table, tmp_path / name, dry_run=True).conflicts) == 1
    unlabelled = write_table(tmp_path / "new.csv", {"table/c.png": [SHAPE]})
    for command in "compare", "merge", "refine":
        assert "before or after a change of scheme" in refused(command, table, unlabelled)


def test_compare_sees_the_unsaved_edits_that_a_merge_brings(cli, pts, anna):
    moved(anna, "a.png", 2, (33, 22), save=False)
    assert disputed(pts, anna) == [("a.png", "2")]
    assert "anna has unsaved edits to 1 image" in "".join(cli("compare", pts, anna)[1:])
    assert disputed(anna, anna) == [("a.png", "2")]  # against its own files


def test_a_landmark_that_took_anothers_place_does_not_get_its_work(pts, anna, refused):
    moved(anna, "a.png", 0, (33, 22))
    change_landmarks(pts, lambda change: change.remove("0").add("tip"))
    assert "this set lacks 0" in refused("merge", pts, anna)


def test_a_tps_hand_over_keeps_curves_before_an_added_landmark(table, tmp_path, opened):
    change_landmarks(table, lambda change: change.add_outline("rim", 3).add("tip"))
    sent = studio.hand_over(table, tmp_path / "sent" / "part.tps", only="a.png").folder
    assert "CURVES=1" in (sent / "part.tps").read_text()
    copy = opened(sent)
    move(copy, copy.images[0], copy.scheme.names.index("tip"), (33, 22))
    copy.save()
    studio.merge(table, sent)
    assert opened(table).instances("a.png")[0].points[-1].tolist() == [33, 22]


def test_bad_input_is_named_and_changes_nothing(cli, refused, pts, anna, tmp_path):
    moved(anna, "a.png", 0, (5, 6))
    before = contents(pts)
    assert "this very set" in refused("merge", anna, anna)

    stranger = pts_set(tmp_path / "stranger")
    for name in "abc":
        write_pts(stranger / f"{name}.pts", SHAPE[::-1] * 1.4)
    assert "has none of the points that anna started from" in refused("merge", stranger, anna)
    for name in "abc":
        cv2.imwrite(str(stranger / f"{name}.png"), np.eye(48, 160, dtype=np.uint8) * 255)
    assert "from another set" in refused("merge", stranger, anna, "--anyway")
    for name in "abc":
        write_pts(stranger / f"{name}.pts", SHAPE[:3])
    assert "another scheme" in refused("merge", stranger, anna)
    assert "another scheme" in refused("merge", pts, stranger)

    copy = shutil.copytree(anna, tmp_path / "copy")
    picture(copy / "a.png", (320, 96))
    refusal = refused("merge", pts, copy)
    assert "a.png (another picture there)" in refusal and "origin" not in refusal
    shutil.copy(anna / "a.png", copy)
    for name in "ab":
        write_pts(copy / f"{name}.pts", SHAPE + 1)
    assert "looks like another origin: 1" in refused("merge", pts, copy)
    assert "0 points" in cli("merge", pts, copy, "--other-origin", "1").out
    assert "another origin" in refused("merge", pts, anna, "--origin", "1")
    assert studio.info(pts)["frame"]["origin"] == 0

    record = (anna / RECORD).read_text()
    (copy / RECORD).write_text(record.replace('"version":1', '"version":2'))
    assert "newer Landmark Studio" in refused("merge", pts, copy)
    (copy / RECORD).write_text(record[:-30])
    assert "is damaged" in refused("merge", pts, copy)
    assert contents(pts) == before


def test_notes_go_out_and_come_back(cli, refused, table, tmp_path):
    cli("notes", table, "--image", "a", "--instance", "1", "--text", "Torn?", "--flag")
    cli("notes", table, "--image", "b", "--text", "Blurred")
    assert "no instance 2" in refused("notes", table, "--image", "a", "--instance", "2", "--flag")
    assert cli("notes", table, "--flagged").out == "a.png, instance 1: Flagged: Torn?\n"
    anna = studio.hand_over(table, tmp_path / "anna", "coco").folder
    assert studio.notes(anna)[0] == ("images/a.png", 1, "Torn?", True)
    studio.set_note(anna, "a.png", "Torn?\nNo, folded", flag=False, instance=1)
    studio.set_note(anna, "b.png", "")
    studio.set_note(anna, "c.png", flag=True)
    studio.set_note(table, "a.png", "Torn?\nAsk Ben", instance=1)
    write_table(table / "landmarks.csv", {"a.png": [shifted(100), SHAPE], "b.png": [SHAPE]})
    assert "the notes of 3 images" in cli("merge", table, anna).out
    assert studio.notes(table) == [
        ("a.png", 0, "Torn?\nAsk Ben\nNo, folded", False),
        ("c.png", None, "", True),
    ]
    assert "Torn? / Ask Ben / No, folded" in cli("notes", table).out


def test_the_history_goes_by_an_edits_source_and_not_its_title(table, opened):
    workspace = opened(table)
    for index, source in enumerate(["", "model"]):
        edit = change(workspace, "b.png", lambda one, at=index: one.marked([at], State.MISSING))
        workspace.apply(Edit("Accept fate", edit.images, source=source))
    assert [each.source for each in workspace.history()] == ["user", "model"]
