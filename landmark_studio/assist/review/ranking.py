"""Going on down an audit's ranking, to the labels that scored too low to be suspects."""

from collections.abc import Collection, Iterator

import numpy as np

from landmark_studio.analysis.audit.report import Audit, Suspect
from landmark_studio.assist.review.decisions import InstanceId, find_audited, is_kept, whole_label
from landmark_studio.workspace.workspace import Workspace

BELOW_THRESHOLD = "below the threshold"  # the reason of such a suspect
MOST_DOUBTFUL = 3  # points that are named for each
NEARLY_AS_DOUBTFUL = 0.75  # of the way from the instance's median point score to its highest


def further_suspects(
    workspace: Workspace, audit: Audit, listed: Collection[InstanceId]
) -> Iterator[Suspect]:
    """Yield the instances that are not `listed` as suspects without a fix, most suspect first.

    Those that were kept or removed are passed over.
    """
    for row in np.argsort(-audit.scores, kind="stable"):
        image = audit.images[row]
        key = int(audit.keys[row])
        instance = None if (image, key) in listed else find_audited(workspace, image, key)
        if (
            instance is None
            or (image, instance.key) in listed
            or is_kept(workspace, image, instance)
        ):
            continue
        label = instance.confirmed()
        landmarks = _doubtful_points(np.where(label.present, audit.point_scores[row], np.nan))
        if landmarks:
            yield Suspect(
                image=image,
                key=instance.key,
                number=int(audit.numbers[row]),
                score=float(audit.scores[row]),
                reason=BELOW_THRESHOLD,
                landmarks=landmarks,
                labelled=label.points[landmarks].tolist(),
                proposed=(),
                whole_label=whole_label(label),
            )


def _doubtful_points(point_scores: np.ndarray) -> list[int]:
    """Return the point that scores highest, and the few that stand out nearly as much."""
    scores = point_scores.astype(float)
    if np.isnan(scores).all():
        return []
    median = np.nanmedian(scores)
    least = median + NEARLY_AS_DOUBTFUL * (np.nanmax(scores) - median)
    first, *others = np.argsort(-scores, kind="stable")[:MOST_DOUBTFUL].tolist()  # NaN sorts last
    return [first, *(index for index in others if scores[index] > least)]
