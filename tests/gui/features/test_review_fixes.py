"""The review of each kind of result in the window, from an audit that is made by hand."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from driver import LEFT
from made_audit import LABELS, MENDED, SOUND, assert_labels, faulty_set, made_audit, use_audit
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

import landmark_studio as studio
from landmark_studio import State
from landmark_studio.analysis.audit.report import Finding
from landmark_studio.assist.review.fixes import without_fix
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.locate.trace import ScoreMap


@pytest.fixture
def user(start, tmp_path, monkeypatch):
    user = start(faulty_set(tmp_path / "set"), view="debug")
    user.workspace = user.session.workspace
    user.review = user.page.context.get(ReviewQueue)
    use_audit(monkeypatch, made_audit(user.workspace))
    user.review._adopt(studio.audit(user.workspace), {})
    user.panel = user.page.drawer.open("review")
    return user


def press(user, *keys):
    """Press keys, and wait after each for the image that it leads to."""
    for key in keys:
        user.press(key)
        user.until(lambda: user.session.scene.pyramid)


def texts(rows, column):
    return [rows.index(row, column).data() for row in range(rows.rowCount())]


def click(rows, row):
    where = rows.view.visualRect(rows.index(row, 0)).center()
    QTest.mouseClick(rows.view.viewport(), LEFT, pos=where)


def shows(user, colour, point):
    """Whether the canvas has this colour near a point of the image."""
    x, y = user.on_screen(point).astype(int)
    around = user.screen()[y - 22 : y + 22, x - 22 : x + 22]
    return (np.abs(around - colour).max(axis=2) < 40).any()


def test_an_early_suspect_waits_for_its_fix_which_shows_clear_of_the_caption(user, monkeypatch):
    review = user.review
    first = review.suspects[0]
    early = replace(review.audit, is_complete=False)
    monkeypatch.setattr(review, "job", Mock())
    review._adopt(early, {})
    press(user, "Space", "Return")
    assert "still looking" in user.notice
    assert texts(user.panel.suspects, 2)[0] == "off its feature"

    far = np.array(first.labelled) - 300
    review._adopt(replace(early, suspects=[first._replace(proposed=far.tolist())]), {})
    user.screen()
    xs, ys = user.on_screen(far).T
    assert xs.min() > 0 and ys.min() > user.canvas._captions.heading_bottom > 0


def test_each_kind_of_fix_is_drawn_and_is_one_undo_step(user):
    press(user, "Space", "Return")
    assert texts(user.panel.suspects, 2)[0] == "off its feature, worth a look"
    assert "nothing was moved" in user.notice and not user.workspace.unsaved
    assert shows(user, (255, 210, 63), user.points[2])
    press(user, "K")

    for image in ("hide.png", "show.png", "twice.png", "mixed.png"):
        suspect = user.review.in_view
        assert suspect.image == image
        if image in ("hide.png", "twice.png"):
            assert shows(user, (255, 90, 79), user.points[1])
        press(user, "Return", "Ctrl+Z")
        assert_labels(user.workspace, {image: LABELS[image]})
        assert user.review.in_view == suspect and user.review.is_open(suspect)
        press(user, "Return")
        assert_labels(user.workspace, {image: MENDED[image]})
    assert user.workspace.instances("hide.png")[0].states[0] == State.OCCLUDED
    assert texts(user.panel.suspects, 4) == ["Kept", *["Corrected"] * 5, "Open", "Open"]

    click(user.panel.findings, 0)
    dialog = user.dialog(QDialog)
    assert dialog.button.text() == "Accept 2 Proposals"
    QTest.mouseClick(dialog.button, LEFT)
    user.until(lambda: not user.session.document.is_busy)
    assert_labels(user.workspace, {image: MENDED[image] for image in ("swap1.png", "swap2.png")})
    press(user, "Ctrl+Z")
    assert texts(user.panel.suspects, 4)[-3:] == ["Corrected", "Open", "Open"]


def test_after_the_suspects_come_the_objects_and_then_on_request_the_ranking(user):
    press(user, "Shift+Return")
    dialog = user.dialog(QDialog)
    user.until(lambda: dialog.grid.tiles.get(dialog.grid.key(5)))
    user.screen(dialog)
    assert dialog.button.text() == "Accept 6 Proposals"  # none to look at, and one for two partners
    QTest.mouseClick(dialog.button, LEFT)
    user.until(lambda: not user.session.document.is_busy)
    press(user, "Space", "K")
    assert "6 of the last 7 needed a correction. Space goes to the objects" in user.notice

    press(user, "Space")
    assert shows(user, (255, 255, 255), MENDED[SOUND[0]][1][0])
    press(user, "Return", "Space", "K")
    assert_labels(user.workspace, MENDED)
    assert texts(user.panel.objects, 1) == ["Added", "Dismissed"]
    press(user, "D", "Ctrl+Z")
    assert user.review.unlabelled.row == 1 and texts(user.panel.objects, 1)[1] == "Open"
    press(user, "K", "Space")
    assert "M goes on below the threshold" in user.notice and len(user.review.suspects) == 8

    press(user, "M")
    assert texts(user.panel.suspects, 2)[8:] == ["below the threshold, worth a look"] * 10
    assert user.session.scene.image == "show.png"
    assert user.session.scene.selected == (1,)  # the point that would score higher is missing
    press(user, *["K"] * 10)
    assert user.panel.finds.text == "The finds have dried up: none in the last 10."


def test_the_heatmap_is_the_audits_and_follows_the_selected_point(user, monkeypatch):
    def maps(source_path, pixels, points, suspect):
        values = np.arange(9, dtype=np.float32).reshape(3, 3)
        return [ScoreMap(values, np.array([[1, 0, x], [0, 1, y]])) for x, y in points]

    def shown():
        user.settle()
        user.screen()
        return [(each.landmark, each.to_image[:, 2].tolist()) for each in user.canvas.heatmaps]

    monkeypatch.setattr("landmark_studio.assist.review.suspects.audit_heatmaps", maps)
    press(user, "Space")
    assert shown() == [("2", user.points[2].tolist())]
    press(user, "S")
    assert shown() == [("3", user.points[3].tolist())]
    user.session.viewer.show(SOUND[0])
    assert not shown()


def visit_without_fix(user, row):
    suspects = list(user.review.suspects)
    suspects[row] = without_fix(suspects[row])
    user.review._adopt(replace(user.review.audit, suspects=suspects), {})
    click(user.panel.suspects, row)
    user.until(lambda: user.session.scene.pyramid)


@pytest.fixture
def headings(user, monkeypatch):
    """Gives the caption that is at the top of the canvas now."""
    drawn = []
    draw = user.canvas.draw_heading
    monkeypatch.setattr(user.canvas, "draw_heading", lambda text: (drawn.append(text), draw(text)))

    def heading():
        user.canvas.redraw()
        user.screen()
        return drawn[-1]

    return heading


def test_a_drag_pans_past_a_missing_point_and_a_click_places_only_that(user, monkeypatch):
    def pans():
        before = user.on_screen((0, 0))
        user.drag((40, 150), (60, 30))
        return np.allclose(user.on_screen((0, 0)) - before, (60, 30))

    user.session.viewer.show("show.png")
    user.until(lambda: user.session.scene.pyramid)
    user.session.viewer.select([3])
    press(user, "Del")
    assert pans() and np.isnan(user.points[3]).all()
    monkeypatch.setattr("landmark_studio.gui.canvas.gestures.AIM_SECONDS", 0)
    assert not pans()  # the button was held to aim
    np.testing.assert_allclose(user.on_screen(user.points[3]), (100, 180))
    press(user, "Ctrl+Z")

    click(user.panel.suspects, 2)
    assert pans() and np.isnan(user.points[2]).all()
    user.click((40, 150))
    np.testing.assert_allclose(user.on_screen(user.points[2]), (40, 150))
    assert user.session.scene.selected == (2,)


def test_undoing_an_edit_from_before_the_audit_is_no_correction(user):
    user.session.viewer.show(SOUND[0])
    user.until(lambda: user.session.scene.pyramid)
    user.drag_point(0, (5, 5))
    press(user, "M")
    suspect = user.review.find(SOUND[0], user.workspace.instances(SOUND[0])[0].key)
    press(user, "Ctrl+Z")
    assert user.review.is_open(suspect) and user.panel.finds.text == ""
    press(user, "Ctrl+Shift+Z")
    assert user.review.status(suspect) == "Corrected"
    assert user.panel.finds.text == "The last one needed a correction."


def test_without_a_fix_the_view_and_the_caption_say_what_to_do(user, headings, monkeypatch):
    user.press("F2")  # which has no other heatmap
    scores = ScoreMap(np.eye(3, k=2, dtype=np.float32), np.array([[1.0, 0, 30], [0, 1, 40]]))
    monkeypatch.setattr(
        "landmark_studio.assist.review.suspects.audit_heatmaps", lambda *_: [scores] * 4
    )
    visit_without_fix(user, 2)
    user.until(lambda: user.session.scene.audit_maps)
    middle = np.divide(user.canvas.size().toTuple(), 2)
    np.testing.assert_allclose(user.on_screen((32, 40)), middle, atol=1)
    assert "where the heatmap is bright, click there" in headings()

    visit_without_fix(user, 1)
    assert "Del marks it missing, Q marks it occluded" in headings()
    monkeypatch.setattr(user.workspace.source, "holds_occluded", False)
    assert "Del marks it missing, or K" in headings()

    visit_without_fix(user, 0)
    press(user, "Return")
    user.session.messages.warn("This must leave the caption free.")
    lines = headings().count("\n") + 1
    user.until(lambda: user.page.notices.y() > 10 + lines * user.canvas.fontMetrics().height())
    user.drag_point(2, (3, 3))
    assert "1 point still worth a look" in headings()
    assert shows(user, (255, 210, 63), user.points[0])
    assert not shows(user, (255, 210, 63), user.points[2])


def test_a_finding_leads_to_each_image_and_no_dialog_opens_without_proposals(user):
    finding = Finding("count", "Points are missing.", SOUND[:3])
    suspects = user.review.suspects[:1]
    audit = replace(user.review.audit, suspects=suspects, conventions=[], findings=[finding])
    user.review._adopt(audit, {})
    assert "Each click goes to the next" in texts(user.panel.findings, 0)[0]
    for image in finding.images:
        click(user.panel.findings, 0)
        assert user.session.scene.image == image
    press(user, "Shift+Return")
    assert user.notice == "No open suspect has a proposal."
    assert not any(each.isVisible() for each in user.window.findChildren(QDialog))
