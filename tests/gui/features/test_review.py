"""Going through an audit's suspects by keys and mouse, through to the files and a restart."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from driver import LEFT
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QFileDialog

import landmark_studio as studio
from landmark_studio.assist.review.decisions import Status
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.labels import Author
from landmark_studio.tasks.demo import SHIFTED, SLIPS, SWAPPED
from landmark_studio.workspace import Workspace

SPOILED = {f"{name}.jpg" for name in (*SLIPS, *SWAPPED, *SHIFTED)}


@pytest.fixture(scope="module")
def demo_audit(pristine_demo):
    return studio.audit(pristine_demo)


@pytest.fixture
def user(start, demo, demo_audit):
    """A window whose audit has just arrived. Running one for each test would take too long."""
    user = start(demo, view="debug")
    review_of(user)._adopt(demo_audit, {})
    return user


def review_of(user):
    return user.page.context.get(ReviewQueue)


def saved(folder):
    with Workspace.open(folder, mode="fresh") as workspace:
        return {image: workspace.instances(image)[0].points for image in workspace.images}


def changed_points(before, after):
    moved = {image: (before[image] != after[image]).any(axis=1) for image in before}
    return {image: set(np.flatnonzero(which)) for image, which in moved.items() if which.any()}


def go_to(user, image):
    for _ in SPOILED:
        user.press("Space")
        user.until(lambda: user.session.scene.pyramid)
        if user.session.scene.image == image:
            return review_of(user).in_view
    raise AssertionError(f"{image} was never reached")


def test_undo_takes_back_a_keep_before_an_earlier_drag(user):
    dragged, before = user.session.scene.image, user.points.copy()
    user.drag_point(0, (9, 4))
    image = next(each for each in sorted(SPOILED) if each != dragged)
    suspect = go_to(user, image)
    user.press("K")
    assert review_of(user).status(suspect) is Status.KEPT
    user.press("Ctrl+Z")
    assert user.notice == "Undone: Keep the label" and user.session.scene.image == image
    assert review_of(user).status(suspect) is Status.OPEN
    assert review_of(user).suspects[review_of(user).row] == suspect
    assert user.session.scene.selected == tuple(suspect.landmarks[:1])
    assert (user.session.workspace.instances(dragged)[0].points != before).any()
    user.press("Ctrl+Y")
    assert review_of(user).status(suspect) is Status.KEPT


def cell(view, row):
    return view.visualRect(view.model().index(row, 0)).center()


def test_space_audits_and_each_decision_reaches_the_files_and_outlives_a_restart(start, demo):
    before, user = saved(demo), start(demo)
    review = review_of(user)
    user.press("Space")
    user.until(lambda: review.audit and review.audit.is_complete and review.in_view)
    user.settle()
    panel = user.page.drawer.panels["review"]
    assert {suspect.image for suspect in review.suspects} == SPOILED
    assert panel.counter.text() == "0 of 4 reviewed"

    swap = go_to(user, "collins_05.jpg")
    user.press("Return")
    assert user.session.scene.image != swap.image  # on to the next by itself
    go_to(user, "hopper_08.jpg")
    user.press("K")
    slip = go_to(user, "collins_01.jpg")
    user.drag_point(slip.landmarks[0], (9, 14))
    assert panel.counter.text() == "3 of 4 reviewed"
    assert not user.page.commands.actions["accept"].isEnabled()
    user.save()
    user.window.close()

    after, pair = saved(demo), list(swap.landmarks)
    assert changed_points(before, after) == {swap.image: set(pair), slip.image: set(slip.landmarks)}
    assert after[swap.image][pair] == pytest.approx(before[swap.image][pair[::-1]], abs=0.01)
    assert (after[slip.image] - before[slip.image]).sum(axis=0) == pytest.approx((9, 14), abs=0.02)

    user = start(demo)
    user.press("Space")
    user.until(lambda: review_of(user).in_view)
    assert user.session.scene.image == "hopper_02.jpg"
    assert user.page.drawer.panels["review"].counter.text() == "3 of 4 reviewed"
    user.press("Return")
    user.until(lambda: user.notice)  # the audit's job may not have ended yet
    assert "Done: 4 suspects reviewed" in user.notice


def test_a_suspect_is_shown_close_up_with_its_heatmap_and_proposal(user):
    whole = user.canvas.viewport.zoom
    suspect = go_to(user, "hopper_02.jpg")
    user.settle()
    user.screen()
    assert user.canvas.viewport.zoom > 2 * whole
    assert [heat.landmark for heat in user.canvas.heatmaps] == ["left_pupil"]
    why = user.page.why
    assert why.sentence.text().startswith("The audit doubts this label. If it is right, ")
    assert why.method.currentText().endswith(": differs")
    user.press("9")
    x, y = user.on_screen(suspect.proposed[0]).astype(int)
    ring = user.screen()[y - 12 : y + 12, x - 12 : x + 12]
    user.press("K", "Shift+Space")
    user.settle()
    assert user.session.scene.image == suspect.image
    assert np.abs(user.screen()[y - 12 : y + 12, x - 12 : x + 12] - ring).max() > 100
    user.press("D")
    user.settle()
    assert user.canvas.viewport.zoom < 1.1 * whole


def test_undo_and_a_second_k_reopen_a_suspect(user):
    review, suspect = review_of(user), go_to(user, "hopper_02.jpg")
    user.press("Return")
    [instance] = user.session.workspace.instances(suspect.image)
    assert instance.authors[suspect.landmarks[0]] == Author.ACCEPTED
    user.press("Ctrl+Z")
    user.until(lambda: review.in_view == suspect)
    assert review.status(suspect) is Status.OPEN
    user.press("K")
    assert review.status(suspect) is Status.KEPT
    user.press("Shift+Space")  # back, since K has gone on to the next suspect
    user.until(lambda: review.in_view == suspect)
    user.press("K")
    assert review.status(suspect) is Status.OPEN


def test_enter_leaves_a_dragged_point_where_the_user_put_it(user):
    suspect = go_to(user, "hopper_08.jpg")
    user.drag_point(suspect.landmarks[0], (-3, -20))
    dragged = user.points[suspect.landmarks[0]]
    user.press("Return")
    [instance] = user.session.workspace.instances(suspect.image)
    assert instance.points[list(suspect.landmarks)].tolist() == [
        dragged.tolist(),
        *suspect.proposed[1:],
    ]


def test_new_results_change_neither_the_suspect_in_view_nor_a_decision(user, demo_audit):
    review, (first, second, third, fourth) = review_of(user), demo_audit.suspects
    user.press("Space")
    user.until(lambda: review.in_view)
    user.press("K")
    user.until(lambda: review.in_view == second)
    revised = second._replace(proposed=np.add(second.proposed, 5).tolist())
    review._adopt(replace(demo_audit, suspects=[fourth, third, revised]), {})
    assert list(review.suspects) == [first, revised, fourth, third]
    review._adopt(replace(demo_audit, suspects=[fourth, third]), {})
    assert review.in_view.image == second.image and not review.in_view.has_fix
    assert review.decided_count == 1
    user.press("Space")
    assert user.session.scene.image == fourth.image


def test_accepting_many_is_previewed_and_is_one_undo_step(user, demo_audit, monkeypatch):
    workspace = user.session.workspace
    user.press("Shift+Return")
    dialog = user.dialog(QDialog)
    user.until(lambda: dialog.grid.tiles.get(dialog.grid.key(3)))
    assert not workspace.unsaved
    QTest.mouseClick(dialog.grid.viewport(), LEFT, pos=dialog.grid.rect_of(1).center())
    assert dialog.button.text() == "Accept 3 Proposals"
    monkeypatch.setattr("landmark_studio.gui.features.review.queue.IMAGES_AT_ONCE", 2)
    apply_in_batches = workspace.apply_in_batches

    def cancelled_once_begun(edit, progress):
        for job in user.session.jobs.running:
            job.cancel()
        return apply_in_batches(edit, progress)

    monkeypatch.setattr(workspace, "apply_in_batches", cancelled_once_begun)
    QTest.mouseClick(dialog.button, LEFT)
    user.until(lambda: review_of(user).decided_count == 3)
    assert "Accepted 3" in user.notice
    assert workspace.unsaved == SPOILED - {demo_audit.suspects[1].image}
    user.press("Ctrl+Z")
    assert not workspace.unsaved
    user.until(lambda: review_of(user).decided_count == 0)


def test_the_sheet_puts_the_odd_one_first_and_a_drag_in_its_tile_is_saved(user, demo):
    before, pupil = saved(demo), user.session.scene.scheme.names.index("left_pupil")
    user.press("Ctrl+2", *["S"] * (pupil + 1))
    sheet = user.page.drawer.panels["sheet"].sheet
    first = [sheet.key(index).image for index in range(2)]
    assert sheet.count == 20
    assert set(first) == {"hopper_02.jpg", "hopper_08.jpg"}
    index = first.index("hopper_02.jpg")
    user.until(lambda: sheet.tiles.get(sheet.key(index)))
    cut, rect = sheet.tiles.get(sheet.key(index)).region, sheet.rect_of(index)
    wanted = before["hopper_02.jpg"][pupil] - (14, 12)
    start, end = cut.to_tile([before["hopper_02.jpg"][pupil], wanted], rect)
    user.drag(start, end - start, widget=sheet.viewport())
    user.save()
    after = saved(demo)
    assert changed_points(before, after) == {"hopper_02.jpg": {pupil}}
    assert after["hopper_02.jpg"][pupil] == pytest.approx(wanted, abs=0.01)
    assert review_of(user).decided_count == 1


def test_the_sheet_cuts_only_the_tiles_in_view_of_100000(user, demo_audit, monkeypatch):
    columns = ("images", "keys", "numbers", "scores", "point_scores")
    many = {name: np.repeat(getattr(demo_audit, name), 5000, axis=0) for name in columns}
    review_of(user)._adopt(replace(demo_audit, **many), {})
    user.press("Ctrl+2")
    sheet, asked = user.page.drawer.panels["sheet"].sheet, []
    monkeypatch.setattr(sheet.tiles, "want", asked.append)
    sheet.verticalScrollBar().setValue(sheet.verticalScrollBar().maximum())
    user.until(lambda: asked)
    assert sheet.in_view()[-1] == 99_999
    assert 0 < max(map(len, asked)) < 60


def test_one_landmark_steps_through_the_images_at_one_zoom(user):
    middle = np.array([user.canvas.width(), user.canvas.height()]) / 2
    user.press("S", "S", "S", "L", "+")
    zoom = user.canvas.viewport.zoom
    for _ in range(2):
        user.press("D")
        user.until(lambda: user.session.scene.pyramid)
        assert user.canvas.viewport.zoom == zoom
        assert user.on_screen(user.points[2]) == pytest.approx(middle)
    wanted = user.points[2] + (3, 4)
    user.drag_point(2, (3, 4))
    assert user.points[2] == pytest.approx(wanted)
    user.press("S")
    assert user.on_screen(user.points[3]) == pytest.approx(middle)
    user.press("L")
    assert user.canvas.viewport.zoom < zoom


def test_pending_changes_are_listed_and_any_can_be_reverted(user, demo):
    before = saved(demo)
    user.drag_point(10, (12, 0))
    user.drag_point(14, (0, 9))
    user.press("D")
    user.until(lambda: user.session.scene.pyramid)
    user.press("Shift+Del", "Ctrl+3")
    panel = user.page.drawer.panels["changes"]
    user.until(lambda: len(panel.rows.items) == 3)
    x, y = before["collins_01.jpg"][10]
    shown = [panel.rows.index(0, column).data() for column in (2, 3, 4)]
    origin = user.session.workspace.source.origin
    numbers = [float(word) - origin for text in shown[:2] for word in text.split(",")]
    assert numbers == pytest.approx([x, y, x + 12, y], abs=0.05) and shown[2] == "12.0 px"
    for row, left in ((2, 2), (0, 1)):
        QTest.mouseClick(panel.rows.view.viewport(), LEFT, pos=cell(panel.rows.view, row))
        QTest.mouseClick(panel.revert, LEFT, pos=QPoint(5, 5))
        user.until(lambda left=left: len(panel.rows.items) == left)
    user.save()
    assert changed_points(before, saved(demo)) == {"collins_01.jpg": {14}}
    user.until(panel.empty.isVisible)


def test_the_history_of_corrections_is_exported(user, tmp_path):
    suspect = go_to(user, "hopper_02.jpg")
    user.press("Return")
    user.page.commands.actions["history"].trigger()
    dialog = user.dialog(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "history.csv"))
    dialog.close()
    user.until(lambda: "Wrote 1 correction" in user.notice)
    [row] = csv.DictReader((tmp_path / "history.csv").read_text().splitlines())
    assert (row["image"], row["landmark"]) == ("demo/hopper_02.jpg", "left_pupil")
    assert row["source"] == "model"
    numbers = [float(row[name]) for name in ("old_x", "old_y", "new_x", "new_y")]
    assert numbers == pytest.approx([*suspect.labelled[0], *suspect.proposed[0]])


def test_space_without_labels_says_so(start, unlabelled):
    user = start(unlabelled)
    user.press("Space")
    user.until(lambda: review_of(user).job is None)
    assert "no labels to audit" in user.page.drawer.panels["review"].empty.text()


def test_the_sheet_shows_the_first_labels_while_the_audit_is_on_its_way(start, few, monkeypatch):
    monkeypatch.setattr(ReviewQueue, "ensure_audit", lambda queue: None)
    user = start(few)
    panel = user.page.drawer.open("sheet")
    sheet = panel.sheet
    user.until(lambda: sheet.count and sheet.tiles.get(sheet.key(0)))
    assert [sheet.key(index).image for index in range(5)] == list(user.session.workspace.images)
    assert sheet.tiles.get(sheet.key(0)).region.centre == complex(*user.points[0])
    assert "not yet audited" in panel.about.text()
