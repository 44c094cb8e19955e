"""Random faults of a picture, for the periocular quality network to learn from.

`benchmarks.periocular_strangers` tests on kinds that are not here.
"""

import string
from collections.abc import Callable

import cv2
import numpy as np

Generator = np.random.Generator
# Takes float32 grey levels, a generator for what two pictures share, and one for what they do not.
Fault = Callable[[np.ndarray, Generator, Generator], np.ndarray]

_CANVAS = 384  # pixels: marks are drawn at this size, and stretched over the picture


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a number whose every doubling between `low` and `high` is as likely."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def to_levels(picture: np.ndarray) -> np.ndarray:
    """Round and clip to uint8."""
    return np.clip(picture + 0.5, 0, 255).astype(np.uint8)


def stretched(picture: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Resize a picture to the rows and columns of another."""
    shrinks = picture.shape[1] > like.shape[1]
    return cv2.resize(picture, like.shape[1::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def _defocus(picture: np.ndarray, shared: Generator, own: Generator) -> np.ndarray:
    sigma = picture.shape[1] * log_uniform(shared, 0.002, 0.03)
    kind = shared.random()
    if kind < 0.6:
        return cv2.GaussianBlur(picture, (0, 0), sigma)
    side = 2 * round(1.7 * sigma) + 1
    if kind < 0.75:
        return cv2.medianBlur(to_levels(picture), side).astype(np.float32)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    return cv2.filter2D(picture, -1, disc / disc.sum())


def _shake(picture: np.ndarray, shared: Generator, own: Generator) -> np.ndarray:
    length = picture.shape[1] * log_uniform(shared, 0.012, 0.16)
    start = shared.uniform(0, np.pi) if shared.random() < 0.7 else shared.integers(2) * np.pi / 2
    headings = start + shared.choice([0, 0, 0.15]) * shared.normal(size=64).cumsum()
    path = length / 64 * np.c_[np.cos(headings), np.sin(headings)].cumsum(0)
    reach = int(length / 2) + 2
    columns, rows = np.clip(np.rint(path - path.mean(0)), -reach, reach).astype(int).T + reach
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    np.add.at(kernel, (rows, columns), 1 / 64)
    return cv2.filter2D(picture, -1, kernel)


def _few_pixels(picture: np.ndarray, shared: Generator, own: Generator) -> np.ndarray:
    scale = min(log_uniform(shared, 16, 150) / picture.shape[1], 1)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    method = int(shared.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_CUBIC]))
    return cv2.resize(to_levels(small), picture.shape[1::-1], interpolation=method).astype(np.float32)


def _noise(picture: np.ndarray, shared: Generator, own: Generator) -> np.ndarray:
    if shared.random() < 0.08:  # salt and pepper
        is_hit = own.random(picture.shape) < log_uniform(shared, 0.001, 0.1)
        return np.where(is_hit, np.float32(255) * (own.random(picture.shape) < 0.5), picture)
    source = own if shared.random() < 0.85 else shared  # a sensor's fixed pattern
    grain: np.ndarray = source.standard_normal(picture.shape, np.float32)
    if shared.random() < 0.3:
        grain = cv2.GaussianBlur(grain, (0, 0), shared.uniform(0.5, 2))
    return picture + log_uniform(shared, 1, 30) * grain / grain.std()


def _dim(picture: np.ndarray, shared: Generator, own: Generator) -> np.ndarray:
    gain = log_uniform(shared, 0.04, 0.6)
    grain = log_uniform(shared, 0.2, 8) * own.standard_normal(picture.shape, np.float32)
    haze = shared.uniform(0, 255 * (1 - gain)) if shared.random() < 0.2 else 0
    dimmed = to_levels(gain * picture + haze + grain).astype(np.float32)
    return (dimmed - haze) / gain if shared.random() < 0.2 else dimmed


def _jpeg(picture: np.ndarray, shared: Generator, own: Generator) -> np.ndarray:
    return _recompressed(picture, round(log_uniform(shared, 3, 90)))


def _tone(picture: np.ndarray, shared: Generator, own: Generator) -> np.ndarray:
    kind = shared.random()
    if kind < 0.6:
        step = log_uniform(shared, 3, 100)
        return (np.floor(picture / step) + 0.5) * step
    if kind < 0.8:
        return picture * shared.uniform(1.2, 3)
    return picture + log_uniform(shared, 0.5, 8) * (picture - cv2.GaussianBlur(picture, (0, 0), shared.uniform(1, 3)))


def _text(canvas: np.ndarray, rng: Generator) -> None:
    words = "".join(rng.choice(list(string.ascii_letters + string.digits + "    "), rng.integers(4, 14)))
    scale = log_uniform(rng, 0.35, 3)
    thickness = max(1, round(scale * rng.uniform(0.8, 3)))
    spacing = round(scale * log_uniform(rng, 28, 150))
    repeats = 12 if rng.random() < 0.8 else 1
    font = int(rng.integers(8))
    for y in range(rng.integers(min(spacing, _CANVAS)), _CANVAS + 20, spacing):
        cv2.putText(canvas, words * repeats, (int(rng.integers(-60, 30)), y), font, scale, 255, thickness)


def _lines(canvas: np.ndarray, rng: Generator) -> None:
    period = log_uniform(rng, 5, 110)
    width = max(1, period * log_uniform(rng, 0.03, 0.5))
    is_line = (np.arange(_CANVAS) + rng.uniform(0, period)) % period < width
    kind = rng.integers(6)
    rows = is_line[:, None]
    pattern = (rows, is_line[None], rows | is_line, rows | is_line, rows ^ is_line, rows & is_line)[kind]
    canvas[:] = 255 * pattern


def _waves(canvas: np.ndarray, rng: Generator) -> None:
    steps = np.arange(_CANVAS, dtype=np.float32)
    bend = rng.choice([0, 3, 10]) * stretched(rng.standard_normal((3, 3), np.float32), canvas)
    waves = []
    for _ in range(rng.integers(1, 4)):
        angle = rng.uniform(0, np.pi)
        across, down = np.array([np.cos(angle), np.sin(angle)], np.float32) * 2 * np.pi / log_uniform(rng, 6, 70)
        waves.append(np.sin(across * steps + down * steps[:, None] + bend.astype(np.float32)))
    canvas[:] = 127.5 * (1 + (np.mean(waves, 0) if rng.random() < 0.6 else np.prod(waves, 0)))


def _fibres(canvas: np.ndarray, rng: Generator) -> None:
    curl = rng.choice([0, 0.1, 0.3, 0.6])
    step = log_uniform(rng, 1, 14)
    thickness = int(rng.choice([1, 1, 2, 3, 5]))
    slant = rng.uniform(0, np.pi)
    spread = rng.choice([0.1, 9, 9])
    for _ in range(round(log_uniform(rng, 5, 200))):
        headings = rng.normal(slant, spread) + rng.normal(0, curl, 24).cumsum()
        path = rng.uniform(0, _CANVAS, 2) + step * np.c_[np.cos(headings), np.sin(headings)].cumsum(0)
        cv2.polylines(canvas, [path.astype(np.int32)], False, 255, thickness)


def _shapes(canvas: np.ndarray, rng: Generator) -> None:
    radius = log_uniform(rng, 2, 50)
    corners = int(rng.choice([3, 4, 5, 16, 16]))
    is_filled = rng.random() < 0.5
    angles = np.arange(corners) * 2 * np.pi / corners + rng.choice([np.pi / 4, rng.random()])
    outline = np.c_[np.cos(angles), np.sin(angles)]
    spacing = max(radius * rng.uniform(2.2, 8), 14)
    centres = np.mgrid[0:_CANVAS:spacing, 0:_CANVAS:spacing].reshape(2, -1).T + rng.uniform(0, spacing, 2)
    disorder = rng.choice([0, 0.5])
    centres += rng.normal(0, disorder * spacing, centres.shape)
    radii = radius * np.exp(rng.normal(0, disorder, len(centres)))
    polygons = list((centres[:, None] + radii[:, None, None] * outline).astype(np.int32))
    if is_filled:
        cv2.fillPoly(canvas, polygons, 255)
    else:
        cv2.polylines(canvas, polygons, True, 255, int(rng.integers(1, 4)))


def _mottle(canvas: np.ndarray, rng: Generator) -> None:
    cells = [round(log_uniform(rng, 10, 160))] * 2
    if rng.random() < 0.3:  # banding
        cells[rng.integers(2)] = int(rng.integers(1, 5))
    field = cv2.resize(rng.standard_normal(cells, np.float32), canvas.shape, interpolation=cv2.INTER_CUBIC)
    kind = rng.integers(3)
    canvas[:] = to_levels((128 + 50 * field, 255.0 * (field > rng.uniform(0, 1.8)), 255.0 * (abs(field) < 0.12))[kind])


def draw_mark(rng: Generator) -> np.ndarray:
    """Draw text, lines, waves, fibres, shapes or mottle, as a square of float32 opacity in 0-1."""
    canvas = np.zeros((_CANVAS, _CANVAS), np.uint8)
    marks = (_text, _text, _lines, _lines, _waves, _fibres, _fibres, _shapes, _mottle)
    marks[rng.integers(len(marks))](canvas, rng)
    if rng.random() < 0.4:
        rotation = cv2.getRotationMatrix2D((_CANVAS / 2, _CANVAS / 2), rng.uniform(-90, 90), 1)
        canvas[:] = cv2.warpAffine(canvas, rotation, canvas.shape, borderMode=cv2.BORDER_WRAP)
    if rng.random() < 0.4:
        canvas[:] = cv2.GaussianBlur(canvas, (0, 0), log_uniform(rng, 0.5, 3))
    return canvas.astype(np.float32) / 255


def _mark(picture: np.ndarray, shared: Generator, own: Generator) -> np.ndarray:
    opacity = min(log_uniform(shared, 0.04, 1.3), 1) * stretched(draw_mark(shared), picture)
    ink = float(shared.choice([0, 0, 255, 255, shared.uniform(0, 255)]))
    return picture + opacity * (ink - picture)


def _cover(picture: np.ndarray, shared: Generator, own: Generator) -> np.ndarray:
    """A border, a round mask or a patch: flat or patterned."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, size, dtype=np.float32) for size in picture.shape[::-1]), sparse=True)
    margin = log_uniform(shared, 0.015, 0.5)
    kind = shared.integers(6)
    if kind < 2:
        is_covered = np.maximum(abs(x), abs(y)) > 1 - margin
    elif kind == 2:
        is_covered = (abs(x) + 0 * y, abs(y) + 0 * x)[shared.integers(2)] > 1 - margin
    elif kind == 3:
        is_covered = np.hypot(x, y) > shared.uniform(0.7, 1.3)
    elif kind == 4:
        is_covered = abs(np.maximum(abs(x), abs(y)) - shared.uniform(0.7, 0.95)) < margin / 6
    else:
        across, down = shared.uniform(-1, 1, 2)
        is_covered = (abs(x - across) < shared.uniform(0.2, 1.5)) & (abs(y - down) < shared.uniform(0.1, 0.5))
    opacity: np.ndarray = is_covered.astype(np.float32)
    if shared.random() < 0.25:
        opacity = cv2.GaussianBlur(opacity, (0, 0), shared.uniform(1, 5))
    fill = float(shared.choice([0, 255, shared.uniform(0, 255)])) + 0 * picture
    if shared.random() < 0.4:
        fill += (shared.uniform(0, 255) - fill) * stretched(draw_mark(shared), picture)
    return picture + opacity * (fill - picture)


def _recompressed(picture: np.ndarray, quality: int) -> np.ndarray:
    _, file = cv2.imencode(".jpg", to_levels(picture), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE), np.float32)


# By the reason that they are refused for. A fault that is listed twice is drawn twice as often.
FAULTS: dict[str, tuple[Fault, ...]] = {
    "blurred": (_defocus, _defocus, _shake, _shake, _few_pixels),
    "noisy": (_noise, _noise, _dim, _jpeg, _tone),
    "overlaid": (_mark,) * 7 + (_cover,) * 2,
}


def spoil(picture: np.ndarray, fault: Fault, seed: int, own: Generator) -> np.ndarray:
    """Apply a fault to a grey picture, and at times a camera's noise and compression after it, which could hide it.

    Pictures that are spoilt under one `seed` share the fault. `own` draws what they do not share.
    """
    shared = np.random.default_rng(seed)
    noise = shared.uniform(0.5, 3) * (shared.random() < 0.3)
    quality = int(shared.integers(60, 96)) * (shared.random() < 0.3)
    spoilt = fault(picture.astype(np.float32), shared, own)
    if noise:
        spoilt = spoilt + noise * own.standard_normal(picture.shape, np.float32)
    return to_levels(_recompressed(spoilt, quality) if quality else spoilt)
