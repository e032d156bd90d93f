"""The images of a DeepLabCut project that an export makes."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from landmark_studio.formats.builtin.dlc.files import DATA_FOLDER
from landmark_studio.formats.patching.pairing import common_folder
from landmark_studio.formats.source import Plan
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import prefix_of
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.support.errors import StudioError


def frame_file_name(frame: VideoFrame) -> str:
    """DeepLabCut pads a frame's number to the digits of its video's last."""
    return f"img{frame.number:0{len(str(frame.video_length - 1))}}.png"


def video_sets(images: Mapping[str, ImageFile]) -> dict[str, dict[str, str]]:
    """Return the project's videos. DeepLabCut reads only the folders that are named after one."""
    videos: dict[str, dict[str, str]] = {}
    for folder, image in sorted({Path(name).parent.name: images[name] for name in images}.items()):
        if isinstance(image, VideoFrame) and image.path.stem == folder:
            width, height = image.size()
            videos[str(image.path)] = {"crop": f"0, {width}, 0, {height}"}
        else:
            videos[f"videos/{folder}.mp4"] = {}
    return videos


def image_names(images: Mapping[Path, ImageFile]) -> list[str]:
    """Name the images' copies, so that each of their folders becomes one video."""
    base = common_folder(path.parent for path in images).parent
    names = []
    for path, image in images.items():
        video = prefix_of(path.parent, base).strip("/").replace("/", "_") or "video"
        if isinstance(image, VideoFrame):
            video = path.parent.name
        names.append(f"{DATA_FOLDER}/{video}/{path.name}")
    if len(set(names)) < len(names):
        raise StudioError(f"{base}: two of its folders would get one name in {DATA_FOLDER}")
    return names


def plan_upright_copies(images: Mapping[Path, ImageFile]) -> Plan:
    """Plan a copy of each image at the path that it is given under.

    DeepLabCut's trainer obeys a photo's EXIF turn, and its labelling window does not. They agree
    only on an image without one, so such a photo is turned upright and encoded again.
    """
    plan = Plan({})
    for copy, image in images.items():
        if image.by_rule(False).ignores_a_turn():
            with suppress(StudioError):  # one that cannot be decoded is copied as it is
                plan.files[copy] = _upright_data(image)
        if copy not in plan.files:
            plan.copies[copy] = image if isinstance(image, VideoFrame) else image.path
    return plan


def _upright_data(image: ImageFile) -> bytes:
    import cv2

    pixels = image.by_rule(True).pixels()
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    suffix = image.path.suffix
    _, data = cv2.imencode(suffix if cv2.haveImageWriter(suffix) else ".png", pixels)
    return data.tobytes()
