"""What the fix of an audit's suspect does to a label, and how much of it is still to be done."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.formats.source import Source
from landmark_studio.labels import Author, Instance, Instances, Points, State
from landmark_studio.labels.differences import TOLERANCE, by_key, with_points_from
from landmark_studio.labels.matching import is_same_object
from landmark_studio.labels.merge import MOST_ROUNDING


def as_array(positions: ArrayLike) -> Points:
    """Return positions as an (n, 2) array, even if there are none."""
    return np.array(positions, float).reshape(-1, 2)


def distances(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Return how far points differ in x or y: infinitely if just one side lacks the point."""
    first = as_array(first)
    second = as_array(second)
    is_in_neither = np.isnan(first[:, 0]) & np.isnan(second[:, 0])
    apart = np.nan_to_num(np.abs(first - second).max(axis=1), nan=np.inf)
    return np.where(is_in_neither, 0, apart)


def moving_points(suspect: Suspect) -> NDArray[np.bool_]:
    """Tell for each proposed point whether it gets another position, and not just a state."""
    return distances(suspect.labelled, suspect.proposed) > TOLERANCE


def unmoved_points(suspect: Suspect, instance: Instance) -> NDArray[np.bool_]:
    """Tell for each of `suspect.landmarks` whether it is still where the audit saw it."""
    points = instance.confirmed().points[list(suspect.landmarks)]
    from_label = distances(points, suspect.labelled)
    is_unmoved = from_label <= MOST_ROUNDING  # a save may have rounded it
    if suspect.proposed:  # an accepted proposal can lie within that rounding too
        is_unmoved &= from_label <= distances(points, suspect.proposed)
    return is_unmoved


def proposed_states(suspect: Suspect, instance: Instance) -> NDArray[np.uint8]:
    """Return the state that each of `suspect.landmarks` has once its proposal is accepted."""
    if suspect.states:
        states = np.array(suspect.states, np.uint8)
    else:
        states = instance.states[list(suspect.landmarks)]
        states[states == State.MISSING] = State.VISIBLE
    states[np.isnan(as_array(suspect.proposed)[:, 0])] = State.MISSING
    return states


def remaining_fix(suspect: Suspect, instances: Instances) -> Suspect | None:
    """Cut a suspect down to what accepting it would still change, or return None for nothing.

    `instances` are those of its image. Points that were moved since the audit are left alone.
    """
    instance = by_key(instances).get(suspect.key)
    if instance is None or not suspect.has_fix or suspect.continues:  # see `switched_names`
        return None
    is_unmoved = unmoved_points(suspect, instance)
    if suspect.removes:
        # If the user has removed the twin instead, this is the object's only label.
        return suspect if is_unmoved.all() and has_twin(instance, instances) else None
    states = proposed_states(suspect, instance)
    gets_other_state = states != instance.confirmed().states[list(suspect.landmarks)]
    is_left = is_unmoved & (moving_points(suspect) | gets_other_state)
    if not is_left.any():
        return None
    return suspect._replace(
        landmarks=list(compress(suspect.landmarks, is_left)),
        labelled=list(compress(suspect.labelled, is_left)),
        proposed=list(compress(suspect.proposed, is_left)),
        states=states[is_left].tolist(),
    )


def has_twin(instance: Instance, instances: Sequence[Instance]) -> bool:
    """Whether another of these instances labels the same object."""
    others = (other.confirmed() for other in instances if other.key != instance.key)
    return any(is_same_object(instance.points, other.points) for other in others)


def with_fix(instances: Instances, suspect: Suspect) -> Instances:
    """Return an image's instances with what remains of a suspect's fix made."""
    fix = remaining_fix(suspect, instances)
    if fix is None:
        return instances
    if fix.removes:
        return tuple(one for one in instances if one.key != fix.key)
    return tuple(_fixed(one, fix) if one.key == fix.key else one for one in instances)


def _fixed(instance: Instance, fix: Suspect) -> Instance:
    """A point that only gets another state keeps its exact position and its author."""
    landmarks = np.array(fix.landmarks)
    moves = moving_points(fix)
    placed = instance.placed(landmarks[moves], as_array(fix.proposed)[moves], Author.ACCEPTED)
    marked = placed.marked(landmarks, np.array(fix.states, np.uint8))
    return with_points_from(instance, landmarks, marked)


def without_fix(suspect: Suspect) -> Suspect:
    return suspect._replace(proposed=(), states=(), removes=False, partner=None, continues=None)


def fitted_to_format(suspect: Suspect, instance: Instance, source: Source) -> Suspect:
    """Limit a fix to the states that the format can hold. There may be no fix left then."""
    if not suspect.proposed:
        return suspect
    wanted = proposed_states(suspect, instance)
    states = wanted.copy()
    if not source.holds_missing:
        states[states == State.MISSING] = State.OCCLUDED
    if not source.holds_occluded:
        states[states == State.OCCLUDED] = State.VISIBLE
    if (states == wanted).all():
        return suspect
    is_left_out = wanted == State.MISSING
    stays = is_left_out & (states != State.MISSING)
    proposed = np.where(stays[:, None], suspect.labelled, suspect.proposed)
    fitted = suspect._replace(proposed=proposed.tolist(), states=states.tolist())
    return fitted if remaining_fix(fitted, (instance,)) else without_fix(suspect)
