"""`find`."""

from pathlib import Path
from typing import Any

import click

from sclera_keras.cli import batches, console, options

_COLUMNS = ("path", "person", "side", "x", "y", "radius", "tilt", "usable", "advice")


@click.command()
@options.paths
@click.option("--out", type=options.FOLDER, help="Save each eye in this folder, cut out and level.")
@options.preset
@options.runtime
@options.server
@options.as_json
def find(paths: tuple[Path, ...], out: Path | None, as_json: bool, **choice: Any) -> None:
    """List the eyes in photographs, and in the best frame of videos.

    The side is the subject's own, if the picture is not mirrored. Person 0 is the nearest.
    """
    from sclera_keras.benchmarking.reports.outputs import find_to_files, output_stems
    from sclera_keras.datasets import find_photographs

    found = find_photographs(paths, videos=True)
    jobs = [(photograph.path, stem) for photograph, stem in zip(found, output_stems(found), strict=True)]
    batches.require_an_image([path for path, _ in jobs], videos=True)
    reader = options.ReaderChoice(**choice).open()

    rows = []
    without_eyes = []
    results = batches.through_photographs(
        lambda path, stem: find_to_files(reader, path, out and out / stem), jobs, "Finding"
    )
    for (path, _), eyes in results:
        if not eyes:
            without_eyes.append(path)
        for eye, file in eyes:
            verdict = {"usable": eye.quality.usable, "reason": eye.quality.reason, "advice": eye.quality.advice}
            pose = {"side": eye.side, **eye.iris._asdict(), "tilt": eye.tilt}
            rows.append({"path": path, "person": eye.person, **pose, **verdict, "file": file})
    table = [{name: row[name] for name in _COLUMNS} for row in rows]
    console.show({"eyes": rows, "without_eyes": without_eyes}, as_json, table)
    for path in [] if as_json else without_eyes:
        console.note(f"{path}: no open eye was found")
    console.finish()
