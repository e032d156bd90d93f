"""Time or train DeepLabCut's ResNet-50, in its own environment. `deeplabcut_peer.py` calls this.

    python deeplabcut_worker.py time|predict FOLDER

It reads the task's arguments from FOLDER/arguments.json, and writes FOLDER/result.json.
"""

import json
import logging
import sys
import time
from pathlib import Path

import cv2
import deeplabcut.pose_estimation_pytorch as dlc
import numpy as np
import torch
from deeplabcut.pose_estimation_pytorch.config import PoseConfig
from PIL import Image

WARM_UP_FRAMES = 3


def default_config(folder, names):
    project = {"project_path": folder, "bodyparts": names, "multianimalproject": False}
    path = folder / "pytorch_config.yaml"
    return PoseConfig.build(project, path, net_type="resnet_50", top_down=False)


def time_frames(folder, names, frames):
    """Return the CPU seconds of each frame."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        print("This PyTorch runs without oneDNN, which may slow DeepLabCut down.")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    runner = dlc.get_pose_inference_runner(default_config(folder, names), None, device="cpu")
    runner.inference(frames[:1] * WARM_UP_FRAMES)
    seconds = []
    for frame in frames:
        start = time.process_time()
        runner.inference([frame])
        seconds.append(time.process_time() - start)
    return seconds


def write_coco(folder, names, files, labels):
    """Write the labels as COCO, since a DeepLabCut project would hold some of them out."""
    images, annotations = [], []
    for number, (file, points) in enumerate(zip(files, np.array(labels), strict=True), 1):
        with Image.open(file) as image:
            width, height = image.size
        # As in a project, a point outside the image counts as unlabelled.
        inside = ((points > 0) & (points < (width, height))).all(axis=1)
        triples = np.zeros((len(names), 3))
        triples[inside, :2] = points[inside]
        triples[inside, 2] = 2
        images.append({"id": number, "file_name": file, "width": width, "height": height})
        annotations.append(
            {
                "id": number,
                "image_id": number,
                "category_id": 1,
                "keypoints": triples.ravel().tolist(),
                "num_keypoints": int(inside.sum()),
                "bbox": [0, 0, width, height],  # required, but a bottom-up model learns no boxes
                "area": width * height,
                "iscrowd": 0,
            }
        )
    categories = [{"id": 1, "name": "animal", "keypoints": names}]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "annotations").mkdir(exist_ok=True)
    (folder / "annotations" / "train.json").write_text(json.dumps(coco))


def train(folder, config):
    config.to_yaml(config.metadata.pose_config_path, overwrite=True)
    # The loader insists on a validation set, though it is never used.
    loader = dlc.COCOLoader(folder, config, test_json_filename="train.json")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", force=True)
    dlc.fix_seeds(config.train_settings.seed)
    dlc.train(loader, config, dlc.Task.BOTTOM_UP, device="auto")


def predict(folder, names, epochs, training, labels, test):
    """Return the landmarks of each test image, after training unless that has been done."""
    config = default_config(folder, names)
    # The default group-norm weights are not on every mirror of the hub. Batch norm is frozen, as
    # DeepLabCut advises for the small batches of a CPU.
    config.set_nested("model.backbone.model_name", "resnet50.a1_in1k")
    config.set_nested("model.backbone.freeze_bn_stats", True)
    config.train_settings.epochs = epochs
    # The last snapshot is used, since choosing the best would take further labels.
    config.runner.eval_interval = epochs + 1
    snapshot = folder / f"snapshot-{epochs:03}.pt"
    if not snapshot.exists():
        write_coco(folder, names, training, labels)
        train(folder, config)
    runner = dlc.get_pose_inference_runner(config, snapshot)
    return [found["bodyparts"][0, :, :2].tolist() for found in runner.inference(test)]


def main():
    task = {"time": time_frames, "predict": predict}[sys.argv[1]]
    folder = Path(sys.argv[2])
    torch.set_flush_denormal(True)  # so that the time does not depend on the weights
    result = task(folder, **json.loads((folder / "arguments.json").read_text()))
    (folder / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
