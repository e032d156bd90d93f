"""What is remembered about a set goes along when its folder is moved or copied."""

import shutil

import pytest
from small_sets import SHAPE, move, point, pts_set, table_set, write_table

import landmark_studio as studio
from landmark_studio import OpenOptions, Workspace
from landmark_studio.workspace.opinion_choices import (
    OpinionChoice,
    added_sources,
    remember_choice,
)
from landmark_studio.workspace.remembered.machine_labels import (
    loaded_predictions,
    remember_predictions,
)


def origin(path):
    return studio.info(path)["frame"]["origin"]


@pytest.mark.parametrize(("transfer", "is_edited"), [(shutil.move, False), (shutil.copytree, True)])
@pytest.mark.parametrize("make_set", [pts_set, table_set])
def test_choices_and_other_sources_follow(tmp_path, make_set, transfer, is_edited):
    old, new = tmp_path / "old", tmp_path / "deep/new"
    make_set(old / "set")
    inside = write_table(old / "anna.csv", {"set/a.png": [SHAPE]})
    outside = write_table(tmp_path / "ben.csv", {"a.png": [SHAPE]})
    with Workspace.open(old / "set", OpenOptions(origin=0.5)) as workspace:
        for path in inside, outside:
            remember_choice(workspace.source, OpinionChoice(path, {"0": "1"}, is_added=True))
        remember_predictions(workspace.source, inside)
        if is_edited:
            move(workspace, "a.png", 0, (5, 5))
            workspace.save()
    assert (old / "set/.landmark-studio").exists() == is_edited
    new.parent.mkdir()
    transfer(old, new)
    with Workspace.open(new / "set") as workspace:
        assert workspace.source.origin == 0.5
        found = {each.path: each.mapping for each in added_sources(workspace.source)}
        assert found == {new / "anna.csv": {"0": "1"}, outside: {"0": "1"}}
        assert loaded_predictions(workspace.source) == new / "anna.csv"


def test_a_copy_has_choices_of_its_own_from_then_on(tmp_path):
    first = pts_set(tmp_path / "first")
    Workspace.open(first, OpenOptions(origin=0.5)).close()
    copy = shutil.copytree(first, tmp_path / "copy")
    assert origin(copy / "b.png") == 0.5
    Workspace.open(copy, OpenOptions(origin=1)).close()
    assert (origin(first), origin(copy)) == (0.5, 1)


@pytest.mark.parametrize("format", ["csv", "tem"])
def test_a_pick_follows(tmp_path, format):
    folder = pts_set(tmp_path / "set")
    studio.export(folder, folder, format)
    Workspace.open(folder, OpenOptions(format)).close()
    moved = folder.rename(tmp_path / "moved").rename(tmp_path / "again")
    assert studio.info(moved)["format"] == format


def test_the_answer_about_a_table_follows(tmp_path):
    folder = table_set(tmp_path / "set")
    (folder / "landmarks.csv").write_text("a.png,10,12,30,14,20,22\nb.png,11,12,31,14,21,22\n")
    with Workspace.open(
        folder, OpenOptions(layout={"columns": "xxyy", "y_axis": "up"})
    ) as workspace:
        before = workspace.instances("a.png")
    with Workspace.open(folder.rename(tmp_path / "moved")) as workspace:
        assert workspace.instances("a.png") == before


@pytest.mark.parametrize("make_set", [pts_set, table_set])
def test_the_journal_of_a_read_only_set_follows_a_move_and_not_a_copy(tmp_path, make_set):
    def edited(folder, to):
        """Move the first point, and return where it was."""
        folder.chmod(0o555)
        with Workspace.open(folder) as workspace:
            before = tuple(point(workspace, "a.png", 0))
            move(workspace, "a.png", 0, to)
        folder.chmod(0o755)
        assert not (folder / ".landmark-studio").exists()
        return before

    first = make_set(tmp_path / "first")
    edited(first, (5, 5))
    moved = first.rename(tmp_path / "moved")
    assert edited(moved, (6, 6)) == (5, 5)
    assert edited(shutil.copytree(moved, tmp_path / "copy"), (7, 7)) == tuple(SHAPE[0])
    assert edited(shutil.copytree(moved, first), (8, 8)) == (5, 5)  # a drive that was away
    assert edited(moved, (9, 9)) == (6, 6)
