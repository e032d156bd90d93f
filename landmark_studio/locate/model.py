"""A trained landmarker."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landmark_studio.labels import Points, Scheme
from landmark_studio.locate.basics import model_file
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.finding.finder import ObjectFinder, load_finder
from landmark_studio.locate.joint.following import follow
from landmark_studio.locate.joint.level import Level
from landmark_studio.locate.joint.search import Joint
from landmark_studio.locate.methods import METHOD_BY_NAME, METHODS
from landmark_studio.locate.paper.haar import HaarDetectors
from landmark_studio.locate.paper.pixels import PixelScorer, load_subspaces
from landmark_studio.locate.paper.prior import Histograms, Prior
from landmark_studio.locate.paper.subspace import Subspace
from landmark_studio.locate.pipeline import Locator, Method, Run, Scorer
from landmark_studio.locate.settings import Settings, Stage
from landmark_studio.locate.trace import Result
from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import StudioError

Methods = Iterable[str] | None


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, so any number of threads may use it.

    In each way to locate, `methods` defaults to the default method alone, and a `locator`
    takes MLLL's place under BILBO and TROLL. A landmark that was never labelled comes out NaN.
    Several calls on one image are quicker with a `Picture` of it in place of its pixels.
    """

    scheme: Scheme
    settings: Settings
    finder: ObjectFinder
    shape: ShapeModel
    histograms: Histograms
    joint: Joint
    instances: int  # how many it was trained on
    checksums: NDArray[np.uint32]  # of the images that it was trained on
    subspaces: tuple[Subspace, ...] = ()  # one for each landmark, with pixel templates
    haar: HaarDetectors | None = None
    skipped: tuple[str, ...] = ()  # why training could not read some images; not saved

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(method for method in METHODS if method != "viola-jones" or self.haar)

    @property
    def default_method(self) -> str:
        return "troll" if self.subspaces else "joint"

    @property
    def levels(self) -> tuple[Level, ...]:
        """From coarse to fine. MLLL uses the second and third."""
        return self.joint.levels

    def __getstate__(self) -> dict[str, Any]:
        return model_file.own_fields(self)

    @cached_property
    def scorers(self) -> Sequence[Scorer]:
        """MLLL's, from coarse to fine."""
        if not self.subspaces:
            return self.levels[1:3]
        return [PixelScorer(self.subspaces, self.settings.for_landmarks(self.scheme), self.shape)]

    @cached_property
    def priors(self) -> dict[bool, Prior]:
        """By whether the frame comes from a box."""
        given = self.histograms, self.shape, self.settings.prior_smoothing
        return {wide: Prior(*given, self.settings.prior_weight, wide) for wide in (False, True)}

    def locate(
        self,
        pixels: Pixels | Picture,
        methods: Methods = None,
        *,
        trace: bool = False,
        locator: Locator | None = None,
    ) -> list[Result]:
        """Every object that the finder sees and whose landmarks bear it out."""
        return list(self.locate_each(pixels, methods, trace=trace, locator=locator))

    def locate_each(
        self,
        pixels: Pixels | Picture,
        methods: Methods = None,
        *,
        trace: bool = False,
        locator: Locator | None = None,
    ) -> Iterator[Result]:
        """As `locate`, but each object comes while the search for more is still to be done."""
        picture, chosen = Picture.of(pixels), self._chosen(methods)
        for found in self.finder.find(picture):
            pose = self.shape.pose_of_box(found.box)
            run = Run(self, picture, pose, None, trace, locator, self._tight_boxes)
            if self.subspaces or self.joint.believes(run.fits):
                yield run.result(chosen)

    def locate_in(
        self,
        pixels: Pixels | Picture,
        box: ArrayLike,
        methods: Methods = None,
        *,
        trace: bool = False,
        locator: Locator | None = None,
        drawn: bool = True,
    ) -> Result:
        """The object in a box: (4, 2) corners, clockwise from the top left.

        The finder first turns and sizes a `drawn` box onto the object; any other is used as it is.
        """
        picture, corners = Picture.of(pixels), _points(box, 4, "A box")
        if np.isnan(self.shape.pose_of_box(corners)).any():
            raise StudioError("The box is empty, or its corners do not run clockwise")
        pose = self.shape.pose_of_box(self.finder.settle(picture, corners) if drawn else corners)
        run = Run(self, picture, pose, None, trace, locator, self._tight_boxes and not drawn)
        return run.result(self._chosen(methods))

    def refine(
        self,
        pixels: Pixels | Picture,
        start: ArrayLike,
        methods: Methods = None,
        *,
        trace: bool = False,
        locator: Locator | None = None,
    ) -> Result:
        """The object near (n, 2) points, which are NaN where unknown."""
        points = _points(start, len(self.scheme), "The start")
        pose = self.shape.pose_of(points)
        if np.isnan(pose).any():
            raise StudioError("Place at least two points, apart, that the model has learned")
        run = Run(self, Picture.of(pixels), pose, points, trace, locator)
        return run.result(self._chosen(methods))

    def follow(self, result: Result, known: ArrayLike) -> Points:
        """The joint shape of `result`, solved again round (n, 2) points, NaN where unknown.

        The known points come back unchanged.
        """
        if result.fit is None:
            raise StudioError("Only a result of the joint method can follow known points")
        points = _points(known, len(self.scheme), "The known points")
        masked, order = self.shape.masked, self.shape.mirror_order(self.scheme)
        solved = masked(follow(self.joint, result.fit, masked(points), order))
        return np.where(np.isfinite(points).all(axis=1, keepdims=True), points, solved)

    def support(self, pixels: Pixels | Picture, points: ArrayLike) -> NDArray[np.float64]:
        """How much the image at each of (n, 2) points looks like that landmark.

        It is 0 for the average background and about 1 for a label in training, and NaN for a
        missing point.
        """
        given = self.shape.masked(_points(points, len(self.scheme), "A shape"))
        return self.joint.support(Picture.of(pixels), given)

    def has_seen(self, pixels: Pixels | Picture) -> bool:
        """Whether it was trained on this very image."""
        return Picture.of(pixels).checksum in self.checksums

    def with_settings(self, settings: Settings) -> Model:
        """The same model under settings that need no training."""
        if self.settings.stage_of_change(settings) > Stage.RUN:
            raise StudioError("These settings need the model to be trained again")
        settings.for_landmarks(self.scheme)
        return replace(self, settings=settings)

    @property
    def _tight_boxes(self) -> bool:
        """A learned template, unlike the face cascade, gives the object's very size and angle."""
        return self.finder.faces is None

    def _chosen(self, methods: Methods) -> list[Method]:
        if methods is None:
            return [METHOD_BY_NAME[self.default_method]]
        chosen = [methods] if isinstance(methods, str) else list(methods)
        for method in chosen:
            if method not in self.methods:
                raise StudioError(
                    f"This model has no method {method!r}; use {', '.join(self.methods)}"
                )
        return [METHOD_BY_NAME[name] for name in chosen]

    def save(self, path: Path | str) -> None:
        header = {
            "scheme": self.scheme.to_json(),
            "settings": self.settings.to_json(),
            "instances": self.instances,
        }
        arrays = {f"finder/{name}": array for name, array in self.finder.arrays().items()}
        arrays |= self.shape.arrays("shape") | self.histograms.arrays("histograms")
        arrays["checksums"] = self.checksums
        arrays |= self.joint.arrays()
        for index, subspace in enumerate(self.subspaces):
            arrays |= subspace.arrays(f"subspace{index}")
        arrays |= self.haar.arrays("haar") if self.haar else {}
        model_file.write(Path(path), header, arrays)

    @classmethod
    def load(cls, path: Path | str) -> Model:
        with model_file.reading(Path(path)) as (header, arrays):
            scheme = _checked(Scheme.from_json(header["scheme"]))
            count = len(scheme)
            shape = ShapeModel.from_arrays(arrays, "shape", count)
            joint = Joint.from_arrays(arrays, count)
            if not all(8 <= level.scale * shape.extent <= 2048 for level in joint.levels):
                raise ValueError("a level's size is out of range")
            if shape.seen.dtype != bool or np.isnan(shape.pose_of_box(shape.box)).any():
                raise ValueError("its shape model is unusable")
            settings = Settings.from_json(header["settings"])
            return cls(
                scheme,
                settings,
                load_finder(model_file.under(arrays, "finder")),
                shape,
                Histograms.from_arrays(arrays, "histograms", count),
                joint,
                int(header["instances"]),
                arrays["checksums"].astype(np.uint32),
                load_subspaces(arrays, settings.for_landmarks(scheme)),
                HaarDetectors.from_arrays(arrays, "haar", count) if settings.viola_jones else None,
            )


@cache
def starter_model() -> Model:
    """The face model that ships with the program."""
    with as_file(files("landmark_studio.resources") / "starter.model") as path:
        return Model.load(path)


def _points(given: ArrayLike, count: int, what: str) -> Points:
    points = np.asarray(given, dtype=float)
    if points.shape != (count, 2):
        raise StudioError(f"{what} must be {count} points as x, y, not an array of {points.shape}")
    return points


def _checked(scheme: Scheme) -> Scheme:
    lists = [*scheme.edges, *scheme.mirror, scheme.ruler or (), *scheme.groups.values()]
    if not all(type(i) is int and 0 <= i < len(scheme) for members in lists for i in members):
        raise ValueError("its scheme refers to landmarks that it lacks")
    if not all(isinstance(text, str) for text in (scheme.title, *scheme.names)):
        raise ValueError("its scheme has names that are not text")
    return scheme
