"""Our own model's proposals for a whole set, with their confidences."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from landmark_studio.assist.added_landmarks import lacking_added
from landmark_studio.assist.bulk_proposals import propose_with_confidences
from landmark_studio.assist.propagation.stored import carried_in, confidences_in
from landmark_studio.assist.refining.machine_labels import Proposal
from landmark_studio.labels import Instances
from landmark_studio.locate import Model
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.boxes import waiting_boxes


def own_proposals(
    address: WorkspaceAddress, model: Model | None, progress: Progress = silent
) -> Iterator[list[Proposal]]:
    """Yield, in batches, the proposals left in the journal and then the model's new ones."""
    with address.open() as workspace:
        carried = {image for image in workspace.touched if carried_in(workspace, image)}
        unknown = np.full(len(workspace.scheme), np.nan)
        left = []
        for image in sorted(workspace.touched):
            # The model runs on all other images, and so replaces what it once proposed there.
            if (
                model is None
                or image in carried
                or (
                    workspace.has_labels(image)
                    and not (waiting_boxes(workspace, image) or lacking_added(workspace, image))
                )
            ):
                known = confidences_in(workspace, image)
                for instance in _unconfirmed(workspace, image):
                    left.append(Proposal(image, instance, known.get(instance.key, unknown)))
    yield left
    if model is not None:
        for batch in propose_with_confidences(address, model, progress):
            yield [
                Proposal(image, instance, confidences[instance.key])
                for image, (instances, confidences) in batch.items()
                if image not in carried
                for instance in instances
                if instance.key in confidences and instance.proposed.any()
            ]


def _unconfirmed(workspace: Workspace, image: str) -> Instances:
    with suppress(StudioError):
        return tuple(each for each in workspace.instances(image) if each.proposed.any())
    return ()
