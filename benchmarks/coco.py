"""Open a large COCO file and save one edit, against pycocotools and against load-and-dump.

    python benchmarks/coco.py [--instances 250000]

Each measurement runs in a process of its own. Times are CPU seconds after the imports; memory is
the process's peak.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path


def make_file(path, instances):
    """Write annotations like person_keypoints_train2017's: four to an image, with outlines."""
    rng = random.Random(0)
    images = [
        {"id": key, "file_name": f"{key:012}.jpg", "width": 640, "height": 480, "license": 1}
        for key in range(instances // 4)
    ]
    categories = [{"id": 1, "name": "person", "keypoints": [f"joint{i}" for i in range(17)]}]
    with path.open("w") as file:
        # The annotations are written one by one, since all together would take gigabytes.
        start = json.dumps({"images": images, "categories": categories}).removesuffix("}")
        file.write(start + ', "annotations": [')
        for key in range(instances):
            triples = [(rng.randrange(640), rng.randrange(480), 2) for _ in range(17)]
            annotation = {
                "segmentation": [[rng.randrange(48000) / 100 for _ in range(50)]],
                "num_keypoints": 17,
                "area": rng.randrange(10**8) / 1000,
                "iscrowd": 0,
                "keypoints": [number for triple in triples for number in triple],
                "image_id": rng.randrange(len(images)),
                "bbox": [rng.randrange(48000) / 100 for _ in range(4)],
                "category_id": 1,
                "id": key,
            }
            if key > 0:
                file.write(", ")
            file.write(json.dumps(annotation))
        file.write("]}")


def pycocotools_open(path):
    from pycocotools.coco import COCO

    return lambda: COCO(path)


def load_and_dump(path):
    def run():
        with path.open() as file:
            content = json.load(file)
        with path.with_suffix(".copy").open("w") as file:
            json.dump(content, file)

    return run


def load_and_dumps(path):
    return lambda: path.with_suffix(".copy").write_text(json.dumps(json.loads(path.read_text())))


def studio_open(path):
    from landmark_studio.workspace import Workspace

    return lambda: Workspace.open(path)


def studio_save(path):
    """The whole save: check for outside changes, keep the original, write, sync, read back."""
    from landmark_studio.labels import Edit
    from landmark_studio.workspace import Workspace

    workspace = Workspace.open(path)
    image = next(filter(workspace.source.has_labels, workspace.images))
    first, *others = workspace.instances(image)
    workspace.apply(Edit("Move", {image: (first.placed([0], [[12.25, 34.5]]), *others)}))
    return workspace.save


JOBS = [pycocotools_open, studio_open, load_and_dump, load_and_dumps, studio_save]


def measure(job, path):
    """Print a job's CPU seconds and peak MB. A job prepares, and returns the call to time."""
    with redirect_stdout(sys.stderr):
        run = job(path)
        start = time.process_time()
        result = run()  # noqa: F841 (freeing it is not part of the job)
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    units_per_mb = 2**20 if sys.platform == "darwin" else 2**10
    print(seconds, peak / units_per_mb)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=250_000)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        name, path = arguments.measure
        jobs = {job.__name__: job for job in JOBS}
        measure(jobs[name], Path(path))
        return
    seconds = {}
    memory = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "annotations.json"
        make_file(path, arguments.instances)
        print(f"{arguments.instances} instances, {path.stat().st_size / 1e6:.0f} MB")
        for job in JOBS:
            command = [sys.executable, __file__, "--measure", job.__name__, path]
            output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            seconds[job], memory[job] = map(float, output.split())
            print(f"{job.__name__:18} {seconds[job]:6.2f} s {memory[job]:6.0f} MB")
    for title, ratio, target in [
        ("open / pycocotools, time", seconds[studio_open] / seconds[pycocotools_open], 2),
        ("open / pycocotools, memory", memory[studio_open] / memory[pycocotools_open], 1),
        ("save / json.load and json.dump", seconds[studio_save] / seconds[load_and_dump], 0.1),
        ("save / json.loads and json.dumps", seconds[studio_save] / seconds[load_and_dumps], 0.1),
    ]:
        print(f"{title:33} {ratio:5.3f}  (target {target})")


if __name__ == "__main__":
    main()
