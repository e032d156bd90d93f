"""The image of a labelme file, which that file may embed."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from landmark_studio.formats.syntax.json_text import JsonNode
from landmark_studio.formats.syntax.text import Text
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import absolute
from landmark_studio.media.reference import Size
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import file_stamp
from landmark_studio.support.limits import MAX_IMAGE_FILE_BYTES


def labelled_image(path: Path, exif: bool, label_file: Path, by_size: bool) -> ImageFile:
    """Return a reference to the image at `path`, or to the one that `label_file` embeds.

    With `by_size`, the size that the label file states settles a quarter turn.
    """
    return _LabelledImage(path, exif, None, label_file, by_size)


# Stored audits contain this class's `repr`, so its name and fields must stay as they are.
@dataclass(frozen=True)
class _LabelledImage(ImageFile):
    """An image that looks into its label file only when its pixels or size are asked for."""

    label: Path = Path()
    by_size: bool = True

    def fingerprint(self) -> str:
        # An embedded image wins even over an image file that exists.
        return f"{super().fingerprint()} {file_stamp(self.label)}"

    def embedded(self) -> bytes | None:
        data = read_content(self.label).get("imageData")
        try:
            return base64.b64decode(data) if data else None
        except ValueError, TypeError:
            raise StudioError(f"{self.label}: its imageData is damaged") from None

    def size_in_labels(self) -> Size | None:
        if not self.by_size:
            return None
        content = read_content(self.label)
        return content.get("imageWidth", 0), content.get("imageHeight", 0)

    def by_rule(self, exif: bool) -> ImageFile:
        return replace(self, exif=exif, by_size=False)


def named_image(label_file: Path, content: Mapping[str, Any]) -> Path | None:
    """Return the path that a decoded label file gives for its image, if it gives one."""
    named = content.get("imagePath")
    return (
        absolute(label_file.parent / clean_name(named))
        if named and isinstance(named, str)
        else None
    )


def read_content(label_file: Path) -> dict[str, Any]:
    """Decode a label file. A broken one counts as empty, since its image is still to be shown."""
    try:
        return JsonNode.root(Text.read(label_file, MAX_IMAGE_FILE_BYTES)).value
    except StudioError:
        return {}
