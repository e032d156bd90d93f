"""The hidden file that keeps an export's folder apart from the data set that it lies in.

Without it, the export's copies of the images would become images of that set.
"""

import json
import os
from pathlib import Path

from landmark_studio.support.files import peek_text

MARKER = ".exported-landmarks.json"
VERSION = 1


def marker_content(folder: Path, format: str, root: Path) -> bytes:
    """Return the marker file for an export in `folder`, which lies below its data set's `root`."""
    levels = len(folder.relative_to(root).parts)
    return json.dumps({"version": VERSION, "format": format, "levels_below_set": levels}).encode()


def exported_format(folder: Path, top: Path) -> str | None:
    """Return the format of the export in `folder`, if it was made from a set within `top`."""
    if not os.path.isfile(f"{folder}/{MARKER}"):
        return None
    try:
        marker = json.loads(peek_text(folder / MARKER))
        root = folder.parents[marker["levels_below_set"] - 1]
        return str(marker["format"]) if root.is_relative_to(top) else None
    except ValueError, LookupError, TypeError:
        return None
