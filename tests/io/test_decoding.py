import io
import warnings

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from sclera_keras.errors import PhotographTooLarge, UnreadablePhotograph
from sclera_keras.io import images
from sclera_keras.io.sources import NamedBytes

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8).repeat(16, 0).repeat(16, 1)
GREY = PIXELS[..., 0]


def saved(pixels, kind, **options):
    pillow_heif.register_heif_opener()
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "HEIF", "AVIF", "GIF", "JPEG2000", "PPM"])
def test_each_listed_format_is_read_and_any_damage_to_it_is_one_line(kind):
    content = saved(PIXELS, kind)
    assert np.median(np.abs(images.read_image(content).astype(int) - PIXELS)) <= 3
    rng = np.random.default_rng(1)
    for place in rng.integers(0, min(len(content), 700), 60):
        damaged = bytearray(content)
        damaged[place] ^= 1 << rng.integers(8)
        try:
            with warnings.catch_warnings(action="ignore"):
                assert images.read_image(NamedBytes.of(damaged, "upload")).ndim == 3
        except UnreadablePhotograph as error:
            assert str(error).startswith("upload: ")
            assert "\n" not in str(error)


@pytest.mark.parametrize("kind", ["EPS", "PCX", "TGA", "ICO"])
def test_no_other_format_is_opened(kind):
    with pytest.raises(UnreadablePhotograph, match="not an image"):
        images.read_image(saved(PIXELS, kind))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tag_turns_the_picture_as_pillow_does(kind, orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    content = saved(PIXELS, kind, exif=tags)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    assert np.array_equal(images.read_image(content), expected)
    assert np.array_equal(images.ScalablePicture(content).reduced(1), expected)


def test_an_odd_tag_beside_the_orientation_does_not_matter():
    # Orientation 6, and a resolution that is text.
    entries = b"\x12\x01\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00" + b"\x1a\x01\x02\x00\x03\x00\x00\x0072\x00\x00"
    content = saved(PIXELS, "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\x02\0" + entries + b"\0\0\0\0")
    assert np.array_equal(images.read_image(content), np.rot90(images.read_image(saved(PIXELS, "JPEG")), -1))


def test_deep_grey_is_scaled_or_refused_and_never_read_as_black():
    for deep in (GREY.astype(np.uint16) * 257, GREY / np.float32(255), GREY.astype(np.float32)):
        assert np.array_equal(images.read_grey(saved(deep, "TIFF")), GREY)
    twelve_bits = saved(GREY.astype(np.uint16) * 16, "PNG")
    with pytest.raises(UnreadablePhotograph, match="image: it has 16 bits but uses 14 or fewer"):
        images.read_image(twelve_bits)
    assert np.allclose(images.read_probability(twelve_bits), GREY / 16 / 255, atol=1 / 255)


def test_a_picture_past_the_limit_has_a_code_of_its_own():
    with pytest.raises(PhotographTooLarge) as caught, warnings.catch_warnings(action="ignore"):
        images.check_header(b"P5 12000 12000 255 ")
    assert caught.value.code == "too_large"


@pytest.mark.parametrize(
    ("suffix", "options"), [(".png", []), (".ppm", []), (".tif", []), (".tif", [cv2.IMWRITE_TIFF_COMPRESSION, 1])]
)
def test_deep_colour_is_scaled_or_refused_and_never_read_as_black(shoot, suffix, options):
    image = shoot(0, size=(200, 120)).image

    def stored(levels):
        return cv2.imencode(suffix, levels[..., ::-1], options)[1].tobytes()

    assert np.array_equal(images.read_image(stored(image * np.uint16(257))), image)
    assert np.array_equal(images.read_image(stored(image // 8)), image // 8)
    for bits in (8, 10, 12, 13):
        content = stored(image.astype(np.uint16) << bits - 8)
        for photograph in (content, Image.open(io.BytesIO(content))):
            with pytest.raises(UnreadablePhotograph, match="image: it has 16 bits but uses 14 or fewer"):
                images.pixels_of(photograph)
