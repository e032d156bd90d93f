"""Which files of a data set cannot be read."""

from landmark_studio.labels import Sample
from landmark_studio.support.errors import StudioError
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace.workspace import Workspace


def broken_images(workspace: Workspace, progress: Progress = silent) -> set[str]:
    """The images that do not decode, or whose labels do not parse."""
    images, samples = set(workspace.images), workspace.dataset(progress).samples
    decodes = parallel_map(_decodes, samples, "Decoding images", progress)
    return images - {sample.image for sample, sound in zip(samples, decodes, strict=True) if sound}


def _decodes(sample: Sample) -> bool:
    try:
        sample.load()
    except StudioError:
        return False
    return True
