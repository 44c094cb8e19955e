"""The settings of the cascade."""

from dataclasses import dataclass

from sclera_keras.eye import WINDOW

# Which settings belong to each stage, and go with it from one preset to another.
STAGE_SETTINGS = {
    "sclera": ("sclera_size", "sclera_threshold", "second_look"),
    "vessels": ("tracing", "patch_size", "snug_sizes", "sharpening", "agt_window", "agt_offset", "augmentation_crop"),
    "scleranet": ("map_view", "map_size"),
}
SIZE_SETTING = {"sclera": "sclera_size", "vessels": "patch_size", "scleranet": "map_size"}  # of each stage's input
MAX_SIDE = 4096  # pixels, of any network's input

# The cutting between the stages, which both runtimes do. Stored templates depend on these.
MIN_IRIS_RADIUS = 2.0  # pixels; anything smaller is no iris
IRIS_SURROUNDINGS = (2.6, 3.6)  # iris radii from its centre, down and across; the window takes 2 and 3
SHARPENING_SIGMA = 1.0  # window pixels
BOX_MARGIN = 8  # window pixels around the sclera
# A box around a mask starts and ends on these steps. Few distinct sizes mean few convolution plans to cache.
CORNER_STEP = 8
SIZE_STEP = 32


@dataclass(frozen=True)
class Settings:
    """How photographs are fed to the networks. The defaults run the paper's cascade; sizes are (rows, columns).

    A preset's fingerprint holds the fields that differ from their defaults, so no name or default may change.

    Attributes:
        sclera_size: The sclera network's input.
        sclera_threshold: Δ of eq. 13.1: the probability above which a pixel is sclera.
        second_look: Run the sclera network again, mirrored, on the surroundings of the iris, and average.
        tracing: Where the vessel network runs: on "patches" at the photograph's own resolution (eq. 13.3), or in the
            "window", around the iris at a scale set by it. Both mask all but the sclera. "unmasked" is one patch of the
            window with the lids and the iris left in, so that the network sees a mark run on over them.
        patch_size: The vessel network's input, unless it runs in the "window", where the sclera decides that.
        agt_window: The odd side, in pixels, of the neighbourhood with which adaptive Gaussian thresholding makes the
            vessel map binary. 0 thresholds the map at `agt_offset` itself.
        agt_offset: How far a vessel's probability must exceed that neighbourhood's mean.
        map_view: What ScleraNET sees of the vessel map: the "whole" of it, or the "window".
        map_size: ScleraNET's input.
        augmented_copies: How many perturbed copies the run-time augmentation traces. 0 turns it off.
        augmentation_seed: Decides their perturbations.
        snug_sizes: Quicker sizes for "unmasked" tracing. The first that holds the whole sclera replaces `patch_size`.
        exact_resampling: False lets LiteRT decode a large JPEG at a fraction of its size, and resample it more quickly
            than TensorFlow does. Scores then differ a little between the runtimes.
        augmentation_crop: The most that a perturbed copy loses of the photograph's width and height. The paper's is
            0.01, and the shipped presets take that from each side.
        sharpening: The gain of an unsharp mask on a vessel map that is enlarged from the window to the photograph.
            Templates are made from the window's own map.
    """

    sclera_size: tuple[int, int] = (360, 480)
    sclera_threshold: float = 0.5
    second_look: bool = False
    tracing: str = "patches"
    patch_size: tuple[int, int] = (360, 480)
    agt_window: int = 151
    agt_offset: float = 0.2
    map_view: str = "whole"
    map_size: tuple[int, int] = (400, 400)
    augmented_copies: int = 0
    augmentation_seed: int = 0
    snug_sizes: tuple[tuple[int, int], ...] = ()
    exact_resampling: bool = True
    augmentation_crop: float = 0.02
    sharpening: float = 0.0

    def __post_init__(self) -> None:
        if self.tracing not in ("patches", "window", "unmasked"):
            raise ValueError(f"`tracing` must be 'patches', 'window' or 'unmasked', got {self.tracing!r}")
        if self.map_view not in ("whole", "window"):
            raise ValueError(f"`map_view` must be 'whole' or 'window', got {self.map_view!r}")
        for name in ("sclera_size", "patch_size", "map_size"):
            rows, columns = map(int, getattr(self, name))
            if not (0 < rows <= MAX_SIDE and 0 < columns <= MAX_SIDE):
                raise ValueError(f"`{name}` must be from 1 to {MAX_SIDE} each way, got {rows} by {columns}")
            object.__setattr__(self, name, (rows, columns))  # JSON gives lists
        if self.tracing == "unmasked" and (self.patch_size[0] > WINDOW[0] or self.patch_size[1] > WINDOW[1]):
            raise ValueError(f"an unmasked `patch_size` must fit in the window of {WINDOW}, got {self.patch_size}")
        object.__setattr__(self, "snug_sizes", tuple((int(rows), int(columns)) for rows, columns in self.snug_sizes))
        if not all(0 < size[axis] <= self.patch_size[axis] for size in self.snug_sizes for axis in (0, 1)):
            raise ValueError(f"each of `snug_sizes` must fit in the `patch_size`, got {self.snug_sizes}")

    @property
    def box_sizes(self) -> tuple[tuple[int, int], ...]:
        """The sizes that an "unmasked" patch may have, in the order in which they are tried."""
        return (*self.snug_sizes, self.patch_size)
