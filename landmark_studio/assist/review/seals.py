"""Telling whether a stored audit still fits its data set.

Each instance that the audit did not raise has a seal: a hash of its label and its image's time.
What the review itself changes does not invalidate the audit, but any other change does.
"""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.audit.report import Audit, UnlabelledObject
from landmark_studio.assist.review.decisions import InstanceId, id_of
from landmark_studio.assist.review.unlabelled_objects import label_of
from landmark_studio.labels import Dataset, Instance, Sample
from landmark_studio.media.video.names import file_of

type Seals = NDArray[np.uint64]


def seals_of(dataset: Dataset, audit: Audit) -> Seals:
    """Return the seals of the labels that this audit was made from."""
    sealed = _sealed_instances(dataset, set(map(id_of, audit.suspects)))
    return np.array([_scheme_seal(dataset), *(seal for _, _, seal in sealed)], np.uint64)


def seals_hold(
    seals: Seals, dataset: Dataset, audit: Audit, further: Collection[InstanceId]
) -> bool:
    """Whether only the suspects have changed, and only unlabelled objects were added.

    `further` are the instances below the threshold that the review has gone on to.
    """
    unseen = set(seals.tolist())
    if _scheme_seal(dataset) not in unseen:
        return False
    unseen.remove(_scheme_seal(dataset))
    objects: dict[str, list[UnlabelledObject]] = {}
    for found in audit.unlabelled:
        objects.setdefault(found.image, []).append(found)
    for image, instance, seal in _sealed_instances(
        dataset, {*map(id_of, audit.suspects), *further}
    ):
        if seal in unseen:
            unseen.remove(seal)
        elif not any(label_of(found, [instance]) for found in objects.get(image, ())):
            return False
    return len(unseen) == len(further)  # any more were changed or removed


def image_time(sample: Sample) -> int | None:
    with suppress(OSError):
        return file_of(sample.path).stat().st_mtime_ns
    return None


def _sealed_instances(
    dataset: Dataset, left_out: Collection[InstanceId]
) -> Iterator[tuple[str, Instance, int]]:
    for sample in dataset.samples:
        image = repr((sample.image, sample.reference, image_time(sample))).encode()
        for one in sample.instances:
            if (sample.image, one.key) not in left_out and one.present.any():
                label = b"%d" % one.key + one.points.tobytes() + one.states.tobytes()
                yield sample.image, one, _hash(image + label)


def _scheme_seal(dataset: Dataset) -> int:
    return _hash(repr(dataset.scheme).encode())


def _hash(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8])
