"""The commands `export` and `convert`."""

from pathlib import Path
from typing import Any

import click

from sclera_keras.cli import console, options
from sclera_keras.errors import InputError

_SHIPPED_SCLERA_NETWORKS = ("unet", "refinenet")


@click.command()
@click.option("--out", type=options.FOLDER, required=True, help="The folder that the server watches.")
@click.option("--version", type=click.IntRange(1), help="The next one by default.")
@click.option(
    "--network",
    type=click.Choice(["sclera", "vessels", "scleranet", *_SHIPPED_SCLERA_NETWORKS]),
    help="Export one stage alone, or the shipped UNet or RefineNet, with a LiteRT file beside it.",
)
@options.preset
@options.methods
@options.as_json
def export(out: Path, version: int | None, network: str | None, as_json: bool, **choice: Any) -> None:
    """Write the pipeline as a SavedModel for TF Serving.

    It is checked against the Python pipeline, and then appears as OUT/VERSION in one rename. With no --preset, a
    folder that has versions keeps the preset of its latest.
    """
    if network in _SHIPPED_SCLERA_NETWORKS:
        if choice["sclera"] not in (None, network):
            raise click.UsageError(f"--network {network} and --sclera name two networks: use --network sclera")
        network, choice["sclera"] = "sclera", network
    options.start_tensorflow()
    from sclera_keras.serving.export import export_pipeline
    from sclera_keras.serving.networks import export_network
    from sclera_keras.serving.versions import check_swap, preset_to_keep

    with console.without_native_noise():
        preset = choice["preset"] or preset_to_keep(out)
    pipeline = options.ReaderChoice(**choice, runtime="tensorflow").open_preset(preset)
    with console.without_native_noise():
        warning = "" if network else check_swap(out, pipeline.fingerprint, was_named=any(choice.values()))
        if network:
            folder = export_network(pipeline.preset, network, out, version)
        else:
            folder = export_pipeline(pipeline, out, version)
    if warning:
        console.note(f"warning: {warning}")
    console.show({"saved_model": folder, "version": int(folder.name), "fingerprint": pipeline.fingerprint}, as_json)


@click.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--int8", is_flag=True, help="Run the segmenters in int8: quicker, and a little less exact.")
@options.as_json
def convert(folder: Path, int8: bool, as_json: bool) -> None:
    """Give a preset's folder its LiteRT file.

    `train` does so itself. This is for a preset that has none, such as one that was saved from Python.
    """
    from sclera_keras.pipeline.presets import Preset

    preset = Preset.load(folder)
    if not preset.is_convertible:
        raise InputError(
            f"{folder}: LiteRT cannot run your own Keras model, a classical method, or the run-time augmentation"
        )
    options.start_tensorflow()
    with console.without_native_noise():
        file = preset.convert(int8)
    console.show({"preset": folder, "fingerprint": preset.fingerprint, "file": file}, as_json)
