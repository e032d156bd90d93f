"""A chart as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from landmark_studio.locate.basics.arrays import Doubles, Indices

_MOST_CURVE_POINTS = 500  # that are drawn


@dataclass(frozen=True)
class Curve:
    """One line of a chart. Its x values never fall."""

    name: str
    x: Doubles
    y: Doubles
    rows: Indices | None = None  # the evaluation's object at each point

    def thinned(self, limit: float = np.inf) -> Curve:
        """Return a copy with few enough points to draw quickly, which ends where x is `limit`."""
        count = min(int(np.searchsorted(self.x, limit)) + 1, len(self.x))
        kept = np.linspace(0, count - 1, min(count, _MOST_CURVE_POINTS)).astype(int)
        x = self.x[kept]
        y = self.y[kept]
        if len(x) > 1 and x[-1] > limit:
            x[-1] = limit
            y[-1] = y[-2]
        rows = None if self.rows is None else self.rows[kept]
        return Curve(self.name, x, y, rows)


@dataclass(frozen=True)
class Chart:
    """A plot of some curves."""

    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    x_range: tuple[float, float] | None = None  # without one, that of the curves
    x_ticks: Mapping[float, str] | None = None  # the values that a sweep tried; each gets a marker
