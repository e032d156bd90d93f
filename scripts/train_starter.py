"""Train the starter face model: python scripts/train_starter.py [FACELAB_FOLDER]

The faces and points are DeBruine and Jones (2017), "Face Research Lab London Set" and "Young
Adult White Faces with Manipulated Versions", under CC BY 4.0.
"""

import sys
from dataclasses import replace
from pathlib import Path

from landmark_studio.formats import open_source, read_dataset
from landmark_studio.labels import Dataset, Instance, builtin_scheme
from landmark_studio.locate import Settings, train

PROJECT = Path(__file__).parents[1]
SETTINGS = Settings(copies=2)


def starter_faces(folder: Path) -> Dataset:
    scheme, names = builtin_scheme("starter-face"), builtin_scheme("facelab-189").names
    kept = [names.index(name) for name in scheme.names]
    samples = [
        replace(sample, instances=tuple(Instance.of(i.points[kept]) for i in sample.instances))
        for part in ("london", "canada")
        for sample in read_dataset(open_source(folder / part)).samples
    ]
    return Dataset(scheme, samples)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else PROJECT.parent / "shared/data/facelab"
    train(starter_faces(folder), SETTINGS).save(PROJECT / "resources/starter.model")
