"""`evaluate`."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sclera_keras.cli import batches, console, options
from sclera_keras.cli.benchmark import SCORING, refusals
from sclera_keras.errors import InputError, UnusablePhotograph

if TYPE_CHECKING:
    from sclera_keras.metrics import Trials

_REVERSED_AUC = 0.4  # so far below chance, 0.5, that the scores probably run the other way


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
@click.option("--condition", metavar="NAME", help="Likewise. By default, each condition has its own figures.")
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
    condition: str | None,
    plot: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """EER, AUC and verification rates of a score file.

    FILE is bob.measure's or bob.bio's, or a CSV from `compare` whose paths tell whose eye each photograph is.
    """
    from sclera_keras.benchmarking.figures.scores import FALSE_ACCEPT_RATES, figures_of
    from sclera_keras.benchmarking.protocols.score_files import conditions_in, read_one_kind, read_scores
    from sclera_keras.benchmarking.reports import scores as report
    from sclera_keras.metrics import Scores, Trials

    found: dict[str | None, Scores | Trials]  # by condition
    if genuine and impostor and not file:
        found = {None: Scores(read_one_kind(genuine, distance), read_one_kind(impostor, distance))}
    elif file and not (genuine or impostor):
        conditions: list[str | None] = [condition] if condition else [*conditions_in(file)]
        found = {each: read_scores(file, distance, scheme, each) for each in conditions or [None]}
    else:
        raise click.UsageError("give either FILE, or both --genuine and --impostor")
    if plot and len(found) > 1:
        raise click.UsageError(f"--plot draws one --condition: the file has {', '.join(map(str, found))}")
    rates = far or FALSE_ACCEPT_RATES
    figures = {name: figures_of(each, rates, threshold, distance, seed) for name, each in found.items()}
    if plot:
        report.save_curves(next(iter(found.values())), plot, distance)
    _warn_of_misfiling(each for each in found.values() if isinstance(each, Trials))
    if all(each["auc"] < _REVERSED_AUC for each in figures.values()):
        advice = "try without --distance" if distance else "try with --distance"
        click.echo(f"note: impostors score better than genuine pairs; {advice}", err=True)
    if len(figures) == 1:
        (only,) = figures.values()
        console.show(only if as_json else report.in_words(only), as_json)
    else:
        columns = {str(name): report.in_words(each) for name, each in figures.items()}
        labels = next(iter(columns.values()))
        rows = [
            {"": label.replace("_", " ")} | {name: each[label] for name, each in columns.items()} for label in labels
        ]
        console.show({"conditions": figures}, as_json, rows)


@evaluate.command()
@click.argument("predicted", type=options.PATH)
@click.argument("truth", type=options.PATH)
@click.option("--part", type=click.Choice(["sclera", "vessels"]), default="sclera", help="Which masks to score.")
@options.mask_class
@click.option("--threshold", type=click.FloatRange(0, 1), help="Where a grey prediction is cut: 0.5, or 0.2 under AGT.")
@click.option("--agt", is_flag=True, help="Cut a grey map at its local mean plus the threshold, as the paper does.")
@click.option("--agt-window", type=click.IntRange(3, 999), help="The odd side of that neighbourhood, in place of 151.")
@click.option(
    "--scoring", type=SCORING, default="paper", help="Or as a competition scores Binarised/ and Predictions/."
)
@options.plot
@options.as_json
def masks(
    predicted: Path,
    truth: Path,
    part: str,
    mask_class: str | None,
    threshold: float | None,
    agt: bool,
    agt_window: int | None,
    scoring: str,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Precision, recall, F1 and IoU of predicted masks.

    Takes two files or two folders. Gives the mean and spread over images, and the figures with all pixels pooled.
    """
    from sclera_keras.benchmarking.figures.masks import competition_figures, figures_of
    from sclera_keras.benchmarking.protocols.masks import SSBC_MAPS, entry_of_files, overlaps_of_files, pair_masks
    from sclera_keras.benchmarking.reports import masks as report
    from sclera_keras.metrics.ssbc import Entry
    from sclera_keras.pipeline.agt import check_window
    from sclera_keras.pipeline.settings import Settings

    window = agt_window or agt * Settings.agt_window
    check_window(window)
    if scoring != "paper" and (window or part != "sclera"):
        raise click.UsageError("the competitions score the sclera alone, and without AGT")
    if threshold is None:
        threshold = Settings.agt_offset if window else 0.5
    pairs, errors = pair_masks(predicted, truth, part)
    if scoring == "paper":
        for error in errors:
            console.complain(error)
        count = partial(overlaps_of_files, label=mask_class, agt_window=window)
        overlaps = {true_mask: counts for (_, true_mask), counts in batches.through(count, pairs, "Scoring")}
        if overlaps:
            figures = figures_of(overlaps, threshold, truth)
            console.show(figures, as_json, report.table_rows(figures, threshold))
    else:
        maps, more_errors = pair_masks(predicted, truth, part, SSBC_MAPS)
        for error in {str(error): error for error in errors + more_errors}.values():
            console.complain(error)
        map_of = {true_mask: grey_map for grey_map, true_mask in maps}
        files = [(mask, map_of[true_mask], true_mask) for mask, true_mask in pairs if true_mask in map_of]
        read = partial(entry_of_files, label=mask_class, threshold=threshold)
        entries = {true_mask: entry for (*_, true_mask), entry in batches.through(read, files, "Scoring")}
        overlaps = {true_mask: entry.maps[0] for true_mask, entry in entries.items()}
        if entries:
            figures = competition_figures(scoring, Entry.joined(entries.values()), list(entries), truth)
            console.show(figures if as_json else report.in_words(figures), as_json)
    if overlaps and plot:
        report.save_curve(list(overlaps.values()), part, plot)
    console.finish()


@evaluate.command()
@click.argument("folder", metavar="DIR", type=options.DATASET)
@click.option("--enroll", type=click.IntRange(1), default=4, metavar="N", help="Photographs of each eye that enrol.")
@click.option("--trait", type=click.Choice(["periocular", "sclera"]), default="periocular", help="What to protect.")
@refusals
@click.option("--csv", "csv_file", type=options.FILE, help="Write scheme,reference,probe,score to this file.")
@options.plot
@click.option(
    "--rebuilt", type=options.FILE, callback=options.check_plot, help="Draw the vessels that a key holder rebuilds."
)
@options.filters
@options.preset
@options.runtime
@options.seed
@options.as_json
def protection(
    folder: Path,
    enroll: int,
    trait: str,
    refusals: bool,
    csv_file: Path | None,
    plot: Path | None,
    rebuilt: Path | None,
    filters: Path | None,
    seed: int,
    as_json: bool,
    **choice: Any,
) -> None:
    """How well protected templates recognise, and protect.

    The first N photographs of every eye in DIR enrol, and the rest probe. The paper's figures are periocular ones from
    Cross-Eyed, and are comparable only with that dataset.
    """
    from sclera_keras.benchmarking.figures.protection import MAX_EVALUATED_PHOTOGRAPHS, PeriocularTrial
    from sclera_keras.benchmarking.figures.vessel_protection import MAX_EVALUATED_EYES, VesselTrial
    from sclera_keras.benchmarking.reports import protection as report
    from sclera_keras.datasets import read_labelled
    from sclera_keras.traits import trait_named

    is_sclera = trait == "sclera"
    if rebuilt and not is_sclera:
        raise click.UsageError("--rebuilt draws vessels, so it takes --trait sclera")
    records = read_labelled(folder)
    limit = MAX_EVALUATED_EYES if is_sclera else MAX_EVALUATED_PHOTOGRAPHS
    if len(records) > limit:
        raise InputError(f"{folder}: {len(records)} photographs are over the limit of {limit}")
    sampler = trait_named(trait).sampler(options.ReaderChoice(**choice).for_trait(filters, pictures=False))

    def complain(error: InputError | UnusablePhotograph) -> None:
        if refusals or isinstance(error, InputError):
            console.complain(error)

    # A refused photograph keeps its place in the protocol. One that cannot be read is left out, as in `benchmark`.
    readings = sampler.each([record.path for record in records], console.progress, complain)
    samples = {
        record: None if refusals and reading.error else (reading.samples or reading.frames[0].samples)[0]
        for reading, record in zip(readings, records, strict=True)
        if reading.frames
    }
    if is_sclera:
        trial = VesselTrial(list(samples), list(samples.values()), enroll, seed)
        results = trial.measure_all(console.progress)
        if rebuilt:
            from sclera_keras.benchmarking.reports.rebuilt import save_rebuilt

            save_rebuilt(trial, rebuilt)
    else:
        features = [None if sample is None else sample.features for sample in samples.values()]
        results = PeriocularTrial(list(samples), features, enroll, seed).measure_all(console.progress)

    _warn_of_misfiling(each.condition.trials(each.scores) for each in results)
    if csv_file:
        report.write_pairs(results, csv_file)
    if plot:
        report.save_curves(results, plot)
    console.show(report.as_json(results), as_json, report.accuracy_rows(results))
    if not as_json:
        click.echo()
        console.show(None, as_json, report.privacy_rows(results))
    console.finish(forgiving_unusable=True)


def _warn_of_misfiling(found: Iterable["Trials"]) -> None:
    from sclera_keras.benchmarking.reports.remarks import misfiling_warning
    from sclera_keras.metrics.filing import misfiled

    if pairs := [(trials.names[odd], trials.names[other]) for trials in found for odd, other in misfiled(trials)]:
        console.note(f"warning: {misfiling_warning(pairs)}")
