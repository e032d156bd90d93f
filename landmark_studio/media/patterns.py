"""Choosing images by patterns of their names."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from landmark_studio.media.video.names import is_video
from landmark_studio.support.errors import StudioError


def images_like(
    images: Sequence[str], patterns: Iterable[str], noun: str = "labelled image"
) -> set[str]:
    """Return the images whose path or file name matches a pattern, with `*` and `?` as wildcards.

    Letter case and the extension do not matter. A pattern that matches nothing is an error.
    """
    chosen: set[str] = set()
    for pattern in patterns:
        wanted = pattern.replace("\\", "/").replace("[", "[[]").casefold()
        forms = [wanted, f"*/{wanted}", f"{wanted}.*", f"*/{wanted}.*"]
        if is_video(wanted):
            forms += [f"{wanted}#*", f"*/{wanted}#*"]
        matching = {
            image for image in images if any(fnmatchcase(image.casefold(), form) for form in forms)
        }
        if not matching:
            raise StudioError(f"{pattern}: no {noun} has such a name")
        chosen |= matching
    return chosen
