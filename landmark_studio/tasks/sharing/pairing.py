"""Telling which instance of one version of an image is which of another."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from landmark_studio.analysis.opinions.pairing import PairingRule, pair_instances
from landmark_studio.labels import Instance, Instances
from landmark_studio.labels.differences import by_key
from landmark_studio.labels.matching import is_same_object
from landmark_studio.media.images import ImageFile
from landmark_studio.support.errors import StudioError


def successors(
    earlier: Sequence[Instance], later: Sequence[Instance], is_single: bool
) -> list[Instance | None]:
    """Return what has become of each earlier instance: found by key, points, name or position.

    `is_single` says that the files hold one instance to an image, so that there is no doubt.
    """
    unpaired = by_key(later)
    found = [unpaired.pop(instance.key, None) for instance in earlier]
    if unpaired:  # a swap replaces the records of some formats, and leaves their points
        keys = _keys_by_points(unpaired.values())
        for place, instance in enumerate(earlier):
            alike = keys.get(_packed_points(instance), [])
            if found[place] is None and len(alike) == 1:
                found[place] = unpaired.pop(alike.pop())
    lost = [place for place, successor in enumerate(found) if successor is None]
    others = _paired([earlier[place] for place in lost], list(unpaired.values()), is_single)
    for place, other in zip(lost, others, strict=True):
        found[place] = other
    return found


def _keys_by_points(instances: Iterable[Instance]) -> dict[bytes, list[int]]:
    keys: dict[bytes, list[int]] = {}
    for instance in instances:
        if instance.present.any():
            keys.setdefault(_packed_points(instance), []).append(instance.key)
    return keys


def _packed_points(instance: Instance) -> bytes:
    return instance.present.tobytes() + instance.points[instance.present].tobytes()


def added_twice(
    mine: Sequence[Instance], theirs: Sequence[Instance], is_single: bool
) -> dict[int, Instance]:
    """Return, by their key, my new instance for each new one of theirs that is the same object."""
    twins = {}
    for own, other in zip(mine, _paired(mine, theirs, is_single), strict=True):
        if other is None:
            continue
        has_same_name = own.track is not None and own.track == other.track
        if is_single or has_same_name or is_same_object(own.points, other.points):
            twins[other.key] = own
    return twins


def _paired(
    ours: Sequence[Instance], theirs: Sequence[Instance], is_single: bool
) -> list[Instance | None]:
    """Pair by individual and then by position. Those without points go by their order."""
    placed = [instance for instance in ours if instance.present.any()]
    candidates = [instance for instance in theirs if instance.present.any()]
    indices = pair_instances(placed, candidates, PairingRule(by_image=is_single))
    partners = {}
    for own, index in zip(placed, indices, strict=True):
        if index is not None:
            tracks = {own.track, candidates[index].track} - {None}
            if len(tracks) < 2:
                partners[own.key] = candidates[index]
    empty = (instance for instance in theirs if not instance.present.any())
    return [partners.get(own.key) if own.present.any() else next(empty, None) for own in ours]


def as_we_see_them(instances: Instances, theirs: ImageFile, ours: ImageFile) -> Instances:
    """Convert points from their copy of an image to ours, which EXIF may turn another way."""
    has_same_rule = (theirs.exif, theirs.size_in_labels()) == (ours.exif, ours.size_in_labels())
    with suppress(OSError):  # an embedded image has no file
        if has_same_rule and theirs.path.stat().st_size == ours.path.stat().st_size:
            return instances
    their_view = ours.by_rule(not theirs.ignores_a_turn())  # a copy may be stored upright
    try:
        return tuple(
            replace(instance, points=their_view.points_for(ours, instance.points))
            for instance in instances
        )
    except StudioError:  # an image that is not there has no turn
        return instances
