"""Solving the joint method's shape again when the user has placed some of its points."""

from collections.abc import Iterable, Sequence

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Doubles, Indices
from landmark_studio.locate.basics.geometry import fit_mirrored, invert, transform
from landmark_studio.locate.basics.logistic import chance_of
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.joint.search import JointSolver
from landmark_studio.locate.joint.shape_prior import ShapePrior
from landmark_studio.locate.joint.solver import Solver
from landmark_studio.locate.trace import LevelFit

_LABEL_NOISE = 0.2  # the share of an error's variance that is the labeller's own
_CONTOUR_NOISE = 0.03  # the same on a contour, along which labellers space their points
_CONTOUR_WIDTH = 0.2  # of the shape's extent, over which a contour's errors stay alike
_DEGREES_OF_FREEDOM = 1  # so that one far drag alone does not carry off a well supported shape

# The odds that the whole shape is off its object, at a low and a high `LevelFit.trust`.
_TRUST_RANGE = 0.3, 1
_ODDS_OF_LOST = 0.5, 0.002


def follow(
    joint: Solver,
    fit: LevelFit,
    known: Points,
    mirror_order: Indices | None,
    contours: Iterable[Sequence[int]],
) -> Points:
    """Return the (n, 2) shape in the image, given `known` points that are NaN elsewhere.

    Each known point is an observation with noise, and has two explanations. Either the shape is
    about right, and only related points share its error. Or the shape is lost, and follows as far
    as the prior asks. The two answers are averaged by their probability.
    """
    prior = joint.prior
    to_unit = invert(fit.scores.pose)
    shape = transform(to_unit, joint.answer(fit))
    errors = (transform(to_unit, known) - shape).ravel()

    covariance = joint.error_covariance(fit)
    links = _contour_links(prior, contours)
    deviations = np.sqrt(covariance.diagonal().reshape(-1, 2).mean(axis=1))
    covariance += np.kron(links * np.outer(deviations, deviations), np.eye(2))
    if mirror_order is not None:  # an error on one side makes its mirror image likely on the other
        reflection = fit_mirrored(prior.mean, prior.mean[mirror_order])[:, :2]
        mirroring = np.kron(np.eye(len(mirror_order))[mirror_order], reflection)
        symmetric_part = (np.eye(shape.size) + mirroring) / 2
        covariance += symmetric_part @ covariance @ symmetric_part.T
    noise = np.where(links.diagonal() > 0, _CONTOUR_NOISE, _LABEL_NOISE)
    covariance += np.diag(np.repeat(noise, 2) * covariance.diagonal())

    shift_if_right, likelihood_if_right = _explain(covariance, errors)
    shift_if_lost, likelihood_if_lost = _explain(covariance + prior.free_covariance, errors)
    prior_log_odds = np.interp(fit.trust, _TRUST_RANGE, np.log(_ODDS_OF_LOST))
    log_odds = prior_log_odds + likelihood_if_lost - likelihood_if_right
    chance_of_lost = chance_of(np.array(log_odds))
    shift = shift_if_right + chance_of_lost * (shift_if_lost - shift_if_right)
    return transform(fit.scores.pose, shape + shift.reshape(-1, 2))


def follow_after_search(
    joint: JointSolver,
    picture: Picture,
    start: Points,
    known: Points,
    mirror_order: Indices | None,
    contours: Iterable[Sequence[int]],
) -> Points:
    """Like `follow`, but first search from `start`, which finds points that were out of reach."""
    fit = joint.descend(picture, start, range(1, len(joint.levels)))[-1]
    return follow(joint, fit, known, mirror_order, contours)


def _contour_links(prior: ShapePrior, contours: Iterable[Sequence[int]]) -> Doubles:
    """Return (n, n) correlations between the errors of points that share a contour.

    A contour tends to be wrong in whole stretches, since the image says little of where on it a
    point belongs. This is a Matérn kernel.
    """
    links = np.zeros((len(prior.mean), len(prior.mean)))
    for contour in contours:
        members = np.unique(contour)
        points = prior.complex_mean[members]
        distances = abs(points[:, None] - points) / (_CONTOUR_WIDTH * prior.extent)
        links[np.ix_(members, members)] += (1 + distances) * np.exp(-distances)
    return links


def _explain(covariance: Doubles, errors: Doubles) -> tuple[Doubles, float]:
    """Return the expected (2n,) errors given those that are not NaN, and their log likelihood.

    The likelihood is that of a Student's t distribution, up to a constant.
    """
    given = np.isfinite(errors)
    among_given = covariance[np.ix_(given, given)]
    weighted = np.linalg.solve(among_given, errors[given])
    log_distance = np.log1p(weighted @ errors[given] / _DEGREES_OF_FREEDOM)
    _, log_determinant = np.linalg.slogdet(among_given)
    cost = log_determinant + (_DEGREES_OF_FREEDOM + given.sum()) * log_distance
    return covariance[:, given] @ weighted, -cost / 2
