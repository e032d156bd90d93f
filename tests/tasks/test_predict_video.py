"""`predict` on videos."""

import numpy as np
import pytest
from clips import write_clip
from creatures import SCHEME
from small_sets import rows_of
from walkers import walkers, walkers_model

from landmark_studio import predict
from landmark_studio.labels import Edit, Instance
from landmark_studio.locate.tracking import tracker
from landmark_studio.media.video.names import with_frame_ranges
from landmark_studio.support.errors import Cancelled
from landmark_studio.tasks.predict import partial_table
from landmark_studio.workspace import Workspace


def test_each_video_has_its_tracks_and_an_interrupted_run_ends_alike(tmp_path, monkeypatch):
    monkeypatch.setattr(tracker, "STRETCH", 4)
    monkeypatch.setattr(partial_table, "CHECKPOINT_SECONDS", 0)
    frames, truth = walkers(10)
    (tmp_path / "clips").mkdir()
    write_clip(tmp_path / "clips/a.mp4", frames)
    write_clip(tmp_path / "clips/b.mp4", frames[:2])
    with Workspace.open(tmp_path / "clips") as workspace:
        workspace.set_scheme(SCHEME)
        workspace.apply(Edit("Label", {"a.mp4#8": (Instance.of(truth[8, 1], track="=bob, jr"),)}))
    report = predict(tmp_path / "clips", tmp_path / "whole.csv", walkers_model())
    assert (report.images, report.instances) == (12, 24)
    animals = {}
    for row in rows_of(tmp_path / "whole.csv"):
        labels = truth[int(row["frame"]), :, int(row["index"])]
        errors = np.linalg.norm(labels - [float(row["x"]), float(row["y"])], axis=1)
        assert errors.min() < 4
        assert animals.setdefault((row["image"], row["track"]), errors.argmin()) == errors.argmin()
    assert len(animals) == 4
    assert animals["clips/a.mp4", "'=bob, jr"] == 1
    assert {track for video, track in animals if video == "clips/b.mp4"} == {"1", "2"}
    assert not list(tmp_path.glob("*.partial"))

    def interrupt(stage, done, total):
        if stage == "Predicting" and done == 6:
            raise Cancelled

    with pytest.raises(Cancelled):
        predict(tmp_path / "clips", tmp_path / "twice.csv", walkers_model(), progress=interrupt)
    assert predict(tmp_path / "clips", tmp_path / "twice.csv", walkers_model()).resumed == 4
    assert (tmp_path / "twice.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()

    predict(tmp_path / "clips/b.mp4", tmp_path / "stills.csv", walkers_model(), tracking=False)
    rows = rows_of(tmp_path / "stills.csv")
    assert {row["frame"] for row in rows} == {"0", "1"}
    assert "track" not in rows[0]


def test_consecutive_frames_are_named_together():
    images = ["a.png", "r.mp4#3", "r.mp4#4", "r.mp4#5", "s.mp4#6", "s.mp4#8"]
    assert list(with_frame_ranges(images)) == ["a.png", "r.mp4#3 to 5", "s.mp4#6", "s.mp4#8"]
