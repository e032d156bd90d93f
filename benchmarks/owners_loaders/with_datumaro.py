"""Datumaro reads COCO keypoints and CVAT's plain points. It has no reader for CVAT's skeletons."""

from pathlib import Path

import datumaro
import numpy as np


def load(format, folder):
    if format == "cvat":
        dataset = datumaro.Dataset.import_from(str(next(folder.glob("*.xml"))), "cvat")
    else:  # it knows COCO by the names of the files and folders
        for name in ("annotations", "images"):
            (folder / name).mkdir(exist_ok=True)
        next(folder.glob("*.json")).rename(folder / "annotations/person_keypoints_train.json")
        dataset = datumaro.Dataset.import_from(str(folder), "coco_person_keypoints")
    images = {}
    for item in dataset:
        shapes = [each for each in item.annotations if isinstance(each, datumaro.Points)]
        shapes.sort(key=lambda shape: shape.id)
        images[Path(item.id).name] = list(map(points_of, shapes))
    return {"data set": images}


def points_of(shape):
    is_present = [[flag != datumaro.Points.Visibility.absent] for flag in shape.visibility]
    return np.where(is_present, np.reshape(shape.points, (-1, 2)), np.nan)
