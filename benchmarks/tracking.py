"""Measure `predict` on videos: identities, speed against single images, and memory.

python benchmarks/tracking.py [DATA] [--only flies-10,flies-1,treadmill,memory]

It needs the pretrained features, and about 20 minutes of one core.
"""

import argparse
import csv
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from hard_objects import empty_cache
from long_clip import write_looped

import landmark_studio as studio
from landmark_studio.assist.proposing import DOUBTFUL_BELOW
from landmark_studio.labels import Dataset, Instance, Sample, Scheme
from landmark_studio.labels.matching import mean_distance, shape_radius
from landmark_studio.locate import Model, train
from landmark_studio.media.video.clip import open_clip
from landmark_studio.media.video.frame import VideoFrame

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
from clips import write_clip
from walkers import walkers, walkers_model

CLOSE = 0.35  # radii of a fly, about 11 px
TREADMILL_FRAMES = range(700, 994)  # the settings were chosen on earlier ones
HOUR = 90_000  # frames

type Row = tuple[str, str, str]
type Table = dict[int, dict[str, np.ndarray]]  # by frame and track: rows of x, y and confidence


def predicted(clip: Path, model: Model, tracking: bool = True) -> Table:
    out = clip.with_name(f"predicted-{tracking}.csv")
    studio.predict(clip, out, model, tracking=tracking)
    rows = defaultdict(lambda: defaultdict(list))
    with out.open(newline="") as file:
        for row in csv.DictReader(file):
            numbers = [float(row[heading] or "nan") for heading in ("x", "y", "confidence")]
            rows[int(row["frame"])][row.get("track") or row["instance"]].append(numbers)
    return {frame: {name: np.array(each) for name, each in rows[frame].items()} for frame in rows}


def flies(data: Path, folder: Path, labelled: range) -> str:
    """Track the flies with a model of these frames, and describe how that went."""
    import sleap_io

    labels = sleap_io.load_slp(str(data / "video/clip.slp"), open_videos=False)
    truth = labels.numpy().astype(float)
    clip = Path(shutil.copyfile(data / "video/clip.mp4", folder / "clip.mp4"))
    samples = [
        Sample(str(n), VideoFrame(clip, number=n), tuple(map(Instance.of, truth[n])))
        for n in labelled
    ]
    table = predicted(clip, train(Dataset(Scheme.named(labels.skeleton.node_names), samples)))
    return scored(table, truth)


def scored(table: Table, truth: np.ndarray) -> str:
    """A fly is found if its points lie `CLOSE` to its labels, on average."""
    both = switches = false = 0
    last_track: dict[int, str] = {}
    for frame, shapes in enumerate(truth):
        found = table.get(frame, {})
        matched = 0
        for fly, shape in enumerate(shapes):
            errors = {name: mean_distance(each[:, :2], shape) for name, each in found.items()}
            track = min(errors, key=errors.__getitem__, default="")
            if track and errors[track] < CLOSE * shape_radius(shape):
                matched += 1
                switches += last_track.get(fly, track) != track
                last_track[fly] = track
        both += matched == len(shapes)
        false += len(found) - matched
    share = both / len(truth)
    return f"{switches} switches, both in {share:.1%}, {false} poor or false"


def flies_rows(title: str, labelled: range, target: str) -> Callable[[Path, Path], Iterator[Row]]:
    def rows(data: Path, folder: Path) -> Iterator[Row]:
        figures = flies(data, folder, labelled)
        yield f"The two flies, 1,500 frames, from {title}", figures, target

    return rows


def processor_seconds() -> float:
    """Those of the workers count too, once they have ended."""
    return sum(os.times()[:4])


def treadmill_rows(data: Path, folder: Path) -> Iterator[Row]:
    model = studio.train(data / "treadmill", folder / "treadmill.model")
    whole = open_clip(data / "treadmill/videos/test_vid.mp4")
    frames = [whole.pixels(frame) for frame in TREADMILL_FRAMES]
    clip = write_clip(folder / "clip.mp4", frames, "libx264rgb", {"qp": "0"}, layout="rgb24")
    tables, seconds, waits = [], [], []
    for tracking in True, False:
        start, wall_start = processor_seconds(), time.perf_counter()
        tables.append(predicted(clip, model, tracking))
        seconds.append((processor_seconds() - start) / len(frames))
        waits.append(time.perf_counter() - wall_start)
    figures = (
        f"{seconds[0] / seconds[1]:.2f} ({1000 * seconds[0]:.0f} / {1000 * seconds[1]:.0f} ms of "
        f"processor time), {waits[0] / waits[1]:.2f} by the clock"
    )
    yield "Treadmill clip: `predict` for each frame, over that on single images", figures, "0.5"

    nothing = np.full((len(model.scheme), 3), np.nan)
    tracked, single = (
        np.array([next(iter(table.get(n, {}).values()), nothing) for n in range(len(frames))])
        for table in tables
    )
    # A point that only one of the tables has counts as far.
    is_near = np.linalg.norm((tracked - single)[..., :2], axis=2) <= 3
    shares = [is_near[each[..., 2] >= DOUBTFUL_BELOW].mean() for each in (tracked, single)]
    title = "Its confident points within 3 px of those on single images / the reverse"
    yield title, f"{shares[0]:.1%} / {shares[1]:.1%}", "95%"


def resident_megabytes() -> float:
    import psutil

    return psutil.Process().memory_info().rss / 1e6


def memory_rows(data: Path, folder: Path) -> Iterator[Row]:
    """Two drawn animals walk for two seconds of each minute, so that an hour is soon tracked."""
    walk, _ = walkers(25)
    minute = [*walk, *walk[::-1], *walk[:1] * 1450]
    clip = write_clip(folder / "minute.mp4", minute, options={"preset": "ultrafast"})
    clip = write_looped(clip, folder / "hour.mp4", HOUR)
    megabytes = {}

    def measure(stage: str, done: int, total: int) -> None:
        if stage == "Predicting" and done in (HOUR // 60, HOUR // 2, HOUR):
            megabytes[done] = f"{resident_megabytes():.0f}"

    studio.predict(clip, folder / "hour.csv", walkers_model(), progress=measure)
    figures = " / ".join(megabytes.values())
    yield "Memory on a clip of an hour, after 1 / 30 / 60 minutes", f"{figures} MB", "flat"


PARTS = {
    "flies-10": flies_rows("10 labelled ones", range(75, 1500, 150), "no identity switch"),
    "flies-1": flies_rows("one labelled frame", range(1), "both found in 90%"),
    "treadmill": treadmill_rows,
    "memory": memory_rows,
}


def print_rows(data: Path, only: str = ",".join(PARTS)) -> None:
    for name in only.split(","):
        with tempfile.TemporaryDirectory() as folder, empty_cache():
            for row in PARTS[name](data, Path(folder)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", default=",".join(PARTS))
    options = parser.parse_args()
    print("| | Ours | Target |\n|---|---|---|")
    print_rows(options.data, options.only)
