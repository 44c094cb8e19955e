"""`benchmark`."""

from pathlib import Path
from typing import Any

import click

from sclera_keras.cli import console, options

SCORING = click.Choice(["paper", "ssbc2020", "ssbc2025"])
refusals = click.option(
    "--refusals/--no-refusals",
    default=False,
    help="Count a poor photograph as a rejection. By default, all are scored.",
)
_IMPOSTORS = click.Choice(["all", "other-people"])
_COUNT = click.IntRange(1, 100)
_KERNEL = click.Choice(["hamming", "chi2", "euclidean"])
_WITHOUT_TENSORFLOW = {"chi2", "ksh", "keyed", "robust", "segnet", "geometric", "code", "scleranet"}


@click.command()
@click.argument("task", type=options.TASK)
@click.argument("data", metavar="DIR", type=options.DATASET)
@click.option("--system", "systems", multiple=True, required=True, metavar="[NAME=]METHOD", help="A row. Repeat it.")
@click.option("--out", type=options.FOLDER, required=True, help="For the report. The same command again resumes.")
@click.option("--split", metavar="FILE|all", help="By default, the paper's split for the task. all tests everything.")
@click.option("--preset", metavar="NAME|DIR", default="robust", help="Supplies the stages that a system does not.")
@options.imports
@options.mask_class
@click.option("--agt-window", type=click.IntRange(0, 999), help="Vessels: AGT's odd side, in place of 151. 0 is none.")
@click.option("--scoring", type=SCORING, default="paper", help="Sclera: as the paper does, or as a competition does.")
@click.option("--pairs", metavar="FILE|all", help="Your own protocol: a table of reference,probe or of path,role.")
@click.option("--impostors", type=_IMPOSTORS, default="all", help="other-people leaves out a person's other eye.")
@click.option("--by", multiple=True, metavar="COLUMN", help="Break the figures down by a manifest's column. Repeat it.")
@refusals
@click.option("--repeats", type=_COUNT, default=5, help="Draws of the templates, or keys of a hash.")
@click.option("--templates", type=_COUNT, default=1, help="Recognition: of each eye, in each repeat.")
@click.option("--apart", is_flag=True, help="Recognition: a photograph that is in a template never probes.")
@click.option("--enroll", type=_COUNT, default=4, help="Periocular: photographs of an eye that enrol.")
@click.option("--kernel", "kernels", type=_KERNEL, multiple=True, default=["hamming"], help="Of ksh.")
@click.option("--bits", type=click.IntRange(8, 4096), multiple=True, default=[256], help="Of ksh.")
@click.option("--anchors", type=click.IntRange(2, 5000), multiple=True, default=[100], help="Of ksh.")
@options.filters
@options.seed
@options.as_json
def benchmark(task: str, data: Path, systems: tuple[str, ...], out: Path, as_json: bool, **how: Any) -> None:
    """Set systems beside a paper, under its protocol.

    DIR is a dataset's folder or a CSV manifest. Repeat --kernel, --bits or --anchors to have the best chosen on the
    split's training part. A METHOD is:

    \b
    sclera           unet, refinenet or uss
    vessels          agt, max-curvature, line-tracking, coye or bcosfire
    either           a preset; a folder of predictions
    recognition      a matcher; a preset; PRESET:MATCHER, such as segnet:sift or coye:sift
    periocular       chi2, ksh, ksh-KERNEL or keyed
    the last two     a score file, or FILE:distance; a folder of .npy vectors
    any task         FILE.keras, or FILE.keras:size=192x256,scaling=0-1
    """
    methods = {system.rpartition("=")[2] for system in systems}
    if how["preset"] not in _WITHOUT_TENSORFLOW or not methods <= _WITHOUT_TENSORFLOW:
        options.start_tensorflow()
    options.start_litert()
    from sclera_keras import benchmarking

    report = benchmarking.benchmark(
        task, data, systems, out, progress=console.progress, on_error=console.complain, **how
    )
    if as_json:
        console.show(report.as_json(), as_json)
    for table in [] if as_json else [report.table, *report.breakdowns]:
        console.show(None, as_json, [dict(zip(table.headings, row, strict=True)) for row in table.rows])
        click.echo()
    tested = report.setup.split["test"]
    console.note(
        f"On {tested['photographs']} photographs of {len(tested['subjects'])} subjects. See {out / 'report.html'}"
    )
    console.finish()
