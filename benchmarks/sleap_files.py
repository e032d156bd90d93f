"""Time opening a .slp file of 100,000 instances to its first frame, against sleap-io's load.

python benchmarks/sleap_files.py [DATA]

The file is the two flies' labels, repeated for further copies of their clip.
"""

import json
import math
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import sleap_io

from landmark_studio import Edit, Workspace

INSTANCES = 100_000


def make_project(data: Path, folder: Path) -> Path:
    path = folder / "flies.slp"
    shutil.copyfile(data / "video/clip.slp", path)
    with h5py.File(path, "a") as file:
        copies = math.ceil(INSTANCES / len(file["instances"]))
        file.update(pop_repeated(file, copies, video=1))
        names = [f"clip{number}.mp4" for number in range(copies)]
        del file["videos_json"]
        file["videos_json"] = [json.dumps({"backend": {"filename": name}}) for name in names]
    for name in names:
        shutil.copyfile(data / "video/clip.mp4", folder / name)
    return path


def pop_repeated(file: h5py.File, copies: int, **frame_steps: int) -> dict[str, np.ndarray]:
    """Take the tables of labels out of a .slp file, and return them repeated, by name."""
    frames, instances, points = (file.pop(name)[()] for name in ("frames", "instances", "points"))
    return {
        "frames": repeated(
            frames,
            copies,
            frame_id=len(frames),
            instance_id_start=len(instances),
            instance_id_end=len(instances),
            **frame_steps,
        ),
        "instances": repeated(
            instances,
            copies,
            frame_id=len(frames),
            instance_id=len(instances),
            point_id_start=len(points),
            point_id_end=len(points),
        ),
        "points": repeated(points, copies),
    }


def repeated(table: np.ndarray, copies: int, **steps: int) -> np.ndarray:
    """Repeat a table, with these columns higher by so much in each further copy."""
    result = np.tile(table, copies)
    for column, step in steps.items():
        result[column] += (step * np.arange(copies).repeat(len(table))).astype(table.dtype[column])
    return result


def seconds_to_first_frame(path: Path) -> float:
    start = time.process_time()
    with Workspace.open(path) as workspace:
        workspace.sample(workspace.images[0]).load()
        return time.process_time() - start


def print_rows(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LANDMARK_STUDIO_HOME"] = str(Path(folder, "home"))  # no clip has an index yet
        path = make_project(data, Path(folder))
        ours, again = seconds_to_first_frame(path), seconds_to_first_frame(path)
        with Workspace.open(path) as workspace:
            sample = workspace.sample(workspace.images[0])
            workspace.apply(Edit("Remove", {sample.image: sample.instances[1:]}))
            start = time.process_time()
            workspace.save()
            saving = time.process_time() - start
        start = time.process_time()
        labels = sleap_io.load_slp(str(path))
        theirs = time.process_time() - start
        start = time.process_time()
        labels.save(str(path))
        their_saving = time.process_time() - start
    for title, own, other in (
        ("Open a `.slp` of 100,000 instances to its first frame", ours, theirs),
        ("The same again", again, theirs),
        ("Save an edit to it", saving, their_saving),
    ):
        print(f"| {title} | {own:.2f} s | {other:.2f} s | {own / other:.2f} |")


if __name__ == "__main__":
    print("| CPU time | Ours | sleap-io | Ratio |\n|---|---|---|---|")
    print_rows(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
