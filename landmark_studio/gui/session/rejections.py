"""The proposals that the user has removed, so that the window does not offer them again."""

from landmark_studio.labels import Instance, Instances
from landmark_studio.labels.matching import match_shapes
from landmark_studio.workspace import Workspace


class Rejections:
    """They are known by where they lie, since each new model proposes the same object anew."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._removed: dict[str, dict[int, Instance]] = {}  # by image and key

    def add(self, image: str, proposal: Instance) -> None:
        self._removed.setdefault(image, {})[proposal.key] = proposal

    def others(self, image: str, proposals: Instances) -> Instances:
        """The proposals that are for none of the rejected objects."""
        if image not in self._removed:
            return proposals
        restored = {one.key for one in self._workspace.instances(image)}  # by undo
        rejected = [one.points for key, one in self._removed[image].items() if key not in restored]
        matches = match_shapes(rejected, [one.points for one in proposals])
        return tuple(one for number, one in enumerate(proposals) if number not in matches)
