import errno
import os
import stat

import pytest

from landmark_studio.errors import StudioError
from landmark_studio.formats import replace_file
from landmark_studio.formats.files import remove_leftovers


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
