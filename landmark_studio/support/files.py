"""Reading whole files, and replacing them so that a crash never leaves half of one."""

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

CHUNK_BYTES = 2**18  # bytes that are handled at a time, where a file is not needed all at once
RETRY_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)  # seconds between tries on a locked file
_MEGABYTE = 2**20
_SAME_OWNER = -1  # for `os.chown`
_TEMPORARY_NAME = re.compile(r"\.(?P<original>.+)\.[0-9a-f]{8}\.tmp", re.DOTALL)
_NAME_KEPT = 40  # characters of a file's name that its temporary file repeats
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def read_file(path: Path, limit: int) -> bytes:
    """Read a whole file. Raises `StudioError` if that fails, or it has over `limit` bytes."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise StudioError(f"{path}: is not a regular file")
        if status.st_size > limit:
            raise StudioError(f"{path}: is larger than the limit of {round(limit / _MEGABYTE)} MB")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise StudioError(f"{path}: cannot be read: {cause_of(error)}") from error


def file_stamp(path: Path) -> tuple[int, ...] | None:
    """Return numbers that change whenever the file does, or None if there is no such file.

    They are its size, its times of modification and of status change, and its inode.
    """
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def peek_text(path: Path, size: int = 2**16) -> str:
    """Return the first and last `size` bytes of a file as text, to recognise its format by.

    The text is empty if the file cannot be read.
    """
    if not os.path.isfile(path):
        return ""
    try:
        with path.open("rb") as file:
            head = file.read(size)
            file_size = file.seek(0, os.SEEK_END)
            file.seek(max(len(head), file_size - size))
            data = head + file.read(size)
    except OSError:
        return ""
    text = data.decode(encoding_of(data), "ignore")
    # Without its zeros, unmarked UTF-16 is recognised and gets a message instead of being ignored.
    return text.replace("\0", "").removeprefix("\ufeff")


def encoding_of(data: bytes) -> str:
    """Name the encoding of a text file: UTF-16 if a byte order mark says so, and else UTF-8.

    These encodings keep the mark as a character of the text, so that it is written back.
    """
    return _UTF_16.get(data[:2], "utf-8")


def replace_file(path: Path, data: bytes) -> None:
    """Give `path` these contents, entirely or not at all. Raises `StudioError` on failure.

    The data goes into a temporary file, which is synced, read back and then renamed. Permissions
    and symbolic links stay as they were.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(_temporary_name(target.name))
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
            is_held = isinstance(error, PermissionError) or error.errno == errno.EBUSY
            if not is_held:
                raise
        time.sleep(pause)
    action()


def remove_leftovers(*paths: Path) -> None:
    """Delete the temporary files that a killed `replace_file` has left beside these paths."""
    names_by_folder: dict[Path, set[str]] = defaultdict(set)
    for path in paths:
        target = Path(os.path.realpath(path))
        names_by_folder[target.parent].add(target.name[:_NAME_KEPT])
    for folder, names in names_by_folder.items():
        for leftover in folder.glob(".*.tmp"):
            match = _TEMPORARY_NAME.fullmatch(leftover.name)
            if match and match["original"] in names:
                with suppress(OSError):
                    leftover.unlink()


def _temporary_name(name: str) -> str:
    # Hidden, and with a suffix of its own, so that no trainer picks up what a crash leaves.
    return f".{name[:_NAME_KEPT]}.{secrets.token_hex(4)}.tmp"


def cause_of(error: Exception) -> str:
    """Put the text of a system's or library's error on one line, for use in a message."""
    cause = getattr(error, "strerror", None) or error
    return " ".join(str(cause).split())


def file_holds(path: Path, data: bytes) -> bool:
    """Whether the file can be read and has exactly these contents."""
    # Compared piece by piece, as a second copy of a large file takes long to allocate.
    with suppress(OSError), path.open("rb") as file:
        starts = range(0, len(data), CHUNK_BYTES)
        is_same = all(data.startswith(file.read(CHUNK_BYTES), start) for start in starts)
        return is_same and file.tell() == len(data) and not file.read(1)
    return False


def _copy_permissions(original: Path, copy: Path) -> None:
    if hasattr(os, "chown"):
        status = original.stat()
        for owner in (_SAME_OWNER, status.st_uid):  # setting the group alone needs fewer rights
            with suppress(OSError):
                os.chown(copy, owner, status.st_gid)
    shutil.copymode(original, copy)


def _sync_folder(folder: Path) -> None:
    """Make a rename in this folder survive a power cut."""
    with suppress(OSError):  # Windows and some network drives cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
