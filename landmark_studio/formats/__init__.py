"""Reading and writing label files. Coordinates are converted here and nowhere else.

To use labels, call `open_source`, which returns a `Source` (see `source.py`).

To add a format, subclass `per_image.FilePerImage` or `per_set.FilePerSet`. Their docstrings say
what a format must write. `capabilities.py` lists what it can declare that it holds, and
`interface.py` what else it may override. `patching/` does the rest for every format.
"""

from landmark_studio.formats.choosing.precedence import AmbiguousLabels
from landmark_studio.formats.export import plan_export
from landmark_studio.formats.opening import open_source, read_dataset
from landmark_studio.formats.registry import FORMATS, format_names
from landmark_studio.formats.source import Change, OpenOptions, Plan, Source
from landmark_studio.formats.table_layout import AmbiguousTable

__all__ = [
    "FORMATS",
    "AmbiguousLabels",
    "AmbiguousTable",
    "Change",
    "OpenOptions",
    "Plan",
    "Source",
    "format_names",
    "open_source",
    "plan_export",
    "read_dataset",
]
