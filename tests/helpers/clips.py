"""Small videos of the kinds in which seeking goes wrong."""

from fractions import Fraction

import av
import numpy as np

B_FRAMES = {"g": "12", "bf": "3", "b_strategy": "0", "sc_threshold": "0"}
GREYS = np.arange(256, dtype=np.uint8).repeat(4).reshape(256, 4)  # a palette
# By file name: the codec, its options, and the arguments of `write_clip`.
KINDS = {
    "b-frames.mp4": ("libx264", B_FRAMES, {}),
    "open-gop.mp4": ("libx264", B_FRAMES | {"x264-params": "open-gop=1"}, {}),
    "refresh.mp4": ("libx264", {"g": "12", "x264-params": "intra-refresh=1"}, {}),
    "variable-rate.mp4": ("libx264", B_FRAMES, {"is_uneven": True}),
    "variable-rate.mkv": ("libx264", B_FRAMES, {"is_uneven": True}),
    "late-start.mp4": ("libx264", B_FRAMES, {"start": 70}),
    "trimmed.mp4": ("libx264", B_FRAMES, {"start": -5}),
    "no-first-key.mkv": ("libx264", B_FRAMES, {"dropped": 3}),
    "turned.mov": ("libx264", B_FRAMES, {"rotation": 90}),
    "hevc.mp4": ("libx265", {"x265-params": "keyint=12:log-level=none"}, {}),
    "b-frames.avi": ("libx264", B_FRAMES, {}),
    "mpeg4.avi": ("mpeg4", {"g": "12", "bf": "2"}, {}),
    "mjpeg.avi": ("mjpeg", {}, {"layout": "yuvj420p"}),
    "palette.avi": ("rawvideo", {}, {"layout": "pal8"}),
    "flash.flv": ("libx264", B_FRAMES, {}),
    "camcorder.mts": ("libx264", B_FRAMES, {"start": 70}),
    "mpeg2.mpg": ("mpeg2video", {"g": "12", "bf": "2"}, {}),
    "vp9.webm": ("libvpx-vp9", {"g": "12", "cpu-used": "8"}, {}),
    "bare.h264": ("libx264", B_FRAMES, {}),
}


def moving_pattern(count):
    """Return RGB frames that all differ."""
    ground = np.random.default_rng(0).integers(0, 256, (8, count + 12, 3), np.uint8)
    ground = ground.repeat(6, axis=0).repeat(6, axis=1)
    return [np.ascontiguousarray(ground[:, 3 * n : 3 * n + 64]) for n in range(count)]


def write_clip(
    path,
    frames,
    codec="libx264",
    options=B_FRAMES,
    *,
    start=0,
    is_uneven=False,
    rotation=0,
    dropped=0,
    layout="yuv420p",
):
    """Encode RGB frames. `start` is the first one's time, and `dropped` packets are left out."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=25, options=dict(options))
        context = stream.codec_context
        context.height, context.width = frames[0].shape[:2]
        context.pix_fmt = layout
        if rotation:
            stream.set_display_rotation(rotation)
        steps = np.random.default_rng(1).integers(1, 9 if is_uneven else 2, len(frames))
        packets = []
        for pixels, time in zip(frames, steps.cumsum() - steps[0] + start, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            if layout == "pal8":
                frame = av.VideoFrame.from_ndarray((pixels[..., 0], GREYS), format=layout)
            frame.pts, frame.time_base = int(time), Fraction(1, 25)
            packets += stream.encode(frame)
        container.mux((packets + stream.encode())[dropped:])
    return path


def write_kind(folder, name, count=60):
    codec, options, arguments = KINDS[name]
    return write_clip(folder / name, moving_pattern(count), codec, options, **arguments)


def sequential_decode(path):
    """Yield a video's frames as they are stored, in the plainest way that PyAV offers."""
    with av.open(path) as container:
        for packet in container.demux(video=0):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                continue
            yield from (frame.to_ndarray(format="rgb24") for frame in frames)
