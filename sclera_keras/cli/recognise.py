"""`enroll`, `verify`, `identify` and `calibrate`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sclera_keras.cli import auditing, batches, console, options, recognising
from sclera_keras.errors import DoubtfulEnrolment, UnreadablePhotograph, UnusablePhotograph

if TYPE_CHECKING:
    from sclera_keras.recogniser.gallery.stores import Location


@click.command()
@options.gallery
@options.eye_id
@options.paths
@click.option("--force", is_flag=True, help="Store them even if it is not clear that they show this person.")
@click.option("--strict", is_flag=True, help="Also store nothing if the photographs are poor.")
@click.option("--replace", is_flag=True, help="Erase the ID's templates, and store these in the same step.")
@recognising.gallery_options
@auditing.log
@options.as_json
def enroll(
    gallery: "Location",
    eye_id: str,
    paths: tuple[Path, ...],
    force: bool,
    strict: bool,
    replace: bool,
    as_json: bool,
    **how: Any,
) -> None:
    """Add close-ups, faces or videos of one person.

    Makes a plain gallery if there is none. The usable ones are kept, and the others named. If they may show different
    people, or someone who has another ID, nothing is stored and the status is 2.
    """
    from sclera_keras.datasets import find_photographs
    from sclera_keras.recogniser import Enrolment

    photographs = [found.path for found in find_photographs(paths, videos=True)]
    batches.require_an_image(photographs, videos=True)
    recogniser = recognising.open_recogniser(gallery, **how)
    try:
        enrolment = recognising.enroll_aloud(
            recogniser,
            eye_id,
            *photographs,
            strict=strict,
            force=force,
            replace=replace,
            progress=console.progress,
            on_error=console.complain,
        )
    except DoubtfulEnrolment as error:
        console.complain(error)
        enrolment = Enrolment(eye_id, 0, None, error.refused, error.warnings)
    refused = [refusal.photograph for refusal in enrolment.refused]
    result = {
        "id": enrolment.id,
        "enrolled": enrolment.enrolled,
        "photographs_held": enrolment.photographs_held,
        "refused": refused if as_json else len(refused),
    }
    if as_json:
        result["warnings"] = [asdict(warning) for warning in enrolment.warnings]
        result["new_gallery"] = enrolment.new_gallery
    if as_json or enrolment.advice:
        result["advice"] = enrolment.advice
    console.show(result, as_json)
    console.finish()


@click.command()
@options.gallery
@options.eye_id
@options.paths
@recognising.threshold
@recognising.gallery_options
@options.as_json
def verify(
    gallery: "Location", eye_id: str, paths: tuple[Path, ...], threshold: float | None, as_json: bool, **how: Any
) -> None:
    """Say whether photographs or a video show the person enrolled as ID.

    All the PATHs are one attempt, and the threshold allows for their number.
    """
    with _answering_if_unreadable({"id": eye_id, "match": False, "score": None, "threshold": None}, as_json):
        decision = recognising.open_recogniser(gallery, **how).verify(eye_id, *paths, threshold=threshold)
    if decision.reason:
        console.complain(UnusablePhotograph(f"{paths[0]}: {decision.advice}"))
    if as_json:
        keys = ("match", "score", "threshold", "reason", "advice")
        console.show({"id": eye_id} | {key: getattr(decision, key) for key in keys}, as_json)
    elif not decision.reason:
        result = {"id": eye_id, "match": decision.match, "score": decision.score, "threshold": decision.threshold}
        console.show(result, as_json)
    console.finish(0 if decision.match else console.NO_MATCH)


@click.command()
@options.gallery
@options.paths
@click.option("--top", type=click.IntRange(1), default=5, metavar="K", help="How many candidates to list.")
@recognising.threshold
@recognising.gallery_options
@options.as_json
def identify(
    gallery: "Location", paths: tuple[Path, ...], top: int, threshold: float | None, as_json: bool, **how: Any
) -> None:
    """List the enrolled people whom photographs or a video are most like.

    All the PATHs are one attempt. The threshold rises with their number, and with the size of the gallery.
    """
    with _answering_if_unreadable({"candidates": [], "threshold": None}, as_json):
        found = recognising.open_recogniser(gallery, **how).identify(*paths, top=top, threshold=threshold)
    if found.reason:
        console.complain(UnusablePhotograph(f"{paths[0]}: {found.advice}"))
    candidates = [candidate._asdict() for candidate in found]
    result = {"candidates": candidates, "threshold": found.threshold, "reason": found.reason, "advice": found.advice}
    console.show(result, as_json, candidates)
    console.finish(0 if found.match else console.NO_MATCH)


@click.command()
@options.gallery
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--far", type=options.SHARE, required=True, metavar="RATE", help="False matches to allow, such as 0.001.")
@click.option("--force", is_flag=True, help="Keep what seems misfiled, and go as low as the shipped threshold.")
@recognising.gallery_options
@auditing.log
@options.as_json
def calibrate(gallery: "Location", folder: Path, far: float, force: bool, as_json: bool, **how: Any) -> None:
    """Set the gallery's threshold from a labelled folder.

    DIR has a sub-folder for each eye, or a known dataset's names. Its photographs are not enrolled. Lowering the
    threshold, or setting a first one, takes at least 24 eyes.
    """
    recogniser = recognising.open_recogniser(gallery, **how)
    with auditing.recorded("calibrated"):
        calibration = recogniser.calibrate(
            folder, far, force=force, progress=console.progress, on_error=console.complain
        )
    console.show(calibration._asdict(), as_json)
    console.finish(forgiving_unusable=True)


@contextmanager
def _answering_if_unreadable(no_match: dict[str, object], as_json: bool) -> Iterator[None]:
    """A program that asked for JSON gets its usual keys, with the reason, whatever the photograph was."""
    try:
        yield
    except UnreadablePhotograph as error:
        if as_json:
            console.show(no_match | {"reason": error.code, "advice": str(error)}, as_json)
        raise
