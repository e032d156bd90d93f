"""Telling whether a set without labels shows faces."""

from types import SimpleNamespace

import pytest
from clips import moving_pattern, write_clip

from landmark_studio.assist.faces import shows_faces


@pytest.mark.parametrize("faces", [[], ["a turned face"]])
def test_the_slow_search_sees_one_frame_only(opened, tmp_path, monkeypatch, faces):
    searches = []

    def starter_model(*, backbone=True):
        def locate_each(pixels, methods):
            searches.append(backbone)
            return iter(faces if backbone else [])

        return SimpleNamespace(locate_each=locate_each)

    monkeypatch.setattr("landmark_studio.locate.starter_model", starter_model, raising=False)
    workspace = opened(write_clip(tmp_path / "run.mp4", moving_pattern(12)))
    assert shows_faces(workspace) == bool(faces)
    assert searches == [False] * 6 + [True]
