"""Kills, full disks, read-only files and threads lose no edit and damage no file."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from small_sets import SHAPE, contents, move, point, shifted
from stopping import Killed, stop_at

from landmark_studio import Cancelled, Edit, Instance, StudioError, export
from landmark_studio.workspace.save import saving


def edit_all(workspace):
    for image in workspace.images:
        move(workspace, image, 0, (1, 2))


def test_kills_at_random_moments_lose_nothing():
    script = Path(__file__).parents[3] / "benchmarks" / "kills.py"
    command = [sys.executable, script, "--kills", "20", "--formats", "pts,csv"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("7 kills") == run.stdout.count("2 kills in exports") == 2
    assert "migration: 2 kills" in run.stdout


@pytest.mark.parametrize("error", [Killed, Cancelled])
@pytest.mark.parametrize(
    ("stage", "count", "left"),
    [("Keeping the labels", 0, 3), ("Saving", 1, 2), ("Saving", 2, 1), ("Reading back", 0, 0)],
)
def test_a_save_that_is_cut_short_can_be_finished(pts, opened, error, stage, count, left):
    before = contents(pts)
    with opened(pts) as workspace, pytest.raises(error):
        edit_all(workspace)
        workspace.save(stop_at(stage, count, error))
    workspace = opened(pts)
    assert len(workspace.unsaved) == left
    assert len(workspace.save().files) == left
    assert all(b"1.000 2.000" in contents(pts)[f"{name}.pts"] for name in "abc")
    while workspace.can_restore:
        workspace.restore()
    assert contents(pts) == before


def test_an_added_instance_is_not_added_twice_after_a_kill(table, opened):
    with opened(table) as workspace, pytest.raises(Killed):
        workspace.apply(Edit("Add", {"b.png": (*workspace.instances("b.png"), Instance.of(SHAPE))}))
        workspace.save(stop_at("Reading back", 0, Killed))
    opened(table).save()
    assert len(opened(table, mode="fresh").instances("b.png")) == 2


def test_a_full_disk_names_the_cause_and_keeps_files_and_edits(pts, opened, monkeypatch):
    before, workspace = contents(pts), opened(pts)
    edit_all(workspace)

    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(StudioError, match=r"a\.pts.*No space"):
        patch.setattr(os, "fsync", no_space)
        workspace.save()
    assert contents(pts) == before and len(workspace.unsaved) == 3 and not workspace.can_restore
    assert len(workspace.save().files) == 3


def test_an_edit_that_a_full_journal_refuses_is_not_acknowledged(table, opened):
    workspace = opened(table)
    move(workspace, "a.png", 0, (1, 2))
    workspace._journal.run("PRAGMA max_page_count = 1")
    crowd = tuple(Instance.of(shifted(x)) for x in range(200))
    with pytest.raises(StudioError, match=r"journal.*full"):
        workspace.apply(Edit("Add", {"b.png": (), "c.png": crowd}))
    assert workspace.unsaved == {"a.png"} and workspace.instances("c.png") == ()
    assert workspace.undo().title == "Change"


def test_saved_is_said_only_of_what_reads_back(pts, opened, monkeypatch):
    workspace = opened(pts)
    move(workspace, "a.png", 0, (1, 2))
    with monkeypatch.context() as patch, pytest.raises(StudioError, match="does not read back"):
        patch.setattr(saving, "write_content", lambda path, content: None)
        workspace.save()
    assert workspace.unsaved == {"a.png"} and point(workspace, "a.png", 0) == (1, 2)


def test_a_save_keeps_permissions_and_links(pts, tmp_path, opened):
    target = (pts / "a.pts").replace(tmp_path / "kept elsewhere.pts")
    target.chmod(0o640)
    (pts / "a.pts").symlink_to(target)
    workspace = opened(pts)
    move(workspace, "a.png", 0, (1, 2))
    workspace.save()
    assert b"1.000 2.000" in target.read_bytes() and target.stat().st_mode & 0o777 == 0o640
    workspace.apply(Edit("Remove", {"a.png": ()}))
    workspace.save()
    workspace.restore()
    assert (pts / "a.pts").is_symlink() and b"1.000 2.000" in (pts / "a.pts").read_bytes()


@pytest.mark.parametrize("has_journal", [False, True])
def test_a_read_only_set_can_be_edited_and_exported(pts, tmp_path, opened, has_journal):
    def permit(file_mode, folder_mode):
        for path in [pts, *pts.rglob("*")]:
            path.chmod(folder_mode if path.is_dir() else file_mode)

    if has_journal:
        with opened(pts) as workspace:
            move(workspace, "b.png", 0, (3, 4))
    permit(0o444, 0o555)
    before = contents(pts), sorted(pts.rglob("*"))
    with opened(pts) as workspace:
        move(workspace, "a.png", 0, (1, 2))
        with pytest.raises(StudioError, match=r"a\.pts: cannot be written"):
            workspace.save()
    export(pts, tmp_path / "out.csv")
    assert point(opened(tmp_path / "out.csv"), "pts/a.png", 0) == (1, 2)
    assert (contents(pts), sorted(pts.rglob("*"))) == before
    permit(0o644, 0o755)
    assert len(opened(pts).save().files) == 1 + has_journal


@pytest.mark.parametrize("mode", ["edit", "fresh"])
def test_twins_that_a_kill_left_apart_are_mended_by_the_next_save(pts, tmp_path, opened, mode):
    project = tmp_path / "project"
    export(pts, project, "dlc")
    with opened(project) as workspace, pytest.raises(Killed):
        image = workspace.images[0]
        move(workspace, image, 0, (1, 2))
        workspace.save(stop_at("Saving", 1, Killed))
    torn, workspace = contents(project), opened(project, mode=mode)
    assert workspace.source.problems() and contents(project) == torn
    assert len(workspace.save().files) == 1
    assert not opened(project, mode="fresh").source.problems()
    assert point(opened(project, mode="fresh"), image, 0) == (1, 2)
    assert not opened(project, mode="look").unsaved
