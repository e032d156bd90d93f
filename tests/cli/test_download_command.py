"""Getting the pretrained weights, from a hub or from a copy."""

import pytest

import landmark_studio as studio
from landmark_studio.locate.backbone.weights import REVISION, weights_file

SNAPSHOT = f"hub/models--facebook--dinov2-small/snapshots/{REVISION}/model.safetensors"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:ae1e\nsize 88249960\n"


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def test_the_pinned_file_is_downloaded_once_and_anonymously(cli, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    assert weights_file() is None
    code, out, _ = cli("download")
    assert code == 0 and str(weights_file()) in out
    assert weights_file().read_bytes() == hub.content
    for path, headers in hub.requests:
        assert path == f"/facebook/dinov2-small/resolve/{REVISION}/model.safetensors"
        assert "Authorization" not in headers and "agent/" not in headers["User-Agent"]
    hub.requests.clear()
    assert cli("download").code == 0 and not hub.requests


def test_a_stalled_download_shows_its_progress_and_can_be_cancelled(hub):
    def cancel_after_a_megabyte(stage, done, total):
        if done:
            raise studio.Cancelled

    hub.flowing.clear()
    with pytest.raises(studio.Cancelled):
        studio.download(progress=cancel_after_a_megabyte)
    assert weights_file() is None


def test_a_failed_download_is_one_line_and_leaves_nothing(refused, hub):
    hub.content = hub.content[::-1]
    assert "checksum" in refused("download")
    hub.status = 403
    line = refused("download")
    assert "403" in line and "--from" in line
    assert weights_file() is None


@pytest.mark.parametrize(
    "place", ["model.safetensors", SNAPSHOT, "blobs/ae1e", ".git/lfs/objects/ae/1e/ae1e"]
)
def test_a_copy_is_found_in_a_folder(cli, small_weights, tmp_path, place):
    write(tmp_path / "model.safetensors", POINTER)
    write(tmp_path / place, small_weights)
    assert cli("download", "--from", tmp_path).code == 0
    assert weights_file().read_bytes() == small_weights


def test_a_renamed_copy_replaces_damaged_weights(small_weights, tmp_path):
    copy = write(tmp_path / "model (1).safetensors", small_weights)
    studio.download(copy).write_bytes(small_weights[::-1])
    assert studio.download(copy).read_bytes() == small_weights


def test_a_wrong_copy_is_refused_with_the_cause(refused, small_weights, tmp_path):
    assert "no such" in refused("download", "--from", tmp_path / "absent")
    assert "has no model.safetensors" in refused("download", "--from", tmp_path)
    causes = {"git lfs pull": POINTER, "5,000 bytes": bytes(5000), "checksum": small_weights[::-1]}
    for cause, data in causes.items():
        write(tmp_path / "model.safetensors", data)
        assert cause in refused("download", "--from", tmp_path)
    assert weights_file() is None


def test_the_real_weights_have_the_pinned_checksum(hub_weights):
    assert studio.download(hub_weights) == weights_file()
