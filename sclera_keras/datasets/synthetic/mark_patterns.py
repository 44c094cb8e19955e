"""The shapes of marks. Each function draws in white on a black canvas, with lengths in the canvas's pixels."""

import string
from collections.abc import Callable

import cv2
import numpy as np

from sclera_keras.datasets.synthetic.fields import noise, ramp

SIDE = 1024  # of the canvas, which spans a photograph's longer side
_WHITE = 255
_CHARACTERS = list(string.ascii_letters + string.digits + "   .:/-")
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX, cv2.FONT_HERSHEY_PLAIN)

Pattern = Callable[[np.ndarray, np.random.Generator], None]


def text(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """A watermark: one phrase, repeated in rows."""
    phrase = "".join(rng.choice(_CHARACTERS, rng.integers(5, 16))) + " "
    if rng.random() < 0.5:
        phrase = phrase.upper()
    scale = _log_uniform(rng, 0.5, 3)
    font = int(rng.choice(_FONTS))
    thickness = int(rng.integers(1, 4))
    for y in range(0, SIDE + 90, int(scale * rng.uniform(26, 70))):
        origin = (-int(rng.integers(150)), y)
        cv2.putText(canvas, phrase * 30, origin, font, scale, _WHITE, thickness, cv2.LINE_AA)


def grid(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Ruled lines, one way or two."""
    spacing = _log_uniform(rng, 10, 90)
    thickness = min(_thickness(rng), int(spacing / 4))
    crossed = rng.random() < 0.7
    for offset in np.arange(rng.uniform(0, spacing), SIDE, spacing):
        draw_line(canvas, np.array([offset, offset + SIDE * 1j]), thickness)
        if crossed:
            draw_line(canvas, np.array([offset * 1j, offset * 1j + SIDE]), thickness)


def fibres(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Hairs and lint on the lens."""
    curl = _log_uniform(rng, 0.04, 0.5)
    thickness = _thickness(rng)
    for _ in range(int(_log_uniform(rng, 30, 250))):
        headings = rng.uniform(0, 2 * np.pi) + rng.normal(0, curl, rng.integers(10, 70)).cumsum()
        draw_line(canvas, _anywhere(rng) + 5 * np.exp(1j * headings).cumsum(), thickness)


def branches(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Reflected twigs, from straight ones to some that wind and taper as vessels do."""
    winding = rng.choice([0, rng.uniform(0.1, 0.5)])
    taper = rng.choice([1, 0.75])
    thickness = _thickness(rng) + 0.4
    tips = [(_anywhere(rng), rng.uniform(0, 2 * np.pi), 90.0, thickness) for _ in range(rng.integers(15, 60))]
    for start, heading, length, width in tips:
        headings = heading + winding * rng.normal(0, 0.7, 12).cumsum()
        path = start + np.append(0, np.exp(1j * headings).cumsum()) * length / 12 * rng.uniform(0.6, 1.3)
        draw_line(canvas, path, max(1, round(width)))
        if length > 25:
            tips += [(path[-1], headings[-1] + rng.normal(0, 0.7), 0.7 * length, width * taper) for _ in range(2)]


def scratches(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Straight strokes of uneven depth."""
    spread = rng.choice([0.2, np.pi])
    thickness = _thickness(rng)
    for _ in range(int(_log_uniform(rng, 60, 600))):
        stroke = _log_uniform(rng, 15, 400) * np.exp(1j * rng.normal(0, spread))
        draw_line(canvas, _anywhere(rng) + np.array([0, stroke]), thickness, int(rng.integers(90, 256)))


def dust(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Specks, scattered or in the rows of a printed screen."""
    spacing = _log_uniform(rng, 10, 50)
    scatter = rng.choice([0, spacing])
    axis = np.arange(0, SIDE, spacing)
    centres = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    centres = centres + rng.normal(0, scatter, centres.shape)
    radii = spacing * rng.uniform(0.05, 0.25) * rng.lognormal(0, 0.4 * bool(scatter), len(centres))
    for (x, y), radius in zip(centres, radii, strict=True):
        cv2.circle(canvas, (int(x), int(y)), max(1, round(radius)), _WHITE, -1, cv2.LINE_AA)


def shapes(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Logos and reflected windows: polygons and ellipses, outlined or filled."""
    filled = rng.random() < 0.4
    size = _log_uniform(rng, 12, 90)
    thickness = _thickness(rng)
    for _ in range(int(rng.uniform(0.2, 0.8) * (SIDE / size) ** 2 / 3)):
        angles = np.linspace(0, 2 * np.pi, rng.choice([4, 5, 5, 25])) + rng.uniform(0, 1)
        outline = np.cos(angles) * rng.uniform(0.3, 1.3) + 1j * np.sin(angles) * rng.uniform(0.3, 1.3)
        outline = _anywhere(rng) + size * outline
        if filled:
            cv2.fillPoly(canvas, [_as_points(outline)], int(rng.integers(60, 256)), cv2.LINE_AA, shift=2)
        else:
            draw_line(canvas, outline, thickness)


def smears(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Grease and mottled shadows: blotches, or their contour lines."""
    axis = np.arange(SIDE, dtype=np.float32) / _log_uniform(rng, 10, 70)
    field = noise(axis[None], axis[:, None] * rng.uniform(0.4, 1), int(rng.integers(2**31)), rough=rng.random() < 0.4)
    if rng.random() < 0.5:
        cover = ramp(np.abs(field), rng.uniform(0.08, 0.3), 0)
    else:
        edge = rng.uniform(0, 1.2)
        cover = ramp(field, edge, edge + _log_uniform(rng, 0.1, 2))
    canvas[:] = _WHITE * cover


PATTERNS: dict[str, Pattern] = {
    pattern.__name__: pattern for pattern in (text, grid, fibres, branches, scratches, dust, shapes, smears)
}


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _thickness(rng: np.random.Generator) -> int:
    return int(rng.choice([1, 1, 1, 2, 2, 3, 5]))


def _anywhere(rng: np.random.Generator) -> complex:
    return complex(*rng.uniform(0, SIDE, 2))


def _as_points(path: np.ndarray) -> np.ndarray:
    """Complex points as OpenCV takes them, with two fractional bits."""
    return np.round(4 * np.stack([path.real, path.imag], -1)).astype(np.int32)


def draw_line(canvas: np.ndarray, path: np.ndarray, thickness: int, level: int = _WHITE) -> None:
    """Draw a smooth line through the points of `path`, which are complex: x + iy."""
    cv2.polylines(canvas, [_as_points(path)], False, level, thickness, cv2.LINE_AA, shift=2)
