"""Each kind of fix, on its way through the audit's table and `apply --proposed`."""

import csv
from dataclasses import replace

import pytest
from made_audit import LABELS, MENDED, SOUND, assert_labels, faulty_set, made_audit, use_audit
from small_sets import SHAPE, contents, rows_of, write_table

import landmark_studio as studio
from landmark_studio import State, Workspace
from landmark_studio.assist.review.decisions import acceptance_edit, keep
from landmark_studio.labels import Dataset
from landmark_studio.tasks.audit_table import audit_table


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = faulty_set(tmp_path / "set")
    with Workspace.open(folder) as workspace:
        audit = made_audit(workspace)
    use_audit(monkeypatch, replace(audit, unlabelled=audit.unlabelled[:1]))
    return folder


@pytest.fixture
def table(folder, tmp_path):
    studio.audit(folder, tmp_path / "suspects.csv")
    return tmp_path / "suspects.csv"


def test_the_command_tells_of_doubts_groups_and_unlabelled_objects(cli, folder, tmp_path):
    said = cli("audit", folder, "-o", tmp_path / "s.csv").out
    assert "1  off its feature, worth a look" in said
    assert said.count("Some labels have left and right") == 1
    assert "1 object without a label, in 1 image" in said
    first, *_, last = rows_of(tmp_path / "s.csv")
    assert (first["reason"], first["proposed_x"]) == ("off its feature, worth a look", "")
    assert (last["image"], last["instance"], last["x"]) == (f"set/{SOUND[0]}", "1", "")


def test_every_fix_is_made_and_a_second_apply_changes_nothing(folder, table):
    assert not studio.apply(folder, table).corrections
    assert not studio.apply(folder, table, proposed=True).skipped
    with Workspace.open(folder) as workspace:
        assert_labels(workspace, MENDED)
        assert workspace.instances("hide.png")[0].states[0] == State.OCCLUDED
    mended = contents(folder)
    for overrules in (False, True):
        assert not studio.apply(folder, table, proposed=True, replace=overrules).corrections
    assert contents(folder) == mended


def test_a_row_whose_proposal_was_cleared_changes_nothing(folder, table):
    rows = [row for row in rows_of(table) if row["proposed_state"] not in ("missing", "removed")]
    with table.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(row | {"proposed_x": "", "proposed_y": ""} for row in rows)
    assert not studio.apply(folder, table, proposed=True).corrections


def test_the_last_label_of_an_object_is_never_removed(folder, table):
    write_table(folder / "landmarks.csv", LABELS | {"twice.png": [SHAPE]})
    report = studio.apply(folder, table, proposed=True)
    assert "twice.png" not in {each.image for each in report.corrections}
    assert report.skipped == ["1 instances are no longer labelled twice, and stay"]


def test_an_unknown_proposed_state_is_refused(refused, folder, table):
    table.write_text(table.read_text().replace(",removed", ",gone"))
    assert "proposed_state is none of" in refused("apply", folder, table, "--proposed")


def test_top_does_not_part_two_partners(folder, table):
    studio.audit(folder, table, top=5)
    assert {row["instance"] for row in rows_of(table) if "mixed" in row["image"]} == {"0", "1"}


def test_a_kept_label_leaves_its_group_and_takes_the_fix_from_its_partner(folder):
    with Workspace.open(folder) as workspace:
        for image in ("mixed.png", "swap1.png"):
            keep(workspace, image, workspace.instances(image)[0])
        audit = studio.audit(workspace)
    [partner] = [each for each in audit.suspects if each.image == "mixed.png"]
    assert not partner.has_fix
    assert [image for image, _ in audit.conventions[0].members] == ["swap2.png"]


@pytest.mark.parametrize(
    ("holds_missing", "holds_occluded", "states"),
    [(False, True, [1, 1]), (True, False, [2, 0]), (False, False, [])],
)
def test_a_fix_has_only_states_that_the_format_holds(folder, holds_missing, holds_occluded, states):
    with Workspace.open(folder) as workspace, pytest.MonkeyPatch.context() as patch:
        patch.setattr(workspace.source, "holds_missing", holds_missing)
        patch.setattr(workspace.source, "holds_occluded", holds_occluded)
        hiding = studio.audit(workspace).suspects[1]
    assert list(hiding.states) == states and hiding.has_fix == bool(states)


def test_a_second_apply_says_that_the_proposals_are_applied(folder, table):
    studio.apply(folder, table, proposed=True)
    assert sorted(studio.apply(folder, table, proposed=True).skipped) == [
        "1 instances are no longer labelled twice, and stay",
        "1 objects have got a label since the audit",
        "9 proposals are in the labels already",
    ]


def test_only_among_several_instances_does_a_missing_point_need_a_second_row(folder, table):
    def listed():
        rows = rows_of(table)
        return [row["index"] for row in rows if "show" in row["image"] and row["instance"] == "0"]

    assert listed() == ["2", "0"]
    with Workspace.open(folder) as workspace:
        audit = studio.audit(workspace)
        labels = workspace.dataset()
    samples = [
        replace(each, instances=each.instances[:1]) if each.image == "show.png" else each
        for each in labels.samples
    ]
    table.write_bytes(audit_table(audit, Dataset(labels.scheme, samples), table.parent, top=3))
    assert listed() == ["2"]
    write_table(folder / "landmarks.csv", LABELS | {"show.png": LABELS["show.png"][:1]})
    studio.apply(folder, table, proposed=True)
    with Workspace.open(folder) as workspace:
        assert_labels(workspace, {"show.png": [SHAPE]})


@pytest.mark.parametrize("by_table", [False, True])
def test_the_history_credits_the_model_with_accepted_removals(folder, table, by_table):
    if by_table:
        studio.apply(folder, table, proposed=True)
    with Workspace.open(folder) as workspace:
        if not by_table:
            workspace.apply(acceptance_edit(workspace, studio.audit(workspace).suspects))
        workspace.apply(studio.Edit("Remove an instance", {"look.png": ()}))
        studio.export_history(workspace, table, force=True)
    sources = {(row["image"], row["source"]) for row in rows_of(table)}
    assert {("set/twice.png", "model"), ("set/hide.png", "model")} <= sources
    assert [image for image, source in sources if source == "user"] == ["set/look.png"]
