"""What there is to see of one image."""

from dataclasses import dataclass, field

import numpy as np

from landmark_studio.gui.session.display import View
from landmark_studio.gui.session.prediction import Prediction
from landmark_studio.gui.session.pyramid import Picture
from landmark_studio.labels import Instance, Instances, Points, Scheme
from landmark_studio.locate.trace import Result


@dataclass(eq=False)
class Sight:
    """The session is the sight of the current image. The canvas also draws the next one's ahead."""

    scheme: Scheme
    view: View
    image: str = ""
    picture: Picture | None = None  # None while it is decoded, or if that failed
    prediction: Prediction | None = None
    instances: Instances = ()  # with proposals for an image that has no labels
    selected: tuple[int, ...] = ()  # landmarks of `instance`
    key: int | None = None  # of the instance that the user chose
    _found: tuple[Instances, int | None, Instance | None] = field(
        default=((), None, None), init=False
    )

    @property
    def instance(self) -> Instance | None:
        """The one that commands act on."""
        instances, key = self.instances, self.key
        if self._found[0] is not instances or self._found[1] != key:  # it is asked for very often
            chosen = (instance for instance in instances if instance.key == key)
            self._found = instances, key, next(chosen, instances[0] if instances else None)
        return self._found[2]

    @property
    def has_all_results(self) -> bool:
        return self.prediction is not None and not self.prediction.is_preview

    @property
    def result(self) -> Result | None:
        """What the model found for `instance`, or its best find in an image without any."""
        if self.prediction is None or not self.prediction.results:
            return None
        if (instance := self.instance) is None:
            return self.prediction.results[0]
        return self.prediction.matched(self.instances).get(instance.key)

    @property
    def to_place(self) -> int | None:
        """The selected landmark if it is missing: the next click places it."""
        instance = self.instance
        if instance is None or len(self.selected) != 1 or instance.present[self.selected[0]]:
            return None
        return self.selected[0]

    def extent(self) -> Points:
        """The corners of the picture and all points, some of which may lie outside it."""
        size = (self.picture.width, self.picture.height) if self.picture else (1, 1)
        corners = np.array([(0, 0), size]) - 0.5
        return np.vstack([corners, *(instance.points for instance in self.instances)])

    def state(self) -> tuple[object, ...]:
        """Equal for sights that look the same."""
        return self.view, self.picture, self.prediction, self.instances, self.selected, self.key
