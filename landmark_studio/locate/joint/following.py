"""Solving a joint shape again round the points that the user has placed."""

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Matrix
from landmark_studio.locate.basics.geometry import fit_mirrored, invert, transform
from landmark_studio.locate.joint.search import Fit, Joint

_LABEL_NOISE = 0.2  # the share of a miss's variance that is the labeller's own
_DEGREES_OF_FREEDOM = 1  # so that one far drag alone does not carry off a well supported shape
_ASTRAY = 0.002, 0.5  # the odds that the whole shape is lost, with good support and with none


def follow(joint: Joint, fit: Fit, known: Points, order: NDArray[np.intp] | None) -> Points:
    """The shape given `known` points (NaN elsewhere), each an observation with noise.

    Either the shape is about right, and only related points share a miss; or it is lost, and
    follows as far as the prior asks. The two answers are averaged by their probability. With a
    mirror `order`, an error on one side makes its mirror image likely on the other.
    """
    to_unit, prior = invert(fit.scan.pose), joint.prior
    shape = transform(to_unit, joint.answer(fit))
    misses = (transform(to_unit, known) - shape).ravel()
    near = joint.error_covariance(fit)
    if order is not None:
        flip = fit_mirrored(prior.mean, prior.mean[order])[:, :2]
        symmetric = (np.eye(shape.size) + np.kron(np.eye(len(order))[order], flip)) / 2
        near += symmetric @ near @ symmetric.T
    near += _LABEL_NOISE * np.diag(near.diagonal())
    shift, likelihood = _explained(near, misses)
    far_shift, far_likelihood = _explained(near + prior.free_covariance, misses)

    log_odds = np.interp(fit.trust, (0.3, 1), np.log(_ASTRAY[::-1]))
    lost = (1 + np.tanh((log_odds + far_likelihood - likelihood) / 2)) / 2
    return transform(fit.scan.pose, shape + (shift + lost * (far_shift - shift)).reshape(-1, 2))


def _explained(covariance: Matrix, misses: Matrix) -> tuple[Matrix, float]:
    """The expected error of all coordinates given the known `misses`, and their log likelihood."""
    given = np.isfinite(misses)
    among = covariance[np.ix_(given, given)]
    pulls = np.linalg.solve(among, misses[given])
    surprise = np.log1p(pulls @ misses[given] / _DEGREES_OF_FREEDOM)  # of a Student's t
    cost = np.linalg.slogdet(among)[1] + (_DEGREES_OF_FREEDOM + given.sum()) * surprise
    return covariance[:, given] @ pulls, -cost / 2
