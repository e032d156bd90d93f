"""The command line: thin commands over the Python API. Only the window imports Qt."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from landmark_studio.support.errors import StudioError

# Each command is the function of that name in this module of the package.
COMMANDS = {
    "open": "window",
    "demo": "window",
    "info": "labels",
    "export": "labels",
    "apply": "labels",
    "restore": "labels",
    "stranded": "labels",
    "train": "models",
    "predict": "models",
    "audit": "review",
    "history": "review",
    "evaluate": "evaluation",
    "tune": "evaluation",
    "crops": "crops",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. A failure is one line on standard error."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # file names need not be text
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (StudioError, OSError) as error:
        print("Error:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 1


def _run(arguments: list[str]) -> int:
    if arguments[:1] != ["train"]:
        # The cores go to whole images. BLAS's own threads would spin, and stall the window.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if len(arguments) < 2 and not any(a in COMMANDS or a.startswith("-") for a in arguments):
        # The usual launch has nothing to parse, and is quicker without the parser.
        from landmark_studio.cli.launch import launch

        return launch(Path(arguments[0]) if arguments else None)
    from landmark_studio.cli.parser import parse_and_run

    return parse_and_run(arguments, COMMANDS)
