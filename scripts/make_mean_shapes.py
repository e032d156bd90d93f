"""Write resources/mean_shapes.json, by which unnamed points are recognised as a face's.

    python scripts/make_mean_shapes.py ../shared/data/facelab

Every shape is read off the mean of the Face Research Lab's faces, whose licence allows that.
"""

import json
import sys
from pathlib import Path

import numpy as np
from facelab_faces import in_scheme, read_faces

OUT = Path(__file__).parents[1] / "resources" / "mean_shapes.json"
SCHEMES = ("bioid-20", "starter-face", "ibug-68", "muct-76", "wflw-98", "facelab-189")


def main() -> None:
    face = read_faces(Path(sys.argv[1])).mean(axis=0)
    lines = []
    for stem in SCHEMES:
        shape = np.round(in_scheme(face, stem), 2)
        lines.append(f'  "{stem}": {json.dumps(shape.tolist())}')
    OUT.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
