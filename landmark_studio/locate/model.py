"""A trained landmarker: the ways to run it on an image, and to save and load it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import as_file, files
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landmark_studio.labels import Points, Scheme
from landmark_studio.labels.matching import mean_distance, shape_radius
from landmark_studio.locate.backbone.loading import load_backbone
from landmark_studio.locate.backbone.network import FEATURES
from landmark_studio.locate.backbone.solver import GuidedSolver
from landmark_studio.locate.backbone.weights import weights_file
from landmark_studio.locate.basics import model_file
from landmark_studio.locate.basics.arrays import Affine, Doubles
from landmark_studio.locate.basics.geometry import clockwise, runs_anticlockwise
from landmark_studio.locate.basics.handedness import Handedness, is_mirror_image
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.hidden import HiddenRule
from landmark_studio.locate.joint.following import follow, follow_after_search
from landmark_studio.locate.joint.search import JointSolver
from landmark_studio.locate.joint.snapping import snap
from landmark_studio.locate.joint.solver import Solver
from landmark_studio.locate.methods import METHOD_BY_NAME
from landmark_studio.locate.methods.joint import object_is_present
from landmark_studio.locate.mirroring import Attempt, as_seen, best_attempts, better_attempt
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

_COINCIDENT = 0.1  # radii: the mean distance within which two shapes are the same answer


@dataclass(frozen=True, eq=False)
class Model(ModelParts):
    """A trained landmarker. It is immutable, so any number of threads may use it.

    `locate`, `locate_each`, `locate_in` and `refine` share these arguments:

    - `pixels` is the image. Several calls on one image are quicker with a `Picture` of it.
    - `methods` names the methods to run. Without it, only `default_method` runs.
    - `trace` keeps every pass in `Result.passes`.
    - `locator` is a landmarker of your own, which takes MLLL's place under BILBO and TROLL.

    Points are (n, 2) arrays in image coordinates. A landmark that was never labelled is NaN.

    An object of the other hand is located in the mirrored picture, which is then also what a
    `locator` is given. Results are always in the image itself.
    """

    instances: int  # how many it was trained on
    checksums: NDArray[np.uint32]  # of the images that it was trained on
    handedness: Handedness = Handedness.NONE  # says when a run tries the mirrored picture too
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

        def attempts(is_mirrored: bool) -> Iterator[Attempt]:
            seen = picture.mirrored if is_mirrored else picture
            for detection in self.finder.find(seen):
                pose = self.shape.pose_of_box(detection.box)
                run = Run(
                    self,
                    seen,
                    pose,
                    known_points=detection.start,
                    is_tight=is_tight,
                    locator=locator,
                    trace=trace,
                )
                if not self.templates.drops_unsupported or object_is_present(run):
                    yield Attempt(run, is_mirrored)

        results: list[Result] = []
        for attempt in best_attempts(self.handedness, attempts(False), attempts(True)):
            result = attempt.result(chosen)
            if not any(_coincide(result, earlier) for earlier in results):
                results.append(result)
                yield result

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
        Otherwise it is taken for a `Result.box`, and used as it is.
        """
        picture = Picture.of(pixels)
        corners = _checked_points(box, 4, "A box")
        is_mirrored_box = bool(runs_anticlockwise(corners))
        is_reversed = is_mirrored_box and (drawn or self.handedness is Handedness.NONE)
        if is_reversed or np.isnan(self.shape.pose_of_box(corners)).any():
            raise StudioError("The box is empty, or its corners do not run clockwise")
        is_tight = self.finder.has_tight_boxes and not drawn

        def attempt(is_mirrored: bool) -> Attempt:
            seen, seen_box = as_seen(picture, corners, is_mirrored)
            if drawn:
                seen_box = self.finder.adjust_box(seen, clockwise(seen_box))
            pose = self.shape.pose_of_box(seen_box)
            run = Run(self, seen, pose, is_tight=is_tight, locator=locator, trace=trace)
            return Attempt(run, is_mirrored)

        forms = [False, True] if drawn else [is_mirrored_box]
        best = better_attempt(self.handedness, map(attempt, forms))
        return best.result(self._methods_named(methods))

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
        picture = Picture.of(pixels)

        def attempt(is_mirrored: bool) -> Attempt:
            seen, known = as_seen(picture, points, is_mirrored)
            pose = _checked_pose(self.shape.pose_of(known))
            run = Run(self, seen, pose, known_points=known, locator=locator, trace=trace)
            return Attempt(run, is_mirrored)

        best = better_attempt(self.handedness, map(attempt, self._possible_forms(points)))
        return best.result(self._methods_named(methods))

    def follow(
        self, result: Result, known: ArrayLike, pixels: Pixels | Picture | None = None
    ) -> Points:
        """Solve the joint method's shape again, given some points that the user has placed.

        `known` is NaN for the other points. The known ones come back unchanged. With `pixels`, the
        image is searched again from the new shape, which finds points that were out of reach.
        """
        if result.fit is None:
            raise StudioError("Only a result of the joint method can follow known points")
        points = _checked_points(known, len(self.scheme), "The known points")
        learned = self.shape.masked(points)
        may_have_limbs = self.joint.prior.has_limbs or self.instances == 1
        if isinstance(self.joint, GuidedSolver) and may_have_limbs:
            solved = self.joint.follow(result.fit, learned)
        else:
            links = self.shape.mirror_order(self.scheme), self.scheme.contours.values()
            solved = follow(self.joint, result.fit, learned, *links)
            gradient = self._gradients_that_suffice()
            if gradient and pixels is not None and np.isfinite(learned).any():
                picture = Picture.of(pixels)
                is_mirrored = bool(runs_anticlockwise(result.box))
                seen, (start, given) = as_seen(picture, np.array([solved, learned]), is_mirrored)
                found = follow_after_search(gradient, seen, start, given, *links)
                _, solved = as_seen(picture, found, is_mirrored)
        is_known = np.isfinite(points).all(axis=1, keepdims=True)
        return np.where(is_known, points, self.shape.masked(solved))

    def snap(self, pixels: Pixels | Picture, shape: ArrayLike, starts: ArrayLike) -> Points:
        """Return the best-scoring place near each of the `starts`, which may be NaN for some.

        The `shape` says only how large the object is and how it is turned.
        """
        known = self.shape.masked(_checked_points(shape, len(self.scheme), "A shape"))
        given = _checked_points(starts, len(self.scheme), "The starts")
        picture = Picture.of(pixels)
        is_mirrored = self._possible_forms(known)[0]
        seen, both = as_seen(picture, np.array([known, given]), is_mirrored)
        pose = _checked_pose(self.joint.prior.pose_of(both[0]))
        _, snapped = as_seen(picture, snap(self.joint, seen, pose, both[1]), is_mirrored)
        return snapped

    def support(self, pixels: Pixels | Picture, points: ArrayLike) -> Doubles:
        """Measure how much the image at each of the points looks like that landmark.

        The (n,) values are 0 for average background, about 1 for a label in training, and NaN for
        a missing point.
        """
        given = self.shape.masked(_checked_points(points, len(self.scheme), "A shape"))
        picture = Picture.of(pixels)
        forms = self._possible_forms(given)
        by_form = [self.joint.support(*as_seen(picture, given, form)) for form in forms]
        return max(by_form, key=lambda support: float(np.nansum(support)))

    def has_seen(self, pixels: Pixels | Picture) -> bool:
        """Say whether the model was trained on this very image."""
        picture = Picture.of(pixels)
        if picture.checksum in self.checksums:
            return True
        return self.handedness is Handedness.BOTH and picture.mirrored.checksum in self.checksums

    def with_settings(self, settings: Settings) -> Model:
        """Return the same model under other settings, which must need no training."""
        if self.settings.stage_of_change(settings) > Stage.RUN:
            raise StudioError("These settings need the model to be trained again")
        settings.for_landmarks(self.scheme)  # raises if they name a landmark that the model lacks
        return replace(self, settings=settings)

    def _gradients_that_suffice(self) -> JointSolver | None:
        """Return the gradient solver, unless training has found that the network must guide it."""
        if isinstance(self.joint, GuidedSolver):
            return self.joint.gradient if self.joint.blend.joint_share >= 0.5 else None
        return self.joint if isinstance(self.joint, JointSolver) else None

    def _possible_forms(self, points: Points) -> list[bool]:
        """Say for each form that an object with these points may have whether it is mirrored."""
        if self.handedness is Handedness.NONE:
            return [False]
        is_mirrored = is_mirror_image(self.shape.masked(self.shape.mean), points)
        return [False, True] if is_mirrored is None else [is_mirrored]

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
            "handedness": self.handedness.value,
            "features": FEATURES if self.backbone else None,
            "wants_backbone": self.wants_backbone,
        }
        arrays = {f"finder/{name}": array for name, array in self.finder.arrays().items()}
        arrays |= self.shape.arrays("shape")
        arrays |= self.histograms.arrays("histograms")
        arrays["checksums"] = self.checksums
        arrays |= self.joint.arrays()
        arrays |= self.templates.arrays()
        if self.hidden:
            arrays |= self.hidden.arrays("hidden")
        if self.haar:
            arrays |= self.haar.arrays("haar")
        model_file.write(Path(path), header, arrays)

    @classmethod
    def load(cls, path: Path | str, *, backbone: bool = True) -> Model:
        """Read a model from a file. A damaged or foreign file raises `StudioError`.

        So does one that needs pretrained features which are not downloaded, unless `backbone` is
        false. That gives the model's gradient part alone.
        """
        with model_file.reading(Path(path)) as (header, arrays):
            scheme = Scheme.from_json(header["scheme"])
            _check_scheme(scheme)
            count = len(scheme)
            settings = Settings.from_json(header["settings"])
            recipe = recipe_for(settings)
            shape = ShapeModel.from_arrays(arrays, "shape", count)
            gradient = JointSolver.from_arrays(arrays, shape, recipe.features)
            if shape.seen.dtype != bool or np.isnan(shape.pose_of_box(shape.box)).any():
                raise ValueError("its shape model is unusable")
            joint: Solver = gradient
            finder = recipe.load_finder(model_file.arrays_under(arrays, "finder"))
            hidden = None
            features = header.get("features")  # version 2 lacks it
            if features and backbone:
                joint, finder = load_backbone(features, arrays, gradient, finder, shape)
            if "hidden/thresholds" in arrays and (backbone or not features):
                hidden = HiddenRule.from_arrays(arrays, "hidden", count)
            haar = None
            if settings.viola_jones:
                haar = HaarDetectors.from_arrays(arrays, "haar", count)
            return cls(
                scheme=scheme,
                settings=settings,
                finder=finder,
                shape=shape,
                templates=recipe.load_templates(arrays, settings.for_landmarks(scheme)),
                histograms=Histograms.from_arrays(arrays, "histograms", count),
                joint=joint,
                hidden=hidden,
                haar=haar,
                instances=int(header["instances"]),
                checksums=arrays["checksums"].astype(np.uint32),
                handedness=Handedness(header.get("handedness", "none")),
                wants_backbone=bool(header.get("wants_backbone")),
            )


def starter_model(*, backbone: bool = True) -> Model:
    """Return the face model that ships with the program.

    Once the pretrained features are downloaded, it uses them to find turned and hidden faces.
    That takes seconds for an image without a face, which `backbone=False` spares.
    """
    return _starter_model(backbone=backbone and weights_file() is not None)


@cache
def _starter_model(backbone: bool) -> Model:
    with as_file(files("landmark_studio.resources") / "starter.model") as path:
        return Model.load(path, backbone=backbone)


def _checked_pose(pose: Affine) -> Affine:
    if np.isnan(pose).any():
        raise StudioError("Place at least two points, apart, that the model has learned")
    return pose


def _checked_points(given: ArrayLike, count: int, what: str) -> Points:
    points = np.asarray(given, dtype=float)
    if points.shape != (count, 2):
        raise StudioError(f"{what} must be {count} points as x, y, not an array of {points.shape}")
    return points


def _check_scheme(scheme: Scheme) -> None:
    for indices in (
        *scheme.edges,
        *scheme.mirror,
        scheme.ruler or (),
        *scheme.groups.values(),
        *scheme.contours.values(),
    ):
        if not all(type(index) is int and 0 <= index < len(scheme) for index in indices):
            raise ValueError("its scheme refers to landmarks that it lacks")
    if not all(isinstance(text, str) for text in (scheme.title, *scheme.names)):
        raise ValueError("its scheme has names that are not text")


def _coincide(first: Result, second: Result) -> bool:
    """Whether two boxes of the finder have led some method to the very same object."""
    return any(
        mean_distance(points, second.shapes[method]) < _COINCIDENT * shape_radius(points)
        for method, points in first.shapes.items()
    )
