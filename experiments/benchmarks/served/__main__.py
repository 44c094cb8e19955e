"""Enrols and verifies real close-ups with an export alone, and measures the threshold of its `compare`.

Each pair of photographs is tried both ways round. `threshold` shares its readings in `--work` with `real_eyes`.
"""

import argparse
import tempfile
from pathlib import Path

from experiments import real_data
from experiments.benchmarks.real_eyes.sets import POOLED, eye_sets
from experiments.benchmarks.served.attempts import CHANGES, attempts
from experiments.benchmarks.served.threshold import by_condition
from sclera_keras import Pipeline
from sclera_keras.cli.console import show
from sclera_keras.pipeline.presets import DEFAULT_PRESET
from sclera_keras.serving.export import export_pipeline

_PARTS = ("attempts", "threshold")


def main(arguments: list[str] | None = None) -> None:
    """Print a table for each part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of close-ups, with a known dataset's names or a folder for each eye")
    parser.add_argument("--preset", default=DEFAULT_PRESET)
    parser.add_argument("--model", type=Path, help="a version of the preset's export; by default one is made")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--changes", nargs="*", choices=CHANGES, default=list(CHANGES))
    parser.add_argument("--work", type=Path, default=Path("work"))
    options = parser.parse_args(arguments)

    pipeline = Pipeline.from_preset(options.preset)
    sets = [each for each in eye_sets(options.folder) if each.name in POOLED]
    if "attempts" in options.parts:
        every_face = sorted(real_data.root().glob("faces/london/*.jpg"))
        faces = [path for path in every_face if int(path.name[:3]) in real_data.LONDON_SUBJECTS["test"]]
        with tempfile.TemporaryDirectory() as models:
            model = options.model or export_pipeline(pipeline, Path(models))
            show(None, as_json=False, rows=list(attempts(model, sets[0].photographs, options.changes, faces)))
    if "threshold" in options.parts:
        show(None, as_json=False, rows=list(by_condition(pipeline, sets, options.work)))


if __name__ == "__main__":
    main()
