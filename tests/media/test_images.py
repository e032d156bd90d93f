import pickle

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from landmark_studio.media.images import ImageFile, ImagesNotFound, read_image
from landmark_studio.support.errors import StudioError

NOISE = np.random.default_rng(0).integers(0, 256, (30, 40, 3), dtype=np.uint8)


def save_turned(path, orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    Image.fromarray(NOISE).save(path, exif=tags)
    return path


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "ppm"])
@pytest.mark.parametrize("pixels", [NOISE, NOISE[..., 0]], ids=["colour", "grey"])
def test_pixels_come_back_exactly_from_a_non_ascii_path(tmp_path, suffix, pixels):
    path = tmp_path / f"脸 é.{suffix}"
    Image.fromarray(pixels).save(path)
    assert np.array_equal(read_image(path), pixels)
    assert ImageFile(path).size() == (40, 30)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("pixels", [NOISE, NOISE[..., 0]], ids=["colour", "grey"])
def test_sixteen_bits_are_kept(tmp_path, suffix, pixels):
    deep = pixels.astype(np.uint16) * 200 + 7
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), deep[..., ::-1] if deep.ndim == 3 else deep)
    assert np.array_equal(read_image(tmp_path / f"a.{suffix}"), deep)


@pytest.mark.parametrize("mode", ["RGBA", "P", "LA", "1", "CMYK", "F"])
def test_other_modes_become_grey_or_rgb(tmp_path, mode):
    path = tmp_path / {"CMYK": "a.jpg", "F": "a.tif"}.get(mode, "a.png")
    Image.fromarray(NOISE).convert(mode).save(path)
    pixels = read_image(path)
    assert pixels.shape == ((30, 40) if mode in ("LA", "1", "F") else (30, 40, 3))
    assert pixels.dtype == (np.uint16 if mode == "F" else np.uint8)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_is_applied_or_ignored_as_asked(tmp_path, orientation):
    path = save_turned(tmp_path / "a.png", orientation)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    assert np.array_equal(read_image(path), upright)
    assert np.array_equal(read_image(path, exif=False), NOISE)
    assert ImageFile(path).size() == upright.shape[1::-1]
    raw, turned = ImageFile(path, False), ImageFile(path, True)
    moved = raw.points_for(turned, np.array([[7.0, 3.0]]))
    assert np.array_equal(upright[int(moved[0, 1]), int(moved[0, 0])], NOISE[3, 7])
    assert turned.points_for(raw, moved).tolist() == [[7, 3]]


@pytest.mark.parametrize("suffix", ["jpg", "tif", "webp"])
@pytest.mark.parametrize("exif", [True, False])
def test_size_agrees_with_pixels_of_a_turned_image(tmp_path, suffix, exif):
    path = save_turned(tmp_path / f"a.{suffix}", 6)
    assert ImageFile(path, exif).size() == read_image(path, exif).shape[1::-1]


def test_a_stated_size_settles_a_quarter_turn(tmp_path):
    path = save_turned(tmp_path / "a.jpg", 6)
    assert pickle.loads(pickle.dumps(ImageFile(path, True, (40, 30)))).pixels().shape == (30, 40, 3)
    assert ImageFile(path, False, (30, 40)).pixels().shape == (40, 30, 3)


@pytest.mark.parametrize("suffix", ["jpg", "png", "ppm", "bmp"])
def test_a_truncated_image_names_its_cause(tmp_path, suffix, capfd):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(NOISE).save(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(StudioError, match=rf"a\.{suffix}.*truncated"):
        read_image(path)
    assert not capfd.readouterr().err


def test_the_real_image_that_is_one_byte_short_is_refused(shared):
    with pytest.raises(StudioError, match="truncated"):
        read_image(shared / "formats/bioid-eye/BioID_1516.pgm")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [25_000, 90_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    (tmp_path / "a.pgm").write_bytes(b"P5 %d %d 255\n" % (side, side))
    with pytest.raises(StudioError, match="limit of 500 megapixels"):
        read_image(tmp_path / "a.pgm")


def test_what_is_no_image_says_so(tmp_path):
    (tmp_path / "a.jpg").write_text("<html>")
    with pytest.raises(StudioError, match="not an image"):
        read_image(tmp_path / "a.jpg")
    with pytest.raises(ImagesNotFound):
        read_image(tmp_path / "b.jpg")
