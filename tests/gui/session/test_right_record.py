"""What the window asks and tells, so that no edit lands on another record or goes out of sight."""

import json

import numpy as np
import pytest
from driver import LEFT
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog
from small_sets import SHAPE, move, pts_set, shifted, write_image

from landmark_studio import Edit, Instance, Workspace
from landmark_studio.gui.canvas.other_instances import CROWD
from landmark_studio.gui.session.document import INSTANCES_AT_ONCE
from landmark_studio.labels import Author

PAIR = """scorer,,,me,me,me,me,me,me,me,me
individuals,,,ann,ann,ann,ann,bob,bob,bob,bob
bodyparts,,,nose,nose,tail,tail,nose,nose,tail,tail
coords,,,x,y,x,y,x,y,x,y
labeled-data,v,b.png,,,,,10,11,12,13
"""


@pytest.fixture
def project(tmp_path):
    """Two individuals, and in the first frame a proposal for each."""
    for name in "ab":
        write_image(tmp_path / f"labeled-data/v/{name}.png")
    (tmp_path / "labeled-data/v/CollectedData_me.csv").write_text(PAIR)
    shapes = [[20, 20], [40, 30]], [[100, 20], [120, 30]]
    with Workspace.open(tmp_path) as workspace:
        proposals = tuple(Instance.of(shape, authors=Author.PROPOSAL) for shape in shapes)
        workspace.propose({workspace.images[0]: proposals})
    return tmp_path


def last_row(project):
    return (project / "labeled-data/v/CollectedData_me.csv").read_text().splitlines()[-1]


def test_accepted_proposals_go_to_the_individuals_that_the_user_names(start, project):
    user = start(project)
    user.press("Return")
    assert "Which individual" in user.answer("bob")
    user.press("Return")
    user.until(lambda: user.notice == "This instance is ann.")
    user.save()
    assert last_row(project) == "labeled-data,v,a.png,100,20,120,30,20,20,40,30"
    user.press("Ctrl+Z", "Ctrl+Z")
    assert all(one.proposed.all() and not one.track for one in user.session.scene.instances)


def test_without_an_answer_nothing_is_saved_until_the_menu_gives_one(start, project):
    user = start(project)
    user.press("Return")
    user.answer("Cancel")
    user.save()
    assert "which individual" in user.notice and last_row(project) == PAIR.splitlines()[-1]
    user.click(user.on_screen((20, 20)))
    user.window.commands.actions["individual-ann"].trigger()
    user.save()
    assert last_row(project) == "labeled-data,v,a.png,20,20,40,30,,,,"


def write_coco(folder, shapes, names="wxyz"):
    """`shapes` are by id."""
    write_image(folder / "a.png")
    annotations = [
        {"id": id, "image_id": 1, "keypoints": np.c_[shape, [2] * len(shape)].ravel().tolist()}
        for id, shape in shapes.items()
    ]
    content = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "keypoints": list(names)}],
        "annotations": annotations,
    }
    (folder / "l.json").write_text(json.dumps(content))
    return folder


def first_xs(folder):
    listed = json.loads((folder / "l.json").read_text())["annotations"]
    return {each["id"]: round(each["keypoints"][0]) for each in listed}


@pytest.mark.parametrize(("answer", "x"), [("It Is the Same", 15), ("Drop My Edit", 10)])
def test_a_record_in_doubt_is_asked_about(start, tmp_path, answer, x):
    user = start(write_coco(tmp_path, {1: SHAPE, 2: shifted(100)}))
    user.drag_point(0, (5, 0))
    write_coco(tmp_path, {2: SHAPE, 1: shifted(100)})
    user.save()
    assert "still the instance that you edited" in user.answer(answer)
    user.until(lambda: not user.page.saver.is_busy)
    assert first_xs(tmp_path) == {2: x, 1: 110}


def test_a_reload_takes_up_other_landmarks_and_keeps_the_edit(start, tmp_path):
    user = start(write_coco(tmp_path, {1: SHAPE}))
    user.drag_point(0, (5, 0))
    write_coco(tmp_path, {1: np.vstack([SHAPE, (3, 3)])}, "Wxyzn")
    user.press("F5")
    user.until(lambda: user.page and user.session.scene.scheme.names == tuple("Wxyzn"))
    user.settle()
    user.save()
    assert first_xs(tmp_path) == {1: 15}


def test_a_stranded_edit_is_told_of_at_opening_and_can_be_exported(start, tmp_path):
    folder = pts_set(tmp_path / "set")
    with Workspace.open(folder) as workspace:
        move(workspace, "b.png", 0, (77, 7))
    for suffix in ".png", ".pts":
        (folder / "b").with_suffix(suffix).unlink()
    user = start(folder)
    assert "Unsaved edits to b.png are not shown here" in user.notice
    QTest.mouseClick(user.page.notices._action, LEFT)
    user.answer("Export…")
    user.dialog(QFileDialog).accept()
    user.until(lambda: user.notice.startswith("Wrote"))
    assert "set/b.png,0,0,0,77,7,visible" in (tmp_path / "set-stranded.csv").read_text()


def test_a_damaged_journal_is_named_and_the_labels_open(start, tmp_path):
    (pts_set(tmp_path) / ".landmark-studio").mkdir()
    (tmp_path / ".landmark-studio/journal.sqlite").write_bytes(b"damaged" * 100)
    user = start(tmp_path)
    assert "journal-damaged-" in user.answer("Close")
    np.testing.assert_array_equal(user.points, SHAPE)


def test_a_large_step_is_undone_in_the_background_and_takes_no_edit_meanwhile(start, tmp_path):
    folder = pts_set(tmp_path, [f"{number:03}" for number in range(10 * INSTANCES_AT_ONCE)])
    with Workspace.open(folder) as workspace:
        moved = {i: (workspace.instances(i)[0].placed([0], (1, 2)),) for i in workspace.images}
        workspace.apply(Edit("Accept many", moved))
    user = start(folder)
    user.press("S")
    with user.session.workspace._stepping:  # so that the undo has to wait
        user.press("Ctrl+Z", "Right", "Ctrl+Z")
        assert [job.title for job in user.session.jobs.running] == ["Undoing"]
    user.until(lambda: user.notice == "Undone: Accept many")
    assert not user.session.workspace.unsaved and user.session.document.can_redo
    np.testing.assert_array_equal(user.points, SHAPE)


def test_a_crowd_is_painted_anew_when_another_of_it_changes(start, tmp_path):
    shapes = {id: SHAPE / 8 + (id % 10 * 15, id // 10 * 9) for id in range(CROWD + 10)}
    user = start(write_coco(tmp_path, shapes))
    user.press("Shift+Del")
    user.click(user.on_screen(shapes[25][3]))
    assert (user.points == shapes[25]).all() and user.session.scene.selected == (3,)
    user.press("Shift+Del", "Ctrl+Z", "Ctrl+Z")
    again = user.screen()
    user.canvas._other_instances._geometry = None
    user.canvas.redraw()
    np.testing.assert_array_equal(user.screen(), again)
