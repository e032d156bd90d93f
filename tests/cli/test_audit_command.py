"""From `audit` to `apply --proposed`, and the history that it leaves."""

import numpy as np
import pytest
from posed_portraits import portrait, portraits, write_table
from small_sets import SHAPE, contents, pts_set, rows_of, write_pts

import landmark_studio as studio
from landmark_studio.assist.review.decisions import keep
from landmark_studio.labels import Edit
from landmark_studio.workspace import Workspace


def test_apply_takes_the_proposals_of_an_audit_and_leaves_all_other_labels(cli, tmp_path):
    table, out = write_table(portraits(range(12)), tmp_path / "set" / "l.csv"), tmp_path / "s.csv"
    lines = table.read_text().splitlines()
    cells = lines[23].split(",")
    assert cells[:3] == ["p05.png", "0", "2"]
    lines[23] = ",".join([*cells[:4], str(float(cells[4]) + 7), *cells[5:]])
    table.write_text("\n".join(lines) + "\n")
    before = contents(table.parent)

    code, said, _ = cli("audit", table, "-o", out)
    assert code == 0 and said.startswith("1 suspect among 12 instances")
    assert contents(table.parent) == before and not (table.parent / ".landmark-studio").exists()
    first, *others = rows = rows_of(out)
    assert (first["image"], first["index"], first["reason"]) == (
        "set/p05.png",
        "2",
        "off its feature",
    )
    assert len(others) == 11 and not any(row["reason"] or row["proposed_x"] for row in others)
    assert (np.diff([float(row["score"]) for row in rows]) <= 0).all()

    assert cli("apply", table, out, "--proposed").code == 0
    after = table.read_text().splitlines()
    assert [number for number, line in enumerate(after) if line != lines[number]] == [23]
    assert np.array(after[23].split(",")[4:6], float) == pytest.approx(portrait(5)[1][2], abs=1)
    assert cli("history", table, "-o", tmp_path / "h.csv").out.startswith("Wrote 1 correction")
    assert rows_of(tmp_path / "h.csv")[0]["source"] == "model"


def test_a_kept_label_is_not_raised_again_until_it_changes(tmp_path):
    folder = pts_set(tmp_path / "set", "abcdefghijkl")  # blank images: shape alone decides
    write_pts(folder / "c.pts", SHAPE + np.eye(4, 2, 1) * 9)
    with Workspace.open(folder) as workspace:
        assert [suspect.image for suspect in studio.audit(workspace).suspects] == ["c.png"]
        [instance] = workspace.instances("c.png")
        keep(workspace, "c.png", instance)
    with Workspace.open(folder) as workspace:
        assert not studio.audit(workspace).suspects
        moved = instance.placed([0], instance.points[0] + 2)
        workspace.apply(Edit("Move", {"c.png": (moved,)}))
        assert [suspect.image for suspect in studio.audit(workspace).suspects] == ["c.png"]


def test_wrong_point_counts_and_labels_without_images_are_reported(cli, refused, tmp_path):
    folder = pts_set(tmp_path / "set", "abcde")
    write_pts(folder / "b.pts", SHAPE[:3])
    write_pts(folder / "orphan.pts", SHAPE)
    said = cli("audit", folder, "-o", tmp_path / "s.csv", "--top", 2).out
    assert "b.pts" in said and "orphan" in said
    assert len(rows_of(tmp_path / "s.csv")) == 2
    assert "belongs to the data set" in refused("audit", folder, "-o", folder / "a.pts")
