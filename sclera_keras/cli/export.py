"""`export`."""

from pathlib import Path
from typing import Any

import click

from sclera_keras.cli import console, options


@click.command()
@click.option("--out", type=options.FOLDER, required=True, help="The folder that the server watches.")
@click.option("--version", type=click.IntRange(1), help="The next one by default.")
@click.option(
    "--network",
    type=click.Choice(["sclera", "vessels", "scleranet"]),
    help="Export this network alone, with a LiteRT file beside it.",
)
@options.preset
@options.methods
@options.as_json
def export(out: Path, version: int | None, network: str | None, as_json: bool, **choice: Any) -> None:
    """Write the pipeline as a SavedModel for TF Serving.

    It is checked against the Python pipeline, and then appears as OUT/VERSION in one rename. With no --preset, a
    folder that has versions keeps the preset of its latest.
    """
    options.start_tensorflow()
    from sclera_keras.serving.export import export_pipeline
    from sclera_keras.serving.networks import export_network
    from sclera_keras.serving.versions import preset_to_keep

    with console.without_native_noise():
        preset = choice["preset"] or preset_to_keep(out)
    pipeline = options.ReaderChoice(**choice).open_preset(preset)
    with console.without_native_noise():
        if network:
            folder = export_network(pipeline.preset, network, out, version)
        else:
            folder = export_pipeline(pipeline, out, version)
    console.show({"saved_model": folder, "version": int(folder.name), "fingerprint": pipeline.fingerprint}, as_json)
