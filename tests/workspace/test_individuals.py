import json
import shutil

import numpy as np
import pytest
from clips import moving_pattern, write_clip
from small_sets import contents

import landmark_studio as studio
from landmark_studio import Edit, Instance, Scheme, StudioError, Workspace
from landmark_studio.labels.notes import Note
from landmark_studio.workspace import Conflicts
from landmark_studio.workspace.individuals import swap_edit
from landmark_studio.workspace.notes import note_edit, notes_on
from landmark_studio.workspace.pending import pending_changes, revert_edit

FRAMES = 14  # more than one batch


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    """A clip with ann at the top and bob below, though the last frame has only ann."""
    folder = tmp_path_factory.mktemp("pair")
    clip = write_clip(folder / "run.mp4", moving_pattern(FRAMES))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LANDMARK_STUDIO_HOME", str(tmp_path_factory.mktemp("home")))
        with Workspace.open(clip) as workspace:
            workspace.set_scheme(Scheme.named(["nose", "tail"]))
            labels = {
                image: tuple(
                    Instance.of([(5 + number, y), (20 + number, y)], track=track)
                    for track, y in [("ann", 10), ("bob", 30)][: FRAMES - number]
                )
                for number, image in enumerate(workspace.images)
            }
            workspace.apply(Edit("Label", labels))
            workspace.save()
    shutil.rmtree(folder / ".landmark-studio")
    return folder


@pytest.fixture
def table(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "pair") / "video-landmarks.csv"


def at_the_top(path):
    with Workspace.open(path, mode="fresh") as workspace:
        instances = (each for image in workspace.images for each in workspace.instances(image))
        return [each.track for each in instances if each.points[0, 1] == 10]


@pytest.mark.parametrize("format", [None, "coco", "dlc"])
def test_a_swap_is_saved_and_one_undo_gives_the_original_bytes(table, tmp_path, format):
    path = table.parent
    if format:
        studio.export(table, path := tmp_path / "copy", format)
    before = contents(path)
    with Workspace.open(path) as workspace:
        report = studio.swap_individuals(workspace, "ann", "bob", workspace.images[2])
        assert report.images == list(workspace.images[2:])
        assert workspace.save().unsupported == 0 and not workspace.unsaved
        assert at_the_top(path) == ["ann"] * 2 + ["bob"] * (FRAMES - 2)
        workspace.undo()
        workspace.save()
        assert workspace.undo_title is None and contents(path) == before
        workspace.redo()
        workspace.save()
    assert at_the_top(path)[1:3] == ["ann", "bob"]


def test_the_command_saves_a_swap_unless_a_name_is_mistyped_or_edits_wait(table, cli, refused):
    before = table.read_bytes()
    swap = "swap", table, "ann", "bob", "run.mp4#2"
    assert cli(*swap, "--dry-run").out == "Would swap ann and bob in 12 images\n"
    assert "individual bbo" in refused("swap", table, "ann", "bbo", "run.mp4#2")
    assert "fits 14 images" in refused("swap", table, "ann", "bob", "run.mp4")
    with Workspace.open(table) as workspace:
        workspace.apply(Edit("Clear", {"run.mp4#5": ()}))
        assert "unsaved edits to 1 image" in refused(*swap)
        workspace.undo()
    assert table.read_bytes() == before
    assert cli(*swap).out == "Swapped ann and bob in 12 images; saved 1 file\n"
    assert at_the_top(table) == ["ann"] * 2 + ["bob"] * (FRAMES - 2)
    cli("restore", table)
    assert table.read_bytes() == before


def test_a_swap_stays_in_its_video_among_extracted_frames_in_any_order(tmp_path):
    images = ["a_frame_3.png", "a_frame_2.png", "a_frame_1.png", "b_frame_3.png"]
    rows = ["image,instance,index,landmark,x,y,state,track"]
    for image in images:
        rows += [f"{image},0,0,nose,5,10,visible,ann", f"{image},1,0,nose,5,30,visible,bob"]
    (table := tmp_path / "points.csv").write_text("\n".join(rows))
    report = studio.swap_individuals(table, "ann", "bob", "a_frame_2.png")
    assert sorted(report.images) == ["a_frame_2.png", "a_frame_3.png"]


def test_apply_does_not_double_an_instance_that_a_table_gives_another_name(table, tmp_path):
    studio.export(table, renamed := tmp_path / "renamed.csv")
    renamed.write_text(renamed.read_text().replace(",ann", ",amy"))
    with pytest.raises(StudioError, match="cannot change"):
        studio.apply(table, renamed)


def test_a_swap_that_both_sides_made_is_not_undone_by_their_merge(table, tmp_path):
    studio.hand_over(table, theirs := tmp_path / "theirs", "dlc")
    studio.swap_individuals(theirs, "ann", "bob", "img11")
    studio.swap_individuals(table, "ann", "bob", "run.mp4#12")
    studio.merge(table, theirs)
    assert at_the_top(table)[-4:] == ["ann", "bob", "bob", "bob"]


def test_a_note_stays_with_an_instance_that_gets_a_new_record(table, tmp_path):
    def noted():
        notes = notes_on(workspace, image)
        return [
            (one.track, one.points[0, 1]) for one in workspace.instances(image) if one.key in notes
        ]

    studio.export(table, path := tmp_path / "copy", "dlc")
    with Workspace.open(path) as workspace:
        image = workspace.images[0]
        workspace.apply(
            note_edit(workspace, image, workspace.instances(image)[0].key, Note("limps"))
        )
        studio.swap_individuals(workspace, "ann", "bob", image)
        assert noted() == [("bob", 10)]
        workspace.save()
    with Workspace.open(path) as workspace:
        assert noted() == [("bob", 10)]
        workspace.undo()
        workspace.save()
        assert noted() == [("ann", 10)]


@pytest.mark.parametrize("stop", [SystemExit, StudioError])
def test_a_swap_that_is_killed_or_fails_is_taken_back(table, stop):
    def progress(stage, done, total):
        if done > FRAMES // 2:
            raise stop("stopped")

    with Workspace.open(table) as workspace:
        studio.rename_individual(workspace, "bob", "ben")
        edit = swap_edit(workspace, "ann", "ben", workspace.images[0])
        with pytest.raises(stop):
            workspace.apply_in_batches(edit, progress)
        is_left = workspace.instances(workspace.images[0])[0].track == "ben"
        assert is_left == (stop is SystemExit)
    with Workspace.open(table) as workspace:
        assert (workspace.undo_title, workspace.redo_title) == ("Rename bob to ben", None)
        workspace.save()
    assert at_the_top(table) == ["ann"] * FRAMES


def test_coco_gives_each_name_one_number_and_others_none(table, tmp_path):
    studio.export(table, path := tmp_path / "copy" / "pair.json")
    with Workspace.open(path) as workspace:
        studio.rename_individual(workspace, "bob", "7")
        first = workspace.images[0]
        nobody = Instance.of(np.ones((2, 2)))
        workspace.apply(Edit("Add", {first: (*workspace.instances(first), nobody)}))
        workspace.save()
        assert [each.track for each in workspace.saved_instances(first)] == ["ann", "7", None]
    annotations = json.loads(path.read_text())["annotations"]
    found = {(each["track_id"], each["track_name"]) for each in annotations}
    assert found == {(0, "ann"), (7, "7"), (-1, "")}


def test_a_rename_is_listed_can_be_reverted_and_meets_another_programs(table):
    with Workspace.open(table) as workspace:
        for name, cause in ("bob", "both in run.mp4#0"), ("a\nb", "one line"), ("", "one line"):
            with pytest.raises(StudioError, match=cause):
                studio.rename_individual(workspace, "ann", name)
        assert workspace.undo_title is None
        studio.rename_individual(workspace, "ann", "=Ann")
        first, *others = pending_changes(workspace)
        assert (first.field, first.old_position, first.new_position) == ("track", "ann", "=Ann")
        workspace.apply(revert_edit(workspace, others))
        table.write_text(table.read_text().replace(",ann,", ",amy,"))
        with pytest.raises(Conflicts, match="the individual was changed both") as raised:
            workspace.save()
        workspace.save(choices=dict.fromkeys(raised.value.conflicts, "mine"))
    assert at_the_top(table) == ["=Ann"] + ["amy"] * (FRAMES - 1)
    assert ",=Ann" not in table.read_text()
