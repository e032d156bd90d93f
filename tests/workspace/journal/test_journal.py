"""The journal's size, and how it meets damage, kills and read-only folders."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from small_sets import SHAPE, contents, move, point, pts_set, write_image
from stopping import Killed

import landmark_studio as studio
from landmark_studio import Edit, Instance
from landmark_studio.workspace import undo
from landmark_studio.workspace.journal import steps


def journal_of(folder):
    return folder / ".landmark-studio" / "journal.sqlite"


def test_a_nudge_in_a_crowd_journals_little(tmp_path, opened):
    write_image(tmp_path / "a.png")
    points = np.random.default_rng(0).uniform(0, 3000, (600, 17, 2)).round(1)
    annotations = [
        {"id": id, "image_id": 1, "keypoints": np.c_[shape, [2] * 17].ravel().tolist()}
        for id, shape in enumerate(points)
    ]
    content = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": annotations}
    (tmp_path / "l.json").write_text(json.dumps(content))
    workspace = opened(tmp_path)
    move(workspace, "a.png", 0, (1, 2))
    for numbers, most in ([0] * 40, 300), (range(1, 41), 2000):
        size = journal_of(tmp_path).stat().st_size
        for step, number in enumerate(numbers):
            move(workspace, "a.png", 0, (step, 5), number)
        assert journal_of(tmp_path).stat().st_size - size < 40 * most


def test_old_steps_are_folded_and_still_undo_to_the_start(pts, opened, monkeypatch):
    monkeypatch.setattr(steps, "MOST_STEPS", 10)
    before = contents(pts)
    with opened(pts) as workspace:
        workspace.set_mark("excluded", "c.png", True)
        workspace.apply(Edit("Remove", {"b.png": ()}))
        for x in range(30):
            move(workspace, "a.png", x % 2, (x, 5))
        workspace.save()
    workspace = opened(pts)
    folded = [(one.title, one.index, one.old, one.new) for one in workspace.history()][4:6]
    assert folded == [
        ("Change", 0, tuple(SHAPE[0]), (18, 5)),
        ("Change", 1, tuple(SHAPE[1]), (19, 5)),
    ]
    assert [edit.title for edit in iter(workspace.undo, None)] == ["Change"] * 10 + [
        "Earlier edits"
    ]
    workspace.save()
    assert contents(pts) == before and not workspace.marks("excluded")


def test_the_file_shrinks_when_much_of_it_is_no_longer_needed(table, opened):
    with opened(table) as workspace:
        workspace.apply(Edit("Add", {"c.png": tuple(Instance.of(SHAPE + n) for n in range(2000))}))
        workspace.undo()
        move(workspace, "a.png", 0, (1, 2))
        largest = journal_of(table).stat().st_size
    assert journal_of(table).stat().st_size < largest / 3
    assert opened(table).unsaved == {"a.png"}


def test_a_large_undo_that_is_cut_short_is_finished_at_the_next_opening(tmp_path, opened):
    folder = pts_set(tmp_path, [f"{number}" for number in range(3 * undo.BATCH)])

    def kill(stage, done, total):
        if done:
            raise Killed

    with opened(folder) as workspace, pytest.raises(Killed):
        workspace.apply(Edit("Clear", dict.fromkeys(workspace.images, ())))
        workspace.undo(kill)
    workspace = opened(folder)
    assert not workspace.unsaved and workspace.undo_title is None
    assert len(workspace.redo().images) == len(workspace.unsaved) == 3 * undo.BATCH


DAMAGE = {
    "cut": lambda data: data[:40000],
    "no database": lambda data: b"damaged" * 100,
    "a page": lambda data: data[:8192] + bytes(range(256)) * 64 + data[8192 + 16384 :],
    "a row": lambda data: data.replace(b'{"title"', b"\0\1\2\3\4\5\6\7"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_journal_is_named_and_set_aside(pts, tmp_path, opened, kind):
    with opened(pts) as workspace:
        move(workspace, "a.png", 0, (1, 2))
        workspace.save()
    file = journal_of(pts)
    file.write_bytes(damaged := DAMAGE[kind](file.read_bytes()))
    assert f"{file} is damaged" in studio.info(pts)["problems"][0]
    assert f"{file} is damaged" in " ".join(studio.export(pts, tmp_path / "out.csv").losses)
    assert file.read_bytes() == damaged
    workspace = opened(pts)
    [aside] = file.parent.glob("journal-damaged-*.sqlite")
    assert aside.read_bytes() == damaged and str(aside) in workspace.journal_damage
    assert point(workspace, "a.png", 0) == (1, 2)
    move(workspace, "b.png", 0, (3, 4))
    assert workspace.save().files == (pts / "b.pts",)


def test_a_read_only_journal_is_taken_without_its_unfinished_transaction(pts, tmp_path, opened):
    with opened(pts) as workspace:
        move(workspace, "a.png", 0, (1, 2))
    with closing(sqlite3.connect(journal_of(pts), isolation_level=None)) as connection:
        connection.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM changes")
        # Copied in the middle of a transaction that is too large for memory, as after a kill.
        connection.execute("CREATE TABLE filler AS SELECT zeroblob(3000000)")
        copy = shutil.copytree(pts, tmp_path / "copy")
    for path in [copy, *copy.rglob("*")]:
        path.chmod(0o555 if path.is_dir() else 0o444)
    assert point(opened(copy), "a.png", 0) == (1, 2)
