"""A good photograph as a worse camera would have taken it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sclera_keras.datasets.synthetic.fields import blur
from sclera_keras.errors import require

_SHARPENING_SIGMA = 1.3  # pixels


@dataclass(frozen=True)
class Degradation:
    """The steps, in the order in which they are taken. Lengths are in the sensor's pixels, before any `enlargement`."""

    zoom: float = 1.0  # multiplies the picture's size; at most 1
    blur: float = 0.0  # a Gaussian's σ
    noise: float = 0.0  # its σ in grey levels, in each channel
    grain: float = 0.0  # the σ over which noise is correlated, as demosaicing leaves it
    denoising: float = 0.0  # the contrast in grey levels that a phone's noise filter smooths away
    sharpening: float = 0.0  # the amount of unsharp masking
    jpeg_quality: int | None = None  # None for no compression
    enlargement: float = 1.0  # a digital zoom, which comes before the compression and adds no detail
    h264_crf: int | None = None  # compress it as a video's frame too. 23 is usual, and higher is worse. It needs PyAV.

    @classmethod
    def draw(cls, rng: np.random.Generator, zoom: float) -> "Degradation":
        """Draw a camera, from a clean one to a poor front camera, for a picture that is to be reduced by `zoom`."""
        noise = rng.triangular(0, 1.5, 4.5)
        return cls(
            zoom=zoom,
            blur=rng.uniform(0, 0.9),
            noise=noise,
            grain=rng.choice([0, rng.uniform(0.3, 0.9)]),
            denoising=noise * rng.uniform(1, 3) * (rng.random() < 0.2),
            sharpening=rng.uniform(0.2, 1.3) * (rng.random() < 0.3),
            jpeg_quality=int(rng.integers(70, 97)) if rng.random() < 0.9 else None,
        )

    @classmethod
    def draw_phone(cls, rng: np.random.Generator, zoom: float) -> "Degradation":
        """As `draw`, with what a phone may add: strong denoising, a digital zoom, harsh compression, or video."""
        camera = cls.draw(rng, zoom)
        if rng.random() < 0.25:
            camera = replace(camera, denoising=rng.uniform(2, 8), sharpening=rng.uniform(0, 1.5))
        if rng.random() < 0.35:
            camera = replace(camera, enlargement=rng.uniform(1, min(3, 1.5 / zoom)))
        if rng.random() < 0.2:
            return replace(camera, jpeg_quality=None, h264_crf=int(rng.integers(16, 32)))
        return replace(camera, jpeg_quality=int(rng.integers(25, 70))) if rng.random() < 0.2 else camera

    def apply(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Degrade an RGB uint8 `image`. The result is `zoom` times `enlargement` times its size."""
        rows, columns = (max(1, round(length * self.zoom)) for length in image.shape[:2])
        reduced = cv2.resize(image.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        levels = blur(reduced, self.blur) + self.noise * self._unit_noise(reduced.shape, rng)
        if self.denoising:
            levels = cv2.bilateralFilter(levels, 5, 3 * self.denoising, 1.2)
        if self.sharpening:
            levels += self.sharpening * (levels - blur(levels, _SHARPENING_SIGMA))
        if self.enlargement != 1:
            levels = cv2.resize(levels, None, fx=self.enlargement, fy=self.enlargement, interpolation=cv2.INTER_CUBIC)
        pixels = np.clip(levels + 0.5, 0, 255).astype(np.uint8)
        if self.h264_crf is not None:
            pixels = _through_h264(pixels, self.h264_crf)
        if self.jpeg_quality is None:
            return pixels
        _, jpeg = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))

    def _unit_noise(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        white = rng.standard_normal(shape, np.float32)
        if not self.grain:
            return white
        grains = blur(white + white[..., 1:2], self.grain)  # mostly in brightness
        return grains / grains.std()


def _through_h264(pixels: np.ndarray, crf: int) -> np.ndarray:
    require("av", "test")
    import av

    rows, columns, _ = pixels.shape
    even = np.pad(pixels, ((0, rows % 2), (0, columns % 2), (0, 0)), "edge")  # as halved colour needs
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width, _ = even.shape
    encoder.pix_fmt = "yuv420p"
    encoder.options = {"crf": str(crf), "preset": "veryfast", "threads": "1"}
    decoder = av.CodecContext.create("h264", "r")
    packets = [*encoder.encode(av.VideoFrame.from_ndarray(even, "rgb24")), *encoder.encode(None), None]
    (frame,) = (frame for packet in packets for frame in decoder.decode(packet))
    return frame.to_ndarray(format="rgb24")[:rows, :columns]
