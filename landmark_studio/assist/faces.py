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
    quick, thorough = locate.starter_model(backbone=False), locate.starter_model()
    searches = [(quick, image) for image in even_sample(workspace.images, _IMAGES_SEARCHED)]
    if thorough is not quick:  # it finds turned faces too, but takes seconds for each image
        searches += [(thorough, image) for image in workspace.images[:1]]
    for model, image in with_progress(searches, "Looking for faces", progress):
        with suppress(StudioError):  # a broken image is reported when it is shown
            pixels = workspace.source.reference(image).pixels()
            if next(model.locate_each(pixels, ["prior"]), None):
                return True
    return False
