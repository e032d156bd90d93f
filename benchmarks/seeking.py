"""Time stepping back and jumping in a video against OpenCV, and count frames that come out wrong.

python benchmarks/seeking.py [DATA]
"""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import batched
from pathlib import Path
from zlib import crc32

import cv2
import numpy as np

from landmark_studio.media.video.clip import Clip

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
from clips import KINDS, sequential_decode, write_kind

SEEKS = 1000
TIMED_JUMPS = 200
TURN = 10  # frames
TIMED_STEPS = range(640, 440, -1)  # across a key frame


def mean_ms(readers: list[Callable[[int], object]], frames: Sequence[int]) -> np.ndarray:
    """The readers take turns, so that a change in the machine's speed meets them alike."""
    seconds = np.zeros(len(readers))
    for turn in batched(frames, TURN, strict=True):
        for number, read in enumerate(readers):
            start = time.perf_counter()
            for frame in turn:
                read(frame)
            seconds[number] += time.perf_counter() - start
    return 1000 * seconds / len(frames)


def print_times(path: Path) -> None:
    capture = cv2.VideoCapture(str(path))

    def with_opencv(frame: int) -> np.ndarray:
        capture.set(cv2.CAP_PROP_POS_FRAMES, frame)
        return capture.read()[1]

    clip = Clip(path)
    jumps = np.random.default_rng(0).integers(len(clip), size=TIMED_JUMPS).tolist()
    for title, frames in ("Step back", TIMED_STEPS), ("Jump", jumps):
        ours, theirs = mean_ms([clip.pixels, with_opencv], frames)
        print(f"| {title}, {path.name} | {ours:.1f} ms | {theirs:.1f} ms | {ours / theirs:.2f} |")


def count_wrong(path: Path, turns: int = 0) -> int:
    expected = [crc32(np.rot90(each, turns).copy()) for each in sequential_decode(path)]
    clip = Clip(path)
    frames = np.random.default_rng(0).integers(len(expected), size=SEEKS).tolist()
    return sum(crc32(clip.pixels(frame)) != expected[frame] for frame in frames)


def main(data: Path) -> None:
    real = [data / "video/clip.mp4", data / "treadmill/videos/test_vid.mp4"]
    print("| | Ours | OpenCV | Ratio |\n|---|---|---|---|")
    for path in real:
        print_times(path)
    print(f"\n| Clip | Wrong frames in {SEEKS:,} seeks |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for path in *(write_kind(Path(folder), name, 300) for name in KINDS), *real:
            print(f"| {path.name} | {count_wrong(path, path.name == 'turned.mov')} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
