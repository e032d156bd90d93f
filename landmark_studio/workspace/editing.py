"""What must never enter the journal."""

from dataclasses import replace

from landmark_studio.labels import Instances
from landmark_studio.labels.differences import by_key
from landmark_studio.support.errors import StudioError


def checked(image: str, now: Instances, new: Instances, stored: Instances, size: int) -> Instances:
    """`new`, unless it is refused. An instance that names no track keeps the one it has `now`."""
    old, instances = by_key(now), list(new)
    if len(by_key(new)) < len(new):
        raise StudioError(f"{image}: two instances have the same key")
    for place, one in enumerate(new):
        if (was := old.get(one.key)) is one:
            continue
        if len(one) != size:
            raise StudioError(f"{image}: {len(one)} points, where the set has {size}")
        if was is None:
            continue
        if (one.proposed & was.confirmed().present).any():
            raise StudioError(f"{image}: a proposal cannot take the place of a label")
        if one.track is None:
            instances[place] = replace(one, track=was.track)
        elif one.track != was.track and one.key in by_key(stored):
            raise StudioError(f"{image}: an instance that is saved keeps its individual")
    return tuple(instances)
