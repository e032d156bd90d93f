"""Time each job through command line, Python and window, on a set and on ten times as much.

python benchmarks/features.py [DATA] [--sets bioid,sleap] [--jobs merge,swap] [--ways window]

Times are CPU seconds, with those of all workers. The window needs Linux and xvfb-run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import feature_sets
from processor_time import cpu_seconds
from responsiveness import ROOT, run_on_screen

import landmark_studio as studio

GROWTH = 10  # how many times larger the large set is
HEADINGS = ["Set", "Through", "Job", "Usual, s", "Ten times, s", "Ratio", "Longest stall, ms"]


def swap_and_save(path):
    with studio.Workspace.open(path) as workspace:
        studio.swap_individuals(workspace, "female", "male", workspace.images[0])
        workspace.save()


class Job(NamedTuple):
    """One job as a Python call on the set's path, and as a command, if it has one."""

    call: Callable[[Path], object]
    command: str = ""  # the set's path comes after its first word


# The window's side of each is in window_jobs.py.
JOBS = {
    "open": Job(studio.info, "info"),
    "open-again": Job(studio.info, "info"),
    "export": Job(partial(studio.export, out="out/points.csv"), "export out/points.csv"),
    "save": Job(lambda path: studio.apply(path, "every.csv"), "apply every.csv"),
    "restore": Job(studio.restore, "restore"),
    "crops": Job(partial(studio.export_crops, out="out/crops"), "crops out/crops"),
    "train": Job(lambda path: studio.train(path, "out/model"), "train -o out/model"),
    "predict": Job(
        lambda path: studio.predict(path, "out/predicted.csv", "out/model"),
        "predict --model out/model -o out/predicted.csv",
    ),
    "audit": Job(partial(studio.audit, out="out/suspects.csv"), "audit -o out/suspects.csv"),
    "evaluate": Job(studio.evaluate, "evaluate"),
    "tune": Job(
        lambda path: studio.tune(path, {"bilbo_weight": [0.6, 0.9, 1.7, 2.3]}),
        "tune --sweep bilbo_weight=0.6,0.9,1.7,2.3",
    ),
    "compare": Job(lambda path: studio.compare(path, "other.csv"), "compare other.csv"),
    "agreement": Job(
        lambda path: studio.agreement(path, ["other.csv"]), "compare other.csv --agreement"
    ),
    "hand-over": Job(
        partial(studio.hand_over, out="away/labels.csv"), "export away/labels.csv --hand-over"
    ),
    "merge": Job(
        lambda path: studio.merge(path, "other.csv", prefer="theirs"),
        "merge other.csv --prefer theirs",
    ),
    "scheme": Job(
        lambda path: studio.change_scheme(path, lambda old: old.add("tip")), "scheme --add tip"
    ),
    "refine": Job(studio.refine, "refine"),
    "pick-frames": Job(partial(studio.extract_frames, out="out/frames"), "frames out/frames"),
    "export-frames": Job(
        partial(studio.export, out="out/project", format="dlc"), "export out/project --format dlc"
    ),
    "swap": Job(swap_and_save),
}


class SetRecipe(NamedTuple):
    """How to make a data set of any size, and which jobs it is for."""

    make: Callable[[Path, Path, int], Path]
    usual_size: int  # in images, frames or clips
    jobs: str  # they run in this order in one folder: predict needs train, and restore needs save


ON_IMAGES = (
    "open export save restore crops train predict audit evaluate tune "
    "compare step agreement hand-over merge scheme"
)
ON_CLIPS = "open open-again step-frame suggest export-frames"
SETS = {
    "bioid": SetRecipe(partial(feature_sets.copies, "bioid/train"), 90, ON_IMAGES),
    "facelab": SetRecipe(partial(feature_sets.copies, "facelab/london"), 30, ON_IMAGES),
    "crowd": SetRecipe(feature_sets.crowds, 4, ON_IMAGES),
    "machine": SetRecipe(feature_sets.machine_labels, 500, "open refine pages"),
    "clip": SetRecipe(feature_sets.long_clip, feature_sets.CLIP_FRAMES, ON_CLIPS),
    "clips": SetRecipe(feature_sets.clips, 10, ON_CLIPS),
    "unlabelled": SetRecipe(feature_sets.unlabelled_clips, 10, "open pick-frames"),
    "sleap": SetRecipe(feature_sets.flies, 1500, "open open-again save-one swap"),
    "short": SetRecipe(feature_sets.flies, 150, "audit"),
    "one-label": SetRecipe(partial(feature_sets.flies, labelled=1), 150, "carry"),
}


def timed(call):
    before = cpu_seconds()
    call()
    return {"cpu_s": cpu_seconds() - before}


def time_commands(path, jobs):
    timings = {}
    for name in jobs:
        if name in JOBS and JOBS[name].command:
            verb, *arguments = JOBS[name].command.split()
            command = [sys.executable, "-m", "landmark_studio", verb, path, *arguments]
            timings[name] = timed(partial(subprocess.run, command, check=True, capture_output=True))
    return timings


def time_python(path, jobs):
    return {name: timed(partial(JOBS[name].call, path)) for name in jobs if name in JOBS}


def time_window(path, jobs):
    return run_on_screen(sys.executable, ROOT / "benchmarks" / "window_jobs.py", path, *jobs)


WAYS = {"command": time_commands, "python": time_python, "window": time_window}


def measure(way, recipe, jobs, data, size):
    """Make a set of this size in a scratch folder, and time these jobs on it."""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["LANDMARK_STUDIO_HOME"] = str(Path(scratch, "home"))
        folder = Path(scratch, "set")
        folder.mkdir()
        return WAYS[way](recipe.make(data, folder, size), jobs)


def figures_of(usual, large):
    """Return the cells of a row. A stall is in the UI thread's CPU time, and then on the clock."""
    stalls = ""
    if "stall_ms" in large:
        stalls = " → ".join("{stall_ms} ({wait_ms})".format(**each) for each in (usual, large))
    before, after = usual["cpu_s"], large["cpu_s"]
    return f"{before:.2f} | {after:.2f} | {after / before:.1f} | {stalls}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    names = partial(str.split, sep=",")
    parser.add_argument("--sets", type=names, default=list(SETS))
    parser.add_argument("--ways", type=names, default=list(WAYS))
    parser.add_argument("--jobs", type=names, help="by default, all that a set is for")
    arguments = parser.parse_args()
    data = arguments.data.absolute()

    print(f"| {' | '.join(HEADINGS)} |")
    print("|---" * len(HEADINGS) + "|")
    for name in arguments.sets:
        recipe = SETS[name]
        jobs = [job for job in recipe.jobs.split() if not arguments.jobs or job in arguments.jobs]
        for way in arguments.ways if jobs else ():
            usual = measure(way, recipe, jobs, data, recipe.usual_size)
            large = measure(way, recipe, jobs, data, GROWTH * recipe.usual_size)
            for job in large:
                figures = figures_of(usual[job], large[job])
                print(f"| {name} | {way} | {job} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
