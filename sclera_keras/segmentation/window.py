"""The window: the eye at a standard scale around its iris, whatever the camera's resolution."""

import tensorflow as tf

from sclera_keras.eye import WINDOW, WINDOW_IRIS


class Window:
    """Resamples between a photograph of `size` and the window around `iris` (x, y, radius)."""

    def __init__(self, iris: tf.Tensor, size: tf.Tensor) -> None:
        self.size = size
        self.zoom = WINDOW_IRIS / tf.maximum(2 * iris[2], 4.0)
        self.shift = tf.constant(WINDOW, tf.float32) / 2 - self.zoom * _centre(iris)

    def view(self, picture: tf.Tensor, box: "Box | None" = None) -> tf.Tensor:
        """The window, or a `box` in it, of a (rows, columns, channels) picture that spans the photograph."""
        corner, size = (tf.cast(box.first, tf.float32), box.size) if box else (0.0, tf.constant(WINDOW))
        shape = tf.shape(picture)[:2]
        zoom = self.zoom * tf.cast(self.size, tf.float32) / tf.cast(shape, tf.float32)
        # Cropping first spares the resampler the rest of the picture.
        shift = self.shift - corner
        first, last = _span(-(shift + 1) / zoom - 2, (tf.cast(size, tf.float32) + 1 - shift) / zoom + 2, shape)
        part = picture[first[0] : last[0], first[1] : last[1]]
        return resample(part, size, zoom, shift + zoom * tf.cast(first, tf.float32))

    def restore(self, plane: tf.Tensor) -> tf.Tensor:
        """A (rows, columns) plane of the window at the photograph's size, 0 outside the window."""
        zoom = tf.fill([2], 1 / self.zoom)
        return resample(plane[..., None], self.size, zoom, -self.shift * zoom)[..., 0]


class Box:
    """The part of a picture of `shape` from the (row, column) `first` up to `last`. Work is done inside it alone."""

    def __init__(self, shape: tf.Tensor, first: tf.Tensor, last: tf.Tensor) -> None:
        self.shape, self.first, self.last, self.size = shape, first, last, last - first

    @classmethod
    def around_mask(cls, mask: tf.Tensor, margin: int = 8) -> "Box":
        shape, used = tf.shape(mask), [tf.cast(tf.reduce_any(mask, axis), tf.int32) for axis in (1, 0)]
        before, after = (tf.stack([tf.argmax(line[::way], output_type=tf.int32) for line in used]) for way in (1, -1))
        first = tf.maximum(before - margin, 0) // 8 * 8
        extent = shape - after + margin - first
        # Few distinct sizes mean few convolution plans for TensorFlow to cache.
        return cls(shape, first, tf.minimum(first + extent + -extent % 32, shape))

    @classmethod
    def around_iris(cls, iris: tf.Tensor, shape: tf.Tensor) -> "Box":
        """A little more than the window takes; or everything, where there is no iris."""
        reach = tf.where(iris[2] < 2, tf.cast(shape, tf.float32), iris[2] * [2.6, 3.6])
        return cls(shape, *_span(_centre(iris) - reach, _centre(iris) + reach + 1, shape))

    @property
    def corner(self) -> tf.Tensor:
        """What to add to an iris (x, y, radius) inside the box, to place it in the picture."""
        return tf.pad(tf.cast(self.first[::-1], tf.float32), [[0, 1]])

    def cut(self, picture: tf.Tensor) -> tf.Tensor:
        return picture[self.first[0] : self.last[0], self.first[1] : self.last[1]]

    def magnify(self, reduced: tf.Tensor) -> tf.Tensor:
        """The box's part of a reduced copy of the picture, enlarged to the size of that copy."""
        size, inside = reduced.shape[:2], tf.cast(self.size, tf.float32)
        return resample(
            reduced, size, tf.cast(self.shape, tf.float32) / inside, -tf.cast(self.first * size, tf.float32) / inside
        )

    def paste(self, picture: tf.Tensor) -> tf.Tensor:
        """A picture of the box's size, back in place among zeros."""
        margins = tf.stack([self.first, self.shape - self.last], 1)
        return tf.pad(picture, tf.pad(margins, [[0, len(picture.shape) - 2], [0, 0]]))


def _centre(iris: tf.Tensor) -> tf.Tensor:
    """As (row, column). Grappler's shape inference fails on the slice `[1::-1]`, and says so on stderr."""
    return tf.stack([iris[1], iris[0]])


def _span(low: tf.Tensor, high: tf.Tensor, shape: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    first = tf.clip_by_value(tf.cast(low, tf.int32), 0, shape - 1)
    return first, tf.clip_by_value(tf.cast(high, tf.int32), first + 1, shape)


def resample(picture: tf.Tensor, size: tf.Tensor, zoom: tf.Tensor, shift: tf.Tensor) -> tf.Tensor:
    """(rows, columns, channels), zoomed and then shifted by (down, across), at `size`. It is 0 beyond its edges."""
    resampled = tf.raw_ops.ScaleAndTranslate(
        images=picture[None], size=size, scale=zoom, translation=shift, kernel_type="triangle"
    )
    return tf.ensure_shape(resampled[0], [None, None, picture.shape[-1]])
