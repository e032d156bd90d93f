"""The messages between a worker process and its parent.

The parent sends pickled tasks, and the worker answers with pickled replies. In the pipe, each
message is preceded by its length.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import IO, Any, NamedTuple

type Task = Callable[..., Any]
"""A function to run in a worker, which is called with the one keyword `progress`.

It either returns a result, or is a generator whose items are sent back one by one.
"""

READY = b"landmark-studio worker\n"  # precedes the first reply, after any start-up output
REPORT_SECONDS = 0.1  # between progress reports
_LENGTH_BYTES = 8


class ReplyKind(Enum):
    """A task sends any number of progress reports and items, and then one result or error."""

    PROGRESS = auto()  # the value is (stage, done, total)
    ITEM = auto()  # the value is what the task has yielded
    RESULT = auto()  # the value is what the task has returned
    ERROR = auto()  # the value is the exception that the task has raised


class Reply(NamedTuple):
    """One message from a worker to its parent."""

    kind: ReplyKind
    value: Any


def write_message(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(_LENGTH_BYTES))
    stream.write(message)
    stream.flush()


def read_messages(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield whole messages until the other end closes the pipe."""
    while length := int.from_bytes(stream.read(_LENGTH_BYTES)):
        message = stream.read(length)
        if len(message) < length:
            return
        yield message
