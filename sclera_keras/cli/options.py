"""Arguments that several commands share, and the pipeline that they choose."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from sclera_keras.pipeline import EyeReader
    from sclera_keras.protection.keys import Key

PATH = click.Path(path_type=Path, readable=False)  # readers name a bad file themselves, and the batch goes on
FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
SEED = click.IntRange(0, 2**31 - 1)
TRAIT = click.Choice(["sclera", "periocular", "both"])

gallery = click.argument("gallery", type=FILE)
eye_id = click.argument("eye_id", metavar="ID")
filters = click.option("--filters", type=FOLDER, help="A folder of the BSIF authors' .mat filters, in place of ours.")
paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
preset = click.option("--preset", metavar="NAME|DIR", help="fast (the default), segnet, or a folder that train wrote.")
seed = click.option("--seed", type=SEED, default=0, help="The same seed gives the same result.")
augment = click.option(
    "--augment", type=click.IntRange(0), default=0, metavar="N", help="Also trace N perturbed copies, and average."
)


def load_key(path: Path | None) -> "Key | None":
    """scikit-learn is slow to import, so it waits until there is a key."""
    if path is None:
        return None
    from sclera_keras.protection.keys import Key

    return Key.load(path)


def start_tensorflow() -> None:
    """Import TensorFlow in silence. Some of its start-up lines obey no log level, so the stream itself is shut."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    sys.stderr.flush()
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            import tensorflow as tf

            tf.zeros(1)  # the search for devices speaks too
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
    tf.get_logger().setLevel("ERROR")


def open_reader(preset: str | None, augment: int = 0, seed: int = 0) -> "EyeReader":
    """The pipeline that the options ask for."""
    from sclera_keras.pipeline import Pipeline
    from sclera_keras.presets import DEFAULT_PRESET

    start_tensorflow()
    return Pipeline.from_preset(preset or DEFAULT_PRESET, augment=augment, seed=seed)
