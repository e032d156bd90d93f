"""Videos as cameras and old programs leave them. DeepLabCut and SLEAP see them as OpenCV does."""

import av
import cv2
import numpy as np
import pytest
from clips import moving_pattern, sequential_decode, write_clip, write_kind

from landmark_studio.media.video.clip import Clip
from landmark_studio.media.video.length import length_of


def opencv_frames(path):
    capture = cv2.VideoCapture(str(path))
    frames = []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame[..., ::-1])
    return frames


def assert_shows(path, expected, tolerance=0):
    clip = Clip(path)
    assert (len(clip), clip.size) == (len(expected), expected[0].shape[1::-1])
    assert length_of(path) == (len(clip), clip.is_cut_short)
    for number in np.random.default_rng(0).permutation(len(clip)).tolist():
        difference = np.abs(clip.pixels(number).astype(int) - expected[number])
        assert difference.mean() <= tolerance, number


def remux(source, path, change):
    """Copy a video's packets, of which `change` takes and returns the bytes."""
    with av.open(source) as original, av.open(path, "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        packets = [packet for packet in original.demux() if packet.size]
        for old, data in zip(packets, change(list(map(bytes, packets))), strict=True):
            new = av.Packet(data)
            new.stream, new.time_base, new.is_keyframe = stream, old.time_base, old.is_keyframe
            new.pts, new.dts = old.pts, old.dts
            copy.mux(new)
    return path


def test_b_frames_that_divx_packs_into_the_packet_before(tmp_path):
    def packed(packets):
        frame_start = b"\0\0\1\xb6"
        result = [packets[0].replace(frame_start, b"\0\0\1\xb2DivX503b1393p" + frame_start)]
        for at in range(1, len(packets), 3):
            reference, first, second = packets[at : at + 3]
            result += [reference + first, second, bytes(6)]  # the last holds a place
        return result

    plain = write_kind(tmp_path, "mpeg4.avi", 61)
    path = remux(plain, tmp_path / "divx.avi", packed)
    assert_shows(path, list(sequential_decode(plain)))


def test_a_recording_that_changes_size_keeps_that_of_its_first_frame(tmp_path):
    frames = moving_pattern(12)
    large = [frame.repeat(2, axis=0).repeat(2, axis=1) for frame in frames]
    parts = write_clip(tmp_path / "a.mts", frames), write_clip(tmp_path / "b.mts", large)
    path = tmp_path / "joined.mts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    assert_shows(path, opencv_frames(path), tolerance=12)


def test_a_rotation_tag_in_one_frame_turns_nothing(tmp_path):
    quarter_turn = b"\0\0\1\x06\x2f\x03\x08\x00\x14\x80"  # H.264's display orientation
    path = remux(
        write_kind(tmp_path, "camcorder.mts", 12),
        tmp_path / "tagged.mts",
        lambda packets: [
            packets[0].replace(b"\0\0\1\x65", quarter_turn + b"\0\0\1\x65", 1),
            *packets[1:],
        ],
    )
    with av.open(path) as container:
        assert next(container.decode(video=0)).rotation == 90
    assert_shows(path, opencv_frames(path), tolerance=1)


def test_cover_art_is_passed_over(tmp_path):
    def box(name, content):
        return (len(content) + 8).to_bytes(4) + name + content

    path = write_kind(tmp_path, "b-frames.mp4", 12)
    expected = opencv_frames(path)
    picture = cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1].tobytes()
    cover = box(b"covr", box(b"data", (14).to_bytes(4) + bytes(4) + picture))
    media, _, tables = path.read_bytes().rpartition(b"moov")
    path.write_bytes(media[:-4] + box(b"moov", box(b"udta", box(b"ilst", cover)) + tables))
    with av.open(path) as container:
        assert len(container.streams.video) == 2
    assert_shows(path, expected, tolerance=1)


@pytest.mark.parametrize("name", ["palette.avi", "mjpeg.avi", "b-frames.avi"])
def test_a_recording_that_breaks_off_within_a_frame_has_the_whole_ones(tmp_path, name):
    path = write_kind(tmp_path, name, 30)
    expected = list(sequential_decode(path))
    with av.open(path) as container:
        key = [packet for packet in container.demux() if packet.is_keyframe][2]
        count = key.dts
        end = key.pos + key.size // 2
    path.write_bytes(path.read_bytes()[:end])
    assert Clip(path).is_cut_short
    assert_shows(path, expected[:count])


def test_a_recording_that_ends_in_blank_space(tmp_path):
    path = write_kind(tmp_path, "camcorder.mts", 12)
    expected = list(sequential_decode(path))
    path.write_bytes(path.read_bytes() + bytes(200_000))
    assert_shows(path, expected)
