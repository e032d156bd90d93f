"""What the pipeline asks of its exchangeable parts: the finder, the features and the scorers.

`recipes` chooses the implementations for a model. The pipeline and the methods know only these
protocols. Every part must be immutable and picklable, since threads and processes share a model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine, Complex, Floats
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.settings import Settings
from landmark_studio.locate.trace import ScoreMap, ScoreStack
from landmark_studio.support.progress import Progress


@dataclass(frozen=True, eq=False)
class Detection:
    """An object that a finder has found."""

    box: Points  # (4, 2): a square, clockwise from the object's top left, perhaps turned
    score: float  # ranks the detections of one image
    start: Points | None = None  # (n, 2): where to look for the landmarks, if the finder knows


class Finder(Protocol):
    """Finds a box round each object in an image, before any landmark is located."""

    @property
    def has_tight_boxes(self) -> bool:
        """Whether its boxes give the object's size and angle to within a few percent."""

    def find(self, picture: Picture) -> Iterator[Detection]:
        """Yield every object in the image, each as soon as it is certain."""

    def adjust_box(self, picture: Picture, box: Points) -> Points:
        """Return the box that `find` would give for the object in a box that the user drew."""

    def arrays(self) -> dict[str, NDArray]:
        """Return what a model file must hold of the finder."""


@dataclass(frozen=True)
class TrainedFinder:
    """A finder, with its boxes round the instances that it was trained on.

    `boxes[i][j]` belongs to instance j of sample i. It is None where the finder missed the
    instance or was not run on it, since training looks at a limited number of instances.
    """

    finder: Finder
    boxes: list[list[Points | None]]


class Features(Protocol):
    """Describes each cell of a grid in an image by a vector of numbers, its channels."""

    @property
    def channels(self) -> int:
        """The length of a cell's vector."""

    @property
    def mirrored_channels(self) -> Sequence[int]:
        """The order that the channels take when the image is mirrored left to right."""

    def extract(self, picture: Picture, to_image: Affine, size: tuple[int, int]) -> Floats:
        """Return (height, width, channels) for the grid of `size` (width, height) cells."""


class Scorer(Protocol):
    """Says how much each place near a landmark's expected position looks like that landmark."""

    def score(self, picture: Picture, pose: Affine, centres: Points) -> list[ScoreMap]:
        """Return one map round each of the (n, 2) `centres`, which are in unit space."""


class Level(Scorer, Protocol):
    """A scorer at one scale, which the joint method can use as a step from coarse to fine."""

    @property
    def separation(self) -> Floats:
        """(n,): each landmark's typical score on its label. On background it is the negative."""

    def scan(self, picture: Picture, pose: Affine, centres: Complex, radius: int) -> ScoreStack:
        """Score `radius` cells either way from the (n,) `centres`, x + iy in unit space."""

    def arrays(self, prefix: str) -> dict[str, NDArray]:
        """Return what a model file must hold of the level, under names that start "prefix/"."""


class Templates(Protocol):
    """What a model has learned of its landmarks' looks for the papers' methods, MLLL to TROLL."""

    default_method: ClassVar[str]
    """The method that a model with these templates runs unless it is asked for others."""

    drops_unsupported: ClassVar[bool]
    """Whether `Model.locate` drops a detection whose landmarks the joint method cannot see."""

    def scorers(
        self, levels: Sequence[Level], shape: ShapeModel, settings: Sequence[Settings]
    ) -> Sequence[Scorer]:
        """Return the scorers from coarse to fine.

        `levels` are the joint method's, and `settings` has an entry for each landmark.
        """

    def rebuilt(self, settings: Sequence[Settings], progress: Progress) -> Templates | None:
        """Return the templates under other settings, or None if that needs the images again."""

    def arrays(self) -> dict[str, NDArray]:
        """Return what a model file must hold of the templates."""
