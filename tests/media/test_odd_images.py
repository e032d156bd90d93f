"""Unusual image files decode to the picture that their makers meant."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from landmark_studio.media.images import ImageFile, read_image
from landmark_studio.support.errors import StudioError

RANDOM = np.random.default_rng(0)
COLOUR = RANDOM.integers(0, 256, (30, 40, 3), dtype=np.uint8)
DEEP = RANDOM.integers(0, 65536, (30, 40, 3), dtype=np.uint16)
GREY = COLOUR[..., 0]


@pytest.fixture
def tiff(tmp_path):
    """Write values as a TIFF, and read its pixels."""

    def written_and_read(values, **options):
        path = tmp_path / "a.tif"
        tifffile.imwrite(path, values, **options)
        pixels = read_image(path)
        assert ImageFile(path).size() == pixels.shape[1::-1]
        assert pixels.flags.c_contiguous and pixels.dtype in (np.uint8, np.uint16)
        return pixels

    return written_and_read


@pytest.mark.parametrize("values", [COLOUR, DEEP], ids=["8", "16"])
@pytest.mark.parametrize("compression", [None, "zstd", "lzma", "lzw", "packbits", "zlib"])
def test_any_compression_and_layout_keeps_every_bit(tiff, values, compression):
    options = {"photometric": "rgb", "compression": compression}
    planes = np.moveaxis(values, -1, 0)
    assert np.array_equal(tiff(values, **options), values)
    assert np.array_equal(tiff(planes, planarconfig="separate", **options), values)
    assert np.array_equal(tiff(values, tile=(16, 16), bigtiff=True, **options), values)
    assert np.array_equal(tiff(values, byteorder=">", **options), values)


@pytest.mark.parametrize("values", [GREY, DEEP[..., 0]], ids=["8", "16"])
def test_zero_is_white_where_the_file_says_so(tiff, values):
    assert np.array_equal(tiff(~values, photometric="miniswhite"), values)


def test_the_first_of_several_pages_is_shown(tiff):
    assert np.array_equal(tiff(np.moveaxis(COLOUR, -1, 0), photometric="minisblack"), GREY)


def test_a_multispectral_image_shows_its_first_three_bands(tiff):
    bands = RANDOM.random((30, 40, 5), np.float32)
    pixels = tiff(bands, photometric="minisblack", planarconfig="contig")
    np.testing.assert_allclose(pixels / 65535, bands[..., :3], atol=0.01)


def test_values_that_mark_no_data_do_not_flatten_the_picture(tiff):
    values = np.array([[-9999, np.nan, 100, 101, 105]], np.float32)
    no_data = (42113, "s", 0, "-9999", True)
    assert tiff(values, extratags=[no_data]).tolist() == [[0, 0, 0, 13107, 65535]]


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("P", "a.tif", {}),
        ("1", "a.tif", {"compression": "group4"}),
        ("LA", "a.tif", {}),
        ("RGBA", "a.tif", {}),
        ("CMYK", "a.tif", {}),
        ("LAB", "a.tif", {}),
        ("YCbCr", "a.tif", {"compression": "jpeg"}),
        ("RGB", "a.tif", {"compression": "jpeg"}),
        ("CMYK", "a.jpg", {}),
        ("CMYK", "a.jp2", {}),
        ("P", "a.png", {"transparency": bytes(range(100))}),
        ("RGB", "a.jpg", {"format": "TIFF"}),
        ("RGB", "a.tif", {"format": "PNG"}),
    ],
)
def test_colours_are_those_of_pillow(tmp_path, mode, name, options):
    image = Image.fromarray(np.dstack([COLOUR, GREY])).convert("RGB" if mode == "P" else "RGBA")
    image.convert(mode).save(tmp_path / name, **options)
    with Image.open(tmp_path / name) as saved:
        saved.info.clear()
        expected = saved.convert("L" if mode in ("1", "LA") else "RGB")
    assert np.array_equal(read_image(tmp_path / name), expected)


@pytest.mark.parametrize("white", [15, 1023])
def test_a_pgm_is_scaled_to_the_white_that_it_states(tmp_path, white):
    values = (DEEP[..., 0] % white).astype(">u2" if white > 255 else "u1")
    path = tmp_path / "a.pgm"
    path.write_bytes(b"P5 40 30 %d\n" % white + values.tobytes())
    with Image.open(path) as expected:
        assert np.array_equal(read_image(path), expected)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_pillow_turns_it(tmp_path, mode, orientation):
    path = tmp_path / "a.tif"
    Image.fromarray(COLOUR).convert(mode).save(path, tiffinfo={0x0112: orientation})
    with Image.open(path) as saved:
        upright = ImageOps.exif_transpose(saved).convert("RGB")
    for exif in (True, False):
        assert np.array_equal(read_image(path, exif), upright)
        assert ImageFile(path, exif).size() == upright.size


def test_exif_that_follows_the_pixels_of_a_png_turns_it(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    chunk = b"eXIf" + tags.tobytes().removeprefix(b"Exif\0\0")
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    png = io.BytesIO()
    Image.fromarray(COLOUR).save(png, "PNG")
    path = tmp_path / "a.png"
    path.write_bytes(png.getvalue()[:-12] + chunk + png.getvalue()[-12:])
    assert np.array_equal(read_image(path), np.rot90(COLOUR, -1))
    assert ImageFile(path).size() == (30, 40)
    assert np.array_equal(read_image(path, exif=False), COLOUR)


@pytest.mark.parametrize("kept", [4, 8, 60, 2000])
@pytest.mark.parametrize("compression", [None, "zstd", "lzw"])
def test_a_truncated_tiff_is_refused_quietly(tmp_path, capfd, kept, compression):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, COLOUR, compression=compression)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(StudioError, match=r"a\.tif: cannot be decoded"):
        read_image(path)
    assert not capfd.readouterr().err


def test_a_tiff_with_too_many_pixels_is_refused_from_its_header(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, GREY)
    with tifffile.TiffFile(path, mode="r+") as file:
        for name in ("ImageWidth", "ImageLength"):
            file.pages.first.tags[name].overwrite(30_000)
    with pytest.raises(StudioError, match="limit of 500 megapixels"):
        read_image(path)
