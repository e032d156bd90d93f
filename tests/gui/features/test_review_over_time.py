"""Identity switches found by the audit and mended in the window, and reviewing after a swap."""

from dataclasses import replace

import numpy as np
from clips import moving_pattern, write_clip
from cvat_tracks import exported_tracks
from driver import LEFT
from format_kit import write
from made_audit import use_audit
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog
from small_sets import SHAPE, shifted

import landmark_studio as studio
from landmark_studio.analysis.audit.report import Audit, Convention, Reason, Suspect
from landmark_studio.analysis.audit.run import audit_stages
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.media.video.names import frame_shown_by
from landmark_studio.workspace.individuals import swap_edit


def test_enter_swaps_two_individuals_from_each_switch_on(start, tmp_path, monkeypatch):
    write_clip(tmp_path / "run.mp4", moving_pattern(30))
    path = tmp_path / "annotations.xml"
    path.write_text(exported_tracks(speed=0.2))
    studio.export(path, tmp_path / "copy", "dlc")  # where a swap replaces the records
    [path] = tmp_path.glob("copy/labeled-data/*/*.csv")
    original = path.read_text()
    with studio.Workspace.open(path) as workspace:
        by_frame = {frame_shown_by(image).number: image for image in workspace.images}
        switches = by_frame[8], by_frame[12]
        for image in switches:
            studio.swap_individuals(workspace, "mouse 0", "mouse 1", image)
        workspace.save()
        use_audit(monkeypatch, next(audit_stages(workspace.dataset())))  # its first, by shape
    studio.audit(path, tmp_path / "suspects.csv")
    skipped = studio.apply(path, tmp_path / "suspects.csv", proposed=True, dry_run=True).skipped
    assert skipped[0].startswith("2 identity switches")

    user = start(path, model=None, view="debug")
    review = user.page.context.get(ReviewQueue)
    review._adopt(studio.audit(user.session.workspace), {})
    for done, image in enumerate(switches, 1):
        user.press("Space")
        user.until(lambda: user.session.scene.pyramid)
        assert (user.session.scene.image, review.in_view.verdict) == (image, "identity switch")
        user.press("Return")
        user.until(lambda done=done: review.decided_count == done)
    user.save()
    assert path.read_text() == original


def test_the_sheet_the_groups_and_the_ranking_follow_a_swap(start, tmp_path):
    swapped = SHAPE[[1, 0, 2, 3]]
    header = [
        ["scorer", *["me"] * 16],
        ["individuals", *["ada"] * 8, *["bo"] * 8],
        ["bodyparts", *np.repeat(list("pqrs") * 2, 2)],
        ["coords", *"xy" * 8],
    ]
    images = ["a.png", "b.png"]
    rows = [[image, *swapped.flat, *shifted(100).flat] for image in images]
    table = "".join(",".join(map(str, row)) + "\n" for row in header + rows)
    write(tmp_path, {"CollectedData_me.csv": table, **dict.fromkeys(images)})
    user = start(tmp_path / "CollectedData_me.csv", view="debug")
    workspace, review = user.session.workspace, user.page.context.get(ReviewQueue)
    ids = [(image, one.key) for image in images for one in workspace.instances(image)]
    fix = [0, 1], swapped[:2].tolist(), SHAPE[:2].tolist()
    audit = Audit(
        suspects=[Suspect(*each, 0, 5.0, Reason.SWAPPED, *fix) for each in ids[::2]],
        findings=[],
        images=[image for image, _ in ids],
        keys=np.array([key for _, key in ids]),
        numbers=np.array([0, 1, 0, 1]),
        scores=np.array([5, 0, 5, 0]),
        point_scores=np.zeros((4, 4)),
        mean=SHAPE,
        is_complete=True,
        conventions=[Convention("Some are the other way round.", ids[::2])],
    )
    review._adopt(audit, {})
    user.session.document.apply(swap_edit(workspace, "ada", "bo", "a.png"))
    review._adopt(replace(audit), {})  # as from an audit that read the labels before the swap
    assert (len(review.suspects), review.decided_count) == (2, 0)
    user.press("Space", "Ctrl+Return")
    QTest.mouseClick(user.dialog(QDialog).button, LEFT)
    user.until(lambda: review.decided_count == 2)
    user.save()
    user.press("M")
    assert len(review.suspects) == 4

    user.press("Ctrl+2")
    sheet = user.page.drawer.panels["sheet"].sheet
    user.until(lambda: sheet.tiles.get(sheet.key(1)))
    centre = sheet.rect_of(1).center()
    user.drag(np.array(centre.toTuple()), (20, 0), widget=sheet.viewport())
    for image, moved in zip(images, ([0], []), strict=True):
        now = {one.track: one.points for one in workspace.instances(image)}
        np.testing.assert_array_equal(now["bo"], SHAPE)
        assert np.flatnonzero((now["ada"] != shifted(100)).any(axis=1)).tolist() == moved
