"""Run one owner's loader, offline, in that owner's environment. `owners.py` calls this.

    python run.py LOADER FORMAT PATH RESULT.json

Each loader's `load` returns, for each stage that it went through, the instances of each image by
its stem. An instance is a list of x and y in the owner's own pixels, with NaN for a missing point.
"""

import importlib
import json
import sys
from pathlib import Path


def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        raise OSError("the owners' loaders run offline")


if __name__ == "__main__":
    sys.addaudithook(refuse_network)
    loader, format, path, result = sys.argv[1:]
    stages = importlib.import_module(f"with_{loader}").load(format, Path(path))
    Path(result).write_text(json.dumps(stages, default=lambda array: array.tolist()))
