"""The file with the pretrained network's weights: where it is kept, and how it gets there.

The network is DINOv2 ViT-S/14 (Oquab et al., 2023), which Meta publishes under the Apache 2.0
licence. Only `download` ever connects to anything.
"""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from landmark_studio.support.directories import data_directory
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of, read_file, remove_leftovers, replace_file
from landmark_studio.support.progress import Progress, silent

NAME = "dinov2-small"
HOST = "huggingface.co"
REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE_NAME = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
SIZE = 88_249_960  # bytes
MEGABYTES = round(SIZE / 1e6)
COMMAND = "landmark-studio download"  # the window offers it for an error that names it

_POINTER_BYTES = 1024  # the most that Git LFS leaves in the place of a file


def weights_path() -> Path:
    """Return where the weights are kept, whether or not they are there."""
    return data_directory() / "weights" / f"{NAME}-{SHA256[:12]}.safetensors"


def weights_file() -> Path | None:
    """Return the file of weights, or None if they have not been downloaded.

    Only the size is checked here. The checksum was, before the file was put in place.
    """
    path = weights_path()
    return path if _size_of(path) == SIZE else None


def download(progress: Progress = silent, source: Path | None = None) -> Path:
    """Put the weights in place, and return their file. A sound file that is there is kept.

    They come from the model hub, or without any connection from `source`: the file itself, or a
    folder that has it at any depth, such as a Git clone or the hub client's cache.
    """
    target = weights_path()
    if _verified(target) is not None:
        return target
    data = _from_hub(progress) if source is None else _from_copy(source, progress)
    progress("Storing the pretrained features", 0, 0)
    remove_leftovers(target)
    replace_file(target, data)
    return target


def _from_hub(progress: Progress) -> bytes:
    from landmark_studio.support import model_hub

    wanted = model_hub.HubFile(REPOSITORY, REVISION, FILE_NAME)
    stage = "Downloading the pretrained features (MB)"
    with TemporaryDirectory(prefix="landmark-studio-", ignore_cleanup_errors=True) as folder:
        try:
            path = model_hub.fetch(
                wanted, SHA256, Path(folder), lambda size: progress(stage, size // 10**6, MEGABYTES)
            )
        except StudioError as error:
            raise StudioError(
                f"{REPOSITORY} cannot be downloaded from {HOST}: {error}. Without a network, "
                f"bring its {FILE_NAME} over and use `{COMMAND} --from FOLDER`"
            ) from error
        data = _verified(path)
    if data is None:
        raise StudioError(f"{REPOSITORY}: the download has the wrong checksum; try again")
    return data


def _from_copy(source: Path, progress: Progress) -> bytes:
    if not source.exists():
        raise StudioError(f"{source}: no such file or folder")
    rejected = None
    for path in _files_in(source, progress):
        # Caches and Git LFS name a file by a hash, and their links to it rarely survive a copy.
        if path == source or path.name == FILE_NAME or _size_of(path) == SIZE:
            data = _verified(path)
            if data is not None:
                return data
            rejected = rejected or path
    if rejected is None:
        raise StudioError(f"{source}: has no {FILE_NAME} of {HOST}/{REPOSITORY}")
    raise StudioError(f"{rejected}: {_fault_of(rejected)}")


def _files_in(source: Path, progress: Progress) -> Iterator[Path]:
    if not source.is_dir():
        yield source
    for folder, _, names in os.walk(source):
        progress("Looking for the pretrained features", 0, 0)
        yield from (Path(folder, name) for name in sorted(names))


def _verified(path: Path) -> bytes | None:
    """Return the contents of a file if they are the weights."""
    if _size_of(path) != SIZE:
        return None
    data = read_file(path, SIZE)
    return data if hashlib.sha256(data).hexdigest() == SHA256 else None


def _fault_of(path: Path) -> str:
    """Say why a file that might have been the weights is not."""
    try:
        size = path.stat().st_size
    except OSError as error:
        return f"cannot be read: {cause_of(error)}"
    if size < _POINTER_BYTES and b"git-lfs" in read_file(path, _POINTER_BYTES):
        return "is only Git's pointer to the weights; run `git lfs pull` in the clone"
    if size != SIZE:
        return f"has {size:,} bytes, but {FILE_NAME} of {REPOSITORY} has {SIZE:,}"
    return f"is damaged, or not from {REPOSITORY}: its checksum is wrong"


def _size_of(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None
