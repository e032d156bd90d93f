"""DeepLabCut's ResNet-50 as a peer: its time for a frame, and its landmarks from our labels.

`python` is the interpreter of an environment that has DeepLabCut 3, such as the one that owners.py
installs. It runs deeplabcut_worker.py.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
from PIL import Image

from landmark_studio.labels import Dataset
from landmark_studio.support.model_hub import LONGEST_TIMEOUT

WORKER = Path(__file__).with_name("deeplabcut_worker.py")
SETTINGS = {
    "PYTHONPATH": "",  # ours is for another version of Python
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_ETAG_TIMEOUT": str(min(HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)),
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "WANDB_MODE": "disabled",
    "MPLBACKEND": "agg",
}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def frame_seconds(python: Path, frames: list[Path], names: Sequence[str]) -> float:
    """Return the median CPU seconds from an image file to its landmarks, on one thread.

    The model is the default one, untrained, so nothing is downloaded. Start-up is left out.
    """
    settings = ONE_THREAD | {"HF_HUB_OFFLINE": "1"}
    files = [str(frame.absolute()) for frame in frames]
    with tempfile.TemporaryDirectory() as scratch:
        seconds = run(python, "time", Path(scratch), settings, names=list(names), frames=files)
    return float(np.median(seconds))


def predictions(
    python: Path, training: Dataset, test: Dataset, folder: Path, epochs: int = 200
) -> np.ndarray:
    """Return the (len(test), n, 2) landmarks from a model trained on `training`.

    Each training set and number of epochs gets a folder below `folder`, with the snapshots and the
    predictions, so it is trained only once. Training downloads ImageNet weights from Hugging Face.
    No point is left out for low confidence.
    """
    if any(len(sample.instances) != 1 for sample in training.samples):
        raise ValueError("This peer needs exactly one instance in each training image.")
    names = list(training.scheme.names)
    labels = [sample.instances[0].points.tolist() for sample in training.samples]
    key = digest(training, names, labels)
    home = folder.absolute() / f"{len(training)}-labels-{epochs}-epochs-{key}"
    stored = home / f"predictions-{digest(test)}.npy"
    if not stored.exists():
        points = run(
            python,
            "predict",
            home,
            {},
            names=names,
            epochs=epochs,
            training=write_images(training, home / "training"),
            labels=labels,
            test=write_images(test, home / "test"),
        )
        # DeepLabCut keeps the frame of the labels that it is given, so there is no origin to undo.
        np.save(stored, np.array(points))
    return np.load(stored)


def digest(dataset, *details):
    """Return a key from the pixels, which stays the same when the data set is moved."""
    hashed = hashlib.sha256(json.dumps(details).encode())
    for sample in dataset.samples:
        hashed.update(sample.load().tobytes())
    return hashed.hexdigest()[:12]


def write_images(dataset, folder):
    """Write the pixels as we decode them, so that both programs see the same image."""
    folder.mkdir(parents=True, exist_ok=True)
    files = [str(folder / f"{number}.png") for number in range(len(dataset))]
    for sample, file in zip(dataset.samples, files, strict=True):
        Image.fromarray(sample.load()).save(file)
    return files


def run(python, task, folder, settings, **arguments):
    (folder / "arguments.json").write_text(json.dumps(arguments))
    environment = os.environ | SETTINGS | settings
    # Its progress goes to stderr, to keep it out of the caller's table.
    subprocess.run([python, WORKER, task, folder], env=environment, stdout=sys.stderr, check=True)
    return json.loads((folder / "result.json").read_text())
