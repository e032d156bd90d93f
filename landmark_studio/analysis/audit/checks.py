"""Faults that need no model to be seen, and copies of an image that are labelled differently."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from landmark_studio.analysis.audit.fitting import Seen
from landmark_studio.analysis.audit.report import Finding
from landmark_studio.analysis.duplicates import NEAR_DUPLICATE, similar_pairs
from landmark_studio.labels import Dataset, Points, Sample
from landmark_studio.labels.matching import ruler_length
from landmark_studio.locate.basics.geometry import fit_similarity, transform
from landmark_studio.support.progress import Progress
from landmark_studio.support.wording import counted

NEARLY_ALWAYS = 0.95  # a point that so many instances have is missed where it is absent
COPY = 0.9998  # the similarity from which two images show the very same scene
ALIKE = 0.03  # rulers by which the fits of near-duplicates differ at most
DIFFERENT = 0.04, 0.12  # rulers by which labels differ: in copies, and in near-duplicates


def incomplete(labels: Points, images: Sequence[str]) -> Iterator[Finding]:
    present = np.isfinite(labels[..., 0])
    lacking = (~present & (present.mean(axis=0) >= NEARLY_ALWAYS)).any(axis=1)
    names = [images[row] for row in np.flatnonzero(lacking).tolist()]
    yield from _finding("count", "Points that nearly all others have are missing in", names)


def outside(samples: Sequence[Sample], seen: Sequence[Seen]) -> Iterator[Finding]:
    def strays(sample: Sample, size: tuple[int, int]) -> bool:
        points = np.concatenate([instance.points for instance in sample.instances])
        return bool(((points < -0.5) | (points + 0.5 > size)).any())

    pairs = zip(samples, seen, strict=True)
    names = [sample.image for sample, each in pairs if each.size and strays(sample, each.size)]
    yield from _finding("outside", "Points lie outside the picture in", names)


def unreadable(samples: Sequence[Sample], seen: Sequence[Seen]) -> Iterator[Finding]:
    errors = {s.image: each.error for s, each in zip(samples, seen, strict=True) if each.error}
    if errors:
        count, first = counted(len(errors), "labelled image"), next(iter(errors.values()))
        yield Finding("image", f"{count} cannot be read. {first}", list(errors))


def differing_copies(
    dataset: Dataset, seen: Sequence[Seen], progress: Progress
) -> Iterator[Finding]:
    rows = [row for row, each in enumerate(seen) if each.signature is not None]
    if not rows:
        return
    pairs = similar_pairs(np.array([seen[row].signature for row in rows]), progress)
    for first, second, similarity in pairs:
        both = rows[first], rows[second]
        if similarity < NEAR_DUPLICATE:
            return
        samples = [dataset.samples[row] for row in both]
        if cause := _difference(dataset, samples, [seen[row] for row in both], similarity >= COPY):
            names = [sample.image for sample in samples]
            yield Finding("duplicate", f"{' and '.join(names)} look alike, but {cause}.", names)


def _difference(dataset: Dataset, samples: list[Sample], seen: list[Seen], is_copy: bool) -> str:
    """In the first image's pixels. The second may be a scaled copy, or the next video frame."""
    counts = [len(sample.instances) for sample in samples]
    if counts[0] != counts[1]:
        return f"have {counts[0]} and {counts[1]} instances"
    scale = np.array(seen[0].size) / np.array(seen[1].size)
    mine, theirs = (np.array([one.points for one in sample.instances]) for sample in samples)
    theirs, their_fits = ((points + 0.5) * scale - 0.5 for points in (theirs, seen[1].fits))
    for points, fit in zip(mine, seen[0].fits, strict=True):
        twin = np.nan_to_num(np.fmin.reduce(abs(theirs - points).sum(2), 1), nan=np.inf).argmin()
        ruler = ruler_length(dataset.scheme, points)
        gaps = np.linalg.norm(theirs[twin] - points, axis=1)
        if not is_copy:  # the fits tell how far the object has moved, and whether it has changed
            moved = transform(fit_similarity(their_fits[twin], fit), their_fits[twin])
            is_unchanged = np.fmax.reduce(abs(moved - fit), None) < ALIKE * ruler
            gaps = (gaps - np.linalg.norm(their_fits[twin] - fit, axis=1)) * is_unchanged
        worst = int(np.nan_to_num(gaps).argmax())
        if gaps[worst] > DIFFERENT[not is_copy] * ruler:
            return f"their {dataset.scheme.names[worst]} labels are {gaps[worst]:.0f} px apart"
    return ""


def _finding(kind: str, start: str, images: Iterable[str]) -> Iterator[Finding]:
    if names := list(dict.fromkeys(images)):
        such = f"{counted(len(names), 'image')}, such as " * (len(names) > 1)
        yield Finding(kind, f"{start} {such}{names[0]}.", names)
