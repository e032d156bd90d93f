import pickle
import socket
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from clips import KINDS, moving_pattern, sequential_decode, write_clip, write_kind

from landmark_studio import StudioError
from landmark_studio.media.video.clip import Clip
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.media.video.length import length_of
from landmark_studio.support.directories import cache_directory


@pytest.mark.parametrize("name", KINDS)
def test_a_frame_is_that_of_a_sequential_decode_however_it_is_reached(tmp_path, name):
    path = write_kind(tmp_path, name)
    expected = [np.rot90(each, name == "turned.mov") for each in sequential_decode(path)]
    assert len({each.tobytes() for each in expected}) == len(expected) > 40
    clip = Clip(path)
    assert (len(clip), clip.size) == (len(expected), expected[0].shape[1::-1])
    assert not clip.is_cut_short
    assert length_of(path) == (len(expected), False)
    jumps = np.random.default_rng(0).integers(len(clip), size=40).tolist()
    for number in *jumps, *reversed(range(len(clip))), *range(0, len(clip), 7):
        assert np.array_equal(clip.pixels(number), expected[number]), number


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_a_sound_clip_is_counted_without_an_index(tmp_path, name):
    path = write_clip(tmp_path / name, moving_pattern(30), options={"g": "12", "bf": "0"})
    indexes = cache_directory() / "videos"
    before = set(indexes.glob("*"))
    assert length_of(path) == (30, False)
    assert set(indexes.glob("*")) == before


@pytest.mark.parametrize("flags", ["faststart", "frag_keyframe", "frag_keyframe+global_sidx"])
def test_a_table_of_packets_is_not_trusted_beyond_what_the_file_has(tmp_path, flags):
    path = tmp_path / "copy.mp4"
    with (
        av.open(write_kind(tmp_path, "open-gop.mp4")) as original,
        av.open(path, "w", options={"movflags": flags, "use_editlist": "0"}) as copy,
    ):
        stream = copy.add_stream_from_template(original.streams.video[0])
        for packet in filter(bytes, original.demux()):
            packet.stream = stream
            copy.mux(packet)
    assert length_of(path) == (60, False)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert length_of(path) == (len(Clip(path)), Clip(path).is_cut_short)
    assert length_of(path).frames < 60


def test_frames_before_the_first_key_frame_are_not_counted(tmp_path):
    path = write_clip(
        tmp_path / "a.avi", moving_pattern(30), options={"g": "12", "bf": "0"}, dropped=3
    )
    assert length_of(path).frames == len(list(sequential_decode(path))) < 27


def test_a_point_of_gradual_refresh_is_no_start_for_a_seek(tmp_path):
    path = write_kind(tmp_path, "refresh.mp4", 300)
    expected = list(sequential_decode(path))
    clip = Clip(path)
    for number in np.random.default_rng(0).integers(300, size=60).tolist():
        assert np.array_equal(clip.pixels(number), expected[number]), number


def test_the_rotation_tag_turns_a_frame_as_opencv_does(tmp_path):
    path = write_kind(tmp_path, "turned.mov")
    _, theirs = cv2.VideoCapture(str(path)).read()
    ours = pickle.loads(pickle.dumps(VideoFrame(path, number=0))).pixels()
    assert np.abs(ours.astype(int) - theirs[..., ::-1]).mean() < 8


def test_a_clip_that_is_cut_short_gives_the_frames_that_it_has(tmp_path):
    path = write_kind(tmp_path, "mjpeg.avi")
    expected = list(sequential_decode(path))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    clip = Clip(path)
    assert np.array_equal(clip.pixels(10), expected[10])
    with pytest.raises(StudioError, match="is cut short after"):
        clip.pixels(59)


def test_an_unreadable_clip_is_named_and_a_replaced_one_is_read_anew(tmp_path):
    path = write_kind(tmp_path, "b-frames.mp4")
    frame = VideoFrame(path, number=30)
    assert frame.pixels().shape == (48, 64, 3)
    write_clip(path, moving_pattern(20))
    with pytest.raises(StudioError, match="has only 20 frames"):
        frame.pixels()
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(StudioError, match=r"b-frames\.mp4: cannot be read as a video"):
        frame.pixels()
    path.unlink()
    with pytest.raises(StudioError, match="video not found"):
        frame.pixels()


def test_neither_a_name_nor_a_playlist_makes_a_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = tmp_path / "list.mp4"
        playlist.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n")
        for path in Path(address), playlist:
            with pytest.raises(StudioError):
                Clip(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
