"""`evaluate`. Nothing here loads TensorFlow."""

from functools import partial
from pathlib import Path

import click

from sclera_keras.cli import batches, console, options
from sclera_keras.cli.samples import open_sampler
from sclera_keras.errors import InputError


@click.group()
def evaluate() -> None:
    """Measure results against the truth."""


@evaluate.command()
@click.argument("predicted", type=options.PATH)
@click.argument("truth", type=options.PATH)
@click.option("--part", type=click.Choice(["sclera", "vessels"]), default="sclera", help="Which masks to score.")
@click.option("--threshold", type=click.FloatRange(0, 1), default=0.5, help="Where a grey prediction is cut.")
@options.as_json
def masks(predicted: Path, truth: Path, part: str, threshold: float, as_json: bool) -> None:
    """Precision, recall, F1 and IoU of predicted masks.

    Takes two files or two folders. Gives the mean and spread over images, and the figures with all pixels pooled.
    """
    from sclera_keras.evaluation.masks import overlap_of, pair_masks
    from sclera_keras.metrics import summarise_masks

    pairs, errors = pair_masks(predicted, truth, part)
    for error in errors:
        console.complain(error)
    overlaps = [overlap for _, overlap in batches.through(partial(overlap_of, threshold=threshold), pairs, "Scoring")]
    if overlaps:
        summary = summarise_masks(overlaps)
        rows = [{f"{len(overlaps)} images": name} | figures for name, figures in summary.items()]
        console.show(
            {"images": len(overlaps), **summary["mean"], "std": summary["std"], "pooled": summary["pooled"]},
            as_json,
            rows,
        )
    console.finish()


@evaluate.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--enroll", type=click.IntRange(1), default=4, metavar="N", help="Photographs of each eye that enrol.")
@click.option("--csv", "csv_file", type=options.FILE, help="Write scheme,reference,probe,score to this file.")
@click.option("--plot", type=options.FILE, help="Save DET curves to this .png, .pdf or .svg file.")
@options.filters
@options.seed
@options.as_json
def protection(
    folder: Path, enroll: int, csv_file: Path | None, plot: Path | None, filters: Path | None, seed: int, as_json: bool
) -> None:
    """How well protected periocular templates recognise, and protect.

    The first N photographs of every eye in DIR enrol, and the rest probe. The paper's figures are from Cross-Eyed, and
    are comparable only with that dataset.
    """
    import numpy as np

    from sclera_keras.datasets import read_labelled
    from sclera_keras.evaluation import protection_report as report
    from sclera_keras.evaluation.protection import MOST_PHOTOGRAPHS, Photographs, measure_all

    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise click.UsageError("--plot takes a .png, .pdf or .svg file")
    records = {record.path: record for record in read_labelled(folder)}
    if len(records) > MOST_PHOTOGRAPHS:
        raise InputError(f"{folder}: {len(records)} photographs are over the limit of {MOST_PHOTOGRAPHS}")
    read = {path: sample for path, sample in open_sampler("periocular", filters=filters).each(list(records)) if sample}
    features = np.array([sample.features for sample in read.values()])  # type: ignore[union-attr]
    results = measure_all(Photographs([records[path] for path in read], features), enroll, seed, console.progress)
    if csv_file:
        report.write_pairs(results, csv_file)
    if plot:
        report.save_curves(results, plot)
    console.show(report.as_json(results), as_json, report.accuracy_rows(results))
    if not as_json:
        click.echo()
        console.show(None, as_json, report.privacy_rows(results))
    console.finish(forgiving_unusable=True)
