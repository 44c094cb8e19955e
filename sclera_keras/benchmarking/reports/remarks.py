"""A benchmark's sentences: what was measured, how, and what casts doubt on it."""

from collections.abc import Iterable, Mapping
from typing import Any

from sclera_keras.benchmarking.figures.results import Findings, Setup
from sclera_keras.benchmarking.options import OTHER_PEOPLE, WHOLE
from sclera_keras.recogniser.gallery.decisions import listed

_MAX_NAMED = 10  # files, in one sentence
_OF_MASKS = {
    "paper": "Mean ± standard deviation over {photographs} test photographs, at the threshold Δ with the best F1 on "
    "them, as in the paper.",
    "ssbc2020": "As in SSBC 2020, the pixels of all {photographs} test photographs are pooled. F1 opt and PR AUC are "
    "the grey maps', and the other figures the binary masks'.",
    "ssbc2025": "As in SSBC 2025, the mean ± standard deviation over {photographs} test photographs. F1 and IoU are "
    "the binary masks'. The opt figures are the grey maps', each at its own best threshold.",
}


def introduction_of(setup: Setup, findings: Findings) -> list[str]:
    """What a reader must know first."""
    source = "rendered eyes, which reproduce nothing in a paper" if setup.is_rendered else "your photographs"
    parts = "; ".join(
        f"{name} {len(part['subjects'])} ({part['photographs']})"
        for name, part in setup.split.items()
        if part["subjects"]
    )
    return [
        f"These figures are from {source}: {setup.dataset}.",
        f"Seed {setup.seed}. Split: {setup.split_rule}. Subjects (photographs): {parts}.",
        ", ".join(f"{name} {number}" for name, number in setup.versions.items()) + f"; {setup.cores} cores.",
        *(f"Warning: {warning}." for warning in warnings_of(setup, findings)),
    ]


def warnings_of(setup: Setup, findings: Findings) -> list[str]:
    """Those of each system, and then those of the data."""
    warnings = [f"{card.name}: {card.warning}" for card in findings.cards if card.warning]
    if setup.unlabelled:
        lack = f"with no {setup.task} mask" if setup.task in ("sclera", "vessels") else "whose eye cannot be told"
        warnings.append(f"photographs {lack} are left out: {listed(setup.unlabelled, _MAX_NAMED)}")
    if misfiled := [pair for row in findings.rows for pair in row.misfiled]:
        warnings.append(misfiling_warning(misfiled))
    return warnings


def misfiling_warning(pairs: Iterable[tuple[str, str]]) -> str:
    """Names the first of each of the `pairs`, which seems to show the same eye as the second."""
    named = listed((f"{odd} (the same eye as {other})" for odd, other in dict(pairs).items()), _MAX_NAMED)
    return f"some photographs seem to be misfiled, and are counted as impostors: {named}"


def method_note(task: str, protocol: Mapping[str, Any]) -> str:
    """How the main table's figures were worked out."""
    if task in ("sclera", "vessels"):
        agt = " A grey map from a network goes through adaptive Gaussian thresholding first." * (task == "vessels")
        scoring = _OF_MASKS[protocol["scoring"]].format(**protocol)
        return f"{scoring}{agt} A photograph with no prediction counts as an empty mask."
    eyes = f"{protocol['eyes']} test eyes"
    own_pairs = "All pairs" if protocol["pairs"] == WHOLE else f"The pairs of {protocol['pairs']}"
    if task == "periocular":
        enrolment = f"{eyes}, of which the first {protocol['enroll']} photographs enrol."
        sentences = [
            f"{own_pairs}, on {eyes}." if protocol["pairs"] else enrolment,
            f"A hash has the mean ± standard deviation over {protocol['repeats']} keys.",
            "GMR is the genuine match rate at that false match rate.",
        ]
    else:
        draws = f"Mean ± standard deviation over {protocol['repeats']} draws of the templates, each with"
        sentences = [
            f"{own_pairs}:" if protocol["pairs"] else draws,
            f"{protocol['genuine']:,} genuine and {protocol['impostor']:,} impostor attempts on {eyes}.",
            "VER is the verification rate at that false match rate; a dash means too few attempts to measure it.",
        ]
    if protocol["impostors"] == OTHER_PEOPLE:
        sentences.append("A person's other eye is no impostor.")
    refusals = "A refused photograph counts as a rejection."
    return " ".join([*sentences, refusals if protocol["refusals"] else "No photograph is refused for quality."])
