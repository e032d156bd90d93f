"""A change to the labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from landmark_studio.labels.instance import Instances


@dataclass(frozen=True)
class Edit:
    """One undo step: all the instances that each image it touches has afterwards.

    An instance whose key the image had before is that instance, changed; any other is new.
    `marks` are review decisions, as JSON values by kind and key; None takes one away.
    """

    title: str
    images: Mapping[str, Instances]
    marks: Mapping[tuple[str, str], Any] = field(default_factory=dict)
