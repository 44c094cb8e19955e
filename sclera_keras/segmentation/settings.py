"""The settings of the cascade."""

from dataclasses import dataclass

# Which settings belong to each stage, and go with it from one preset to another.
STAGE_SETTINGS = {
    "sclera": ("sclera_size", "sclera_threshold", "second_look"),
    "vessels": ("tracing", "patch_size", "agt_window", "agt_offset"),
    "scleranet": ("map_view", "map_size"),
}


@dataclass(frozen=True)
class Settings:
    """How photographs are fed to the networks. The defaults are the paper's; sizes are (rows, columns)."""

    sclera_size: tuple[int, int] = (360, 480)
    sclera_threshold: float = 0.5  # Δ of eq. 13.1
    second_look: bool = False  # run the sclera network again, mirrored, on the surroundings of the iris, and average
    tracing: str = "patches"  # at the photograph's own resolution; or "window": around the iris, at a scale set by it
    patch_size: tuple[int, int] = (360, 480)
    agt_window: int = 151  # 0 cuts the vessel map at `agt_offset` itself
    agt_offset: float = 0.2
    map_view: str = "whole"  # what ScleraNET sees of the vessel map; or "window"
    map_size: tuple[int, int] = (400, 400)  # ScleraNET's input
    augmented_copies: int = 0  # for the run-time augmentation; 0 turns it off
    augmentation_seed: int = 0

    def __post_init__(self) -> None:
        for name, other in (("tracing", "patches"), ("map_view", "whole")):
            if getattr(self, name) not in (other, "window"):
                raise ValueError(f"`{name}` must be {other!r} or 'window', got {getattr(self, name)!r}")
        for name in ("sclera_size", "patch_size", "map_size"):
            rows, columns = map(int, getattr(self, name))
            if not (0 < rows <= 4096 and 0 < columns <= 4096):
                raise ValueError(f"`{name}` must be from 1 to 4096 each way, got {rows} by {columns}")
            object.__setattr__(self, name, (rows, columns))
