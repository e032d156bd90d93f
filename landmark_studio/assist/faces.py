"""Telling whether a folder without labels shows faces, and so suits the starter's points."""

from contextlib import suppress

from landmark_studio import locate
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.support.sampling import even_sample
from landmark_studio.workspace.workspace import Workspace

_IMAGES_SEARCHED = 6


def shows_faces(workspace: Workspace, progress: Progress = silent) -> bool:
    """Whether the starter model finds a face in any of a few images from all over the set."""
    model = locate.starter_model()
    images = even_sample(workspace.images, _IMAGES_SEARCHED)
    for image in with_progress(images, "Looking for faces", progress):
        with suppress(StudioError):  # a broken image is reported when it is shown
            pixels = workspace.source.reference(image).pixels()
            if next(model.locate_each(pixels, ["prior"]), None):
                return True
    return False
