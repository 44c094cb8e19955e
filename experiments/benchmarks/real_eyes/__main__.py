"""Counts owners and strangers on real eyes, by condition, by skin tone, and by whether an eye was trained on.

Each pair is one attempt against one enrolled photograph. Both share the condition or, with `--clean-enrolment`, only
the probe has it. Readings and scores are kept in `--work`: delete it after changing code, and when you have finished.
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import joblib
import numpy as np

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.real_eyes.pairs import Trial, kinds_of_templates, score_pairs
from experiments.benchmarks.real_eyes.sets import POOLED, UNCHANGED, EyeSet, eye_sets, skin_darkness
from sclera_keras import Pipeline
from sclera_keras.cli.console import show
from sclera_keras.io.parallel import cores
from sclera_keras.metrics.thresholds import DEFAULT_PAIR_FAR, Threshold, fit_threshold
from sclera_keras.pipeline.presets import DEFAULT_PRESET

_TONES = ("lightest", "middle", "darkest")


def trial_of(eye_set: EyeSet, condition: str, is_enrolled_unchanged: bool, options: argparse.Namespace) -> Trial:
    """Read and score one set under one condition."""
    probing, enrolling = (
        Pipeline.from_preset(each) for each in (options.preset, options.enrolled_by or options.preset)
    )
    probes = eye_set.read(probing, condition, options.work)
    enrolled = eye_set.read(enrolling, UNCHANGED if is_enrolled_unchanged else condition, options.work)
    remembering = joblib.Memory(options.work / "real_eyes", verbose=0, compress=1).cache(_scores, ignore=["arguments"])
    key = [(each.fingerprint, each.limits) for each in (probing, enrolling)], eye_set.photographs, condition
    both_ways = is_enrolled_unchanged or bool(options.enrolled_by)
    pairs = remembering(
        (key, is_enrolled_unchanged, options.templates), (options.templates, enrolled, probes, both_ways)
    )
    usable = sum(eye.quality.usable for eye in probes)
    return Trial(eye_set.name, condition, is_enrolled_unchanged, eye_set.photographs, usable, pairs)


def _scores(key: object, arguments: tuple) -> np.ndarray:
    return score_pairs(*arguments)


def by_condition(trials: Sequence[Trial], threshold: Threshold) -> Iterator[Row]:
    """A row for each trial. A refusal is a miss among the owners, and is left out of the usable ones."""
    for trial in trials:
        scores = trial.attempt_scores(threshold)
        owners = scores[trial.is_owner]
        yield {
            "set": trial.eye_set,
            "condition": trial.condition + ", probe alone" * trial.is_enrolled_unchanged,
            "usable": f"{trial.usable} of {len(trial.photographs)}",
            "owners in": f"{np.sum(owners >= threshold.value)} of {len(owners)}",
            "usable owners": int(np.sum(~np.isnan(owners))),
            "probes in": trial.matching_probes(threshold) if len(owners) else "",
            "median owner": f"{np.median(np.nan_to_num(owners)):.0f}" if len(owners) else "",
            **_strangers(scores[trial.is_usable_stranger], threshold),
        }


def pooled(trials: Sequence[Trial], threshold: Threshold, tones: Mapping[str, Sequence[str]]) -> Iterator[Row]:
    """The strangers of all trials, in groups. `tones` has, for each set, each photograph's third by skin."""
    groups = {
        "all": lambda trial: True,
        "both eyes trained on": lambda trial: trial.trained_on == 2,
        "one": lambda trial: trial.trained_on == 1,
        "neither": lambda trial: trial.trained_on == 0,
        **{
            f"both in their set's {tone} third": lambda trial, tone=tone: np.all(
                np.equal(trial.of_both(tones[trial.eye_set]), tone), axis=0
            )
            for tone in _TONES
        },
    }
    for name, belongs in groups.items():
        chosen = [(trial, trial.is_usable_stranger & belongs(trial)) for trial in trials]
        scores = np.concatenate([trial.attempt_scores(threshold)[rows] for trial, rows in chosen])
        eyes = {
            (trial.eye_set, eye)
            for trial, rows in chosen
            for side in trial.of_both([each.eye for each in trial.photographs])
            for eye in set(side[rows])
        }
        fitted = "{:.1f}, step {:.2f}".format(*fit_threshold(scores, DEFAULT_PAIR_FAR)) if len(scores) else ""
        yield {"strangers": name, "eyes": len(eyes), **_strangers(scores, threshold), "their tail's threshold": fitted}


def _strangers(scores: np.ndarray, threshold: Threshold) -> Row:
    return {
        "strangers in": f"{np.sum(scores >= threshold.value)} of {len(scores)}",
        "best stranger": f"{scores.max():.1f}" if len(scores) else "",
    }


def _tones_of(eye_set: EyeSet, pipeline: Pipeline, work: Path) -> list[str]:
    darkness = list(map(skin_darkness, eye_set.photographs, eye_set.read(pipeline, UNCHANGED, work)))
    return [_TONES[len(_TONES) * rank // len(darkness)] for rank in np.argsort(np.argsort(darkness))]


def main(arguments: list[str] | None = None) -> None:
    """Print the two tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of close-ups, with a known dataset's names or a folder for each eye")
    parser.add_argument("--preset", default=DEFAULT_PRESET)
    parser.add_argument("--enrolled-by", help="the folder of another preset, such as an earlier release's")
    parser.add_argument("--templates", choices=kinds_of_templates(), default="dense")
    parser.add_argument("--sets", nargs="+", default=POOLED)
    parser.add_argument("--conditions", nargs="+", help="by default, all")
    parser.add_argument("--clean-enrolment", action="store_true", help="also set each probe against unchanged pictures")
    parser.add_argument("--work", type=Path, default=Path("work"))
    options = parser.parse_args(arguments)

    sets = [each for each in eye_sets(options.folder) if each.name in options.sets]
    tones = {each.name: _tones_of(each, Pipeline.from_preset(options.preset), options.work) for each in sets}
    for each in sets if options.enrolled_by else ():  # here, so that two processes do not write one file
        each.read(Pipeline.from_preset(options.enrolled_by), UNCHANGED, options.work)
    trials: list[Trial] = []
    for is_enrolled_unchanged in (False, True) if options.clean_enrolment else (False,):
        trials += joblib.Parallel(cores())(
            joblib.delayed(trial_of)(each, condition, is_enrolled_unchanged, options)
            for each in sets
            for condition in each.conditions
            if condition in (options.conditions or each.conditions)
            if not (is_enrolled_unchanged and condition == UNCHANGED)
        )
    threshold = kinds_of_templates()[options.templates].threshold
    show(None, as_json=False, rows=list(by_condition(trials, threshold)))
    print()
    show(None, as_json=False, rows=list(pooled(trials, threshold, tones)))


if __name__ == "__main__":
    main()
