"""Proposals leave out or mark the points that a model takes for hidden, and show its confidence."""

from dataclasses import replace

import numpy as np
import pytest
from driver import LEFT
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from small_sets import rows_of

import landmark_studio as studio
from landmark_studio.assist.bulk_proposals import _ProposalJob, _propose
from landmark_studio.assist.proposing import Proposer
from landmark_studio.gui.canvas.hints import hint_for
from landmark_studio.gui.features.editing.landmarks_panel import LandmarksPanel
from landmark_studio.gui.widgets.layer_styles import DOUBT_STYLE
from landmark_studio.labels import State
from landmark_studio.locate.pipeline import Run

LEFT_OUT, ALSO_LEFT_OUT, MARKED, DOUBTED = 10, 15, 20, 36
STATES = np.full(40, State.VISIBLE, np.uint8)
STATES[[LEFT_OUT, ALSO_LEFT_OUT, MARKED]] = State.MISSING, State.MISSING, State.OCCLUDED
CONFIDENCE = np.where(np.arange(40) == DOUBTED, 0.2, 0.9)


@pytest.fixture(autouse=True)
def hiding_model(monkeypatch):
    """Every result in this process has the states and the confidence above."""
    result = Run.result
    monkeypatch.setattr(
        Run, "result", lambda *args: replace(result(*args), states=STATES, confidence=CONFIDENCE)
    )


def states(user):
    return user.session.scene.instance.states.tolist()


def test_hidden_points_stay_out_through_a_drag_and_a_save(start, unlabelled):
    user = start(unlabelled)
    assert states(user) == STATES.tolist() and "2 points left out" in hint_for(user.session)
    user.drag_point(0, (4, 0))
    user.press("Shift+T")
    user.save()
    saved = [State[row["state"].upper()] for row in rows_of(unlabelled / "landmarks.csv")]
    assert saved == STATES.tolist()


def test_a_left_out_point_is_placed_by_a_click_or_by_the_models_guess(start, unlabelled):
    user = start(unlabelled)
    table = user.window.findChild(LandmarksPanel).table
    cell = table.model().index(table.model().lines.index(((LEFT_OUT,), "")), 1)
    assert cell.data() == "left out as hidden"
    table.scrollTo(cell)
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(cell).center())
    user.click(user.on_screen(np.array([30, 40])))
    np.testing.assert_allclose(user.points[LEFT_OUT], (30, 40))
    assert user.session.scene.landmark_to_place is None  # the next click must not place another
    user.press(*["S"] * (ALSO_LEFT_OUT + 1), "T")
    assert states(user)[ALSO_LEFT_OUT] == State.VISIBLE


def test_a_drawn_box_and_first_labels_leave_hidden_points_out_too(start, unlabelled):
    user = start(unlabelled)
    pupils = user.points[:2]
    low, high = user.on_screen(user.session.scene.result.box[[0, 2]])
    user.press("Shift+Del", "B")
    user.drag(low, high - low)
    user.until(lambda: user.session.scene.instance)
    assert states(user) == STATES.tolist()
    user.press("Shift+Del", "N")
    for pupil in pupils:
        user.click(user.on_screen(pupil))
    user.until(lambda: user.session.scene.instance.proposed.any())
    assert states(user) == STATES.tolist()


def test_confidence_shows_in_the_table_and_doubt_on_the_canvas(start, unlabelled):
    def is_doubted(landmark):
        x, y = user.on_screen(user.points[landmark]).astype(int)
        around = user.screen()[y - 20 : y + 10, x - 10 : x + 20]
        return (np.abs(around - QColor(DOUBT_STYLE.colour).getRgb()[:3]).max(axis=2) < 25).any()

    user = start(unlabelled)
    user.session.viewer.set_options(layers=frozenset({"labels", "joint"}))
    rows = user.window.findChild(LandmarksPanel).rows
    assert [rows.text(landmark, 1) for landmark in (0, DOUBTED)] == [
        "proposed, 90% sure",
        "proposed, 20% sure",
    ]
    assert is_doubted(DOUBTED) and not is_doubted(0)
    user.press("Return")
    assert not is_doubted(DOUBTED)


def test_a_format_without_gaps_gets_whole_shapes(start, unlabelled):
    points = [f"{10 + index} {20 + index % 7}" for index in range(40)]
    pts = ["version: 1", "n_points: 40", "{", *points, "}", ""]
    (unlabelled / "hopper_03.pts").write_text("\n".join(pts))
    user = start(unlabelled)
    assert set(states(user)) == {State.VISIBLE}
    user.press("Return")
    user.save()
    assert (unlabelled / "collins_02.pts").exists() and "cannot" not in user.notice


@pytest.mark.parametrize("has_box", [False, True])
def test_proposals_for_the_whole_set_have_the_states(unlabelled, opened, has_box):
    workspace = opened(unlabelled)
    model = studio.starter_model()
    waiting = studio.Instance.empty(40)
    sample = replace(workspace.sample("collins_02.jpg"), instances=(waiting,))
    job = _ProposalJob(sample, {waiting.key: np.array([(0, 0), (90, 90)])} if has_box else {})
    [proposal] = _propose(model, Proposer.of(model, workspace.source), job).instances
    assert proposal.states.tolist() == STATES.tolist()


def test_predict_writes_states_and_confidence_which_apply_takes(unlabelled, tmp_path, opened):
    table = tmp_path / "found.csv"
    studio.predict(unlabelled / "collins_02.jpg", table)
    rows = rows_of(table)
    assert [rows[at]["confidence"] for at in (0, DOUBTED, LEFT_OUT)] == ["0.9", "0.2", ""]
    with studio.Workspace.open(unlabelled) as workspace:
        points = np.full((40, 2), np.nan)
        points[:2] = [(float(row["x"]), float(row["y"])) for row in rows[:2]]
        workspace.apply(studio.Edit("Pupils", {"collins_02.jpg": (studio.Instance.of(points),)}))
        workspace.save()
    studio.apply(unlabelled, table)
    for labels in opened(table), opened(unlabelled):
        [instance] = labels.dataset().labelled().samples[0].instances
        assert instance.states.tolist() == STATES.tolist()
