"""Edits, undo, proposals and marks, and what of them is there after a restart."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from small_sets import SHAPE, change, contents, move, point, proposal, shifted, write_image

from landmark_studio.formats import AmbiguousTable, OpenOptions
from landmark_studio.labels import Author, Edit, Instance, Scheme, State, builtin_scheme
from landmark_studio.support.errors import StudioError


def test_looking_writes_nothing(pts, opened):
    before = sorted(pts.rglob("*"))
    workspace = opened(pts, OpenOptions(origin=1))
    workspace.apply(Edit("Nothing", {"a.png": workspace.instances("a.png")}))
    assert len(workspace.dataset()) == 3
    assert workspace.undo() is None
    assert workspace.save().summary == "nothing to save"
    assert not workspace.marks("kept") and not workspace.can_restore
    assert sorted(pts.rglob("*")) == before


def test_an_unknown_mode_is_refused_with_the_list_of_modes(pts, opened):
    with pytest.raises(StudioError, match="no mode 'read'; choose from edit, look, fresh, apply"):
        opened(pts, mode="read")


def test_opening_imports_nothing_that_only_saves_and_outputs_need(pts, opened):
    with opened(pts) as workspace:
        move(workspace, "a.png", 0, (1, 2))
        workspace.save()
    script = (
        "import sys; from landmark_studio import Workspace\n"
        "Workspace.open(sys.argv[1]).can_restore; print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, pts], text=True).split()
    late = [name for name in modules if ".workspace.save." in name or ".workspace.outputs" in name]
    assert late == ["landmark_studio.workspace.save.outcomes"]


def test_edits_undo_redo_and_marks_survive_a_restart(pts, opened):
    before = contents(pts)
    with opened(pts) as workspace:
        workspace.set_mark("kept", "a.png", {"score": 2})
        move(workspace, "a.png", 0, (1, 2))
        move(workspace, "b.png", 1, (3, 4))
        workspace.set_mark("kept", "b.png", True)
        workspace.undo()
        workspace.undo()
    workspace = opened(pts)
    assert contents(pts) == before
    assert workspace.unsaved == {"a.png"}
    assert workspace.marks("kept") == {"a.png": {"score": 2}}
    assert list(workspace.redo().images) == ["b.png"]
    assert (point(workspace, "a.png", 0), point(workspace, "b.png", 1)) == ((1, 2), (3, 4))
    assert workspace.redo().marks == {("kept", "b.png"): True}
    assert all(workspace.undo() for _ in range(4)) and not workspace.undo()
    assert not workspace.unsaved and not workspace.marks("kept")


def test_marks_come_back_in_the_order_they_were_set(pts, opened):
    workspace = opened(pts)
    for key in "bcab":
        workspace.set_mark("settings", key, 0)
    assert list(workspace.marks("settings")) == list(opened(pts).marks("settings")) == list("cab")


def test_a_new_edit_ends_redo_and_amend_joins_the_last_step(pts, opened):
    workspace = opened(pts)
    move(workspace, "a.png", 0, (1, 2))
    workspace.undo()
    move(workspace, "a.png", 1, (3, 4))
    workspace.amend(change(workspace, "a.png", lambda one: one.placed([1], (4, 4))))
    assert (workspace.redo_title, workspace.undo_title) == (None, "Change")
    workspace.undo()
    assert not workspace.unsaved and workspace.undo_title is None
    workspace.redo()
    assert point(workspace, "a.png", 1) == (4, 4)


def test_undo_reaches_back_over_a_save_and_redo_gives_the_saved_point(pts, opened):
    before, workspace = contents(pts), opened(pts)
    move(workspace, "a.png", 0, (1.123456789, 2))
    workspace.save()
    workspace.undo()
    assert workspace.unsaved == {"a.png"}
    workspace.redo()
    assert not workspace.unsaved
    workspace.undo()
    workspace.save()
    assert contents(pts) == before


def test_keys_stay_with_their_instances_over_saves_and_restarts(table, opened):
    with opened(table) as workspace:
        _, second = workspace.instances("a.png")
        added = Instance.of(shifted(50))
        workspace.apply(Edit("Swap", {"a.png": (second, added)}))
        workspace.save()
    for mode in "edit", "fresh", "look":
        keys = [one.key for one in opened(table, mode=mode).saved_instances("a.png")]
        assert keys == [second.key, added.key]


def test_proposals_are_journalled_but_neither_saved_nor_trained_on(table, opened):
    before = contents(table)
    with opened(table) as workspace:
        workspace.propose({"c.png": (proposal(SHAPE),)})
        assert not workspace.unsaved and workspace.undo_title is None
        workspace.save()
    workspace = opened(table)
    assert contents(table) == before
    assert workspace.instances("c.png")[0].proposed.all()
    assert workspace.sample("c.png").instances == ()


def test_a_model_moves_only_its_own_proposals(table, opened):
    workspace, early = opened(table), proposal(SHAPE)
    workspace.propose({"c.png": (early,)})
    move(workspace, "c.png", 0, (1, 2))
    workspace.propose({"c.png": (early.placed(range(4), shifted(5), Author.PROPOSAL),)})
    assert point(workspace, "c.png", 0) == (1, 2)
    assert point(workspace, "c.png", 1) == tuple(shifted(5)[1])
    with pytest.raises(StudioError, match="cannot take the place of a label"):
        workspace.apply(
            change(workspace, "b.png", lambda one: one.placed([0], (0, 0), Author.PROPOSAL))
        )


def test_which_labels_came_from_a_model_is_kept_over_a_save(table, opened):
    with opened(table) as workspace:
        workspace.propose({"c.png": (proposal(SHAPE + 1 / 3),)})
        workspace.apply(change(workspace, "c.png", lambda one: one.accepted([0, 1])))
        move(workspace, "c.png", 2, (5, 5))
        workspace.save()
        assert not workspace.unsaved
        assert workspace.instances("c.png")[0].proposed.tolist() == [False, False, False, True]
    [saved] = opened(table, mode="fresh").instances("c.png")
    assert saved.authors.tolist() == [Author.ACCEPTED, Author.ACCEPTED, Author.USER, Author.USER]
    assert saved.states[3] == State.MISSING


def test_history_lists_the_corrections_that_stand(pts, opened):
    workspace = opened(pts)
    move(workspace, "a.png", 2, (1, 2))
    workspace.save()
    move(workspace, "b.png", 0, (3, 4))
    workspace.undo()
    [one] = workspace.history()
    assert (one.image, one.index, one.old, one.new) == ("a.png", 2, tuple(SHAPE[2]), (1, 2))


def test_the_journal_moves_with_its_folder(pts, tmp_path, opened):
    with opened(pts) as workspace:
        move(workspace, "a.png", 0, (1, 2))
        workspace.save()
        move(workspace, "b.png", 0, (3, 4))
    moved = shutil.move(pts, tmp_path / "elsewhere")
    workspace = opened(moved)
    assert point(workspace, "b.png", 0) == (3, 4)
    assert workspace.restore() == [moved / "a.pts"]


def test_a_change_of_origin_does_not_change_what_is_written(pts, opened):
    before = contents(pts)
    with opened(pts) as workspace:
        move(workspace, "a.png", 0, (5, 6))
    opened(pts, OpenOptions(origin=1)).close()
    workspace = opened(pts / "a.pts")  # the choice holds by whichever path the set is opened
    assert workspace.source.origin == 1
    workspace.save()
    assert contents(pts)["a.pts"] == before["a.pts"].replace(b"10.250 12.500", b"5.000 6.000")
    workspace.undo()
    workspace.save()
    assert contents(pts) == before


def test_each_label_source_of_a_folder_has_its_own_edits(pts, opened):
    (pts / "a.eye").write_text("#LX\tLY\tRX\tRY\n30\t12\t10\t12\n")
    with opened(pts) as workspace:
        move(workspace, "a.png", 0, (5, 6))
    with opened(pts, OpenOptions(format="eye")) as eyes:
        assert not eyes.unsaved and len(eyes.instances("a.png")[0]) == 2
    assert opened(pts, OpenOptions(format="pts")).unsaved == {"a.png"}


def test_a_plain_folder_has_the_starter_scheme_until_one_is_chosen(tmp_path, opened):
    write_image(tmp_path / "plain" / "a.png")
    scheme = Scheme("Kite", ("left", "right", "top", "tail"), edges=((0, 1),))
    with opened(tmp_path / "plain") as workspace:
        assert workspace.scheme == builtin_scheme("starter-face")
        workspace.propose({"a.png": (proposal(np.ones((len(workspace.scheme), 2))),)})
        workspace.set_scheme(scheme)
        assert workspace.instances("a.png") == ()
        workspace.apply(Edit("Add", {"a.png": (Instance.of(SHAPE),)}))
        with pytest.raises(StudioError, match="labels have 4 points"):
            workspace.set_scheme(Scheme.numbered(5))
    workspace = opened(shutil.move(tmp_path / "plain", tmp_path / "moved"))
    assert workspace.scheme == scheme
    assert [file.name for file in workspace.save().files] == ["landmarks.csv"]


def test_excluded_images_are_left_out_of_training(pts, opened):
    workspace = opened(pts)
    workspace.set_mark("excluded", "b.png", True)
    assert [sample.image for sample in workspace.training_set().samples] == ["a.png", "c.png"]


@pytest.mark.parametrize(
    ("image", "points", "cause"), [("a.png", SHAPE[:3], "3 points"), ("z.png", SHAPE, "no image")]
)
def test_an_edit_that_does_not_fit_the_set_is_refused(pts, opened, image, points, cause):
    with pytest.raises(StudioError, match=cause):
        opened(pts).apply(Edit("Add", {image: (Instance.of(points),)}))
    assert not (pts / ".landmark-studio").exists()


def test_a_newer_journal_is_named_and_left_alone(pts, opened):
    with opened(pts) as workspace:
        move(workspace, "a.png", 0, (1, 2))
    file = pts / ".landmark-studio" / "journal.sqlite"
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(StudioError, match="newer"):
        opened(pts)
    assert sorted(path.name for path in file.parent.glob("*.sqlite")) == [file.name]


def test_how_to_read_an_ambiguous_table_is_asked_once(tmp_path, opened):
    write_image(tmp_path / "set" / "a.png")
    (tmp_path / "set" / "points.txt").write_text("a.png,10,12,30,14,20,22\n")
    with pytest.raises(AmbiguousTable) as caught:
        opened(tmp_path / "set")
    opened(caught.value.path, OpenOptions(layout=caught.value.layout)).close()
    assert point(opened(tmp_path / "set"), "a.png", 1) == (30, 14)
