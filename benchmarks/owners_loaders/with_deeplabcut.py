"""DeepLabCut creates a training data set, and its PyTorch loader reads that."""

from collections import defaultdict
from pathlib import Path

import deeplabcut
import numpy as np
import pandas as pd
from deeplabcut.pose_estimation_pytorch import DLCLoader


def load(format, project):
    config = str(project / "config.yaml")
    deeplabcut.create_training_dataset(config, Shuffles=[1], userfeedback=False)
    loader = DLCLoader(config, shuffle=1)
    count = len(loader.get_dataset_parameters().bodyparts)

    (merged,) = project.glob("training-datasets/*/*/CollectedData_*.h5")
    table = {}
    for key, row in pd.read_hdf(merged).iterrows():
        instances = row.to_numpy().reshape(-1, count, 2)
        table[Path(key[-1]).stem] = [each for each in instances if not np.isnan(each).all()]

    training_set = defaultdict(list)
    for mode in ("train", "test"):
        data = loader.load_data(mode)
        stems = {image["id"]: Path(image["file_name"]).stem for image in data["images"]}
        for annotation in data["annotations"]:
            triples = np.reshape(annotation["keypoints"], (-1, 3))
            if (triples[:, 2] > 0).any():
                points = np.where(triples[:, 2:] > 0, triples[:, :2], np.nan)
                training_set[stems[annotation["image_id"]]].append(points)
    return {"merged table": table, "training set": training_set}
