"""The command line: thin commands over the Python API.

`main` is the entry point. The docstring of a command's function is its text in `--help`. A module
is imported only when one of its commands runs, and Qt only when the window opens.
"""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from landmark_studio.support.errors import StudioError

# Each command, in the order of `--help`, with its function as "module.function" in this package.
COMMANDS = {
    "open": "window.open_window",
    "demo": "window.demo",
    "info": "labels.info",
    "export": "labels.export",
    "apply": "labels.apply",
    "scheme": "scheme.scheme",
    "swap": "individuals.swap",
    "merge": "merging.merge",
    "restore": "labels.restore",
    "stranded": "labels.stranded",
    "notes": "notes.notes",
    "frames": "frames.frames",
    "train": "models.train",
    "predict": "models.predict",
    "download": "models.download",
    "audit": "review.audit",
    "compare": "compare.compare",
    "refine": "refine.refine",
    "history": "review.history",
    "evaluate": "evaluation.evaluate",
    "tune": "evaluation.tune",
    "crops": "crops.crops",
}

EXIT_FAILURE = 1
EXIT_INTERRUPTED = 130  # as a shell reports SIGINT
EXIT_BROKEN_PIPE = 141  # as a shell reports SIGPIPE


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. A failure is one line on standard error."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # file names need not be text
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:  # as after `| head`
        # Python flushes standard output at exit, which must not fail a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_BROKEN_PIPE
    except (StudioError, OSError) as error:
        print("Error:", " ".join(str(error).splitlines()), file=sys.stderr)
        return EXIT_FAILURE


def _run(arguments: list[str]) -> int:
    if arguments[:1] != ["train"]:
        # The cores go to whole images. BLAS's own threads would spin, and stall the window.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if _is_plain_launch(arguments):
        from landmark_studio.cli.launch import launch

        return launch(Path(arguments[0]) if arguments else None)
    from landmark_studio.cli.parser import parse_and_run

    return parse_and_run(arguments, COMMANDS)


def _is_plain_launch(arguments: list[str]) -> bool:
    """Whether there is at most a data set to open. That is quicker without loading the parser."""
    if not arguments:
        return True
    first = arguments[0]
    return len(arguments) == 1 and first not in COMMANDS and not first.startswith("-")
