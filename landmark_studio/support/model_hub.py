"""Fetching one public file from the Hugging Face hub, through its own client.

The client runs in a worker process. There it can be stopped even while a connection hangs, and
its settings, which are global, do not touch a program that uses the hub for something else.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of
from landmark_studio.support.progress import Progress
from landmark_studio.support.workers.parent import Worker

# Seconds. A timeout that the user has set to mean "never" can overflow the system's timer.
LONGEST_TIMEOUT = 86_400
_CLIENT_SETTINGS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_XET": "1",  # plain HTTP writes the file as it arrives, and keeps no cache
    "HF_HUB_VERBOSITY": "error",
}
_CHUNK_BYTES = 2**19  # the client's own 10 MB would make progress jump


class HubFile(NamedTuple):
    repository: str
    revision: str
    name: str


def fetch(file: HubFile, sha256: str, folder: Path, on_size: Callable[[int], None]) -> Path:
    """Download a file into the empty `folder`, and return its path.

    If the client's cache has the file with this checksum, that is returned instead. `on_size`
    is told the bytes so far, and may raise `Cancelled`. No token and no telemetry are sent.
    """
    worker = Worker()
    try:
        task = partial(_fetch_in_worker, file, sha256, folder)
        return worker.run(task, lambda *_: on_size(_bytes_in(folder)))
    finally:
        worker.stop()


def _fetch_in_worker(file: HubFile, sha256: str, folder: Path, progress: Progress) -> Path:
    os.environ.update(_CLIENT_SETTINGS)  # the client reads them when it is imported
    import huggingface_hub as hub
    from huggingface_hub import constants, errors

    constants.DOWNLOAD_CHUNK_SIZE = _CHUNK_BYTES
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)
    repository, revision, name = file
    cached = hub.try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(cached, str) and _checksum(Path(cached)) == sha256:
        return Path(cached)
    try:
        # Without a network this fails at once, where the download would keep trying.
        url = hub.hf_hub_url(repository, name, revision=revision)
        hub.get_hf_file_metadata(url, token=False, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        return Path(
            hub.hf_hub_download(repository, name, revision=revision, local_dir=folder, token=False)
        )
    except errors.HfHubHTTPError as error:
        raise StudioError(f"the server answered with status {error.response.status_code}") from None
    except Exception as error:  # the client passes on the many errors of its HTTP library
        raise StudioError(cause_of(error).rstrip(".") or type(error).__name__) from None


def _checksum(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _bytes_in(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(OSError):  # the client renames and removes files meanwhile
            total += path.stat().st_size
    return total
