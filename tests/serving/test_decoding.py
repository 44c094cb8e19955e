"""The graph turns a picture as `read_image` does, wherever its tag is, and refuses a huge one by its header."""

import io
import struct
import zlib

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, PngImagePlugin

from sclera_keras.io.images import read_image
from sclera_keras.serving import decoding

PICTURE = Image.fromarray(np.add.outer(4 * np.arange(24), 4 * np.arange(40)).astype(np.uint8)).convert("RGB")
XMP = "<rdf:Description><tiff:Orientation>8</tiff:Orientation></rdf:Description>"
decode = tf.function(decoding.decode, input_signature=[tf.TensorSpec([], tf.string)], autograph=False)


def tiff(value=6, order=">", kind="H2x", gap=0):
    entry = struct.pack(f"{order}HHI{kind}", 0x0112, 3 if kind == "H2x" else 4, 1, value)
    start = {">": b"MM", "<": b"II"}[order] + struct.pack(f"{order}HI", 42, 8 + gap)
    return start + bytes(gap) + struct.pack(f"{order}H", 1) + entry + bytes(4)


def saved(kind, picture=PICTURE, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def jpeg(before=b"", **tag):
    segments = [(0xE2, before), (0xE1, b"Exif\0\0" + tiff(**tag))]
    framed = (bytes([0xFF, marker]) + struct.pack(">H", len(data) + 2) + data for marker, data in segments)
    return b"\xff\xd8" + b"\xff".join(framed) + saved("JPEG")[2:]  # with a fill byte between them


def png_ending_in(kind, data):
    chunk = struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
    return saved("PNG")[:-12] + chunk + saved("PNG")[-12:]


def png_with(key, text, **how):
    info = PngImagePlugin.PngInfo()
    info.add_itxt(key, text, **how)
    return saved("PNG", pnginfo=info)


TURNED = {
    "a long": jpeg(kind="I"),
    "little-endian": jpeg(order="<", kind="I", value=7),
    "after a profile": jpeg(before=bytes(30_000)),
    "a far directory": jpeg(gap=20_000),
    "after a thumbnail with another tag": jpeg(before=jpeg(value=3), value=5),
    "XMP in a JPEG": saved("JPEG", xmp=XMP.encode()),
    "after a PNG's pixels": png_ending_in(b"eXIf", tiff()),
    "XMP in a PNG": png_with("XML:com.adobe.xmp", XMP),
    "WebP": saved("WEBP", exif=tiff(), lossless=True),
    "XMP in a WebP": saved("WEBP", xmp=XMP.encode()),
}


@pytest.mark.parametrize("name", TURNED)
def test_a_tag_is_obeyed(name):
    image, is_readable = decode(TURNED[name])
    assert is_readable and image.shape == (40, 24, 3)
    assert np.abs(image.numpy().astype(int) - read_image(TURNED[name])).mean() < 2


def test_a_tag_that_a_graph_cannot_read_makes_the_file_unreadable():
    as_text = png_with("Raw profile type exif", f"\nexif\n26\n{tiff().hex()}\n")
    for content in (as_text, png_with("XML:com.adobe.xmp", XMP, zip=True)):
        assert read_image(content).shape == (40, 24, 3) and not decode(content)[1]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("JPEG", {}),
        ("PNG", {}),
        ("GIF", {}),
        ("BMP", {}),
        ("WEBP", {}),
        ("WEBP", {"lossless": True}),
        ("WEBP", {"xmp": b"x"}),
    ],
)
def test_the_size_comes_from_the_header_and_is_checked_before_decoding(kind, options, monkeypatch):
    content = saved(kind, **options)
    assert sorted(decoding.stated_size(tf.constant(content)).numpy()) == [24, 40] and decode(content)[1]
    monkeypatch.setattr(decoding, "MAX_MEGAPIXELS", 959e-6)
    for decoder in ("decode_jpeg", "decode_image"):
        monkeypatch.setattr(tf.io, decoder, pytest.fail)
    with pytest.raises(tf.errors.InvalidArgumentError, match="too large"):
        decoding._decode_or_fail(tf.constant(content))
