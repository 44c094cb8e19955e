"""The window: the eye at a standard scale around its iris, whatever the camera's resolution.

The paper has no such step. The numbers here are part of every stored template.
"""

import tensorflow as tf

from sclera_keras.eye import WINDOW, WINDOW_IRIS
from sclera_keras.pipeline.settings import BOX_MARGIN, CORNER_STEP, IRIS_SURROUNDINGS, MIN_IRIS_RADIUS, SIZE_STEP


class Window:
    """Resamples between a photograph of this `size` and the window, where the `iris` is central and of one width.

    `zoom` is window pixels per pixel of the photograph, and `shift` is where its top left corner lies in the window.
    """

    def __init__(self, iris: tf.Tensor, size: tf.Tensor) -> None:
        self.size = size
        self.zoom = WINDOW_IRIS / tf.maximum(2 * iris[2], 2 * MIN_IRIS_RADIUS)
        self.shift = tf.constant(WINDOW, tf.float32) / 2 - self.zoom * _centre(iris)

    def view(self, picture: tf.Tensor, box: "Box | None" = None) -> tf.Tensor:
        """Resample a picture that spans the photograph, at any resolution, into the window or into one `box` of it."""
        if box is None:
            view_size = tf.constant(WINDOW)
            shift = self.shift
        else:
            view_size = box.size
            shift = self.shift - tf.cast(box.first, tf.float32)
        picture_size = tf.shape(picture)[:2]
        zoom = self.zoom * tf.cast(self.size, tf.float32) / tf.cast(picture_size, tf.float32)

        # Cropping first spares the resampler the rest. Its kernel gets one pixel of the view and two of the picture.
        low = -(shift + 1) / zoom - 2
        high = (tf.cast(view_size, tf.float32) + 1 - shift) / zoom + 2
        crop = _box_within(picture_size, low, high)
        return resample(crop.cut(picture), view_size, zoom, shift + zoom * tf.cast(crop.first, tf.float32))

    def restore(self, plane: tf.Tensor) -> tf.Tensor:
        """Resample a plane from the window back to the photograph. It is 0 outside the window."""
        zoom = tf.fill([2], 1 / self.zoom)
        return resample(plane[..., None], self.size, zoom, -self.shift * zoom)[..., 0]


class Box:
    """A rectangle in a picture of this `shape`, from its `first` pixel to just past its `last`. All are int32 (2,)."""

    def __init__(self, shape: tf.Tensor, first: tf.Tensor, last: tf.Tensor) -> None:
        self.shape = shape
        self.first = first
        self.last = last
        self.size = last - first

    @classmethod
    def around_mask(cls, mask: tf.Tensor) -> "Box":
        """Enclose a bool mask with a margin, rounded to `CORNER_STEP` and `SIZE_STEP`. An empty one gives it all."""
        shape = tf.shape(mask)
        used_rows = tf.reduce_any(mask, axis=1)
        used_columns = tf.reduce_any(mask, axis=0)
        empty_before = tf.stack([_first_true(used_rows), _first_true(used_columns)])
        empty_after = tf.stack([_first_true(used_rows[::-1]), _first_true(used_columns[::-1])])

        first = tf.maximum(empty_before - BOX_MARGIN, 0) // CORNER_STEP * CORNER_STEP
        size = shape - empty_after + BOX_MARGIN - first
        rounding_up = -size % SIZE_STEP
        return cls(shape, first, tf.minimum(first + size + rounding_up, shape))

    @classmethod
    def over_mask(cls, mask: tf.Tensor, *sizes: tuple[int, int]) -> "Box":
        """Lay a box of a fixed size over as much of a bool mask as it can hold.

        Its size is the first of `sizes` that holds the mask with `BOX_MARGIN` all round, or else the last.
        """
        shape = tf.shape(mask)
        ones = tf.cast(mask, tf.int32)
        counts = [tf.reduce_sum(ones, 1 - axis) for axis in (0, 1)]
        extent = shape - tf.stack([_first_true(line > 0) + _first_true(line[::-1] > 0) for line in counts])
        holds = [tf.reduce_all(extent + 2 * BOX_MARGIN <= size) for size in sizes[:-1]]
        size = tf.gather(sizes, _first_true(tf.stack([*holds, True])))
        first = tf.stack([_fullest_run(line, size[axis]) for axis, line in enumerate(counts)])
        return cls(shape, first, first + size)

    @classmethod
    def around_iris(cls, iris: tf.Tensor, shape: tf.Tensor) -> "Box":
        """Enclose a little more of a photograph than the window takes. With no iris, it encloses everything."""
        radius = iris[2]
        half_size = tf.where(radius < MIN_IRIS_RADIUS, tf.cast(shape, tf.float32), radius * IRIS_SURROUNDINGS)
        centre = _centre(iris)
        return _box_within(shape, centre - half_size, centre + half_size + 1)

    @property
    def corner(self) -> tf.Tensor:
        """float32 (left, top, 0): what to add to an iris inside the box, to place it in the picture."""
        left_and_top = tf.cast(self.first[::-1], tf.float32)
        return tf.pad(left_and_top, [[0, 1]])

    def cut(self, picture: tf.Tensor) -> tf.Tensor:
        """Crop a picture to the box."""
        return picture[self.first[0] : self.last[0], self.first[1] : self.last[1]]

    def magnify(self, reduced: tf.Tensor) -> tf.Tensor:
        """Enlarge the box's part of a `reduced` copy of the picture, to the size of that copy."""
        reduced_size = reduced.shape[:2]
        box_size = tf.cast(self.size, tf.float32)
        zoom = tf.cast(self.shape, tf.float32) / box_size
        shift = -tf.cast(self.first * reduced_size, tf.float32) / box_size
        return resample(reduced, reduced_size, zoom, shift)

    def paste(self, picture: tf.Tensor) -> tf.Tensor:
        """Undo `cut`, with zeros outside the box."""
        margins = tf.stack([self.first, self.shape - self.last], axis=1)
        channel_axes = len(picture.shape) - 2
        paddings = tf.pad(margins, [[0, channel_axes], [0, 0]])
        return tf.pad(picture, paddings)


def resample(picture: tf.Tensor, size: tf.Tensor, zoom: tf.Tensor, shift: tf.Tensor) -> tf.Tensor:
    """Zoom a picture about its top left corner and then shift it, to float32 of this `size`. It is 0 beyond the edges.

    Sampling is bilinear, with antialiasing. `zoom` and `shift` are (down, across), and `shift` is in result pixels.
    """
    resampled = tf.raw_ops.ScaleAndTranslate(
        images=picture[None], size=size, scale=zoom, translation=shift, kernel_type="triangle"
    )
    return tf.ensure_shape(resampled[0], [None, None, picture.shape[-1]])


def _centre(iris: tf.Tensor) -> tf.Tensor:
    """As (row, column). Grappler's shape inference fails on the slice `[1::-1]`, and says so on stderr."""
    return tf.stack([iris[1], iris[0]])


def _first_true(flags: tf.Tensor) -> tf.Tensor:
    """Its index, or 0 where there is none."""
    return tf.argmax(tf.cast(flags, tf.int32), output_type=tf.int32)


def _fullest_run(counts: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """The start of the run of `length` counts with the highest sum. Of several, it takes the middle one."""
    totals = tf.pad(tf.cumsum(counts), [[1, 0]])
    sums = totals[length:] - totals[:-length]
    is_fullest = sums == tf.reduce_max(sums)
    last = tf.size(sums) - 1 - _first_true(is_fullest[::-1])
    return (_first_true(is_fullest) + last) // 2


def _box_within(shape: tf.Tensor, low: tf.Tensor, high: tf.Tensor) -> Box:
    """The box between two float corners, clipped to the picture and never empty."""
    first = tf.clip_by_value(tf.cast(low, tf.int32), 0, shape - 1)
    last = tf.clip_by_value(tf.cast(high, tf.int32), first + 1, shape)
    return Box(shape, first, last)
