"""A trained landmarker: the ways to run it on an image, and to save and load it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import as_file, files
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landmark_studio.labels import Points, Scheme
from landmark_studio.locate.basics import model_file
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.joint.following import follow
from landmark_studio.locate.joint.search import JointSolver
from landmark_studio.locate.methods import METHOD_BY_NAME
from landmark_studio.locate.methods.joint import object_is_present
from landmark_studio.locate.paper.haar import HaarDetectors
from landmark_studio.locate.paper.pixels import PixelTemplates
from landmark_studio.locate.paper.prior import Histograms
from landmark_studio.locate.paper.subspace import Subspace
from landmark_studio.locate.parts import ModelParts
from landmark_studio.locate.pipeline import Locator, Method, Run
from landmark_studio.locate.recipes import recipe_for
from landmark_studio.locate.settings import Settings, Stage
from landmark_studio.locate.trace import Result
from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import StudioError

type MethodNames = Iterable[str] | None


@dataclass(frozen=True, eq=False)
class Model(ModelParts):
    """A trained landmarker. It is immutable, so any number of threads may use it.

    `locate`, `locate_each`, `locate_in` and `refine` share these arguments:

    - `pixels` is the image. Several calls on one image are quicker with a `Picture` of it.
    - `methods` names the methods to run. Without it, only `default_method` runs.
    - `trace` keeps every pass in `Result.passes`.
    - `locator` is a landmarker of your own, which takes MLLL's place under BILBO and TROLL.

    Points are (n, 2) arrays in image coordinates. A landmark that was never labelled is NaN.
    """

    instances: int  # how many it was trained on
    checksums: NDArray[np.uint32]  # of the images that it was trained on
    skipped: tuple[str, ...] = ()  # why training could not read some images; not saved
    wants_backbone: bool = False  # it fits poorly, and the pretrained features were not at hand

    @property
    def methods(self) -> tuple[str, ...]:
        """The names of the methods that this model can run."""
        return tuple(name for name, method in METHOD_BY_NAME.items() if method.is_available(self))

    @property
    def default_method(self) -> str:
        return self.templates.default_method

    @property
    def subspaces(self) -> tuple[Subspace, ...]:
        """Each landmark's subspace if the model has pixel templates, and otherwise none."""
        return self.templates.subspaces if isinstance(self.templates, PixelTemplates) else ()

    def locate(
        self,
        pixels: Pixels | Picture,
        methods: MethodNames = None,
        *,
        trace: bool = False,
        locator: Locator | None = None,
    ) -> list[Result]:
        """Find every object in the image, and locate its landmarks."""
        return list(self.locate_each(pixels, methods, trace=trace, locator=locator))

    def locate_each(
        self,
        pixels: Pixels | Picture,
        methods: MethodNames = None,
        *,
        trace: bool = False,
        locator: Locator | None = None,
    ) -> Iterator[Result]:
        """Yield the results of `locate` one by one, each before the search for more goes on."""
        picture = Picture.of(pixels)
        chosen = self._methods_named(methods)
        is_tight = self.finder.has_tight_boxes
        for detection in self.finder.find(picture):
            pose = self.shape.pose_of_box(detection.box)
            run = Run(self, picture, pose, is_tight=is_tight, locator=locator, trace=trace)
            if self.templates.drops_unsupported and not object_is_present(run):
                continue
            yield run.result(chosen)

    def locate_in(
        self,
        pixels: Pixels | Picture,
        box: ArrayLike,
        methods: MethodNames = None,
        *,
        trace: bool = False,
        locator: Locator | None = None,
        drawn: bool = True,
    ) -> Result:
        """Locate the landmarks of the object in a box: (4, 2) corners, clockwise from top left.

        If the box was `drawn` by hand, the finder first turns and sizes it onto the object.
        Otherwise it is taken for one of the finder's own, and used as it is.
        """
        picture = Picture.of(pixels)
        corners = _checked_points(box, 4, "A box")
        if np.isnan(self.shape.pose_of_box(corners)).any():
            raise StudioError("The box is empty, or its corners do not run clockwise")
        if drawn:
            corners = self.finder.adjust_box(picture, corners)
        pose = self.shape.pose_of_box(corners)
        is_tight = self.finder.has_tight_boxes and not drawn
        run = Run(self, picture, pose, is_tight=is_tight, locator=locator, trace=trace)
        return run.result(self._methods_named(methods))

    def refine(
        self,
        pixels: Pixels | Picture,
        start: ArrayLike,
        methods: MethodNames = None,
        *,
        trace: bool = False,
        locator: Locator | None = None,
    ) -> Result:
        """Locate the landmarks near `start`: at least two known points, and NaN for the others."""
        points = _checked_points(start, len(self.scheme), "The start")
        pose = self.shape.pose_of(points)
        if np.isnan(pose).any():
            raise StudioError("Place at least two points, apart, that the model has learned")
        run = Run(self, Picture.of(pixels), pose, known_points=points, locator=locator, trace=trace)
        return run.result(self._methods_named(methods))

    def follow(self, result: Result, known: ArrayLike) -> Points:
        """Solve the joint method's shape again, given some points that the user has placed.

        `known` is NaN for the other points. The known ones come back unchanged.
        """
        if result.fit is None:
            raise StudioError("Only a result of the joint method can follow known points")
        points = _checked_points(known, len(self.scheme), "The known points")
        mirror_order = self.shape.mirror_order(self.scheme)
        solved = follow(self.joint, result.fit, self.shape.masked(points), mirror_order)
        is_known = np.isfinite(points).all(axis=1, keepdims=True)
        return np.where(is_known, points, self.shape.masked(solved))

    def support(self, pixels: Pixels | Picture, points: ArrayLike) -> Doubles:
        """Measure how much the image at each of the points looks like that landmark.

        The (n,) values are 0 for average background, about 1 for a label in training, and NaN for
        a missing point.
        """
        given = self.shape.masked(_checked_points(points, len(self.scheme), "A shape"))
        return self.joint.support(Picture.of(pixels), given)

    def has_seen(self, pixels: Pixels | Picture) -> bool:
        """Say whether the model was trained on this very image."""
        return Picture.of(pixels).checksum in self.checksums

    def with_settings(self, settings: Settings) -> Model:
        """Return the same model under other settings, which must need no training."""
        if self.settings.stage_of_change(settings) > Stage.RUN:
            raise StudioError("These settings need the model to be trained again")
        settings.for_landmarks(self.scheme)  # raises if they name a landmark that the model lacks
        return replace(self, settings=settings)

    def _methods_named(self, names: MethodNames) -> list[Method]:
        if names is None:
            return [METHOD_BY_NAME[self.default_method]]
        names = [names] if isinstance(names, str) else list(names)
        available = self.methods
        for name in names:
            if name not in available:
                raise StudioError(f"This model has no method {name!r}; use {', '.join(available)}")
        return [METHOD_BY_NAME[name] for name in names]

    def save(self, path: Path | str) -> None:
        """Write the model to one file."""
        header = {
            "scheme": self.scheme.to_json(),
            "settings": self.settings.to_json(),
            "instances": self.instances,
        }
        arrays = {f"finder/{name}": array for name, array in self.finder.arrays().items()}
        arrays |= self.shape.arrays("shape")
        arrays |= self.histograms.arrays("histograms")
        arrays["checksums"] = self.checksums
        arrays |= self.joint.arrays()
        arrays |= self.templates.arrays()
        if self.haar:
            arrays |= self.haar.arrays("haar")
        model_file.write(Path(path), header, arrays)

    @classmethod
    def load(cls, path: Path | str) -> Model:
        """Read a model from a file. A damaged or foreign file raises `StudioError`."""
        with model_file.reading(Path(path)) as (header, arrays):
            scheme = Scheme.from_json(header["scheme"])
            _check_scheme(scheme)
            count = len(scheme)
            settings = Settings.from_json(header["settings"])
            recipe = recipe_for(settings)
            shape = ShapeModel.from_arrays(arrays, "shape", count)
            joint = JointSolver.from_arrays(arrays, shape, recipe.features)
            if shape.seen.dtype != bool or np.isnan(shape.pose_of_box(shape.box)).any():
                raise ValueError("its shape model is unusable")
            haar = None
            if settings.viola_jones:
                haar = HaarDetectors.from_arrays(arrays, "haar", count)
            return cls(
                scheme=scheme,
                settings=settings,
                finder=recipe.load_finder(model_file.arrays_under(arrays, "finder")),
                shape=shape,
                templates=recipe.load_templates(arrays, settings.for_landmarks(scheme)),
                histograms=Histograms.from_arrays(arrays, "histograms", count),
                joint=joint,
                haar=haar,
                instances=int(header["instances"]),
                checksums=arrays["checksums"].astype(np.uint32),
            )


@cache
def starter_model() -> Model:
    """Return the face model that ships with the program."""
    with as_file(files("landmark_studio.resources") / "starter.model") as path:
        return Model.load(path)


def _checked_points(given: ArrayLike, count: int, what: str) -> Points:
    points = np.asarray(given, dtype=float)
    if points.shape != (count, 2):
        raise StudioError(f"{what} must be {count} points as x, y, not an array of {points.shape}")
    return points


def _check_scheme(scheme: Scheme) -> None:
    for indices in (*scheme.edges, *scheme.mirror, scheme.ruler or (), *scheme.groups.values()):
        if not all(type(index) is int and 0 <= index < len(scheme) for index in indices):
            raise ValueError("its scheme refers to landmarks that it lacks")
    if not all(isinstance(text, str) for text in (scheme.title, *scheme.names)):
        raise ValueError("its scheme has names that are not text")
