"""Time each command on a data set and on ten times as much, to see that none outgrows its job.

python benchmarks/commands.py [DATA] [--images 300] [--commands info,export]

The sets are copies of BioID's training images and .pts files. A time is that of the whole
process with its workers, in CPU seconds.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from landmark_studio.formats import open_source

COMMANDS = {
    "info": "info set",
    "export": "export set points.csv",
    "apply one point": "apply set one.csv",
    "restore one file": "restore set",
    "apply to every image": "apply set every.csv",
    "restore every file": "restore set",
    "train": "train set -o set.model",
    "predict": "predict set --model set.model -o predicted.csv",
}


def make_set(original: Path, folder: Path, count: int) -> None:
    source, rows = open_source(original), ["image,instance,index,landmark,x,y,state"]
    (folder / "set").mkdir(parents=True)
    for number, image in zip(range(count), cycle(source.images)):
        for file in source.image_path(image), *source.label_files(image):
            shutil.copyfile(file, folder / "set" / f"{number}{file.suffix}")
        rows.append(f"set/{number}{Path(image).suffix},0,0,,100,100,visible")
    (folder / "one.csv").write_text("\n".join(rows[:2]))
    (folder / "every.csv").write_text("\n".join(rows))


def cpu_seconds(command: str, folder: Path) -> float:
    before = os.times()
    arguments = [sys.executable, "-m", "landmark_studio", *command.split()]
    subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--images", type=int, default=300)
    parser.add_argument("--commands", default="info,export,apply,restore,train,predict")
    arguments = parser.parse_args()
    counts = arguments.images, 10 * arguments.images
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LANDMARK_STUDIO_HOME"] = scratch
        folders = [Path(scratch, str(count)) for count in counts]
        for folder, count in zip(folders, counts, strict=True):
            make_set(arguments.data / "bioid" / "train", folder, count)
        print(
            f"| Command | {counts[0]:,} images | {counts[1]:,} images | Ratio |\n|---|---|---|---|"
        )
        for title, command in COMMANDS.items():
            if command.split()[0] in arguments.commands.split(","):
                small, large = (cpu_seconds(command, folder) for folder in folders)
                print(
                    f"| {title} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |", flush=True
                )


if __name__ == "__main__":
    main()
