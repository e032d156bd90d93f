"""pycocotools indexes the annotations, as the trainers that use it do."""

from pathlib import Path

import numpy as np
from pycocotools.coco import COCO


def load(format, folder):
    coco = COCO(next(folder.glob("*.json")))
    images = {}
    for key, image in coco.imgs.items():
        annotations = coco.loadAnns(coco.getAnnIds(key, iscrowd=False))
        triples = [np.reshape(annotation["keypoints"], (-1, 3)) for annotation in annotations]
        points = [np.where(each[:, 2:] > 0, each[:, :2], np.nan) for each in triples]
        images[Path(image["file_name"]).stem] = points
    return {"annotations": images}
