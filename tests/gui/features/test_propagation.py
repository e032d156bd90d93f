"""Carrying a correction through a video in the window."""

import numpy as np
from clips import write_clip
from creatures import SCHEME
from PySide6.QtCore import Qt
from walkers import walkers, walkers_model

from landmark_studio.assist.propagation import stored
from landmark_studio.assist.refining.own_model import own_proposals
from landmark_studio.assist.review.first_tiles import first_tiles
from landmark_studio.gui.features.refining.page_dialog import PageDialog
from landmark_studio.gui.features.review.contact_sheet import ContactSheet
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.gui.features.timeline.clip import CurrentClip
from landmark_studio.gui.session.jobs import JobRunner
from landmark_studio.labels import Edit, Instance
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import silent
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress


def test_a_correction_is_carried_until_it_meets_a_label_or_is_lost(start, tmp_path, monkeypatch):
    frames, truth = walkers(9, absent=lambda frame, animal: animal == 0 and frame < 2)
    clip = write_clip(tmp_path / "run.mp4", frames)
    walkers_model().save(tmp_path / "walkers.model")
    with Workspace.open(clip) as workspace:
        workspace.set_scheme(SCHEME)
        labels = {f"run.mp4#{n}": (Instance.of(truth[n, 0], track="ann"),) for n in (4, 7)}
        workspace.apply(Edit("Label", labels))
    driver = start(clip, tmp_path / "walkers.model")
    session = driver.session
    workspace = session.workspace
    session.viewer.show("run.mp4#4")
    driver.settle()
    driver.drag_point(1, (9, 0))
    correction = driver.points - truth[4, 0]
    assert correction[1, 0] > 2

    driver.press("Ctrl+D")
    driver.until(lambda: "got proposals" in driver.notice)
    assert "Forwards: met a label at frame 7" in driver.notice
    assert "Backwards: lost confidence at frame 1" in driver.notice
    assert [n for n in range(9) if stored.carried_in(workspace, f"run.mp4#{n}")] == [2, 3, 5, 6]
    assert workspace.instances("run.mp4#7") == labels["run.mp4#7"]
    assert workspace.unsaved == set(labels)

    driver.press("D")
    driver.settle()
    carried, other = session.scene.instances  # the model still proposes the second animal
    assert carried.track == "ann"
    assert carried.proposed.all()
    assert np.abs(carried.points - truth[5, 0] - correction).max() < 2
    assert np.abs(other.points - truth[5, 1]).max() < 4
    assert (session.scene.confidence_of(carried) > 0.5).all()

    driver.press("Shift+J")
    pages = driver.dialog(PageDialog)
    driver.until(lambda: pages.grid.count)
    assert sorted(each.image for each in pages.grid.proposals) == [
        f"run.mp4#{n}" for n in (2, 3, 5, 6)
    ]
    assert all(each.confidence > 0 for each in pages.grid.proposals)
    pages.reject()
    with_model = own_proposals(WorkspaceAddress.to(workspace), walkers_model())
    (offered,) = (each for batch in with_model for each in batch if each.image == "run.mp4#5")
    assert offered.instance == carried

    driver.drag_point(0, (0, 2))  # the model's own fit must not take the correction back
    driver.drag(driver.on_screen(driver.points[3]), (0, 6), Qt.KeyboardModifier.ControlModifier)
    assert np.array_equal(driver.points[1], carried.points[1])

    driver.press("Return")
    driver.window.commands.run("discard-carried")
    driver.until(lambda: "are gone" in driver.notice)
    assert [n for n in range(9) if workspace.instances(f"run.mp4#{n}")] == [4, 5, 7]

    clip = driver.page.context.get(CurrentClip)
    driver.window.commands.run("propose-all")
    driver.until(lambda: "6 images got proposals" in driver.notice and clip.is_settled)
    assert set(clip.labels.proposed_frames) >= {0, 1, 2, 3, 6, 8}

    def fail(*arguments, **callbacks):
        raise StudioError("The disk is full")

    monkeypatch.setattr("landmark_studio.support.workers.background.run_in_process", fail)
    monkeypatch.setattr(session.predictor, "train", lambda: None)
    driver.window.commands.run("propose-all")
    driver.settle()
    assert "The disk is full" in driver.notice

    sheet = ContactSheet(session, driver.page.context.get(ReviewQueue))
    sheet.arrange(first_tiles(workspace, silent), 0)
    assert sorted(map(sheet.caption, range(sheet.count))) == ["run_4", "run_5", "run_7"]


def test_cancel_stops_the_users_job_before_a_newer_training(qtbot):
    jobs = JobRunner()
    carrying, training = (
        jobs.start(title, lambda progress: None, own_process=False, is_routine=title == "Learning")
        for title in ("Carrying", "Learning")
    )
    jobs.cancel_foremost()
    assert carrying.is_cancelled and not training.is_cancelled
    jobs.cancel_foremost()
    assert training.is_cancelled
    jobs.close()
