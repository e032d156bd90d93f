"""What a data set holds, and what is wrong with it."""

from contextlib import suppress
from typing import Any

import numpy as np

from landmark_studio.formats.source import OpenOptions
from landmark_studio.labels import Instances, State
from landmark_studio.media.reference import ImageReference
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import Openable, opened
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import ASSUMED

VERSION = 1


def info(
    dataset: Openable,
    *,
    check_images: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Format, frame, scheme, counts and problems, as JSON values.

    Every label file is read. Images are decoded only with `check_images`.
    """
    with opened(dataset, options) as workspace:
        source, problems = workspace.source, workspace.remarks() + workspace.source.problems()
        samples = workspace.dataset(progress, problems).samples
        labels = {sample.image: sample.instances for sample in samples}
        for image in set(source.images) - labels.keys():  # counting them takes no image
            with suppress(StudioError):
                labels[image] = source.read_unplaced(image)
        if check_images:
            references = [source.reference(image) for image in source.images]
            problems += filter(None, parallel_map(_fault, references, "Checking images", progress))
        states = [one.states for instances in labels.values() for one in instances]
        points = np.bincount(np.concatenate([np.zeros(0, np.uint8), *states]), minlength=len(State))
        return {
            "version": VERSION,
            "path": str(source.path),
            "format": source.format,
            "format_title": source.title,
            "category": source.category,
            "frame": {"origin": source.origin, "exif": source.exif},
            "scheme": source.scheme.to_json(),
            "counts": {
                "images": len(source.images),
                "labelled_images": sum(map(_has_points, labels.values())),
                "instances": len(states),
                "landmarks": len(source.scheme),
                **{f"{state.name.lower()}_points": int(points[state]) for state in reversed(State)},
                "unsaved_images": len(workspace.unsaved),
                "excluded_images": len(workspace.marks(MarkKind.EXCLUDED)),
            },
            "other_labels": [title for title, _, _ in source.alternatives],
            "problems": list(dict.fromkeys(problems)),
        }


def _has_points(instances: Instances) -> bool:
    return any(one.present.any() for one in instances)


def _fault(image: ImageReference) -> str | None:
    try:
        image.pixels()
    except StudioError as error:
        return str(error)
    return None
