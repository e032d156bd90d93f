"""The tokens of each view are kept on disk, so that folds and retraining share them.

A file is named by a hash of the view's pixels, so it can never be stale. When the folder outgrows
its cap, the files that were used longest ago are removed.
"""

import os
import secrets
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.backbone import network
from landmark_studio.locate.backbone.network import CHANNELS, FEATURES, PATCH, Tokens
from landmark_studio.support.directories import cache_directory

MOST_BYTES = 2 * 10**9
VERSION = 1

_CHECKS_PER_CAP = 50  # a process measures the folder each time it has written this share of the cap
_unchecked_bytes = MOST_BYTES  # so that the first write checks too


def cached_tokens(pixels: NDArray[np.uint8]) -> Tokens:
    """Return what `network.tokens_of` would, and run it only for pixels that are new."""
    shape = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH, CHANNELS
    name = sha256(f"{VERSION} {FEATURES} {shape}".encode() + pixels.tobytes()).hexdigest()
    path = cache_directory() / "features" / name[:32]
    with suppress(OSError, ValueError):  # absent, or cut short
        tokens = np.fromfile(path, np.int8).reshape(shape)
        os.utime(path)
        return tokens
    tokens = network.tokens_of(pixels)
    with suppress(OSError):  # a full disk costs only the cache
        _store(tokens, path)
    return tokens


def _store(tokens: Tokens, path: Path) -> None:
    global _unchecked_bytes
    path.parent.mkdir(exist_ok=True)
    _unchecked_bytes += tokens.nbytes
    if _unchecked_bytes > MOST_BYTES // _CHECKS_PER_CAP:
        _unchecked_bytes = tokens.nbytes
        _shrink(path.parent, MOST_BYTES - MOST_BYTES // _CHECKS_PER_CAP)
    temporary = path.with_suffix(f".{secrets.token_hex(4)}")
    tokens.tofile(temporary)
    temporary.replace(path)


def _shrink(folder: Path, most_bytes: int) -> None:
    files = []
    for entry in os.scandir(folder):
        with suppress(OSError):  # another process has just removed it
            files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > most_bytes:
            Path(path).unlink(missing_ok=True)
