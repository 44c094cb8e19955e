"""`demo`, `segment` and `compare`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from sclera_keras.cli import batches, console, options
from sclera_keras.errors import UnusablePhotograph


@click.command()
@click.option("--out", type=options.FOLDER, default="demo", help="Folder for the figure.")
@options.preset
@options.runtime
@options.seed
@options.as_json
def demo(out: Path, preset: str | None, runtime: str | None, seed: int, as_json: bool) -> None:
    """Render a few eyes, recognise them and save a figure."""
    from sclera_keras.benchmarking.reports.demo import save_figure, score_shots, take_shots

    reader = options.ReaderChoice(preset, runtime=runtime).open()
    figure = out / "demo.png"
    shots = take_shots(reader, seed, console.progress)
    rows = score_shots(reader, shots)
    save_figure(shots, figure)
    console.show({"source": "rendered eyes", "pairs": rows, "figure": figure}, as_json, rows)
    if not as_json:
        click.echo(f"\nThese are rendered eyes. The figure is {figure}")


@click.command()
@options.paths
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the results.")
@click.option(
    "--layout", type=click.Choice(["stems", "ssbc"]), default="stems", help="ssbc: flat Predictions/ and Binarised/."
)
@options.reader
@options.as_json
def segment(paths: tuple[Path, ...], out: Path, layout: str, as_json: bool, **choice: Any) -> None:
    """Write each photograph's sclera mask, vessel map and overlay."""
    from sclera_keras.benchmarking.reports.outputs import flat_stems, output_stems, segment_for_ssbc, segment_to_files
    from sclera_keras.datasets import find_photographs

    found = find_photographs(paths)
    jobs = [(photograph.path, stem) for photograph, stem in zip(found, output_stems(found), strict=True)]
    if layout == "ssbc" and choice["server"]:
        raise click.UsageError("--layout ssbc needs the sclera's probability, which a served model does not give")
    batches.require_an_image([path for path, _ in jobs])
    if layout == "ssbc":
        jobs = list(zip([path for path, _ in jobs], flat_stems(found), strict=True))
    out.mkdir(parents=True, exist_ok=True)
    if layout == "ssbc":
        pipeline = options.ReaderChoice(**choice).open_local()
        done = list(
            batches.through_photographs(
                lambda path, stem: segment_for_ssbc(pipeline, path, out, stem), jobs, "Segmenting"
            )
        )
        console.show({"photographs": len(done), "folder": out}, as_json)
        console.finish()

    reader = options.ReaderChoice(**choice).open()

    def details_of(path: Path, stem: Path) -> dict[str, object]:
        eye = segment_to_files(reader, path, out / stem)
        row = {"photograph": path, "gaze": eye.gaze, "usable": eye.quality.usable, "advice": eye.quality.advice}
        return row | {"stem": out / stem, "iris": eye.iris._asdict(), "quality": asdict(eye.quality)}

    details = [each for _, each in batches.through_photographs(details_of, jobs, "Segmenting")]
    rows = [{name: each[name] for name in ("photograph", "gaze", "usable", "advice")} for each in details]
    console.show({"photographs": details}, as_json, rows)
    console.finish()


@click.command()
@options.paths
@click.option("--trait", type=options.TRAIT, help="What to compare: sclera by default.")
@click.option(
    "--matcher",
    metavar="NAME",
    help="geometric (the default), code, scleranet, sift, surf, orb or dense-sift; chi2 for the periocular trait.",
)
@click.option("--csv", "csv_file", type=options.FILE, help="Write reference,probe,score to this file.")
@click.option("--draw", type=options.FOLDER, help="Draw each pair's matched vessels side by side into this folder.")
@click.option("--any-way-up", is_flag=True, help="Let a mirror image match, as a gallery does.")
@options.filters
@options.reader
@options.as_json
def compare(
    paths: tuple[Path, ...],
    trait: str | None,
    matcher: str | None,
    csv_file: Path | None,
    draw: Path | None,
    any_way_up: bool,
    filters: Path | None,
    as_json: bool,
    **choice: Any,
) -> None:
    """Score every pair of photographs.

    Higher is more alike. The score is empty where a photograph is unusable. Of two eyes, or a video's frames, the
    best pair gives it.
    """
    from sclera_keras.benchmarking.protocols.pairs import MAX_COMPARED, MAX_DRAWN, Scored, count_pairs, score_pairs
    from sclera_keras.datasets import find_photographs
    from sclera_keras.eye import Description
    from sclera_keras.io.tables import write_table
    from sclera_keras.matching.matchers import MATCHERS
    from sclera_keras.traits import matcher_of, trait_named, trait_with_matcher

    if choice["descriptor"] and not matcher:
        matcher = choice.pop("descriptor") if choice["descriptor"] in MATCHERS else "scleranet"
    compared = trait_named(trait) if trait else trait_with_matcher(matcher)
    matcher, method = matcher_of(compared, matcher)
    method = (method.any_way_up() if any_way_up else method).over_eyes()

    photographs = [found.path for found in find_photographs(paths, videos=True)]
    if len(photographs) < 2:
        raise click.UsageError(f"compare needs at least 2 photographs, and found only {photographs[0]}")
    if len(photographs) > MAX_COMPARED:
        raise click.UsageError(f"{len(photographs)} photographs are over the limit of {MAX_COMPARED}: use a gallery")
    if draw and (compared.sample_type is not Description or len(photographs) > MAX_DRAWN):
        raise click.UsageError(f"--draw takes the sclera trait, and at most {MAX_DRAWN} photographs")
    batches.require_an_image(photographs, videos=True)

    sampler = compared.sampler(options.ReaderChoice(**choice).for_trait(filters, method.needs_pictures))
    templates: list[tuple[Path, object]] = []
    drawn: list[tuple[Path, Description]] = []
    for path, reading in zip(photographs, sampler.each(photographs, console.progress, console.complain), strict=True):
        if reading.samples:
            templates.append((path, method.template(reading.samples)))
            if draw:
                drawn.append((path, reading.samples[0]))
        elif isinstance(reading.error, UnusablePhotograph):
            templates.append((path, None))
    count = count_pairs(len(templates))
    pairs = list(console.progress(score_pairs(templates, method), count, "Scoring"))

    if draw:
        from sclera_keras.benchmarking.reports.pictures import draw_pairs
        from sclera_keras.matching.placement import Placement

        draw_pairs([(path, eye.pattern) for path, eye in drawn], draw, [Placement.of(eye) for _, eye in drawn])
    if csv_file:
        write_table(csv_file, Scored._fields, pairs)
    if as_json or not csv_file:
        rows = [pair._asdict() for pair in pairs]
        console.show({"trait": compared.name, "matcher": matcher, "pairs": rows}, as_json, rows)
    else:
        console.show({"pairs": count, "csv": csv_file}, as_json)
    console.finish()
