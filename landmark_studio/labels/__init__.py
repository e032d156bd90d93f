"""Plain data. The one frame: x right, y down, (0, 0) at the centre of the top-left pixel."""

from landmark_studio.labels.dataset import Dataset, Sample
from landmark_studio.labels.edit import Edit
from landmark_studio.labels.instance import Author, Instance, Instances, Points, State
from landmark_studio.labels.scheme import Scheme, builtin_scheme, builtin_schemes, scheme_for_count

__all__ = [
    "Author",
    "Dataset",
    "Edit",
    "Instance",
    "Instances",
    "Points",
    "Sample",
    "Scheme",
    "State",
    "builtin_scheme",
    "builtin_schemes",
    "scheme_for_count",
]
