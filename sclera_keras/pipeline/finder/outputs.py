"""The inputs and outputs of the finder's two networks. A tilt is clockwise in the picture, from upright."""

# The scanner gives these for each square cell of its input.
SCAN_TILE = 256  # the side of that input
SCAN_STRIDE = 4  # a cell's side, in pixels
SCAN_OUTPUTS = (
    "eye",  # the log odds that an iris is centred in the cell
    "x",  # of that centre from the cell's, in cells
    "y",
    "size",  # the logarithm of its width over `SCAN_IRIS`
)
SCAN_IRIS = 6.5  # pixels. It finds an iris from half this width to twice it.

# The inspector takes a square crop around a proposal.
CROP_SIDE = 64
CROP_IRIS = 15.0  # pixels: the proposal's width in it
INSPECTION_OUTPUTS = (
    "eye",  # the log odds that it shows an open eye near its centre
    "x",  # of the iris's centre from the crop's, in widths of `CROP_IRIS`
    "y",
    "size",  # the logarithm of the iris's width over `CROP_IRIS`
    "tilt_cos",  # these two shrink towards 0 where up is hard to tell from down
    "tilt_sin",
    "axis_cos",  # of twice the tilt, which is the same for an eye upside down
    "axis_sin",
    "left",  # the log odds that it is the subject's left eye. Only an upright crop tells.
)
