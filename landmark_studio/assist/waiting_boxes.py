"""Starting the model from the boxes that a label file has, but that have no points yet."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from landmark_studio.labels import Instances
from landmark_studio.labels.boxes import Box, corners_of, extent_of, match_boxes
from landmark_studio.locate import Model
from landmark_studio.locate.trace import Result
from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import StudioError


def results_in_boxes(
    model: Model,
    pixels: Pixels,
    found: Sequence[Result],
    instances: Instances,
    boxes: Mapping[int, Box],
    *,
    methods: Sequence[str] | None = None,
    trace: bool = False,
) -> dict[int, Result]:
    """Return a result for each of the waiting `boxes`, by the key of its instance.

    It is one that the model has `found` by itself, if that lies in the box and not on another of
    the image's `instances`. Otherwise the model is run in the box.
    """
    if not boxes:
        return {}
    labels = (instance.confirmed() for instance in instances)
    places = {label.key: extent_of(label.points) for label in labels if label.present.any()}
    shapes = [next(reversed(result.shapes.values())) for result in found]
    matches = match_boxes(places | dict(boxes), shapes)
    results = {}
    for key, box in boxes.items():
        if key in matches:
            results[key] = found[matches[key]]
        else:
            with suppress(StudioError):  # the box is too small to hold anything
                results[key] = model.locate_in(pixels, corners_of(box), methods, trace=trace)
    return results


def joined(found: Sequence[Result], in_boxes: Mapping[int, Result]) -> list[Result]:
    """Return the results that were found, and then the further ones that were started in boxes."""
    return list({id(result): result for result in [*found, *in_boxes.values()]}.values())
