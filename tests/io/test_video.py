"""Videos are written by PyAV, and read by OpenCV."""

import io
from fractions import Fraction

import av
import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from experiments.benchmarks.pictures.footage import write_video
from sclera_keras.datasets import find_photographs
from sclera_keras.errors import UnreadablePhotograph
from sclera_keras.io import images, video
from sclera_keras.pipeline.finder.frames import stills_of

CORNERS = np.kron(np.array([[(250, 0, 0), (0, 250, 0)], [(0, 0, 250), (0, 0, 0)]], np.uint8), np.ones((48, 64, 1), "B"))


def noisy(count):
    return np.random.default_rng(0).integers(256, size=(count, 48, 64, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.MOV", "libx265"), ("眼 %d.webm", "libvpx-vp9"), ("a.mkv", "libx264")]
)
def test_each_container_is_read_from_its_path_or_its_bytes(tmp_path, name, codec):
    path = write_video(tmp_path / f"plain{name[name.index('.') :].lower()}", 6 * [CORNERS], codec).rename(
        tmp_path / name
    )
    for source in (path, path.read_bytes()):
        frames = list(video.read_frames(source))
        assert video.is_video(source)
        assert len(frames) == video.check_video(source).frames == 6
        assert np.abs(frames[0][..., ::-1].astype(int) - CORNERS).mean() < 12


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
def test_the_rotation_tag_is_obeyed(tmp_path, quarters, suffix):
    path = write_video(tmp_path / f"clip{suffix}", [np.rot90(CORNERS, -quarters)], rotation=90 * quarters)
    (frame,) = video.read_frames(path)
    assert np.abs(frame[..., ::-1].astype(int) - CORNERS).mean() < 12


def test_photographs_are_no_videos_even_in_the_same_container(tmp_path):
    heic = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(CORNERS)).save(heic)
    sources = [heic.getvalue(), images.encode_jpeg(CORNERS, 90), b"", CORNERS, tmp_path / "missing.mp4", tmp_path]
    assert not any(map(video.is_video, sources))


def test_a_cut_off_video_gives_what_it_has_or_one_line(tmp_path):
    streamed, indexed = (write_video(tmp_path / name, noisy(30)).read_bytes() for name in ("a.mkv", "a.mp4"))
    assert 5 < len(list(video.read_frames(streamed[: len(streamed) // 2]))) < 30
    for content in (indexed[: len(indexed) // 2], streamed[:600], streamed[:20]):
        with pytest.raises(UnreadablePhotograph, match=r"^image: the video is damaged or cut off[^\n]*$"):
            list(video.read_frames(content))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_damaged_index_never_crashes_the_process(tmp_path, name):
    """Such a file sends FFmpeg to places where Python's `seek` raises."""
    sound = write_video(tmp_path / name, noisy(6)).read_bytes()
    refused = 0
    for place in [*range(12, 600, 5), *range(len(sound) - 900, len(sound), 4)]:
        damaged = sound[:place] + b"\xff" * 8 + sound[place + 8 :]
        (tmp_path / name).write_bytes(damaged)
        try:
            assert list(video.read_frames(tmp_path / name if place % 2 else damaged))
        except UnreadablePhotograph:
            refused += 1
    assert 0 < refused < 300


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MAX_FRAMES", 30), ("MAX_SECONDS", 1), ("MAX_MEGAPIXELS", 48 * 64 / 1e6), ("MAX_MEGABYTES", 0)],
)
def test_a_video_at_a_limit_is_taken_and_one_past_it_is_refused_from_its_header(tmp_path, monkeypatch, limit, value):
    path = write_video(tmp_path / "a.mp4", noisy(30))
    value = value or (path.stat().st_size + 1) / 1e6
    monkeypatch.setattr(video, limit, value)
    assert len(list(video.read_frames(path))) == 30
    monkeypatch.setattr(video, limit, 0.98 * value)
    with pytest.raises(UnreadablePhotograph, match="over the limit"):
        video.check_video(path)


def test_a_recording_that_states_no_length_is_read_and_stopped_at_the_limit(monkeypatch):
    recording = io.BytesIO()
    with av.open(recording, "w", "webm", options={"live": "1"}) as container:
        stream = container.add_stream("libvpx", 30, width=64, height=48)
        for frame in noisy(20):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(stream.encode())
    content = recording.getvalue()
    assert video.check_video(content).frames == 0
    assert len(list(video.read_frames(content))) == 20
    monkeypatch.setattr(video, "MAX_FRAMES", 19)
    with pytest.raises(UnreadablePhotograph, match="over the limit"):
        list(video.read_frames(content))


@pytest.mark.parametrize(("aspect", "quarters"), [((2, 1), 0), ((1, 2), 0), ((2, 1), 1), ((4, 3), 2)])
def test_pixels_that_are_not_square_are_made_so(robust, shoot, tmp_path, monkeypatch, aspect, quarters):
    image = shoot(0, size=(896, 520)).image
    turned = np.rot90(image, -quarters)
    size = [side * min(aspect) // share for side, share in zip(turned.shape[1::-1], aspect, strict=True)]
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "12"}, width=size[0], height=size[1])
        stream.codec_context.sample_aspect_ratio = Fraction(*aspect)
        stream.set_display_rotation(90 * quarters)
        container.mux(stream.encode(av.VideoFrame.from_image(Image.fromarray(turned).resize(size))))
        container.mux(stream.encode())
    (frame,) = video.read_frames(tmp_path / "clip.mp4")
    assert np.abs(frame[..., ::-1].astype(int) - image).mean() < 4
    assert robust.compare(robust.describe(tmp_path / "clip.mp4"), robust.describe(shoot(0, 1).image)) > 25

    monkeypatch.setattr(video, "MAX_MEGAPIXELS", size[0] * size[1] / 1e6)
    (shrunk,) = video.read_frames(tmp_path / "clip.mp4")
    assert shrunk.shape[0] * shrunk.shape[1] < size[0] * size[1]
    assert shrunk.shape[1] / shrunk.shape[0] == pytest.approx(896 / 520, rel=0.01)


@pytest.mark.parametrize("codec", ["MJPG", "XVID"])
def test_an_avi_as_opencv_writes_it_is_found_and_read(shoot, tmp_path, codec):
    image = shoot(0).image
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*codec), 30, image.shape[1::-1])
    writer.write(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    writer.release()
    (found,) = find_photographs([tmp_path], videos=True)
    (still,) = stills_of(found.path)
    assert np.abs(still.astype(int) - image).mean() < 4


def test_another_container_is_told_which_are_read(shoot, tmp_path):
    with pytest.raises(UnreadablePhotograph, match="a video may be MP4, MOV, WebM, MKV or AVI"):
        stills_of(write_video(tmp_path / "clip.flv", [shoot(0).image]))
