"""Which changes a stored audit outlasts, and that it comes back whole."""

import json
from itertools import islice

import pytest
from box_sets import box_set
from made_audit import SOUND, faulty_set, made_audit, use_audit
from small_sets import change, move

from landmark_studio import State, UnlabelledObject, Workspace
from landmark_studio.assist.review.decisions import Status, acceptance_edit, id_of, keep
from landmark_studio.assist.review.ranking import further_suspects
from landmark_studio.assist.review.stored_audit import audit_for_review, store_further_suspects
from landmark_studio.assist.review.unlabelled_objects import addition_edit, dismiss, object_status
from landmark_studio.labels import Edit
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.boxes import waiting_boxes


class AuditedAgain(Exception):
    pass


def review(workspace, afresh=False):
    [(audit, statuses)] = audit_for_review(WorkspaceAddress.to(workspace), afresh)
    return audit, statuses


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    with Workspace.open(faulty_set(tmp_path / "set")) as workspace:
        use_audit(monkeypatch, made_audit(workspace))
        yield workspace


@pytest.fixture
def audit(workspace, monkeypatch):
    """An audit that is stored. Making another raises `AuditedAgain`."""

    def refuse(*_, **__):
        raise AuditedAgain

    audit, _ = review(workspace)
    monkeypatch.setattr("landmark_studio.analysis.audit.run.audit_stages", refuse)
    return audit


def test_all_results_come_back(workspace, audit):
    stored, statuses = review(workspace)
    for name in ("suspects", "unlabelled"):  # as text, since NaN does not equal itself
        assert json.dumps(getattr(stored, name)) == json.dumps(getattr(audit, name))
    assert stored.conventions == audit.conventions
    assert set(statuses.values()) == {Status.OPEN}


@pytest.mark.parametrize("saves", [False, True])
def test_decisions_of_every_kind_outlast_a_restart(workspace, audit, saves):
    further = list(islice(further_suspects(workspace, audit, set(map(id_of, audit.suspects))), 6))
    store_further_suspects(workspace, further)
    assert [each.image for each in further[3:]] == SOUND[:3]
    workspace.apply(acceptance_edit(workspace, audit.suspects))
    workspace.apply(change(workspace, "look.png", lambda one: one.marked([3], State.OCCLUDED)))
    workspace.apply(addition_edit(workspace, audit.unlabelled[0]))
    dismiss(workspace, audit.unlabelled[1])
    move(workspace, SOUND[1], 0, (5, 5))  # not the point that it names
    keep(workspace, SOUND[2], workspace.instances(SOUND[2])[0])
    if saves:
        workspace.save()
    workspace.close()

    with Workspace.open(workspace.path) as reopened:
        stored, statuses = review(reopened)
        objects = [object_status(reopened, each) for each in stored.unlabelled]
    assert list(statuses.values()) == ["Corrected"] * 8 + ["Open"] * 4 + ["Corrected", "Kept"]
    assert objects == ["Added", "Dismissed"]


@pytest.mark.parametrize("count", [0, 2])
def test_any_other_change_needs_a_new_audit(workspace, audit, count):
    [instance] = workspace.instances(SOUND[5])
    others = (instance, instance.of(instance.points + 50))
    workspace.apply(Edit("Remove or add", {SOUND[5]: others[:count]}))
    with pytest.raises(AuditedAgain):
        review(workspace)
    workspace.undo()
    review(workspace)
    move(workspace, SOUND[5], 0, (5, 5))
    with pytest.raises(AuditedAgain):
        review(workspace)


def test_a_dismissed_object_stays_away_though_its_points_differ(workspace):
    first, second = made_audit(workspace).unlabelled
    dismiss(workspace, first._replace(points=[(x + 2, y) for x, y in first.points[::-1]]))
    assert review(workspace, afresh=True)[0].unlabelled == [second]


def test_an_object_in_a_waiting_box_gets_that_record(tmp_path):
    with Workspace.open(box_set(tmp_path / "boxes", "yolo")) as workspace:
        image = next(each for each in workspace.images if waiting_boxes(workspace, each))
        key, box = next(iter(waiting_boxes(workspace, image).items()))
        keys = [one.key for one in workspace.instances(image)]
        workspace.apply(addition_edit(workspace, UnlabelledObject(image, 1, box.tolist())))
        assert [one.key for one in workspace.instances(image)] == keys
        assert workspace.instances(image)[keys.index(key)].points.tolist() == box.tolist()
