"""Open and read a set in each format, then one ten times as large, and print the ratio of times.

    python benchmarks/format_sizes.py [--images 200] [FORMAT ...]

A ratio near 10 means that the time grows in step with the size. Times are CPU seconds, the least
of three tries.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from landmark_studio import Dataset, Instance, OpenOptions, Sample, Scheme
from landmark_studio.formats import format_names, open_source, plan_export, read_dataset
from landmark_studio.formats.registry import format_named
from landmark_studio.media.images import ImageFile

SIDE = 32  # pixels
POINTS = 12
TRIES = 3


def make_images(folder, count):
    folder.mkdir()
    paths = [folder / f"{number:06}.png" for number in range(count)]
    Image.new("L", (SIDE, SIDE)).save(paths[0])
    for path in paths[1:]:
        shutil.copy(paths[0], path)
    return paths


def write_set(folder, format, images):
    """Export one random instance for each image."""
    rng = np.random.default_rng(0)
    count = format_named(format).point_count or POINTS
    samples = [
        Sample(path.name, ImageFile(path), (Instance.of(rng.uniform(2, SIDE - 2, (count, 2))),))
        for path in images
    ]
    plan, _ = plan_export(Dataset(Scheme.numbered(count), samples), folder, format)
    contents = plan.files | {path: original.read_bytes() for path, original in plan.copies.items()}
    for path, data in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def seconds_for(folder, format):
    """Return the time to open the set, and the time to open it and read all its labels."""
    tries = []
    for _ in range(TRIES):
        start = time.process_time()
        source = open_source(folder, OpenOptions())
        opened = time.process_time()
        read_dataset(source)
        tries.append((opened - start, time.process_time() - start))
        if source.format != format:
            raise SystemExit(f"{format} was recognised as {source.format}")
    return np.min(tries, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("formats", nargs="*", default=format_names())
    parser.add_argument("--images", type=int, default=200, help="in the smaller set")
    arguments = parser.parse_args()
    print(f"{'format':14}{'open':>8}{'x10':>8}{'ratio':>7}{'read all':>10}{'x10':>8}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        images = make_images(Path(scratch, "images"), 10 * arguments.images)
        for format in arguments.formats:
            times = []
            for count in arguments.images, len(images):
                folder = Path(scratch, "set")
                write_set(folder, format, images[:count])
                times.append(seconds_for(folder, format))
                shutil.rmtree(folder)
            (small_open, small_read), (large_open, large_read) = times
            print(
                f"{format:14}{small_open:8.3f}{large_open:8.3f}{large_open / small_open:7.1f}"
                f"{small_read:10.3f}{large_read:8.3f}{large_read / small_read:7.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
