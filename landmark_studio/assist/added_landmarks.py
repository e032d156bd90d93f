"""Proposing the landmarks that were added to a scheme, in instances that have the others."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from landmark_studio.assist.reshaping.bending import evenly_spaced
from landmark_studio.assist.reshaping.curves import has_curve, lengths_along
from landmark_studio.labels import Author, Instance, Instances, Points, State
from landmark_studio.labels.differences import with_points_from
from landmark_studio.labels.matching import match_shapes
from landmark_studio.locate.trace import Result
from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.workspace import Workspace

if TYPE_CHECKING:
    from landmark_studio.locate import Model

EVEN_WITHIN = 0.2  # the longest step along an outline less the shortest, over their mean


def lacking_added(workspace: Workspace, image: str) -> Instances:
    """Return the image's labelled instances that lack a label for an added landmark."""
    added = workspace.added_landmarks
    if added and workspace.has_labels(image):
        with suppress(StudioError):  # the window's image list shows what is broken
            labels = [one.confirmed() for one in workspace.instances(image)]
            return tuple(
                one for one in labels if one.present.any() and not one.present[added].all()
            )
    return ()


def results_for(
    model: Model, pixels: Pixels, results: Sequence[Result], labels: Instances, **locating: Any
) -> list[Result | None]:
    """Return each label's result. Where the model has found none, it starts from the label.

    The model must be one of the set's own scheme.
    """
    found = [result.shapes[model.default_method] for result in results]
    matches = match_shapes([label.points for label in labels], found)
    own: list[Result | None] = []
    for label, match in zip(labels, matches, strict=True):
        try:
            own.append(
                model.refine(pixels, label.points, **locating) if match is None else results[match]
            )
        except StudioError:  # it has too few points to start from
            own.append(None)
    return own


def completed(model: Model, result: Result, known: Points) -> Points:
    """Return the model's shape through the known points, for proposing the others.

    Nothing in an image tells where along an outline a point belongs, so they would drift. If the
    labels space an outline evenly, so does its proposal.
    """
    shape = Instance.of(model.follow(result, known))
    for contour in model.scheme.contours.values():
        own = list(contour)
        is_proposed = np.isnan(known[own]).all() and shape.present[own].all()
        if is_proposed and has_curve(shape.points, contour) and _is_even(model.shape.mean[own]):
            shape = evenly_spaced(shape, contour)
    return shape.points


def _is_even(outline: Points) -> bool:
    steps = np.diff(lengths_along(outline))
    return bool(np.ptp(steps) < EVEN_WITHIN * steps.mean())


def with_proposed(instance: Instance, landmarks: Sequence[int], points: np.ndarray) -> Instance:
    """Fill the instance's gaps among these landmarks with proposals at `points`.

    They are all visible: most labels lack them still, which a model takes for their being hidden.
    """
    guess = Instance.of(points, State.VISIBLE, Author.PROPOSAL)
    is_wanted = np.isin(np.arange(len(instance)), landmarks) & ~instance.present & guess.present
    return with_points_from(instance, is_wanted, guess) if is_wanted.any() else instance
