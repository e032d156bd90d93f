"""Saving, conflicts with other programs and windows, and restoring."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_sets import (
    SHAPE,
    change,
    contents,
    move,
    point,
    shifted,
    write_image,
    write_pts,
    write_table,
)

import landmark_studio as studio
from landmark_studio.labels import Edit, Instance, State
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace import ChangedSinceSave, Conflicts
from landmark_studio.workspace.save.delta import apply_delta, make_delta


def with_point(index, xy):
    points = SHAPE.copy()
    points[index] = xy
    return points


def test_a_save_changes_one_point_and_shows_it_as_rounded(pts, opened):
    before, workspace = contents(pts), opened(pts)
    move(workspace, "b.png", 2, (1.23456789, 2))
    report = workspace.save()
    assert (report.files, report.summary) == ((pts / "b.pts",), "saved 1 file")
    expected = before["b.pts"].replace(b"20.500 22.250", b"1.235 2.000")
    assert contents(pts) == {**before, "b.pts": expected}
    assert point(workspace, "b.png", 2) == (1.235, 2)
    assert not workspace.unsaved


def test_an_edit_that_rounds_away_writes_nothing(pts, opened):
    workspace = opened(pts)
    move(workspace, "a.png", 0, SHAPE[0] + 1e-5)
    assert workspace.save().files == ()
    assert not workspace.unsaved and not workspace.can_restore


def test_what_the_format_cannot_hold_is_told_and_stays_in_the_journal(pts, opened):
    with opened(pts) as workspace:
        move(workspace, "a.png", 0, (1.23456789, 2))
        told = workspace.apply(change(workspace, "a.png", lambda i: i.marked([0], State.OCCLUDED)))
        workspace.apply(change(workspace, "b.png", lambda i: i.marked([1], State.MISSING)))
        assert "occlu" in told[0].lower()
        assert workspace.save().summary == "saved, except 2 edits that this format cannot hold"
    workspace = opened(pts)
    assert workspace.instances("a.png")[0].states[0] == State.OCCLUDED
    assert point(workspace, "a.png", 0) == (1.235, 2)
    assert not workspace.instances("b.png")[0].present[1]
    assert workspace.saved_instances("b.png")[0].present.all()


def test_deleted_points_and_instances_stay_deleted_and_other_rows_stay(table, opened):
    with opened(table) as workspace:
        second = workspace.instances("a.png")[1]
        workspace.apply(Edit("Delete", {"a.png": (second.marked([1], State.MISSING),)}))
        workspace.save()
    workspace = opened(table, mode="fresh")
    assert workspace.instances("a.png") == (second.marked([1], State.MISSING),)
    assert workspace.instances("b.png") == (Instance.of(SHAPE),)


def test_edits_made_during_a_save_are_kept_for_the_next(table, opened):
    workspace, stages = opened(table), []
    workspace.apply(Edit("Add", {"c.png": (Instance.of(SHAPE + 1 / 3),)}))

    def edit_meanwhile(stage, done, total):
        stages.append(stage)
        move(workspace, "c.png", 0, (len(stages), 0))

    workspace.save(edit_meanwhile)
    assert len(workspace.instances("c.png")) == 1
    assert point(workspace, "c.png", 0) == (len(stages), 0)
    workspace.save()
    assert opened(table, mode="fresh").instances("c.png") == workspace.instances("c.png")


def test_another_programs_change_is_merged_by_point_and_outlives_undo(pts, opened):
    workspace = opened(pts)
    workspace.instances("a.png")
    write_pts(pts / "a.pts", with_point(3, (77, 88)))  # while the old labels are on screen
    move(workspace, "a.png", 0, (1, 2))
    workspace.save()
    assert b"1.000 2.000" in contents(pts)["a.pts"] and b"77.000 88.000" in contents(pts)["a.pts"]
    workspace.undo()
    np.testing.assert_array_equal(workspace.instances("a.png")[0].points, with_point(3, (77, 88)))


@pytest.mark.parametrize(("side", "expected"), [("mine", (1, 2)), ("theirs", (7, 8))])
def test_a_point_that_both_moved_is_asked_about_even_after_a_restart(pts, opened, side, expected):
    with opened(pts) as workspace:
        move(workspace, "a.png", 0, (1, 2))
    write_pts(pts / "a.pts", with_point(0, (7, 8)))
    before, workspace = contents(pts), opened(pts)
    move(workspace, "a.png", 1, (3, 4))
    move(workspace, "b.png", 1, (3, 4))
    with pytest.raises(Conflicts) as caught:
        workspace.save()
    [conflict] = caught.value.conflicts
    assert (conflict.index, conflict.mine, conflict.theirs) == (0, (1, 2), (7, 8))
    assert contents(pts) == before
    workspace.save(choices={conflict: side})
    saved = opened(pts, mode="fresh")
    assert (point(saved, "a.png", 0), point(saved, "a.png", 1)) == (expected, (3, 4))


def test_an_edit_follows_its_instance_when_the_file_is_reordered(table, opened):
    workspace = opened(table)
    move(workspace, "a.png", 0, (111, 13), number=1)
    write_table(table / "landmarks.csv", {"a.png": [shifted(100), shifted(50), SHAPE]})
    workspace.save()
    firsts = [one.points[0, 0] for one in opened(table, mode="fresh").instances("a.png")]
    assert firsts == [111, 60.25, 10.25]


@pytest.mark.parametrize(("side", "count"), [("mine", 2), ("theirs", 1)])
def test_an_edited_instance_that_was_removed_on_disk_is_asked_about(table, opened, side, count):
    workspace = opened(table)
    move(workspace, "a.png", 0, (11, 13))
    write_table(table / "landmarks.csv", {"a.png": [shifted(100)]})
    with pytest.raises(Conflicts) as caught:
        workspace.save()
    workspace.save(choices=dict.fromkeys(caught.value.conflicts, side))
    assert len(opened(table, mode="fresh").instances("a.png")) == count


def test_a_file_that_changes_in_the_middle_of_a_save_is_not_overwritten(pts, opened):
    workspace = opened(pts)
    move(workspace, "a.png", 0, (1, 2))

    def interfere(stage, done, total):
        if (stage, done) == ("Saving", 0):
            write_pts(pts / "a.pts", with_point(3, (777, 8)))

    with pytest.raises(StudioError, match="another program"):
        workspace.save(interfere)
    workspace.save()
    assert b"1.000 2.000" in contents(pts)["a.pts"] and b"777.000" in contents(pts)["a.pts"]


def test_a_file_that_broke_is_reported_and_the_others_are_saved(pts, opened):
    workspace = opened(pts)
    move(workspace, "a.png", 0, (1, 2))
    move(workspace, "b.png", 0, (1, 2))
    (pts / "a.pts").write_text("version: 1\nn_points: 4\n{\n1 oops\n")
    with pytest.raises(StudioError, match=r"a\.pts"):
        workspace.save()
    assert b"oops" in contents(pts)["a.pts"] and workspace.unsaved == {"a.png"}
    problems = []
    assert len(workspace.dataset(problems=problems)) == 2 and len(problems) == 1
    write_pts(pts / "a.pts", SHAPE)
    assert workspace.save().files == (pts / "a.pts",)


def test_two_windows_merge_their_saves_and_ask_about_the_same_point(table, opened):
    first, second = opened(table), opened(table)
    move(first, "a.png", 0, (1, 2))
    move(second, "a.png", 1, (3, 4))
    move(first, "b.png", 0, (5, 6))
    move(second, "b.png", 0, (7, 8))
    first.save()
    assert point(opened(table, mode="fresh"), "a.png", 1) == tuple(SHAPE[1])
    with pytest.raises(Conflicts):
        second.save()
    first.close()
    second.close()
    third = opened(table)
    with pytest.raises(Conflicts) as caught:  # the question is not forgotten
        third.save()
    third.save(choices=dict.fromkeys(caught.value.conflicts, "mine"))
    saved = opened(table, mode="fresh")
    assert saved.instances("a.png")[0].points[:2].tolist() == [[1, 2], [3, 4]]
    assert point(saved, "b.png", 0) == (7, 8)


def test_the_next_window_takes_up_the_unsaved_edits_of_both(pts, opened):
    with opened(pts) as first, opened(pts) as second:
        move(first, "a.png", 0, (1, 2))
        move(second, "a.png", 0, (3, 4))
        move(second, "b.png", 0, (5, 6))
        assert not opened(pts).unsaved
        assert opened(pts, mode="look").unsaved == {"a.png", "b.png"}
    third = opened(pts)
    assert (point(third, "a.png", 0), point(third, "b.png", 0)) == ((3, 4), (5, 6))
    third.undo()
    assert point(third, "a.png", 0) == (1, 2)


def test_restore_goes_back_save_by_save_and_can_be_undone(pts, opened):
    workspace, versions = opened(pts), []
    for edit in (
        lambda: move(workspace, "a.png", 0, (1, 2)),
        lambda: move(workspace, "a.png", 1, (3, 4)),
        lambda: workspace.apply(Edit("Remove", {"b.png": ()})),
    ):
        versions.append(contents(pts))
        edit()
        workspace.save()
    assert not (pts / "b.pts").exists()
    assert {path.suffix for path in (pts / ".landmark-studio").iterdir()} <= {
        "",
        ".sqlite",
        ".sqlite-journal",
        ".lock",
    }
    while workspace.can_restore:
        workspace.restore()
        assert contents(pts) == versions.pop() and not workspace.unsaved
    assert not versions
    workspace.undo()
    assert point(workspace, "a.png", 0) == (1, 2)
    with pytest.raises(StudioError, match="no save"):
        workspace.restore()


def test_restore_overwrites_another_programs_change_only_by_force(pts, opened):
    workspace = opened(pts)
    for x in 1, 22, 333:
        before = contents(pts)
        move(workspace, "a.png", 0, (x, 2))
        workspace.save()
    write_pts(pts / "a.pts", shifted(9))
    with pytest.raises(ChangedSinceSave):
        workspace.restore()
    workspace.restore(force=True)
    assert contents(pts) == before


@given(
    st.integers(0, 9), st.lists(st.tuples(st.integers(0, 5000), st.integers(0, 300), st.binary()))
)
def test_a_delta_applies_both_ways(seed, splices):
    old = new = bytes(np.random.default_rng(seed).integers(0, 1 + seed, 5000, np.uint8))
    for start, length, text in splices:
        new = new[:start] + text + new[start + length :]
    delta = make_delta(old, new)
    assert (apply_delta(old, delta), apply_delta(new, delta, reverse=True)) == (new, old)


def test_a_delta_of_edits_far_apart_is_small():
    old = np.random.default_rng(0).bytes(1_000_000)
    assert len(make_delta(old, old[:10] + b"longer" + old[12:-50] + old[-40:])) < 300


@pytest.mark.parametrize("by_file", [False, True])
def test_a_label_file_that_no_longer_parses_can_be_restored(tmp_path, opened, by_file):
    write_image(tmp_path / "a.png")
    file = tmp_path / "wings.tps"
    file.write_text(original := "LM=2\n10 20\n30 40\nIMAGE=a.png\n")
    workspace = opened(tmp_path)
    move(workspace, "a.png", 0, (1, 2))
    workspace.save()
    workspace.close()
    file.write_text("LM=2\n10\n")
    path = file if by_file else tmp_path
    with pytest.raises(StudioError, match="changed since it was saved"):
        studio.restore(path)
    assert studio.restore(path, force=True) == [file] and file.read_text() == original
    file.write_text("LM=2\n10\n")
    with pytest.raises(StudioError, match="line"):
        studio.restore(path)


def test_restore_does_not_take_a_change_to_the_saved_numbers_for_the_original(pts, opened):
    file = pts / "a.pts"
    original = file.read_text()
    workspace = opened(pts)
    move(workspace, "a.png", 0, (77, 7))
    workspace.save()
    first_point = original.split("{")[1].split()[0]
    file.write_text(original.replace(first_point, "9" * len(first_point), 1))
    with pytest.raises(StudioError, match="changed since it was saved"):
        workspace.restore()
    workspace.restore(force=True)
    assert file.read_text() == original
