"""Retrains the shipped UNet or RefineNet-50. The same command again resumes."""

import argparse
from pathlib import Path

from experiments.presets.material import LondonEyes, Macros, NoEye, RenderedEyes
from experiments.presets.train import print_phase, report
from sclera_keras.pipeline.settings import Settings
from sclera_keras.pipeline.shipped_networks import write_network
from sclera_keras.pipeline.stored_network import Network
from sclera_keras.training.fit_preset import PresetRun, train_stage
from sclera_keras.training.objectives import RegionObjective
from sclera_keras.training.optimizers import AdamW
from sclera_keras.training.phases import Phase, StageRecipe
from sclera_keras.training.pools import Pool


def _phase(size: tuple[int, int], steps: int, learning_rate: float, london_share: float) -> Phase:
    others = 1 - london_share
    return Phase(
        RegionObjective(size),
        (
            Pool(LondonEyes("train", max_zoom=2.0), weight=0.7 * london_share),
            Pool(LondonEyes("train", max_zoom=3.6), weight=0.3 * london_share),
            Pool(RenderedEyes(max_zoom=1.9, lifelike=True), 600, weight=0.6 * others),
            Pool(Macros(), 330, weight=0.35 * others),
            Pool(NoEye(), 100, weight=0.05 * others),
        ),
        (Pool(LondonEyes("validation", max_zoom=2.0)),),
        steps=steps,
        batch=8,
        optimizer=AdamW(learning_rate, warm_up_steps=100),
        validate_every=500,
        validation_batches=8,
    )


RECIPES = {
    "unet": StageRecipe(
        Network("unet", {"width": 0.125}),
        (
            _phase((64, 96), steps=2500, learning_rate=0.006, london_share=0.45),
            _phase((96, 128), steps=1000, learning_rate=0.003, london_share=0.5),
            _phase((96, 128), steps=600, learning_rate=0.0015, london_share=0.65),
            _phase((112, 144), steps=2000, learning_rate=0.002, london_share=0.6),
        ),
    ),
    "refinenet": StageRecipe(
        Network("refinenet", {"depth": 50, "width": 0.125}),
        (_phase((96, 128), steps=3000, learning_rate=0.002, london_share=0.55),),
    ),
}
# RefineNet validates best a little above the size at which it learned.
SETTINGS = {
    "unet": Settings(sclera_size=(112, 144), second_look=True),
    "refinenet": Settings(sclera_size=(128, 160), second_look=True),
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=RECIPES)
    parser.add_argument("--work", type=Path, required=True, help="folder for material, checkpoints and logs")
    parser.add_argument("--out", type=Path, required=True, help="folder for the network, as in weights/")
    options = parser.parse_args(arguments)

    run = PresetRun(options.work, progress=report, on_phase=print_phase)
    network = train_stage(options.network, RECIPES[options.network], run)
    write_network(options.out, "sclera", network, SETTINGS[options.network])


if __name__ == "__main__":
    main()
