"""Retrains the eye finder, and writes each network's weights and its LiteRT file. The same command again resumes.

The inspector learns from the scanner's mistakes, so the scanner comes first.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import keras
import tensorflow as tf

from experiments.finder.recipes import RECIPES
from experiments.presets.train import print_phase, report
from sclera_keras.io.files import read_arrays, write_arrays
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.finder.outputs import CROP_SIDE, SCAN_TILE
from sclera_keras.pipeline.graph.conversion import to_litert, with_int8_convolutions
from sclera_keras.pipeline.presets import Network
from sclera_keras.training.fit_preset import PresetRun, train_stage

_SIDES = {"scanner": SCAN_TILE, "inspector": CROP_SIDE}


def save(name: str, network: Network, folder: Path) -> None:
    """Write a trained network as the package ships it: `<name>.npz` and `<name>.tflite`."""
    write_arrays(folder / f"{name}.npz", network.arrays)
    model = fold_batch_norm(network.build())
    image = tf.TensorSpec((1, _SIDES[name], _SIDES[name], 3), tf.float32, "image")
    function = tf.function(lambda image: {"outputs": model(image, training=False)}, autograph=False)
    content = to_litert({"serving_default": function.get_concrete_function(image)})
    if name == "scanner":  # it takes most of the time, and only proposes. The inspector measures, so it stays exact.
        content = with_int8_convolutions(content, ["serving_default"])
    (folder / f"{name}.tflite").write_bytes(content)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="folder for material, checkpoints and logs")
    parser.add_argument("--out", type=Path, required=True, help="folder for the networks")
    parser.add_argument("--start", type=Path, help="a folder of networks from which only the last phase is trained")
    parser.add_argument("--trial", action="store_true", help="two steps on a few scenes, as a check")
    parser.add_argument("--precision", choices=["float32", "mixed_bfloat16"], default="float32", help="on a CPU")
    options = parser.parse_args(arguments)

    run = PresetRun(options.work, progress=report, on_phase=print_phase)
    networks: dict[str, Network] = {}
    for name, recipe in RECIPES.items():
        keras.config.set_dtype_policy(options.precision)
        if options.start:
            start = replace(recipe.network, arrays=read_arrays(options.start / f"{name}.npz"))
            recipe = replace(recipe, network=start, phases=recipe.phases[-1:])
        if options.trial:
            recipe = recipe.shortened(steps=2, examples=2)
        networks[name] = train_stage(name, recipe, run, dict(networks))
        keras.config.set_dtype_policy("float32")
        save(name, networks[name], options.out)


if __name__ == "__main__":
    main()
