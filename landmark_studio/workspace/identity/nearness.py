"""Telling by position alone whether two instances are the same object."""

from collections.abc import Mapping, Sequence

from landmark_studio.labels import Instance
from landmark_studio.labels.matching import finite_mean, mean_distance, shape_radius

NEAR = 0.5  # radii of a shape, within which another is probably the same object
_SMALLEST_RADIUS = 2  # pixels; a lone point has none of its own
_NEIGHBOURS = 4  # records that each instance is compared with, so that a crowd stays quick


def is_far(one: Instance, other: Instance) -> bool:
    """Whether they lie too far apart to be one object. Without a common point, they do not."""
    return _relative_distance(one, other) > NEAR


def nearest_pairs(rows: Mapping[int, Instance], instances: Sequence[Instance]) -> dict[int, int]:
    """Map rows of a label file to the keys of the `instances` that lie on them.

    The closest pairs go first, and no row or key is used twice.
    """
    candidates = [row for row, instance in rows.items() if instance.present.any()]
    instances = [instance for instance in instances if instance.present.any()]
    if not (candidates and instances):
        return {}
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    tree = KDTree([finite_mean(rows[row].points, 0) for row in candidates])
    centres = [finite_mean(instance.points, 0) for instance in instances]
    ranks = list(range(1, min(_NEIGHBOURS, len(candidates)) + 1))
    _, neighbours = tree.query(centres, ranks)
    close = []
    for instance, indices in zip(instances, neighbours.tolist(), strict=True):
        for index in indices:
            row = candidates[index]
            distance = _relative_distance(instance, rows[row])
            if distance <= NEAR and instance.track in (None, rows[row].track):
                close.append((distance, row, instance.key))
    key_of_row: dict[int, int] = {}
    used_keys = set()
    for _, row, key in sorted(close):
        if row not in key_of_row and key not in used_keys:
            key_of_row[row] = key
            used_keys.add(key)
    return key_of_row


def _relative_distance(one: Instance, other: Instance) -> float:
    """Return the mean distance in radii of the larger shape, or NaN without a common point."""
    radius = max(shape_radius(one.points), shape_radius(other.points), _SMALLEST_RADIUS)
    return mean_distance(one.points, other.points) / radius
