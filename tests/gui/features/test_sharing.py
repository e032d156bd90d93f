"""Notes, handing over and merging, in one window."""

import numpy as np
from PySide6.QtTest import QTest
from small_sets import SHAPE, contents, move, point, pts_set, write_pts

import landmark_studio as studio
from landmark_studio.gui.features.notes.dialog import NoteDialog
from landmark_studio.gui.features.sharing.hand_over_dialog import HandOverDialog
from landmark_studio.gui.features.sharing.merge_dialog import MergeDialog, start_merge
from landmark_studio.gui.features.sharing.preview import preview_rows
from landmark_studio.tasks.sharing.merge import prepare_merge
from landmark_studio.workspace.address import WorkspaceAddress


def test_flagged_images_are_handed_over_and_merged(start, pts, tmp_path, monkeypatch):
    driver = start(pts)
    session = driver.session
    workspace = session.workspace

    def on_a_thread(title, task, workspace, **callbacks):  # a process takes seconds to start
        run = WorkspaceAddress.to(workspace).run
        return session.jobs.start(title, run, task, own_process=False, **callbacks)

    monkeypatch.setattr(session.jobs, "start_task", on_a_thread)
    plain = driver.screen()
    driver.press("P")
    assert (driver.screen() != plain).any()
    driver.press("D", "Shift+P")
    note = driver.dialog(NoteDialog)
    driver.choose(note.subject, "Instance 1")
    QTest.keyClicks(note.text, "<b>Torn")
    note.flag.click()
    note.subject.hidePopup()  # which the typed space has opened
    note.activateWindow()
    driver.until(note.isActiveWindow)
    driver.press("Ctrl+Return")
    assert studio.notes(workspace) == [("a.png", None, "", True), ("b.png", 0, "<b>Torn", True)]
    driver.choose(driver.page.images.filter, "Flagged")
    assert session.viewer.order.images == ["a.png", "b.png"]

    actions = driver.page.commands.actions
    entries = driver.window.menuBar().actions()[0].menu().actions()
    assert entries.index(actions["hand-over"]) < entries.index(actions["quit"])
    driver.page.commands.run("hand-over")
    driver.dialog(HandOverDialog).ok.click()
    driver.until(lambda: "Handed over 2 images" in driver.notice)
    folder = tmp_path / "pts-hand-over-1"
    with studio.Workspace.open(folder) as copy:
        for index in range(3):
            move(copy, "images/a.png", index, (40 + index, 40))
    for index in range(2):
        move(workspace, "a.png", index, (5 + index, 5))
    before = contents(pts)

    start_merge(driver.page.context, folder)
    dialog = driver.dialog(MergeDialog)
    assert "1 change to go in, and 2 conflicts" in dialog.summary.text()
    assert not dialog.ok.isEnabled()
    assert dialog.theirs.accessibleName() == "Theirs: 40.0, 40.0, visible"
    assert (driver.screen(dialog.mine)[60:] != driver.screen(dialog.theirs)[60:]).any()
    driver.click((50, 100), widget=dialog.theirs)
    driver.click((50, 100), widget=dialog.mine)
    dialog.ok.click()
    driver.until(lambda: "Merged" in driver.notice)
    assert [point(workspace, "a.png", index) for index in range(3)] == [(40, 40), (6, 5), (42, 40)]
    assert contents(pts) == before
    start_merge(driver.page.context, folder)
    driver.until(lambda: "was merged already" in driver.notice)
    driver.canvas.setFocus()
    driver.press("Ctrl+Z")
    assert np.array_equal(workspace.instances("a.png")[0].points, [(5, 5), (6, 5), *SHAPE[2:]])


def test_a_merge_that_fails_at_its_last_image_changes_nothing(start, tmp_path):
    names = "abcdefghijkl"
    ours, theirs = (pts_set(tmp_path / folder, names) for folder in ("ours", "theirs"))
    for name in names:
        write_pts(theirs / f"{name}.pts", SHAPE + 1)
    driver = start(ours, "none")
    workspace = driver.session.workspace
    merge = prepare_merge(workspace, other=theirs, anyway=True)
    dialog = MergeDialog(driver.page.context, merge, preview_rows(merge, "0123"), [])
    dialog.open()
    dialog.all_theirs.click()
    move(workspace, "l.png", 0, (5, 5))
    dialog.ok.click()
    driver.until(lambda: "l.png: has changed" in driver.notice)
    assert workspace.unsaved == {"l.png"}
