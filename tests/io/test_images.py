import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from sclera_keras import InputError
from sclera_keras.io import images

pillow_heif.register_heif_opener()
# Four flat quarters, which survive lossy formats and show any turn or flip.
PICTURE = np.kron([[[200, 40, 40], [40, 200, 40]], [[40, 40, 200], [220, 220, 220]]], np.ones((32, 48, 1))).astype(
    np.uint8
)
MASK = np.kron([[0, 1], [0, 0]], np.ones((32, 48))).astype(bool)
# How the stored pixels relate to the upright picture, from the EXIF standard's table.
STORED = {
    1: lambda p: p,
    2: lambda p: p[:, ::-1],
    3: lambda p: p[::-1, ::-1],
    4: lambda p: p[::-1],
    5: lambda p: p.swapaxes(0, 1),
    6: lambda p: np.rot90(p),
    7: lambda p: p[::-1, ::-1].swapaxes(0, 1),
    8: lambda p: np.rot90(p, -1),
}


def assert_close(read, expected=PICTURE):
    assert (read.shape, read.dtype) == (expected.shape, np.uint8)
    assert np.abs(read.astype(int) - expected).mean() < 4


@pytest.mark.parametrize("orientation", STORED)
def test_every_exif_orientation_reads_upright(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation](PICTURE)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert_close(images.read_image(tmp_path / "a.jpg"))


@pytest.mark.parametrize(
    ("mode", "name"),
    [("RGBA", "a.png"), ("P", "a.png"), ("CMYK", "a.jpg"), ("RGB", "a.bmp"), ("RGB", "a.webp"), ("RGB", "a.heic"),
     ("RGB", "Pérez 眼 1.JPG")],
)  # fmt: skip
def test_formats_read_as_the_same_picture(tmp_path, mode, name):
    Image.fromarray(PICTURE).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    assert_close(images.read_image(tmp_path / name))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("grey", [True, False])
def test_sixteen_bits_are_scaled_not_clipped(tmp_path, name, grey):
    expected = np.repeat(PICTURE[..., :1], 3, 2) if grey else PICTURE
    cv2.imwrite(str(tmp_path / name), (expected[..., 0] if grey else expected[..., ::-1]).astype(np.uint16) * 257)
    np.testing.assert_array_equal(images.read_image(tmp_path / name), expected)


def paletted(mask):
    picture = Image.fromarray(mask.astype(np.uint8))
    picture.putpalette([0, 0, 0, 128, 0, 0])
    return picture


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("ones.png", Image.fromarray(MASK.astype(np.uint8))),
        ("grey.png", Image.fromarray(MASK.astype(np.uint8) * 255)),
        ("bit.png", Image.fromarray(MASK)),
        ("deep.png", Image.fromarray(MASK.astype(np.uint16))),
        ("palette.png", paletted(MASK)),
        ("rgb.png", Image.fromarray(MASK).convert("RGB")),
        ("rgba.png", Image.fromarray(MASK).convert("RGBA")),
        ("cutout.png", Image.fromarray(np.dstack([np.full((64, 96, 3), 255), MASK * 255]).astype(np.uint8))),
        ("lossy.jpg", Image.fromarray(MASK).convert("L")),
    ],
)
def test_a_mask_is_the_same_however_it_was_saved(tmp_path, name, picture):
    picture.save(tmp_path / name)
    np.testing.assert_array_equal(images.read_mask(tmp_path / name), MASK)
    np.testing.assert_array_equal(images.read_probability(tmp_path / name) > 0.5, MASK)


def test_an_empty_mask_stays_empty(tmp_path):
    images.write_png(tmp_path / "a.png", np.zeros((4, 4), bool))
    assert not images.read_mask(tmp_path / "a.png").any()


def png_header(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"some notes", "not an image"),
        (images.encode_jpeg(PICTURE, 95)[:-150], "cut off"),
        (png_header(11_000, 11_000), "120 megapixels"),
        (png_header(60_000, 60_000), "120 megapixels"),
        (None, "No such file"),
    ],
    ids=["empty", "text", "cut", "large", "huge", "missing"],
)
def test_a_bad_file_is_named_with_its_cause_in_one_line(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(InputError, match=rf"^\S*bad\.jpg: .*{cause}.*$"):
        images.read_image(tmp_path / "bad.jpg")


@pytest.mark.parametrize("array", [np.zeros((8, 8, 3)), np.zeros((8, 8, 2), np.uint8), np.zeros((0, 8, 3), np.uint8)])
def test_an_array_that_is_no_image_is_refused(array):
    with pytest.raises(InputError, match="uint8 image"):
        images.as_rgb(array)


@pytest.mark.parametrize(
    ("mode", "inside", "border", "label"),
    [
        ("P", (128, 0, 0), (224, 224, 192), "1"),
        ("RGB", (128, 0, 0), (224, 224, 192), "#800000"),
        ("RGB", (255, 255, 255), (224, 224, 192), "white"),
        ("L", (1, 1, 1), (255, 255, 255), "1"),
        ("L", (128, 128, 128), (255, 255, 255), "128"),
    ],
)
def test_a_void_border_is_listed_as_a_class_and_a_soft_edge_is_not(shoot, tmp_path, mode, inside, border, label):
    sclera = shoot(0, size=(200, 120)).sclera
    rim = cv2.dilate(sclera.astype(np.uint8), np.ones((3, 3))) > sclera

    def saved(rim_colour):
        picture = Image.fromarray((sclera + 255 * rim).astype(np.uint8))
        picture.putpalette([0, 0, 0, *inside, *[0] * 759, *rim_colour])
        picture.convert(mode).save(tmp_path / "mask.png")
        return tmp_path / "mask.png"

    with pytest.raises(InputError, match="several classes"):
        images.read_mask(saved(border))
    assert np.array_equal(images.read_mask(saved(border), label), sclera)
    assert np.array_equal(images.read_mask(saved([level // 3 for level in inside])), sclera)
