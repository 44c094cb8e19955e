"""The command line that the two preset scripts share."""

import argparse
import math
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import keras

from experiments.presets import material, stages, torch_cpu
from sclera_keras.io.files import read_arrays, write_arrays
from sclera_keras.pipeline.presets import STAGES, Network, Preset


def main(design: Preset, batches: Mapping[str, int], arguments: list[str] | None = None) -> None:
    """Train one stage of `design` into the work folder, or assemble the three into a preset."""
    parser = argparse.ArgumentParser(description=f"Train the {design.name} preset: each stage in turn, then assemble.")
    parser.add_argument("stage", choices=[*STAGES, "assemble"])
    material.add_arguments(parser)
    parser.add_argument("--minutes", type=float, default=8, help="time for the stage, its preparation included")
    parser.add_argument("--steps", type=int, default=math.inf, help="end after these, if time is left")
    parser.add_argument("--batch", type=int)
    parser.add_argument("--tile", type=int, help="side of the vessel tiles; small ones give a CPU more steps")
    parser.add_argument("--size", type=int, nargs=2, help="a smaller input for an early spell of the sclera stage")
    parser.add_argument("--london-share", type=float, default=stages.Run.london_share, help="of the sclera pictures")
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--precision", default="float32", help="or mixed_float16, or mixed_bfloat16")
    parser.add_argument(
        "--out", type=Path, default=Path("sclera_keras/weights") / design.name, help="where assemble writes"
    )
    options = parser.parse_args(arguments)

    def file_of(stage: str) -> Path:
        return options.work / f"{design.name}_{stage}.npz"

    def trained(stage: str) -> Network:
        """From the work folder or, where that has none, as shipped."""
        if not file_of(stage).exists():
            return Preset.load(options.out).networks[stage]
        return replace(design.networks[stage], arrays=read_arrays(file_of(stage)))

    if options.stage == "assemble":
        replace(design, networks={stage: trained(stage) for stage in STAGES}).save(options.out)
        return

    if keras.backend.backend() == "torch":
        torch_cpu.tune()
    keras.config.set_dtype_policy(options.precision)
    keras.utils.set_random_seed(options.spell)
    network = trained(options.stage) if options.spell else design.networks[options.stage]
    run = stages.Run(
        deadline=time.monotonic() + 60 * options.minutes,
        batch=options.batch or batches[options.stage],
        learning_rate=options.learning_rate,
        seed=options.spell,
        keep=lambda model: write_arrays(file_of(options.stage), network.with_weights_of(model, half=True).arrays),
        steps=options.steps,
        tile=options.tile,
        london_share=options.london_share,
    )
    if options.size:
        design = replace(design, settings=replace(design.settings, sclera_size=options.size))
    if options.stage == "scleranet":
        stages.train_descriptor(network, trained("vessels"), design.settings, material.from_options(options), run)
    else:
        train = stages.train_regions if options.stage == "sclera" else stages.train_vessels
        train(network, design.settings, material.from_options(options), run)
