"""The window's speed and memory as ratios to labelme and X-AnyLabeling, in one run.

    python benchmarks/responsiveness.py --labelme PYTHON --xanylabeling PYTHON

Each PYTHON is the interpreter of a virtual environment that holds that peer. The peers' drivers
and the test folders' maker are in `--peers`. Needs Linux and xvfb-run.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PHOTO = ROOT / "resources" / "demo" / "astronaut.png"

# Title, our folder and mode, the peers' folder, the figure, and the target as a ratio.
ROWS = [
    ("Launch to first image, s", "small", "launch", "small", "launch_to_image_s", 0.6),
    ("Open 100,000 images, s", "n100k", "open", "n100k", "open_s", 0.1),
    ("The same with a label file each, s", "labelled100k", "open", "n100k", "open_s", 0.1),
    ("Next image, small, ms", "small", "launch", "small", "next_ms", 0.33),
    ("Next image, among 100,000, ms", "labelled100k", "open", "small", "next_ms", 0.33),
    ("Next image, 12 MP, ms", "mp12", "launch", "mp12", "next_ms", 0.33),
    ("Next image, 12 MP, key held, ms", "mp12", "launch", "mp12", "next_nopause_ms", 0.5),
    ("Drag frame, small, ms", "small", "launch", "small", "drag_ms", 0.33),
    ("Drag frame, 12 MP, ms", "mp12", "launch", "mp12", "drag_ms", 0.33),
    ("Peak memory, 100,000 images, MB", "n100k", "open", "n100k", "peak_rss_mb", 1.0),
]


def make_folders(peers, data):
    if (data / "labelled100k").exists():
        return
    subprocess.run([sys.executable, peers / "make_data.py", data, PHOTO], check=True)
    (folder := data / "labelled100k").mkdir()
    labels = json.loads((data / "small" / "000000.json").read_text())
    for image in (data / "n100k").iterdir():
        os.link(image, folder / image.name)
        text = json.dumps(labels | {"imagePath": image.name})
        (folder / image.name).with_suffix(".json").write_text(text)


def run(python, script, *arguments):
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"LANDMARK_STUDIO_HOME": home, "PROBE_HOME": home}
        for name in ("PYTHONDONTWRITEBYTECODE", "QT_QPA_PLATFORM"):
            environment.pop(name, None)
        command = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24", python, script, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    if done.returncode:
        sys.exit(f"{script} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def ours(mode, folder):
    shutil.rmtree(folder / ".landmark-studio", ignore_errors=True)
    return run(sys.executable, ROOT / "benchmarks" / "window_probe.py", mode, folder)


def figure(runs, name):
    values = [each[name] for each in runs]
    return statistics.median(v["median"] if isinstance(v, dict) else v for v in values)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labelme", required=True)
    parser.add_argument("--xanylabeling", required=True)
    parser.add_argument("--peers", type=Path, default=ROOT.parent / "shared" / "peers")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "landmark-bench"))
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    make_folders(given.peers, given.data)

    def peer(name):
        script = given.peers / f"{name}_driver.py"
        return lambda folder: run(getattr(given, name), script, folder)

    sides = {name: peer(name) for name in ("labelme", "xanylabeling")}
    for side in (*sides.values(), lambda folder: ours("launch", folder)):
        side(given.data / "small")  # fills the caches of bytecode and files
    theirs, mine = {}, {}
    for repeat in range(given.repeats):
        for folder in ("small", "mp12", "n100k")[: 2 if repeat else 3]:
            for name, side in sides.items():
                theirs.setdefault((name, folder), []).append(side(given.data / folder))
        for folder, mode in dict.fromkeys(row[1:3] for row in ROWS):
            mine.setdefault(folder, []).append(ours(mode, given.data / folder))

    print("| Measure | Landmark Studio | labelme | X-AnyLabeling | Ratio to the best | Target |")
    print("|---|---|---|---|---|---|")
    for title, folder, _, their_folder, name, target in ROWS:
        own = figure(mine[folder], name)
        others = [figure(theirs[side, their_folder], name) for side in sides]
        cells = [f"{value:.3g}" for value in (own, *others)]
        print("|", " | ".join([title, *cells, f"{own / min(others):.2f}", str(target)]), "|")
    print()
    for folder, runs in mine.items():
        names = (
            "overlay_ms",
            "overlay_after_jump_ms",
            "all_after_jump_ms",
            "zoom_ms",
            "rss_after_500_mb",
            "peak_rss_mb",
        )
        print(folder, {name: figure(runs, name) for name in names if name in runs[0]})


if __name__ == "__main__":
    main()
