"""The data sets on which `features.py` times its jobs, made in any size from the real data.

Each function takes the data's folder, an empty folder and a size, and returns the path to open.
Sets that are larger than the data are filled up with copies.
"""

import json
import shutil
from itertools import cycle, islice

import cv2
import h5py
import numpy as np
from long_clip import FRAMES_A_MINUTE, write_looped
from pages import make_project
from sleap_files import pop_repeated

import landmark_studio as studio
from landmark_studio.formats import open_source, read_dataset
from landmark_studio.formats.point_table import PointWriter

CROWD_ROWS = 5
CROWD_COLUMNS = 6
TO_12_BITS = 16  # the factor from 8-bit values to those of a 12-bit camera
OTHER_ERROR = 2  # pixels by which the second source strays
CLIP_FRAMES = 6 * FRAMES_A_MINUTE  # of each clip in a folder
LABEL_EVERY = 540  # frames: 20 labels in six minutes


def copies(original, data, folder, count):
    """Copy `count` images with their label files, starting again when the original runs out."""
    source = open_source(data / original)
    for number, image in enumerate(islice(cycle(source.images), count)):
        for file in (source.image_path(image), *source.label_files(image)):
            shutil.copyfile(file, folder / f"{number}{file.suffix}")
    write_tables(folder)
    return folder


def crowds(data, folder, count):
    """Write `count` 16-bit TIFFs, each a grid of random faces, and one point table."""
    dataset = read_dataset(open_source(data / "bioid/train"))
    random = np.random.default_rng(0)
    with (folder / "landmarks.csv").open("w", newline="") as stream:
        writer = PointWriter(stream, folder, dataset.scheme)
        for number in range(count):
            chosen = random.choice(len(dataset), CROWD_ROWS * CROWD_COLUMNS, replace=False)
            write_crowd([dataset.samples[i] for i in chosen], folder / f"{number}.tif", writer)
    write_tables(folder)
    return folder


def write_crowd(samples, path, writer):
    tiles = [sample.load() for sample in samples]
    row_starts = range(0, len(tiles), CROWD_COLUMNS)
    rows = [np.hstack(tiles[start : start + CROWD_COLUMNS]) for start in row_starts]
    cv2.imwrite(path, np.vstack(rows).astype(np.uint16) * TO_12_BITS)
    height, width = tiles[0].shape
    for number, sample in enumerate(samples):
        row, column = divmod(number, CROWD_COLUMNS)
        corner = np.array([column * width, row * height])
        writer.write_instance(path, number, studio.Instance.of(sample.instances[0].points + corner))


def write_tables(folder):
    """Write beside a set a table that moves a point in each image, and a second opinion."""
    dataset = read_dataset(open_source(folder))
    rows = [f"{sample.path},0,0,,100,100,visible" for sample in dataset.samples]
    header = "image,instance,index,landmark,x,y,state"
    (folder.parent / "every.csv").write_text("\n".join([header, *rows]))
    random = np.random.default_rng(0)
    with (folder.parent / "other.csv").open("w", newline="") as stream:
        writer = PointWriter(stream, folder.parent, dataset.scheme)
        for sample in dataset.samples:
            for number, instance in enumerate(sample.instances):
                points = random.normal(instance.points, OTHER_ERROR)
                writer.write_instance(sample.path, number, studio.Instance.of(points))


def machine_labels(data, folder, count):
    """Make a DeepLabCut project with predictions for `count` frames."""
    make_project(folder, count)
    return folder


def long_clip(data, folder, frames):
    clip = write_looped(data / "treadmill/videos/test_vid.mp4", folder / "0.mp4", frames)
    label_some_frames(folder, 1, frames)
    return clip


def unlabelled_clips(data, folder, count):
    first = write_looped(data / "treadmill/videos/test_vid.mp4", folder / "0.mp4", CLIP_FRAMES)
    for number in range(1, count):
        (folder / f"{number}.mp4").hardlink_to(first)
    return folder


def clips(data, folder, count):
    unlabelled_clips(data, folder, count)
    label_some_frames(folder, count, LABEL_EVERY + 1)
    return folder


def label_some_frames(folder, clip_count, end):
    rows = (
        f"{clip}.mp4,0,{index},{name},{100 + 50 * index},100,visible,,{frame}\n"
        for clip in range(clip_count)
        for frame in range(0, end, LABEL_EVERY)
        for index, name in enumerate(["nose", "tail"])
    )
    header = "image,instance,index,landmark,x,y,state,track,frame\n"
    (folder / "video-landmarks.csv").write_text(header + "".join(rows))


def flies(data, folder, frames, labelled=None):
    """Make a .slp of the two flies in a clip of this length. By default all frames are labelled."""
    write_looped(data / "video/clip.mp4", folder / "clip.mp4", frames)
    path = folder / "clip.slp"
    shutil.copyfile(data / "video/clip.slp", path)
    count = labelled or frames
    with h5py.File(path, "a") as file:
        length = len(file["frames"])
        copies = 1 + count // length
        for name, rows in pop_repeated(file, copies, frame_idx=length).items():
            file[name] = rows[: count * len(rows) // (copies * length)]
        del file["videos_json"]
        file["videos_json"] = [json.dumps({"backend": {"filename": "clip.mp4"}})]
    return path
