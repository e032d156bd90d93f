"""Follow: the user drags one point of a label, and the model solves its neighbours again."""

import numpy as np
from numpy.typing import NDArray

from landmark_studio.gui.session.viewer import Viewer
from landmark_studio.labels import Author, Instance, Instances, Points, Scheme
from landmark_studio.labels.differences import with_points_from

NEAR = 0.2  # of the shape's extent: within this, a point that is on no contour is a neighbour
FEWEST_NEIGHBOURS = 2
MOST_GAIN = 2  # how much further than the dragged point a label may go, so a touch changes little


class Follower:
    """Works out what follows a drag. It knows which points the user has placed in this window."""

    def __init__(self, viewer: Viewer) -> None:
        self.is_always_on = False  # whether a drag needs no modifier to be followed
        self._scene = viewer.scene
        self._first_seen: dict[str, Instances] = {}  # by image
        viewer.image_changed.connect(self._note_image)
        self._note_image()

    @property
    def can_follow(self) -> bool:
        """Whether the model has solved the current instance's object."""
        result = self._scene.result
        return result is not None and result.fit is not None

    def followed(self, instance: Instance, landmark: int, position: Points) -> Instance:
        """Return the instance with one point at `position`, and its neighbours solved again."""
        scene = self._scene
        moved = instance.placed([landmark], position)
        if scene.prediction is None or scene.pyramid is None:
            return moved
        free = neighbours_of(scene.scheme, instance, landmark) & ~self._just_placed(instance)
        free &= ~instance.proposed
        loose = moved.placed(free, moved.points[free], Author.PROPOSAL)
        solved = scene.prediction.refitted(
            loose, scene.result, loose.proposed, scene.pyramid.picture
        )

        steps = solved.points - moved.points
        lengths = np.linalg.norm(steps, axis=1)
        free &= lengths > 0
        longest = MOST_GAIN * np.linalg.norm(position - instance.points[landmark])
        steps = steps[free] * np.minimum(1, longest / lengths[free])[:, None]
        if scene.can_refit(instance):
            moved = with_points_from(moved, moved.proposed, solved)
        return moved.placed(free, moved.points[free] + steps, Author.ACCEPTED)

    def _note_image(self) -> None:
        self._first_seen.setdefault(self._scene.image, self._scene.instances)

    def _just_placed(self, instance: Instance) -> NDArray[np.bool_]:
        by_user = instance.authors == Author.USER.value
        for before in self._first_seen.get(self._scene.image, ()):
            if before.key == instance.key and len(before) == len(instance):
                return by_user & instance.differs_from(before)
        return by_user


def neighbours_of(scheme: Scheme, instance: Instance, landmark: int) -> NDArray[np.bool_]:
    """Return a mask of the others on a point's contours, or else of those joined to it or near."""
    mask = np.zeros(len(instance), bool)
    for contour in scheme.contours.values():
        if landmark in contour:
            mask[list(contour)] = True
    if not mask.any():
        mask[[end for edge in scheme.edges if landmark in edge for end in edge]] = True
        distances = np.linalg.norm(instance.points - instance.points[landmark], axis=1)
        mask |= distances <= NEAR * np.ptp(instance.points[instance.present], axis=0).max()
        mask[distances.argsort()[: FEWEST_NEIGHBOURS + 1]] = True
    mask[landmark] = False
    return mask & instance.present
