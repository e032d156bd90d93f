"""Making an audit's results fit for review, given the format and what the user has decided."""

from dataclasses import replace

from landmark_studio.analysis.audit.report import Audit, Suspect
from landmark_studio.assist.review.decisions import id_of, whole_label
from landmark_studio.assist.review.fixes import fitted_to_format, without_fix
from landmark_studio.assist.review.unlabelled_objects import is_dismissed
from landmark_studio.labels import Dataset
from landmark_studio.labels.differences import by_key
from landmark_studio.workspace.workspace import Workspace


def reviewable(audit: Audit, labels: Dataset, workspace: Workspace) -> Audit:
    """Leave only fixes that can be made and saved, and no object that was dismissed.

    `labels` are those that were audited. The kept ones must be off the list of suspects already.
    """
    samples = {sample.image: sample for sample in labels.samples}
    listed = set(map(id_of, audit.suspects))

    def prepared(suspect: Suspect) -> Suspect:
        instance = by_key(samples[suspect.image].instances)[suspect.key]
        if suspect.partner is not None and (suspect.image, suspect.partner) not in listed:
            suspect = without_fix(suspect)  # half an exchange would put two points on one spot
        if suspect.removes:  # all its points go, and so all are shown
            present = instance.present.nonzero()[0].tolist()
            return suspect._replace(landmarks=present, labelled=instance.points[present].tolist())
        suspect = fitted_to_format(suspect, instance, workspace.source)
        return suspect if suspect.has_fix else suspect._replace(whole_label=whole_label(instance))

    conventions = [
        each._replace(members=[member for member in each.members if member in listed])
        for each in audit.conventions
    ]
    return replace(
        audit,
        suspects=[prepared(suspect) for suspect in audit.suspects],
        conventions=[each for each in conventions if each.members],
        unlabelled=[each for each in audit.unlabelled if not is_dismissed(workspace, each)],
    )
