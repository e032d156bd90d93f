"""The base class for per-image formats whose files look much like any other file beside an image."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from landmark_studio.formats.patching.pairing import find_image_folder
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.media.listing import IMAGE_SUFFIXES, Folder, Listing
from landmark_studio.support.sampling import even_sample

_NAMES_SAMPLED = 8
_IMAGE_SUFFIX = "|".join(map(re.escape, sorted(IMAGE_SUFFIXES)))
_LABEL_WORD = r"[_.-](?:landmarks?|(?:key)?points|pts|lmks?|coords|results)"
_ENDING = re.compile(rf"(?<=.)(?:{_IMAGE_SUFFIX}|{_LABEL_WORD})?\.[^.]+$")


class SideFiles(FilePerImage):
    """A format that neither its suffix nor a header gives away, such as plain coordinates.

    Its files count as labels only where they are named after images, as a.txt, a.jpg.txt or
    a_points.txt is after a.jpg, and pass `suits_image`.
    """

    is_table = True

    @classmethod
    def may_have_suffix(cls, suffix: str) -> bool:
        return suffix in cls.suffixes

    @classmethod
    def suits_image(cls, label_file: Path, image: Path) -> bool:
        """Whether a file that is named after an image can hold its landmarks."""
        return cls.is_label_file(label_file)

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        for folder in listing.folders:
            for ending in cls._suffixes_in([folder]):
                if cls._suit_their_images(folder, ending, listing):
                    return [listing.path]
        return []

    @classmethod
    def _suit_their_images(cls, labels: Folder, ending: str, listing: Listing) -> bool:
        images = find_image_folder(labels, [ending], listing, None)
        if images is None:
            return False
        files = labels.stems(ending)
        paired = [stem for stem in files if stem in images.image_stems]
        verdicts = [
            cls.suits_image(labels.path / files[stem], images.path / images.image_stems[stem])
            for stem in even_sample(paired, _NAMES_SAMPLED)
        ]
        return any(verdicts) and 2 * sum(verdicts) >= len(verdicts)

    @classmethod
    def _suffixes_in(cls, folders: Sequence[Folder]) -> tuple[str, ...]:
        found = [
            ending
            for folder in folders
            for ending in cls._endings_in(folder)
            if cls._has_label_files(folder, ending)
        ]
        return tuple(dict.fromkeys(found))

    @classmethod
    def _endings_in(cls, folder: Folder) -> list[str]:
        """Return what follows the image's stem in the names of files that may be of this format."""
        endings = []
        for suffix, names in folder.by_suffix.items():
            if suffix not in IMAGE_SUFFIXES and cls.may_have_suffix(suffix):
                for name in even_sample(names, _NAMES_SAMPLED):
                    match = _ENDING.search(name.lower())
                    is_image_stem = name.lower().removesuffix(suffix) in folder.image_stems
                    endings.append(suffix if is_image_stem or not match else match[0])
        # Beside a.jpg.txt, a readme.txt must not make .txt an ending too.
        longer = {ending[ending.rfind(".") :] for ending in endings if ending.rfind(".") > 0}
        return [
            ending
            for ending in dict.fromkeys(endings)
            if ending not in longer or folder.stems(ending).keys() & folder.image_stems.keys()
        ]
