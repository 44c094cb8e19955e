"""Trains the `segnet` preset: the paper's cascade, narrowed for a CPU. Its model card lists the commands."""

from experiments.presets.command import main
from sclera_keras.pipeline.presets import Network, Preset, Settings

DESIGN = Preset(
    "segnet",
    # A ScleraNET this small needs the eye brought to one place and scale, where the paper's takes the whole map.
    Settings(sclera_size=(144, 192), second_look=True, map_view="window", map_size=(160, 240)),
    {
        "sclera": Network("segnet", {"width": [0.25, 0.125, 0.125, 0.125, 0.125]}),
        # Thin lines reach the decoder through the first blocks' indices, so the width is spent there.
        "vessels": Network("segnet", {"width": [0.25, 0.25, 0.125, 0.0625, 0.0625]}),
        "scleranet": Network("scleranet", {"identities": None, "input_shape": [160, 240, 1], "width": 0.25}),
    },
)
BATCHES = {"sclera": 24, "vessels": 16, "scleranet": 256}

if __name__ == "__main__":
    main(DESIGN, BATCHES)
