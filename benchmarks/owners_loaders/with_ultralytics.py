"""Ultralytics checks the YAML file and builds its pose data set."""

from pathlib import Path

import numpy as np
from ultralytics import settings
from ultralytics.data import YOLODataset, utils


def load(format, folder):
    settings.update(sync=False)
    config = utils.check_det_dataset(str(folder / "data.yaml"), autodownload=False)
    dataset = YOLODataset(config["train"], data=config, task="pose", augment=False)
    images = {}
    for index, label in enumerate(dataset.labels):
        _, (height, width), _ = dataset.load_image(index)
        triples = label["keypoints"]
        points = np.where(triples[..., 2:] > 0, triples[..., :2] * (width, height), np.nan)
        images[Path(label["im_file"]).stem] = points
    return {"training set": images}
