"""What two strangers' periocular pictures may share, and pictures of no eye. No code is shared with training."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from skimage import data

Generator = np.random.Generator

_CANVAS = (1024, 768)  # width, height: marks are drawn at this size, and stretched over the picture
_INK = 60


class Case(NamedTuple):
    """One kind of change to a picture.

    Attributes:
        name: With a place for the level.
        change: Takes an RGB uint8 picture, a level and a generator to another picture.
        levels: From the mildest to the worst.
        held_out: Whether nothing of its kind was used to train the quality network or to set its limits.
    """

    name: str
    change: Callable[[np.ndarray, float, Generator], np.ndarray]
    levels: tuple[float, ...]
    held_out: bool = False


def _levels(picture: np.ndarray) -> np.ndarray:
    return np.clip(picture + 0.5, 0, 255).astype(np.uint8)


def shake(picture: np.ndarray, length: float, rng: Generator, angle: float = 0) -> np.ndarray:
    """Smear over `length` pixels, which is odd, at `angle` degrees."""
    side = int(length)
    streak = np.zeros((side, side), np.float32)
    streak[side // 2] = 1
    kernel = cv2.warpAffine(streak, cv2.getRotationMatrix2D((side // 2, side // 2), angle, 1), (side, side))
    return cv2.filter2D(picture, -1, kernel / kernel.sum())


def noise(picture: np.ndarray, sigma: float, rng: Generator) -> np.ndarray:
    """Add Gaussian noise to each channel."""
    return _levels(picture + sigma * rng.standard_normal(picture.shape, np.float32))


def dim_noise(picture: np.ndarray, gain: float, rng: Generator) -> np.ndarray:
    """Darken, and add noise of six levels."""
    return noise(picture * np.float32(gain), 6, rng)


def frame(picture: np.ndarray, width: float, rng: Generator) -> np.ndarray:
    """Add a white frame."""
    return np.pad(picture, [(int(width),) * 2] * 2 + [(0, 0)], constant_values=255)


def jitter(picture: np.ndarray, fill: float, rng: Generator) -> np.ndarray:
    """Shift, rotate and scale as `papers.london_jitter` does, but leave a flat border of the level `fill`."""
    size = np.array(picture.shape[1::-1])
    transform: np.ndarray = cv2.getRotationMatrix2D((size / 2).tolist(), rng.uniform(-8, 8), 1.25 ** rng.uniform(-1, 1))
    transform[:, 2] += size * rng.uniform(-0.08, 0.08, 2)
    return cv2.warpAffine(picture, transform, size.tolist(), borderValue=(fill,) * 3)


def _jpeg(picture: np.ndarray, quality: float, rng: Generator) -> np.ndarray:
    _, file = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(quality)])
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))[..., ::-1]


def _reduced(picture: np.ndarray, width: float, rng: Generator) -> np.ndarray:
    return cv2.resize(picture, (int(width), int(width * 0.75)), interpolation=cv2.INTER_AREA)


def _dithered(picture: np.ndarray, colours: float, rng: Generator) -> np.ndarray:
    image = Image.fromarray(picture)
    palette = image.quantize(int(colours), Image.Quantize.FASTOCTREE)
    return np.asarray(image.quantize(palette=palette).convert("RGB"))


def _doubled(picture: np.ndarray, offset: float, rng: Generator) -> np.ndarray:
    return _levels(0.5 * picture + 0.5 * np.roll(picture, (int(offset), int(offset)), (0, 1)))


def _rippled(picture: np.ndarray, amplitude: float, rng: Generator) -> np.ndarray:
    rows, columns = np.indices(picture.shape[:2], np.float32)
    across, down = columns + amplitude * np.sin(rows / 2), rows + amplitude * np.sin(columns / 2)
    return cv2.remap(picture, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _interlaced(picture: np.ndarray, shift: float, rng: Generator) -> np.ndarray:
    combed = picture.copy()
    combed[::2] = np.roll(picture[::2], int(shift), 1)
    return combed


def _halftoned(picture: np.ndarray, depth: float, rng: Generator) -> np.ndarray:
    rows, columns = np.indices(picture.shape[:2])
    screen = np.cos((rows + columns) * 1.1) + np.cos((rows - columns) * 1.1)
    return _levels(picture + depth * screen[..., None])


def _beautified(picture: np.ndarray, contrast: float, rng: Generator) -> np.ndarray:
    return cv2.bilateralFilter(picture, 9, contrast, 3)


def _equalised(picture: np.ndarray, limit: float, rng: Generator) -> np.ndarray:
    return np.dstack([cv2.createCLAHE(limit).apply(plane) for plane in cv2.split(picture)])


def _webp(picture: np.ndarray, quality: float, rng: Generator) -> np.ndarray:
    _, file = cv2.imencode(".webp", picture[..., ::-1], [cv2.IMWRITE_WEBP_QUALITY, int(quality)])
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB))


def _droplets(canvas: np.ndarray, rng: Generator) -> None:
    for x, y, radius in rng.uniform((0, 0, 6), (*_CANVAS, 35), (150, 3)).astype(int).tolist():
        cv2.circle(canvas, (x, y), radius, 255, 4)


def _watermark(canvas: np.ndarray, rng: Generator) -> None:
    for y in range(50, _CANVAS[1], 80):
        for x in range(-y % 170 - 170, _CANVAS[0], 380):
            cv2.putText(canvas, "SAMPLE ONLY", (x, y), cv2.FONT_HERSHEY_SIMPLEX, 1.7, 255, 4)


def _grid(canvas: np.ndarray, rng: Generator) -> None:
    canvas[np.arange(_CANVAS[1]) % 56 < 4] = 255
    canvas[:, np.arange(_CANVAS[0]) % 56 < 4] = 255


def _stripes(canvas: np.ndarray, rng: Generator) -> None:
    rows, columns = np.indices(canvas.shape)
    canvas[(rows + columns) % 70 < 35] = 255


def _fibres(canvas: np.ndarray, rng: Generator) -> None:
    for _ in range(70):
        headings = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.3, 30).cumsum()
        path = rng.uniform(0, _CANVAS) + 8 * np.c_[np.cos(headings), np.sin(headings)].cumsum(0)
        cv2.polylines(canvas, [path.astype(np.int32)], False, 255, 4)


def _rings(canvas: np.ndarray, rng: Generator) -> None:
    rows, columns = np.indices(canvas.shape)
    canvas[:] = 127.5 * (1 + np.sin(np.hypot(rows - 300, columns - 400) ** 1.3 / 50))


def _branches(canvas: np.ndarray, rng: Generator) -> None:
    tips = [(rng.uniform(0, _CANVAS), rng.uniform(0, 2 * np.pi), 100.0) for _ in range(25)]
    for start, heading, length in tips:
        end = start + length * np.array([np.cos(heading), np.sin(heading)])
        cv2.line(canvas, start.astype(int).tolist(), end.astype(int).tolist(), 255, 4)
        if length > 35:
            tips += [(end, heading + rng.normal(0, 0.7), 0.7 * length) for _ in range(2)]


def _honeycomb(canvas: np.ndarray, rng: Generator) -> None:
    radius = 45
    angles = np.radians(np.arange(30, 390, 60))
    for row, column in np.ndindex(13, 15):
        centre = radius * np.array([np.sqrt(3) * (column + row % 2 / 2), 1.5 * row])
        corners = centre + radius * np.c_[np.cos(angles), np.sin(angles)]
        cv2.polylines(canvas, [corners.astype(np.int32)], True, 255, 4)


def _mark(name: str, draw: Callable[[np.ndarray, Generator], None], held_out: bool = False) -> Case:
    canvas = np.zeros(_CANVAS[::-1], np.uint8)
    draw(canvas, np.random.default_rng(0))
    reduced = cv2.resize(canvas, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).astype(np.float32) / 255

    def marked(picture: np.ndarray, opacity: float, rng: Generator) -> np.ndarray:
        cover = opacity * cv2.resize(reduced, picture.shape[1::-1])[..., None]
        return _levels(picture * (1 - cover) + _INK * cover)

    return Case(name + ", opacity {}", marked, (0.08, 0.2, 0.5), held_out)


def cases() -> list[Case]:
    """List the changes. Lengths are in the pixels of a London crop, which is about 230 wide."""
    return [
        Case("unchanged", lambda picture, *_: picture, (0,)),
        Case("shake of {} px", shake, (5, 9, 21)),
        Case("slanted shake of {} px", partial(shake, angle=55), (5, 9, 21)),
        Case("defocus of {} px", lambda picture, sigma, _: cv2.GaussianBlur(picture, (0, 0), sigma), (1, 1.5, 2, 4)),
        Case("reduced to {} px", _reduced, (115, 64, 32)),
        Case("noise of {} levels", noise, (4, 8, 16, 32)),
        Case("dimmed to {}, with noise", dim_noise, (0.35, 0.15)),
        Case("JPEG {}", _jpeg, (60, 20, 8)),
        Case("posterised in steps of {}", lambda picture, step, _: _levels(picture // step * step), (16, 48)),
        Case("overexposed {} times", lambda picture, gain, _: _levels(picture * float(gain)), (1.4, 2)),
        Case("white frame of {} px", frame, (2, 25)),
        Case("jittered, filled with level {}", jitter, (255, 0)),
        _mark("watermark", _watermark),
        _mark("grid", _grid),
        _mark("stripes", _stripes),
        _mark("lens fibres", _fibres),
        _mark("moiré rings", _rings),
        _mark("branches", _branches),
        _mark("honeycomb", _honeycomb),
        Case("dithered to {} colours", _dithered, (32, 6)),
        Case("double image, {} px apart", _doubled, (2, 6)),
        Case("rippled glass, by {} px", _rippled, (1, 3)),
        Case("interlaced, by {} px", _interlaced, (2, 8), held_out=True),
        Case("halftone of {} levels", _halftoned, (3, 12), held_out=True),
        Case("beauty filter of {} levels", _beautified, (15, 50), held_out=True),
        Case("local contrast, {} times", _equalised, (2, 6), held_out=True),
        Case("WebP {}", _webp, (40, 5), held_out=True),
        _mark("droplets", _droplets, held_out=True),
    ]


def parts_of(photograph: np.ndarray, count: int, rng: Generator) -> Iterator[np.ndarray]:
    """Cut `count` parts out of a photograph, from a quarter of its shorter side to all of it."""
    rows, columns = photograph.shape[:2]
    for _ in range(count):
        height = int(min(rows, columns * 0.75) * rng.uniform(0.25, 1))
        width = height * 4 // 3
        top, left = rng.integers((rows - height + 1, columns - width + 1))
        yield np.ascontiguousarray(photograph[top : top + height, left : left + width])


def held_out_scenes() -> list[np.ndarray]:
    """Read photographs of no eye that scikit-image bundles, and that the quality network has not seen."""
    names = ("gravel", "coins", "rocket", "moon", "text", "hubble_deep_field", "retina", "clock")
    return [getattr(data, name)() for name in names]


def patterns(count: int, rng: Generator) -> Iterator[np.ndarray]:
    """Draw `count` gradients under noise, from faint to overwhelming."""
    rows, columns = np.indices((170, 230))
    for sigma in np.geomspace(0.3, 80, count):
        down, across = rng.uniform(-0.5, 0.5, 2)
        yield noise(128 + down * (rows - 85) + across * (columns - 115), sigma, rng)
