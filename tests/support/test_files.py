import errno
import os
import stat
from pathlib import Path

import pytest

from landmark_studio.support import files
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import remove_leftovers, replace_file
from landmark_studio.workspace.save.originals import write_content


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions and links")
def test_permissions_and_links_stay(tmp_path):
    target, link = tmp_path / "a.pts", tmp_path / "link.pts"
    target.write_bytes(b"old")
    target.chmod(0o640)
    link.symlink_to(target)
    replace_file(link, b"new")
    assert link.is_symlink() and target.read_bytes() == b"new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_only_the_leftovers_of_the_file_are_removed(tmp_path):
    for name in (".a[1].pts.0123abcd.tmp", ".a[1].pts.mine.tmp", ".b.pts.0123abcd.tmp"):
        (tmp_path / name).touch()
    remove_leftovers(tmp_path / "a[1].pts")
    assert {path.name for path in tmp_path.iterdir()} == {
        ".a[1].pts.mine.tmp",
        ".b.pts.0123abcd.tmp",
    }


def disk_full(descriptor):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("sync", "cause"),
    [(disk_full, "No space left"), (lambda descriptor: os.ftruncate(descriptor, 1), "other bytes")],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, sync, cause):
    (tmp_path / "a.pts").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(StudioError, match=rf"a\.pts: cannot be written.*{cause}"):
        replace_file(tmp_path / "a.pts", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.fixture
def held(monkeypatch):
    """Makes a method of Path fail some times, as while a scanner holds the file."""
    pauses = []
    monkeypatch.setattr(files.time, "sleep", pauses.append)

    def hold(method, times, error=PermissionError(errno.EACCES, "Used by another process")):  # noqa: B008
        original, failures = getattr(Path, method), [error] * times

        def failing(path, *arguments, **keywords):
            if failures:
                raise failures.pop()
            return original(path, *arguments, **keywords)

        monkeypatch.setattr(Path, method, failing)
        return pauses

    return hold


def test_a_rename_waits_for_a_program_that_holds_the_file(tmp_path, held):
    pauses = held("replace", 3)
    replace_file(tmp_path / "a.pts", b"new")
    assert ((tmp_path / "a.pts").read_bytes(), len(pauses)) == (b"new", 3)


def test_a_removal_waits_likewise(tmp_path, held):
    (tmp_path / "a.pts").write_bytes(b"old")
    pauses = held("unlink", 2, OSError(errno.EBUSY, "Busy"))
    write_content(tmp_path / "a.pts", None)
    assert (list(tmp_path.iterdir()), len(pauses)) == ([], 2)


def test_a_file_that_stays_held_is_named_and_left_whole(tmp_path, held):
    (tmp_path / "a.pts").write_bytes(b"old")
    pauses = held("replace", 100)
    with pytest.raises(StudioError, match=r"a\.pts: cannot be written: Used by another"):
        replace_file(tmp_path / "a.pts", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
    assert tuple(pauses) == files.RETRY_PAUSES


def test_another_failure_is_not_tried_again(tmp_path, held):
    pauses = held("replace", 1, OSError(errno.EIO, "Input/output error"))
    with pytest.raises(StudioError, match="Input/output"):
        replace_file(tmp_path / "a.pts", b"new")
    assert not pauses
