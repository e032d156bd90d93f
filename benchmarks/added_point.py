"""How well the model proposes a landmark that was added to a set, from a few placed by hand.

    python benchmarks/added_point.py [--wings FOLDER] [--placed 1 3]

In a copy of the wings, each three of the twelve landmarks are removed and added again. They get
their published positions in the first images, and the proposals in all others are compared with
theirs. It also counts the other points that a proposal has moved, which must be none.
"""

import argparse
import os
import shutil
import tempfile
from itertools import batched
from pathlib import Path

import numpy as np

import landmark_studio as studio
from landmark_studio.assist.bulk_proposals import propose_all
from landmark_studio.assist.model_training import learned_model
from landmark_studio.workspace.address import WorkspaceAddress

WINGS = Path(__file__).parents[2] / "shared" / "data" / "wings"
LANDMARKS = 12


def errors_of_proposals(workspace, landmarks, placed):
    """Return the proposals' distances from the published points, and how many others moved."""
    truth = {image: workspace.instances(image)[0].points for image in workspace.images}
    order = workspace.scheme.names
    names = [order[index] for index in landmarks]
    change = studio.SchemeChange.of(workspace.scheme).remove(*names).add(*names).reorder(order)
    workspace.change_scheme(change)
    for image in workspace.images[:placed]:
        instance = workspace.instances(image)[0].placed(landmarks, truth[image][landmarks])
        workspace.apply(studio.Edit("Place", {image: (instance,)}))

    address = WorkspaceAddress.to(workspace)
    errors = []
    moved = 0
    for batch in propose_all(address, learned_model(address)):
        for image, (instance,) in batch.items():
            distances = np.linalg.norm(instance.points - truth[image], axis=1)
            errors += distances[landmarks].tolist()
            moved += np.count_nonzero(np.delete(distances, landmarks))
    return errors, moved


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--wings", type=Path, default=WINGS)
    parser.add_argument("--placed", type=int, nargs="+", default=[1, 3])
    arguments = parser.parse_args()
    for placed in arguments.placed:
        errors = []
        moved = 0
        for landmarks in batched(range(LANDMARKS), 3, strict=True):
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["LANDMARK_STUDIO_HOME"] = scratch  # so that none of this is remembered
                copy = shutil.copytree(arguments.wings, Path(scratch, "wings"))
                for path in [copy, *copy.rglob("*")]:
                    path.chmod(0o755)
                with studio.Workspace.open(next(copy.rglob("*.tps"))) as workspace:
                    own_errors, own_moved = errors_of_proposals(workspace, list(landmarks), placed)
            errors += own_errors
            moved += own_moved
        print(
            f"Placed in {placed}: {len(errors)} proposals, mean {np.mean(errors):.1f} px, "
            f"95% within {np.percentile(errors, 95):.1f} px, {moved} other points moved",
            flush=True,
        )


if __name__ == "__main__":
    main()
