"""Trains the `fast` preset. Its model card lists the commands."""

from experiments.presets.command import main
from sclera_keras.pipeline.presets import Network, Preset, Settings

DESIGN = Preset(
    "fast",
    Settings(sclera_size=(192, 256), second_look=True, tracing="window", map_view="window", map_size=(160, 240)),
    {
        "sclera": Network("light_unet", {"classes": 4, "filters": [16, 32, 64, 96, 128], "stride": 2}),
        "vessels": Network("light_unet", {"filters": [16, 24, 40, 48], "stride": 1}),
        "scleranet": Network("scleranet", {"identities": None, "input_shape": [160, 240, 1], "width": 0.25}),
    },
)
BATCHES = {"sclera": 64, "vessels": 48, "scleranet": 256}

if __name__ == "__main__":
    main(DESIGN, BATCHES)
