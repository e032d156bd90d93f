"""Time each job through command line, Python and window, on a set and on ten times as much.

python benchmarks/features.py [DATA] [--sets bioid,facelab,crowd] [--ways command,python,window]

Larger sets than the data has are filled up with copies. The window needs Linux and xvfb-run.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from responsiveness import ours

import landmark_studio as studio
from landmark_studio.formats import open_source, read_dataset
from landmark_studio.formats.point_table import PointWriter

# The command's arguments, and the same in Python.
JOBS = {
    "info": ("info set", lambda: studio.info("set")),
    "export": ("export set out/points.csv", lambda: studio.export("set", "out/points.csv")),
    "save": ("apply set every.csv", lambda: studio.apply("set", "every.csv")),
    "restore": ("restore set", lambda: studio.restore("set")),
    "crops": ("crops set out/crops", lambda: studio.export_crops("set", "out/crops")),
    "train": ("train set -o out/model", lambda: studio.train("set", "out/model")),
    "predict": (
        "predict set --model out/model -o out/predicted.csv",
        lambda: studio.predict("set", "out/predicted.csv", "out/model"),
    ),
    "audit": ("audit set -o out/suspects.csv", lambda: studio.audit("set", "out/suspects.csv")),
    "evaluate": ("evaluate set", lambda: studio.evaluate("set")),
    "tune": (
        "tune set --sweep bilbo_weight=0.6,0.9,1.7,2.3",
        lambda: studio.tune("set", {"bilbo_weight": [0.6, 0.9, 1.7, 2.3]}),
    ),
}


def copies(original, folder, count):
    source = open_source(original)
    for number, image in enumerate(islice(cycle(source.images), count)):
        for file in source.image_path(image), *source.label_files(image):
            shutil.copyfile(file, folder / f"{number}{file.suffix}")


def crowds(original, folder, count):
    """16-bit TIFFs of 30 faces each, with one point table."""
    dataset = read_dataset(open_source(original))
    random, samples = np.random.default_rng(0), dataset.samples
    with (folder / "landmarks.csv").open("w", newline="") as stream:
        writer = PointWriter(stream, folder, dataset.scheme)
        for path in (folder / f"{number}.tif" for number in range(count)):
            chosen = [samples[i] for i in random.choice(len(samples), 30, replace=False)]
            tiles = [sample.load() for sample in chosen]
            rows = [np.hstack(tiles[first : first + 6]) for first in range(0, 30, 6)]
            cv2.imwrite(path, np.vstack(rows).astype(np.uint16) * 16)
            for number, sample in enumerate(chosen):
                corner = np.multiply(divmod(number, 6), tiles[0].shape)[::-1]
                moved = studio.Instance.of(sample.instances[0].points + corner)
                writer.write_instance(path, number, moved)


SETS = {
    "bioid": (copies, "bioid/train", 90),
    "facelab": (copies, "facelab/london", 30),
    "crowd": (crowds, "bioid/train", 4),
}


def timed(call):
    """Seconds, and the cores that were busy meanwhile."""
    before, start = sum(os.times()[:4]), time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    return seconds, f"{(sum(os.times()[:4]) - before) / seconds:.1f} cores"


def by_command():
    run = partial(subprocess.run, check=True, capture_output=True)
    return {
        name: timed(partial(run, [sys.executable, "-m", "landmark_studio", *line.split()]))
        for name, (line, _) in JOBS.items()
    }


def by_python():
    return {name: timed(call) for name, (_, call) in JOBS.items()}


def by_window():
    figures = ours("jobs", Path("set").absolute())
    print(f"Cancelling took {figures['cancel_ms']} ms", file=sys.stderr)
    return {
        name: (each["s"], f"{each['stall_ms']} ms stall") for name, each in figures["jobs"].items()
    }


WAYS = {"command": by_command, "python": by_python, "window": by_window}


def measure(way, fill, count):
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["LANDMARK_STUDIO_HOME"] = scratch
        Path("set").mkdir()
        fill(Path("set").absolute(), count)
        rows = (f"set/{image},0,0,,100,100,visible" for image in open_source(Path("set")).images)
        Path("every.csv").write_text("\n".join(["image,instance,index,landmark,x,y,state", *rows]))
        return WAYS[way]()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--ways", default=",".join(WAYS))
    given = parser.parse_args()
    print(
        "| Set | Through | Job | Usual, s | Ten times, s | Ratio | At ten times |\n"
        + "|---" * 7
        + "|"
    )
    for name in given.sets.split(","):
        make, part, count = SETS[name]
        fill = partial(make, given.data.absolute() / part)
        for way in given.ways.split(","):
            small, large = (measure(way, fill, size) for size in (count, 10 * count))
            for job, (seconds, remark) in large.items():
                times = f"{small[job][0]:.2f} | {seconds:.2f} | {seconds / small[job][0]:.1f}"
                print(f"| {name} | {way} | {job} | {times} | {remark} |", flush=True)


if __name__ == "__main__":
    main()
