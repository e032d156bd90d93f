"""Writing a change of scheme into every record, through the hooks of its format."""

from collections.abc import Mapping

from landmark_studio.formats.interface import LabelFormat
from landmark_studio.formats.record import Point, Record
from landmark_studio.formats.syntax.patch import Patches
from landmark_studio.labels import Instance, Instances, State
from landmark_studio.labels.scheme_change import NEW, SchemeChange
from landmark_studio.support.progress import Progress, with_progress


def patches_for_scheme(
    source: LabelFormat, change: SchemeChange, placed: Mapping[str, Instances], progress: Progress
) -> Patches:
    """Do the work of `Source.plan_scheme`, but for turning the patches into a plan."""
    patches = Patches()
    source.write_scheme(patches, change)
    if not source.changes_records(change):
        return patches
    added = [index for index, old in enumerate(change.order) if old == NEW]
    missing = dict.fromkeys(added, source.missing_point)
    done = set()  # images with one stem share their label file
    for image in with_progress(source.images, "Preparing the files", progress):
        for place, record in enumerate(source.records(image)):
            identity = record.text.path, record.span, place
            if identity in done:
                continue
            done.add(identity)
            points = missing
            if image in placed:
                points = _spelled(source, image, record, placed[image][place], added)
            source.rearrange(patches.of(record.text), record, change, points)
    return patches


def _spelled(
    source: LabelFormat, image: str, record: Record, instance: Instance, indices: list[int]
) -> dict[int, Point]:
    spell = source.style_of(record).spell
    values = source.frame(image).to_file(instance.points[indices]).tolist()
    pairs = zip(indices, values, strict=True)
    return {index: Point(spell(x), spell(y), State.VISIBLE) for index, (x, y) in pairs}
