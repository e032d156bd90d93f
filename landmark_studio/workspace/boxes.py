"""The boxes in a data set's label files that wait for their points."""

from contextlib import suppress

from landmark_studio.labels.boxes import Box
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.workspace import Workspace


def waiting_boxes(workspace: Workspace, image: str) -> dict[int, Box]:
    """Return the box of each instance that its label file has without points, by its key.

    An image whose labels cannot be read has none.
    """
    with suppress(StudioError):
        saved = workspace.saved_instances(image)
        keys = {place: one.key for place, one in enumerate(saved) if not one.present.any()}
        if keys:
            kept = {instance.key for instance in workspace.instances(image)}
            boxes = workspace.source.waiting_boxes(image)
            return {keys[place]: box for place, box in boxes.items() if keys.get(place) in kept}
    return {}
