"""Identity switches found by the audit and mended in the window."""

from clips import moving_pattern, write_clip
from cvat_tracks import exported_tracks
from made_audit import use_audit

import landmark_studio as studio
from landmark_studio.analysis.audit.run import audit_stages
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.media.video.names import frame_shown_by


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
