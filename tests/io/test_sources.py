"""Photographs as text, and opened once."""

import base64
import builtins
import io

import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from experiments.benchmarks.pictures.footage import write_video
from sclera_keras.datasets import find_photographs
from sclera_keras.errors import InputError, PhotographTooLarge, UnreadablePhotograph
from sclera_keras.io import images, sources
from sclera_keras.pipeline.finder.frames import megapixels_held, open_source, stills_of

AS_TEXT = {
    "data URL": lambda content: "data:image/jpeg;base64," + base64.b64encode(content).decode(),
    "base64": lambda content: base64.b64encode(content).decode(),
    "in lines": lambda content: base64.encodebytes(content).decode(),
    "URL-safe, unpadded": lambda content: base64.urlsafe_b64encode(content).decode().rstrip("="),
}


@pytest.fixture
def openings(monkeypatch):
    """Lists each opening of a .jpg file, and each parsing of a JPEG's header."""
    seen = []
    open_file, parse = builtins.open, JpegImagePlugin.JpegImageFile._open

    def counted_open(file, *arguments, **options):
        if str(file).endswith(".jpg"):
            seen.append("file")
        return open_file(file, *arguments, **options)

    monkeypatch.setattr(builtins, "open", counted_open)
    monkeypatch.setattr(io, "open", counted_open)
    monkeypatch.setattr(JpegImagePlugin.JpegImageFile, "_open", lambda self: seen.append("header") or parse(self))
    return seen


@pytest.mark.parametrize("form", AS_TEXT)
def test_a_photograph_as_text_is_read_and_is_never_its_own_name(shoot, form):
    text = AS_TEXT[form](shoot(0).jpeg)
    assert np.array_equal(images.pixels_of(text), Image.open(io.BytesIO(shoot(0).jpeg)))
    assert open_source(text) == shoot(0).jpeg
    assert images.name_of(text) == "image"


@pytest.mark.parametrize("read", [images.pixels_of, images.read_image, open_source, lambda t: find_photographs([t])])
def test_no_error_repeats_a_picture(shoot, read):
    content = shoot(0).jpeg
    damaged = [as_text(content[20:]) for as_text in AS_TEXT.values()]
    damaged += [AS_TEXT["data URL"](content[20:80]), f'"{AS_TEXT["base64"](content)}"', content.decode("latin-1")]
    for text in damaged:
        with pytest.raises(InputError) as caught:
            read(text)
        assert len(str(caught.value)) < 200
        assert text[-30:] not in str(caught.value)


def test_a_long_path_that_looks_like_base64_is_still_a_path(shoot, tmp_path):
    path = tmp_path.joinpath(*3 * ["a" * 100])
    path.parent.mkdir(parents=True)
    path.write_bytes(shoot(0).jpeg)
    assert images.name_of(open_source(str(path))) == str(path)


def test_an_opened_close_up_is_not_opened_or_parsed_again(robust, photographs, openings):
    path = photographs / "ann" / "0.jpg"
    source = open_source(path)
    assert megapixels_held(source) == 900 * 520 / 1e6
    assert images.name_of(source) == str(path)
    assert f"{source}" == repr(source) == f"<the bytes of {path}>"
    (still,) = stills_of(source)
    first = robust.describe(still)
    assert openings == ["file", "header"]
    assert np.array_equal(robust.describe(path).pattern, first.pattern)
    assert openings == 2 * ["file", "header"]
    assert np.array_equal(images.pixels_of(source), Image.open(path))


def test_opening_refuses_by_the_header(tmp_path):
    (tmp_path / "large.pgm").write_bytes(b"P5 60000 60000 255 ")
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "cut.mp4").write_bytes(b"\0\0\0\x18ftypisom")
    with pytest.raises(PhotographTooLarge, match=r"large\.pgm"):
        open_source(tmp_path / "large.pgm")
    for name, cause in {"empty.jpg": "empty", "missing.jpg": "No such file", "cut.mp4": "damaged"}.items():
        with pytest.raises(UnreadablePhotograph, match=f"{name}: .*{cause}"):
            open_source(tmp_path / name)


def test_a_large_file_is_checked_and_stays_on_disk(photographs, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_MAX_HELD_BYTES", 10)
    for path in (photographs / "ann" / "0.jpg", write_video(tmp_path / "a.mp4", np.zeros((2, 16, 16, 3), np.uint8))):
        assert open_source(path) == path
    (tmp_path / "large.pgm").write_bytes(b"P5 60000 60000 255 ")
    with pytest.raises(PhotographTooLarge):
        open_source(tmp_path / "large.pgm")
