import numpy as np
import pytest
import sleap_io as sio
from clips import moving_pattern, write_clip
from PySide6.QtCore import QPoint, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QInputDialog

from landmark_studio import info
from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.assist.clip_labels import ClipLabels
from landmark_studio.assist.refining.machine_labels import MachineLabels, Proposal
from landmark_studio.gui.features.individuals.assigning import Assigner
from landmark_studio.gui.features.individuals.names import name_rects
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.gui.features.timeline.bar import Timeline
from landmark_studio.gui.session.predictor import Predictor
from landmark_studio.labels import Author, Instance

FRAMES = 60
LABELLED = [3, 10, 11, 12, 13]
PROPOSED = range(30, 56)
TOP = {"ann": 10, "bob": 30}


@pytest.fixture
def user(start, tmp_path, monkeypatch):
    monkeypatch.setattr(Predictor, "want", lambda *_: None)  # no model is needed
    monkeypatch.setattr(Predictor, "train", lambda *_: None)
    write_clip(tmp_path / "run.mp4", moving_pattern(FRAMES))
    rows = [
        f"run.mp4,{number},{index},{name},{frame + 9 * index},{y},visible,{track},{frame}\n"
        for frame in LABELLED
        for number, (track, y) in enumerate(TOP.items())
        for index, name in enumerate(["nose", "tail"])
    ]
    table = tmp_path / "video-landmarks.csv"
    table.write_text("image,instance,index,landmark,x,y,state,track,frame\n" + "".join(rows))
    user = start(table)
    proposals = [
        Proposal(
            f"run.mp4#{frame}",
            Instance.of([(frame, y), (frame + 4, y)], authors=Author.PROPOSAL, track=track),
            np.array([0.9, frame / 100]),
        )
        for frame in PROPOSED
        for track, y in TOP.items()
    ]
    user.session.document.machine_labels = MachineLabels.of("model", proposals, 2, 0.1)
    user.session.document.announce_change()
    settled(user)
    return user


def settled(user):
    timeline = user.page.context.get(Timeline)
    user.until(lambda: timeline.clip.is_settled and not user.session.jobs.running)
    user.until(lambda: timeline.clip.is_settled and not user.session.scene.is_loading)
    return timeline


def test_the_timeline_marks_jumps_scrubs_zooms_and_plays(user):
    timeline = settled(user)
    clip, strip, scene = timeline.clip, timeline.strip, user.session.scene
    (first, _) = user.session.workspace.instances("run.mp4#11")
    suspect = Suspect("run.mp4#11", first.key, 0, 1.0, "far", [0], [(11, 10)], [])
    user.page.context.get(ReviewQueue).extend([suspect])
    user.press("Home", "F")
    settled(user)
    assert timeline.isVisible()
    assert timeline.summary.counts == {"labelled": 5, "proposed": 26, "suspect": 1}
    assert clip.confidences[PROPOSED] == pytest.approx(np.array(PROPOSED) / 100)

    keys = [
        key.toString() for each in user.window.commands.actions.values() for key in each.shortcuts()
    ]
    assert len(keys) == len(set(keys))
    stops = []
    for key in ["Alt+D"] * 7 + ["Alt+A"] * 2:
        user.press(key)
        stops.append(clip.frame)
    assert stops == [3, 10, 11, 13, 30, 55, 55, 30, 13]

    def at(frame):
        return np.array([strip.scale.x_of(frame), 30])

    user.canvas.zoom_by(3)
    viewport = user.canvas.viewport
    user.drag(at(20), at(41) - at(20), widget=strip)
    user.until(lambda: scene.image == "run.mp4#41" and not scene.is_loading)
    assert user.canvas.viewport == viewport

    user.press("F")
    plain = user.screen()
    user.press("Shift+O")
    assert (user.screen() != plain).any()

    anchor = QPointF(*at(41))
    nothing = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(
        strip, QWheelEvent(anchor, anchor, QPoint(), QPoint(0, 240), *nothing, False)
    )
    assert strip.scale.span < FRAMES / 2 and at(41)[0] == pytest.approx(anchor.x())

    clip.rate = 500
    user.press("Ctrl+P")
    user.until(lambda: not timeline.player.is_playing)
    assert scene.image == "run.mp4#59" and at(59)[0] < strip.width()


def test_individuals_are_swapped_renamed_and_assigned(user):
    timeline = settled(user)
    scene = user.session.scene

    def at_the_top():
        labels = settled(user).clip.labels
        return labels.tracks[labels.points[:, 0, 1] == 10].tolist()

    def type_name(name):
        dialog = user.dialog(QInputDialog)
        dialog.setTextValue(name)
        dialog.accept()
        settled(user)

    timeline.player.seek(12)
    user.until(lambda: scene.image == "run.mp4#12" and not scene.is_loading)
    user.session.viewer.select((), scene.instances[1].key)
    user.press("A")
    assert scene.instance.track == "bob"
    user.session.viewer.select((), scene.instances[0].key)
    user.press("D")
    settled(user)
    colours = scene.colours
    assert colours["ann"] != colours["bob"]
    user.press("Shift+I")
    user.until(lambda: "once you accept them" in user.notice)
    assert at_the_top() == ["ann"] * 3 + ["bob"] * 28
    assert timeline.summary.counts["proposed"] == 26 and len(user.session.workspace.unsaved) == 2
    user.press("Ctrl+Z")
    assert at_the_top() == ["ann"] * 31 and not user.session.document.can_undo

    user.window.commands.run("rename-individual")
    type_name("<b>Amy")
    assert at_the_top() == ["<b>Amy"] * 31 and scene.colours["<b>Amy"] == colours["ann"]

    user.press("I")
    type_name("bob")
    assert [each.track for each in scene.instances] == ["bob", "<b>Amy"]
    user.press("I")
    type_name("cid")
    assert sorted(timeline.clip.labels.names) == ["<b>Amy", "bob", "cid"]
    assert info(user.session.workspace)["tracks"] == ["<b>Amy", "bob", "cid"]

    timeline.player.seek(40)
    user.until(lambda: scene.image == "run.mp4#40" and not scene.is_loading)
    user.press("Z")
    assert user.canvas.height() / user.canvas.viewport.zoom > 80  # the points are 4 pixels apart
    user.canvas.centre_on(user.points[0], zoom=60)
    for key in "Return", "E":  # each goes on to the other individual, which is out of sight
        before = scene.instance.key
        user.press(key)
        assert scene.instance.key != before and user.canvas.viewport.zoom == 60
        assert user.canvas.rect().contains(*user.on_screen(user.points[0]).astype(int).tolist())


def test_marks_are_also_where_one_individual_has_a_gap():
    ann, bob = (Instance.of([(1, 1)], track=name) for name in TOP)
    by_frame = {frame: (ann,) if frame in (4, 5) else (ann, bob) for frame in range(9)}
    assert ClipLabels.of(by_frame, 1).ends_of_tracks.tolist() == [0, 3, 6, 8]
    assert ClipLabels.of({}, 1).ends_of_tracks.tolist() == []


def test_a_name_lies_neither_on_a_neighbour_nor_off_the_screen():
    upper, lower = np.array([[100, 100], [140, 100]]), np.array([[100, 130], [140, 130]])
    sizes, screen = [QSizeF(50, 20)] * 2, QRectF(0, 0, 300, 300)
    first, second = name_rects([upper, lower], sizes, screen)
    assert first.bottom() < 100 and second.top() > 130
    assert screen.contains(*name_rects([upper - (0, 95)], sizes[:1], screen))


def test_the_tracks_of_sleaps_predictions_are_proofread_and_saved(start, tmp_path, monkeypatch):
    monkeypatch.setattr(Predictor, "want", lambda *_: None)
    video = sio.load_video(str(write_clip(tmp_path / "run.mp4", moving_pattern(4))))
    skeleton = sio.Skeleton(["nose", "tail"])
    tracks = {y: sio.Track(name) for name, y in TOP.items()}

    def predictions():
        return [
            sio.PredictedInstance.from_numpy(
                np.array([[5.0, y], [14, y]]), skeleton, np.ones(2), 1.0, track=track
            )
            for y, track in tracks.items()
        ]

    path = tmp_path / "run.slp"
    sio.Labels([sio.LabeledFrame(video, n, predictions()) for n in range(4)]).save(str(path))
    user = start(path)
    scene = user.session.scene

    def at_the_top():
        labels = settled(user).clip.labels
        return labels.tracks[labels.points[:, 0, 1] == 10].tolist()

    def saved():
        user.press("Ctrl+S")
        user.until(lambda: not user.session.workspace.unsaved and not user.session.jobs.running)
        labels = sio.load_slp(str(path), open_videos=False)
        assert not labels.n_user_instances
        return [frame.instances[0].track.name for frame in labels]

    user.until(lambda: user.session.document.machine_labels)
    settled(user).player.seek(2)
    user.until(lambda: scene.image == "run.mp4#2" and not scene.is_loading)
    user.session.viewer.select((), scene.instances[0].key)
    user.press("Shift+I")
    user.until(lambda: "Swapped ann and bob in 2 images." in user.notice)
    assert scene.instances[0].track == "bob"
    assert at_the_top() == saved() == at_the_top() == ["ann", "ann", "bob", "bob"]

    user.page.context.get(Assigner).assign(scene.image, scene.instances[0].key, "ann")
    assert at_the_top() == saved() == ["ann", "ann", "ann", "bob"]
    user.press("Ctrl+Z", "Ctrl+Z")
    assert at_the_top() == saved() == ["ann"] * 4
