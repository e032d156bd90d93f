"""Kill a process at random moments of editing and saving, and check that nothing is lost.

python benchmarks/kills.py [--kills 200] [--formats pts,csv] [--seed 0]

This process plays the user, and keeps its own record of what every acknowledged step must
have led to. After each kill it opens the set and compares.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from landmark_studio.formats import FORMATS, plan_export, replace_file
from landmark_studio.labels import Dataset, Edit, Instance, Sample, Scheme
from landmark_studio.workspace import Workspace

IMAGES, POINTS, SLOTS, CELL = 12, 5, 3, 100
ACTIONS = {"edit": 5, "undo": 2, "redo": 1, "save": 2}
SINGLE_INSTANCE = {"dlc"}


def shape_in(slot, rng):
    """Whole pixels, which every format holds, and each instance in a cell of its own."""
    return tuple((slot * CELL + rng.randrange(5, 95), rng.randrange(5, 95)) for _ in range(POINTS))


def shapes_of(instances):
    return sorted(tuple(map(tuple, np.rint(i.points).astype(int).tolist())) for i in instances)


def make_set(folder, format, rng):
    samples = []
    for number in range(IMAGES):
        path = folder / "originals" / f"{number:02}.png"
        replace_file(
            path, cv2.imencode(".png", np.zeros((CELL, SLOTS * CELL), np.uint8))[1].tobytes()
        )
        samples.append(Sample(path.name, None, (Instance.of(shape_in(0, rng)),), path))
    plan, _ = plan_export(Dataset(Scheme.numbered(POINTS), samples), folder / format, format)
    for path, data in (
        plan.files | {to: at.read_bytes() for to, at in plan.copies.items()}
    ).items():
        replace_file(path, data)
    return folder / format


def serve(path, pipe):
    """The process to be killed: it does what it is told, and acknowledges each step."""
    workspace = Workspace.open(path)
    while True:
        pipe.send(None)
        action, images = pipe.recv()
        if action != "edit":
            getattr(workspace, action)()
            continue
        edit = {}
        for image, shapes in images.items():
            keys = {int(one.points[0, 0]) // CELL: one.key for one in workspace.instances(image)}
            edit[image] = tuple(Instance.of(s, key=keys.get(s[0][0] // CELL)) for s in shapes)
        workspace.apply(Edit("Edit", edit))


class User:
    """What the set must hold: every state so far, and which of them is shown."""

    def __init__(self, path, rng, several):
        self.path, self.rng, self.several = path, rng, several
        self.states, self.at = [self.read("edit")], 0
        self.on_disk = self.states[0]
        self.seconds = {}  # how long each action last took

    def read(self, mode):
        with Workspace.open(self.path, mode=mode) as workspace:
            return {image: shapes_of(workspace.instances(image)) for image in workspace.images}

    def next_step(self):
        """An action, its images, and the states and position that it leads to."""
        [action] = self.rng.choices(list(ACTIONS), list(ACTIONS.values()))
        now = self.states[self.at]
        if action == "edit":
            chosen = self.rng.sample(sorted(now), self.rng.randint(1, 6))
            images = {image: self.edited(now[image]) for image in chosen}
            return action, images, [*self.states[: self.at + 1], now | images], self.at + 1
        at = self.at + {"undo": -1, "redo": 1, "save": 0}[action]
        return action, None, self.states, min(max(at, 0), len(self.states) - 1)

    def edited(self, shapes):
        """The first instance moves, and another may come or go."""
        slots = {shape[0][0] // CELL: shape for shape in shapes}
        index, moved = self.rng.randrange(POINTS), list(slots[0])
        while moved[index] == slots[0][index]:
            moved[index] = shape_in(0, self.rng)[0]
        slots[0], other = tuple(moved), self.rng.randrange(1, SLOTS)
        if self.several and self.rng.random() < 0.3 and slots.pop(other, None) is None:
            slots[other] = shape_in(other, self.rng)
        return sorted(slots.values())

    def work_until_killed(self, context):
        """Returns the action that the kill cut short."""
        pipe, far_end = context.Pipe()
        process = context.Process(target=serve, args=(self.path, far_end))
        process.start()
        far_end.close()
        pipe.recv()
        # The kill falls at a random moment of a random step, which half of the time is a save.
        victim, earliest = self.rng.choice(["save", None]), self.rng.randrange(10)
        try:
            for number in itertools.count():
                action, images, states, at = self.next_step()
                started = time.perf_counter()
                pipe.send((action, images))
                if number >= earliest and victim in (action, None):
                    delay, victim = self.rng.uniform(0, self.seconds.get(action, 0.02)), "chosen"
                    threading.Timer(delay, process.kill).start()
                pipe.recv()
                self.seconds[action] = time.perf_counter() - started
                self.states, self.at = states, at
                if action == "save":
                    self.on_disk = states[at]
        except (EOFError, OSError):
            process.join()
        assert process.exitcode != 1, "the process failed before it was killed"
        shown = self.read("edit")
        if shown != self.states[self.at]:
            assert shown == states[at], f"an acknowledged edit was lost in {action}"
            self.states, self.at = states, at
        return action

    def check_files(self, action):
        """Each image is whole, as before or after the save, and a second save finishes it."""
        now, found = self.states[self.at], self.read("fresh")
        if action != "save":
            assert found == self.on_disk, "the files changed without a save"
            return False
        for image, shapes in found.items():
            assert set(shapes) <= {*self.on_disk[image], *now[image]}, f"{image} is damaged"
        with Workspace.open(self.path) as workspace:
            workspace.save()
            assert not workspace.unsaved and not workspace.source.problems()
        was_partial, self.on_disk = found not in (self.on_disk, now), now
        assert self.read("fresh") == now, "the save could not be finished"
        return was_partial


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        p: p.read_bytes()
        for p in files
        if not any(n[0] == "." for n in p.relative_to(folder).parts)
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--formats", default="pts,csv,coco,yolo,dlc")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    formats, rng = arguments.formats.split(","), random.Random(arguments.seed)
    if unknown := set(formats) - set(FORMATS):
        parser.error(f"no such format: {', '.join(unknown)}")
    context = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload(["cv2", "landmark_studio.workspace"])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LANDMARK_STUDIO_HOME"] = str(Path(folder, "home"))
        for format in formats:
            path = make_set(Path(folder), format, rng)
            original, user = contents(path), User(path, rng, format not in SINGLE_INSTANCE)
            cut, partial = Counter(), 0
            for _ in range(arguments.kills // len(formats)):
                cut[action := user.work_until_killed(context)] += 1
                partial += user.check_files(action)
            with Workspace.open(path) as workspace:
                while workspace.can_restore:
                    workspace.restore()
            assert not any(path.rglob("*.tmp")), "a temporary file was left"
            assert contents(path) == original, "the originals could not be restored"
            during = ", ".join(f"{cut[action]} in {action}" for action in ACTIONS)
            print(f"{format}: {cut.total()} kills ({during}), {partial} saves half written")
    print("No acknowledged edit lost, no file damaged, all originals restored.")


if __name__ == "__main__":
    main()
