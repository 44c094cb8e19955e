"""Making, of close-ups, the other pictures that a person might have taken."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from sclera_keras.io.cutting import Cut, turn

FRAME_RATE = 30
_SECONDS = 3
_SHARP_FRAMES = 8
_SHAKE = (0.012, 0.035)  # the streak in a blurred frame, as a share of its width
_DRIFT = 0.03  # of the hand, likewise
_ZOOM = 1.12  # so that the picture's edge stays out of the frame


def orientations(image: np.ndarray) -> dict[str, np.ndarray]:
    """The eight ways to save an `image`, by name."""
    return {
        f"{name}{90 * quarters}°": np.rot90(picture, -quarters)
        for name, picture in (("", image), ("mirrored, ", image[:, ::-1]))
        for quarters in range(4)
    }


def tilting(image: np.ndarray, degrees: float, zoom: float = 1) -> Cut:
    """The cut that holds all of an `image`, turned clockwise by these `degrees` and enlarged by `zoom`."""
    rows, columns = image.shape[:2]
    step = turn(-degrees)
    along, across = abs(step.real), abs(step.imag)
    size = round(zoom * (rows * along + columns * across)), round(zoom * (columns * along + rows * across))
    return Cut(complex(columns, rows) / 2, step / zoom, size)


def two_eyes(right: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Close-ups of a person's `right` and `left` eye side by side, as a camera sees them."""
    return np.hstack([right, left])


def shaky_frames(
    close_up: np.ndarray, rng: np.random.Generator, size: tuple[int, int] = (1080, 1920)
) -> Iterator[tuple[np.ndarray, bool]]:
    """Film a close-up for three seconds, with an unsteady hand.

    Args:
        close_up: RGB uint8 (rows, columns, 3).
        rng: Decides the hand's path, and which eight frames are sharp.
        size: A frame's rows and columns.

    Yields:
        Each frame, and whether it is sharp. The others are streaked.
    """
    count = _SECONDS * FRAME_RATE
    sharp = set(rng.choice(count, _SHARP_FRAMES, replace=False).tolist())
    rows, columns = close_up.shape[:2]
    step = min(columns / size[1], rows / size[0]) / _ZOOM
    knots = rng.normal(0, 0.5, (3, 2 * _SECONDS + 1))
    x, y, roll = (np.interp(np.linspace(0, 2 * _SECONDS, count), range(len(row)), row) for row in knots)
    for number in range(count):
        centre = complex(columns, rows) / 2 + _DRIFT * columns * complex(x[number], y[number])
        frame = Cut(centre, step * turn(3 * roll[number]), size).of(close_up, cv2.BORDER_REFLECT)
        if number not in sharp:
            frame = cv2.filter2D(frame, -1, _streak(size[1] * rng.uniform(*_SHAKE) * turn(rng.uniform(0, 180))))
        yield frame, number in sharp


def write_video(path: Path, frames: Iterable[np.ndarray], codec: str = "libx264", rotation: int = 0) -> Path:
    """Save a video as a phone does.

    Args:
        path: Its suffix chooses the container.
        frames: RGB uint8, of one even size.
        codec: FFmpeg's name for it.
        rotation: The tag: how far a player is to turn the frames, in degrees anticlockwise.

    Returns:
        The `path`.
    """
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, FRAME_RATE, options={"crf": "18", "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        for number, frame in enumerate(frames):
            if number == 0:
                stream.height, stream.width = frame.shape[:2]
                stream.set_display_rotation(rotation)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="rgb24")))
        container.mux(stream.encode())
    return path


def shaky_clip(path: Path, close_up: np.ndarray, seed: int = 0) -> Path:
    """Save at `path` the `shaky_frames` of a `close_up`."""
    return write_video(path, (frame for frame, _ in shaky_frames(close_up, np.random.default_rng(seed))))


def _streak(way: complex) -> np.ndarray:
    reach = int(abs(way) / 2) + 1
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    start, end = [(round(reach + sign * way.real / 2), round(reach + sign * way.imag / 2)) for sign in (-1, 1)]
    cv2.line(kernel, start, end, (1,))
    return kernel / kernel.sum()
