"""Reading and replacing whole files."""

import codecs
import errno
import os
import re
import secrets
import shutil
import stat
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from landmark_studio.support.errors import StudioError

PIECE = 2**18  # bytes
RETRY_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)  # seconds
_TEMPORARY = re.compile(r"\.(.+)\.[0-9a-f]{8}\.tmp", re.DOTALL)
_NAME_KEPT = 40  # characters of a file's name that its temporary file repeats
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def read_file(path: Path, limit: int) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise StudioError(f"{path}: is not a regular file")
        if status.st_size > limit:
            raise StudioError(f"{path}: is larger than the limit of {round(limit / 2**20)} MB")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise StudioError(f"{path}: cannot be read: {cause_of(error)}") from error


def stamp(path: Path) -> tuple[int, ...] | None:
    """Starts with the file's size, and changes whenever the file does. None if there is none."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def peek(path: Path, size: int = 2**16) -> str:
    """The start and the end of a file, to tell its format by. Empty if it cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with path.open("rb") as file:
            head = file.read(size)
            file.seek(max(len(head), file.seek(0, os.SEEK_END) - size))
            data = head + file.read(size)
    except OSError:
        return ""
    # Without its zeros, unmarked UTF-16 is recognised and gets a message instead of being ignored.
    return data.decode(encoding_of(data), "ignore").replace("\0", "").removeprefix("\ufeff")


def encoding_of(data: bytes) -> str:
    """As the byte order mark says. The mark itself is decoded too, so that it is written back."""
    return _UTF_16.get(data[:2], "utf-8")


def replace_file(path: Path, data: bytes) -> None:
    """Give `path` these contents, entirely or not at all. Permissions and symbolic links stay."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(_temporary_name(target.name, secrets.token_hex(4)))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not os.access(target, os.W_OK):  # a rename would get past that
            raise StudioError(f"{path}: cannot be written: the file is read-only")
        with temporary.open("xb") as file:
            if target.exists():
                _copy_permissions(target, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if not file_holds(temporary, data):
            raise StudioError(f"{path}: cannot be written: the disk returned other bytes")
        rename_file(temporary, target)
        _sync_folder(target.parent)
    except OSError as error:
        raise StudioError(f"{path}: cannot be written: {cause_of(error)}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def rename_file(path: Path, target: Path) -> None:
    """Move `path` over `target`, waiting briefly for a program that holds either."""
    _retry_while_held(lambda: path.replace(target))


def remove_file(path: Path) -> None:
    """Delete `path` if it is there, waiting briefly for a program that holds it."""
    _retry_while_held(lambda: path.unlink(missing_ok=True))


def _retry_while_held(action: Callable[[], object]) -> None:
    # On Windows and on network drives, a virus scanner or sync client locks each new file.
    for pause in RETRY_PAUSES:
        try:
            action()
            return
        except OSError as error:
            if not isinstance(error, PermissionError) and error.errno != errno.EBUSY:
                raise
        time.sleep(pause)
    action()


def remove_leftovers(*paths: Path) -> None:
    """Delete what a process left that was killed while replacing one of `paths`."""
    names: dict[Path, set[str]] = defaultdict(set)
    for path in paths:
        target = Path(os.path.realpath(path))
        names[target.parent].add(target.name[:_NAME_KEPT])
    for folder in names:
        for leftover in folder.glob(".*.tmp"):
            match = _TEMPORARY.fullmatch(leftover.name)
            if match and match[1] in names[folder]:
                with suppress(OSError):
                    leftover.unlink()


def _temporary_name(name: str, token: str) -> str:
    # Hidden, and with a suffix of its own, so that no trainer picks up what a crash leaves.
    return f".{name[:_NAME_KEPT]}.{token}.tmp"


def cause_of(error: Exception) -> str:
    """A library's error as part of a one-line message."""
    return " ".join(str(getattr(error, "strerror", None) or error).split())


def file_holds(path: Path, data: bytes) -> bool:
    """Compared piece by piece, as a second copy of a large file takes long to allocate."""
    with suppress(OSError), path.open("rb") as file:
        starts = range(0, len(data), PIECE)
        is_same = all(data.startswith(file.read(PIECE), start) for start in starts)
        return is_same and file.tell() == len(data) and not file.read(1)
    return False


def _copy_permissions(original: Path, copy: Path) -> None:
    if hasattr(os, "chown"):
        status = original.stat()
        for owner in (-1, status.st_uid):  # the group alone needs fewer rights
            with suppress(OSError):
                os.chown(copy, owner, status.st_gid)
    shutil.copymode(original, copy)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network drives cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
