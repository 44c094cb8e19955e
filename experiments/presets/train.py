"""Retrains a shipped preset from its recipe. The same command again resumes.

It prints one line of JSON as each phase ends, and its progress on standard error.
"""

import argparse
import json
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeVar

import keras

from experiments.presets.recipes import RECIPES
from sclera_keras.errors import InputError
from sclera_keras.pipeline.presets import STAGES, Preset
from sclera_keras.training.fit_preset import PhaseOutcome, PresetRun, train_preset, train_stages
from sclera_keras.training.phases import PresetRecipe, StageRecipe

Item = TypeVar("Item")

_TRIAL_STEPS = 2
_TRIAL_EXAMPLES = 2
_SECONDS_BETWEEN_REPORTS = 60


def report(items: Iterable[Item], total: int, doing: str) -> Iterator[Item]:
    """A `Progress` for a log file: a line a minute."""
    print(f"{doing}: {total} to do", file=sys.stderr, flush=True)
    began = time.monotonic()
    reported = began
    for done, item in enumerate(items, start=1):
        now = time.monotonic()
        if now - reported >= _SECONDS_BETWEEN_REPORTS:
            minutes_left = (now - began) / done * (total - done) / 60
            print(f"{doing}: {done} of {total}, about {minutes_left:.0f} min left", file=sys.stderr, flush=True)
            reported = now
        yield item


def continued(recipe: PresetRecipe, start: Preset, retrained: Collection[str]) -> PresetRecipe:
    """Keep the networks of `start`, but for those `retrained`: a segmenter's last phase, or ScleraNET from scratch."""
    stages = {name: StageRecipe(start.networks[name], ()) for name in recipe.stages}
    for name in retrained:
        stage = recipe.stages[name]
        stages[name] = stage if name == "scleranet" else StageRecipe(start.networks[name], stage.phases[-1:])
    return replace(recipe, stages=stages)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("--work", type=Path, required=True, help="folder for material, checkpoints and logs")
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("--out", type=Path, help="train every stage, and write the preset here")
    goal.add_argument("--stage", help="train only this stage and those that it needs; a later --out finds them done")
    parser.add_argument("--start", help="a preset whose networks are kept, but for those to --retrain")
    parser.add_argument("--retrain", nargs="+", choices=STAGES, default=["sclera", "vessels"], help="with --start")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--precision", choices=["float32", "mixed_bfloat16"], default="float32", help="on a CPU")
    parser.add_argument("--trial", action="store_true", help="two steps of each phase, to check that a recipe runs")
    options = parser.parse_args(arguments)

    recipe = RECIPES[options.recipe]
    if options.start:
        recipe = continued(recipe, Preset.load(options.start), options.retrain)
    if options.trial:
        recipe = recipe.shortened(_TRIAL_STEPS, _TRIAL_EXAMPLES)
    keras.config.set_dtype_policy(options.precision)
    try:
        run = PresetRun(options.work, options.seed, progress=report, on_phase=print_phase)
        if options.stage:
            train_stages(recipe, [options.stage], run)
        else:
            preset = train_preset(recipe, options.out, run)
            print(json.dumps({"preset": str(options.out), "fingerprint": preset.fingerprint}))
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


def print_phase(outcome: PhaseOutcome) -> None:
    print(json.dumps(asdict(outcome)), flush=True)


if __name__ == "__main__":
    main()
