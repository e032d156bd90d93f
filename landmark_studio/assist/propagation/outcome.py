"""How far a propagation has come, and why it stopped, in words."""

from landmark_studio.assist.propagation.carrying import BACKWARDS, FORWARDS, Batch, Stop, StopCause
from landmark_studio.labels import Instances
from landmark_studio.media.video.names import FrameName, frame_named
from landmark_studio.support.wording import counted

_MOST_NAMED = 3  # objects that stopped apart from the others


class Outcome:
    """Gathers the batches of a propagation of `labels` from the frame `start`."""

    def __init__(self, start: FrameName, labels: Instances) -> None:
        self._start = start
        self._names = {one.key: one.track or f"instance {n}" for n, one in enumerate(labels, 1)}
        self._stops: list[Stop] = []
        self._reached = {FORWARDS: start.number, BACKWARDS: start.number}

    def add(self, batch: Batch) -> None:
        self._stops += batch.stops
        numbers = [frame.number for frame in map(frame_named, batch.proposals) if frame]
        self._reached[FORWARDS] = max([self._reached[FORWARDS], *numbers])
        self._reached[BACKWARDS] = min([self._reached[BACKWARDS], *numbers])

    def first_lost(self) -> FrameName | None:
        """Return a frame in which an object was lost, and which so needs a label most."""
        lost = (stop.last + stop.direction for stop in self._stops if stop.cause is StopCause.LOST)
        return next((self._start._replace(number=number) for number in lost), None)

    def text(self) -> str:
        count = self._reached[FORWARDS] - self._reached[BACKWARDS]
        return (
            f"{counted(count, 'frame')} got proposals.\n"
            f"Forwards: {self._ends(FORWARDS)}.\nBackwards: {self._ends(BACKWARDS)}."
        )

    def _ends(self, direction: int) -> str:
        by_key = dict.fromkeys(self._names, f"cancelled at frame {self._reached[direction]}")
        by_key |= {stop.key: _end(stop) for stop in self._stops if stop.direction == direction}
        if len(ends := set(by_key.values())) == 1:
            return ends.pop()
        named = [f"{self._names[key]} {end}" for key, end in by_key.items()]
        more = len(named) - _MOST_NAMED
        return "; ".join(named[:_MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")


def _end(stop: Stop) -> str:
    frame = stop.last + stop.direction
    match stop.cause:
        case StopCause.LABEL:
            return f"met a label at frame {frame}"
        case StopCause.LOST:
            return f"lost confidence at frame {frame}"
        case StopCause.UNREADABLE:
            return f"could not read frame {frame}"
        case StopCause.END:
            end = "end" if stop.direction == FORWARDS else "start"
            return f"reached the {end} at frame {stop.last}"
