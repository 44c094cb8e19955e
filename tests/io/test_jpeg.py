import io
import re

import numpy as np
import pytest
from PIL import Image

from sclera_keras.errors import UnreadablePhotograph
from sclera_keras.io import images, jpeg

KINDS = {
    "baseline": {},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
    "progressive with restarts": {"progressive": True, "restart_marker_rows": 1},
}
TRAILERS = {
    "none": b"",
    "padding": bytes(3),
    "motion photo": b"\0\0\0\x18ftypmp42" + np.random.default_rng(0).bytes(5000),
    "gain map": images.encode_jpeg(np.zeros((16, 16, 3), np.uint8), 50),
}


@pytest.fixture(params=KINDS)
def content(request, shoot):
    """It is stored on its side, with a whole JPEG in its header as a thumbnail is."""
    tags = Image.Exif()
    tags[0x0112] = 6
    file = io.BytesIO()
    picture = Image.fromarray(shoot(0).image).reduce(4)
    picture.save(file, "JPEG", quality=90, exif=tags, comment=TRAILERS["gain map"], **KINDS[request.param])
    return file.getvalue()


@pytest.mark.parametrize("trailer", TRAILERS)
def test_a_jpeg_with_no_end_marker_has_the_same_pixels(content, trailer, tmp_path):
    (path := tmp_path / "eye.jpg").write_bytes(content[:-2] + TRAILERS[trailer])
    assert np.array_equal(images.read_image(path), np.rot90(Image.open(io.BytesIO(content)), -1))
    assert np.array_equal(images.ScalablePicture(path).reduced(2), images.ScalablePicture(content).reduced(2))


def test_a_jpeg_that_lost_pixels_is_refused(content):
    before_markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xd0-\xd7\xda]", content)]
    at_random = np.random.default_rng(0).integers(100, len(content) - 2, 20)
    for length in [*before_markers[-20:], *at_random, *range(len(content) - 20, len(content) - 2)]:
        with pytest.raises(UnreadablePhotograph):
            images.read_image(content[:length])
    for trailer in TRAILERS.values():
        assert jpeg.with_end_marker(content[: len(content) // 2] + trailer) is None


def test_a_served_model_gets_no_jpeg_without_its_end_marker(shoot):
    whole = shoot(0).jpeg
    for trailer in TRAILERS.values():
        assert images.is_plain_jpeg(whole + trailer)
        assert not images.is_plain_jpeg(whole[:-2] + trailer)
