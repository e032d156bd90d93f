"""What a comparison has found, in sentences and as JSON."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from landmark_studio.analysis.opinions.comparison import Comparison
from landmark_studio.analysis.opinions.disagreements import Disagreement, Kind
from landmark_studio.analysis.opinions.misreading import find_misreading
from landmark_studio.labels.matching import finite_mean
from landmark_studio.support.wording import counted, listed

MOST_LISTED = 20  # disagreements in the JSON


class Leftover(NamedTuple):
    """One kind of thing that was not matched. An instance goes by the name of its image."""

    title: str
    names: Sequence[str]
    images: Sequence[str] = ()  # ours, in which they can be seen

    @property
    def line(self) -> str:
        return f"{self.title}: {len(self.names):,} ({listed(self.names)})"


def headline(comparison: Comparison) -> str:
    """Say how many instances were compared, and how far apart they are."""
    paired = int((comparison.partners >= 0).sum())
    sentence = f"{comparison.name}: {counted(paired, 'instance')} matched"
    if np.isfinite(mean := finite_mean(comparison.distances, None)):
        sentence += f", {mean:.2f} px apart on average"
    return f"{sentence}; {counted(len(comparison.disagreements()), 'disagreement')}."


def warnings(comparison: Comparison) -> list[str]:
    """Return a sentence on each reason to doubt the comparison as a whole."""
    sentences = list(filter(None, [find_misreading(comparison)]))
    if comparison.opinion.is_own:
        sentences.append(f"{comparison.name} opens as this set's own files.")
    if unsaved := comparison.opinion.unsaved:
        images = counted(unsaved, "image")
        sentences.append(f"{comparison.name} has unsaved edits to {images}, which count too.")
    if problems := comparison.opinion.problems:
        sentences.append(f"Images left out for broken labels: {len(problems):,}. {problems[0]}")
    if not comparison.rule.by_track:
        sentences.append(
            f"{comparison.name} names the individuals in another way, so they go by position."
        )
    return sentences


def leftovers(comparison: Comparison) -> list[Leftover]:
    """Return all that was not matched, by kind."""
    found = [Leftover("Its images that this set lacks", comparison.opinion.unmatched_images)]
    for side, own in ("it", comparison.only_theirs), ("this set", comparison.only_ours):
        instances = [image for image, _ in own.instances]
        found += [
            Leftover(f"Images that only {side} has labelled", own.images, own.images),
            Leftover(f"Instances that only {side} has", instances, list(dict.fromkeys(instances))),
            Leftover(f"Landmarks that only {side} has", own.landmarks),
        ]
    return [each for each in found if each.names]


def describe(disagreement: Disagreement) -> str:
    """Say in a few words how an instance differs."""
    if disagreement.key is None:
        return "instance only in theirs"
    if disagreement.theirs is None:
        return "instance only in yours"
    return {
        Kind.MOVED: f"{disagreement.distance:.1f} px",
        Kind.ONLY_THEIRS: "point only in theirs",
        Kind.ONLY_OURS: "point only in yours",
        Kind.STATE: "visible or occluded",
    }[disagreement.kind]


def as_json(comparison: Comparison) -> dict[str, Any]:
    """Return what `compare --json` prints for one source."""
    mean = float(finite_mean(comparison.distances, None))
    disagreements = comparison.disagreements()
    return {
        "source": comparison.name,
        "matched_instances": int((comparison.partners >= 0).sum()),
        "mean_distance": mean if np.isfinite(mean) else None,
        "disagreements": len(disagreements),
        "largest": [
            {
                "image": each.image,
                "landmark": comparison.scheme.names[each.landmark],
                "difference": each.kind.name.lower(),
                "distance": each.distance if np.isfinite(each.distance) else None,
            }
            for each in disagreements[:MOST_LISTED]
        ],
        "unmatched_images": list(comparison.opinion.unmatched_images),
        "only_ours": comparison.only_ours._asdict(),
        "only_theirs": comparison.only_theirs._asdict(),
        "warnings": warnings(comparison),
    }
