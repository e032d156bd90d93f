"""A snapshot of images and labels, light enough to send to another process."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import NDArray

from landmark_studio.labels.instance import Instances
from landmark_studio.labels.scheme import Scheme

Pixels = NDArray
"""(height, width) grey or (height, width, 3) RGB, as uint8 or uint16."""


@dataclass(frozen=True)
class Sample:
    """One image. `load` decodes it on each call, or raises `StudioError`."""

    image: str
    load: Callable[[], Pixels]
    instances: Instances = ()
    path: Path | None = None

    @property
    def is_labelled(self) -> bool:
        return any(instance.present.any() for instance in self.instances)


@dataclass(frozen=True)
class Dataset:
    scheme: Scheme
    samples: Sequence[Sample]

    def __len__(self) -> int:
        return len(self.samples)

    def take(self, indices: Iterable[int]) -> Dataset:
        return Dataset(self.scheme, [self.samples[index] for index in indices])

    def labelled(self) -> Dataset:
        return Dataset(self.scheme, [sample for sample in self.samples if sample.is_labelled])
