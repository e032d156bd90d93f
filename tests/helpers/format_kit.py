"""Small data sets in any format, and the calls that a save makes."""

import shutil
from pathlib import Path

import cv2
import numpy as np

from landmark_studio.formats import Change, OpenOptions, format_names, open_source, plan_export
from landmark_studio.formats.registry import format_named
from landmark_studio.labels import Dataset, Instance, Sample, Scheme, State
from landmark_studio.media.images import ImageFile
from landmark_studio.support.files import replace_file

WIDTH = 80
HEIGHT = 60
ANIMAL = Scheme("Animal", ("snout", "left ear", "right_ear", "tail"), ((0, 1), (0, 2)))

# The formats in tests/formats/plug_ins, as entry points. The fixture `example_plug_ins` adds them.
EXAMPLE_PLUG_INS = {"xy": "xy_format:Xy", "rows": "rows_format:Rows"}
ALL_FORMATS = [*format_names(), *EXAMPLE_PLUG_INS]


def declared(name):
    """What a format declares that it can hold, before it has seen any file."""
    return format_named(name)(Path(), OpenOptions())


def scheme_for(name):
    count = declared(name).point_count
    return Scheme.numbered(count) if count else ANIMAL


def picture(path, size=(WIDTH, HEIGHT)):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), np.zeros(size[::-1], np.uint8))[1])
    return path


def write(folder, files):
    """Text files as given, and a picture for each name whose content is None."""
    for name, content in files.items():
        if content is None:
            picture(folder / name)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def random_instance(rng, size):
    return Instance.of(rng.uniform(2, HEIGHT - 2, (size, 2)).round(2))


def dataset_in(folder, scheme, counts=(1, 2, 1), seed=0):
    """A data set with an image for each of `counts`, which has so many random instances."""
    rng = np.random.default_rng(seed)
    samples = []
    for number, count in enumerate(counts):
        path = picture(folder / f"{'bé猫'[number % 3]}{number}.png")
        instances = tuple(random_instance(rng, len(scheme)) for _ in range(count))
        samples.append(Sample(path.name, ImageFile(path), instances))
    return Dataset(scheme, samples)


def carry_out(plan):
    """Write the files of a plan, as a save or an export would."""
    for path, data in plan.files.items():
        if data is None:
            path.unlink()
        else:
            replace_file(path, data)
    for path, original in plan.copies.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original, path)


def exported(folder, name):
    """A data set of three images in this format, opened without options, and what went into it."""
    counts = (1, 1, 1) if declared(name).instance_limit == 1 else (1, 2, 1)
    dataset = dataset_in(folder / "originals", scheme_for(name), counts)
    carry_out(plan_export(dataset, folder / "set", name)[0])
    return open_source(folder / "set"), dataset


def save(source, *changes):
    plan = source.plan([source.fit(change)[0] for change in changes])
    carry_out(plan)
    source.refresh()
    return plan


def edit(source, image, change, number=0):
    """The change that passes one of the image's instances through `change`."""
    instances = list(source.read(image))
    instances[number] = change(instances[number])
    return Change(image, tuple(instances))


def move(source, image, index, xy, number=0):
    return edit(source, image, lambda instance: instance.placed([index], [xy]), number)


def mark(source, image, index, state=State.MISSING, number=0):
    return edit(source, image, lambda instance: instance.marked([index], state), number)


def add(source, image, points):
    return Change(image, source.read(image), (Instance.of(points),))


def points(source, image=None, number=0):
    return source.read(image or source.images[0])[number].points.tolist()


def snapshot(folder):
    """The content of every file below a folder, by path."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
