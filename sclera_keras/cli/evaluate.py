"""`evaluate`. Nothing here loads TensorFlow."""

from pathlib import Path
from typing import Any

import click

from sclera_keras.cli import batches, console, options
from sclera_keras.errors import InputError


@click.group()
def evaluate() -> None:
    """Measure results against the truth."""


@evaluate.command()
@click.argument("file", type=options.PATH, required=False)
@click.option("--genuine", type=options.PATH, help="In place of FILE: a file of genuine scores,")
@click.option("--impostor", type=options.PATH, help="and one of impostor scores.")
@click.option("--distance", "--distances", is_flag=True, help="Lower is more alike.")
@click.option("--far", type=options.SHARE, multiple=True, metavar="RATE", help="In place of 0.01, 0.001 and 0.0001.")
@click.option("--threshold", type=float, callback=options.check_number, help="Count errors here, not at the EER's.")
@click.option("--scheme", metavar="NAME", help="Which rows of a file from `evaluate protection`.")
@options.plot
@options.seed
@options.as_json
def scores(
    file: Path | None,
    genuine: Path | None,
    impostor: Path | None,
    distance: bool,
    far: tuple[float, ...],
    threshold: float | None,
    scheme: str | None,
    plot: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """EER, AUC and verification rates of a score file.

    FILE is bob.measure's (label and score), or a CSV from `compare` whose paths tell whose eye each photograph is.
    """
    from sclera_keras.evaluation import score_report
    from sclera_keras.evaluation.score_files import read_one_kind, read_scores
    from sclera_keras.metrics import Scores

    if genuine and impostor and not file:
        found: Any = Scores(read_one_kind(genuine, distance), read_one_kind(impostor, distance))
    elif file and not (genuine or impostor):
        found = read_scores(file, distance, scheme)
    else:
        raise click.UsageError("give either FILE, or both --genuine and --impostor")
    figures = score_report.figures_of(found, far or score_report.FALSE_ACCEPT_RATES, threshold, distance, seed)
    if plot:
        score_report.save_curves(found, plot, distance)
    if figures["auc"] < 0.4:
        click.echo(
            f"note: impostors score better than genuine pairs; try {'without' if distance else 'with'} --distance",
            err=True,
        )
    console.show(figures if as_json else score_report.in_words(figures), as_json)


@evaluate.command()
@click.argument("predicted", type=options.PATH)
@click.argument("truth", type=options.PATH)
@click.option("--part", type=click.Choice(["sclera", "vessels"]), default="sclera", help="Which masks to score.")
@click.option("--threshold", type=click.FloatRange(0, 1), default=0.5, help="Where a grey prediction is cut.")
@options.plot
@options.as_json
def masks(predicted: Path, truth: Path, part: str, threshold: float, plot: Path | None, as_json: bool) -> None:
    """Precision, recall, F1 and IoU of predicted masks.

    Takes two files or two folders. Gives the mean and spread over images, and the figures with all pixels pooled.
    """
    from sclera_keras.evaluation.masks import curve_of, figures_of, pair_masks, save_curve

    pairs, errors = pair_masks(predicted, truth, part)
    for error in errors:
        console.complain(error)
    if curves := {pair[1]: curve for pair, curve in batches.through(curve_of, pairs, "Scoring")}:
        figures = figures_of(curves, threshold, truth)
        rows = [{f"{len(curves)} images": name} | figures[name] for name in ("mean", "std", "pooled")]
        console.show(figures.pop("mean") | figures, as_json, rows)
        if plot:
            save_curve(list(curves.values()), part, plot)
    console.finish()


@evaluate.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--enroll", type=click.IntRange(1), default=4, metavar="N", help="Photographs of each eye that enrol.")
@click.option("--csv", "csv_file", type=options.FILE, help="Write scheme,reference,probe,score to this file.")
@options.plot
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
    from sclera_keras.evaluation.protection import MOST_PHOTOGRAPHS, Photographs, measure_all
    from sclera_keras.reports import protection as report

    records = {record.path: record for record in read_labelled(folder)}
    if len(records) > MOST_PHOTOGRAPHS:
        raise InputError(f"{folder}: {len(records)} photographs are over the limit of {MOST_PHOTOGRAPHS}")
    from sclera_keras.traits import ReaderOptions
    from sclera_keras.traits.periocular import PeriocularV1

    sampler = PeriocularV1().sampler(ReaderOptions(filters=filters))
    readings = zip(records, sampler.each(list(records), console.progress, console.complain), strict=True)
    read = {path: reading.sample for path, reading in readings if reading.sample}
    features = np.array([sample.features for sample in read.values()])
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
