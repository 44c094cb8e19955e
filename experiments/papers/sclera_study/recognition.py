"""Table 13.6: recognition with each descriptor, on each method's vessel maps."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from experiments.papers.sclera_study.report import NAMES, Section
from experiments.papers.sclera_study.study import OURS, Arrays, Maps, Study
from sclera_keras import Pipeline
from sclera_keras.cli.console import progress
from sclera_keras.datasets import Record
from sclera_keras.evaluation.protocol import paper_protocol
from sclera_keras.evaluation.published import ROT_RECOGNITION
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.keypoints import DESCRIPTORS
from sclera_keras.matching.matchers import GEOMETRIC, SCLERANET
from sclera_keras.metrics import Trials
from sclera_keras.pipeline.presets import Preset
from sclera_keras.reports import plots
from sclera_keras.segmentation.image_ops import resize

REPEATS = 5
TITLE = "Table 13.6: recognition"
_NOTE = (
    "The paper's protocol on {eyes} test eyes: {genuine} genuine and {impostor} impostor attempts in each of five "
    "repeats. VER is the verification rate at that false-accept rate. The EER has its spread over repeats, and the "
    "first repeat's 95 % interval from resampling subjects. A photograph that `fast` refuses counts as a miss."
)
Scorer = Callable[[Any, Sequence[Any]], np.ndarray]


def table(study: Study, templates: int = 1) -> Section:
    """With so many `templates` of each eye."""
    records = study.recognised(study.split.test)
    repeats = {
        (vessels, descriptor): [_trials(records, matrix, study.seed + number, templates) for number in range(REPEATS)]
        for vessels, descriptor, matrix in _score_matrices(study, records)
    }
    figures: dict[str, dict[str, Any]] = {}
    for (vessels, descriptor), trials in repeats.items():
        figures.setdefault(vessels, {})[descriptor] = _figures(trials)
    rows = [_row(vessels, descriptor, figures[vessels][descriptor]) for vessels, descriptor in repeats]

    shown = {f"{NAMES[v]}, {NAMES[d]}": trials[0] for (v, d), trials in repeats.items() if v in ("segnet", OURS)}
    figure, (roc, det, cmc) = plots.panels(3, TITLE)
    plots.draw_roc(roc, {name: trials.scores for name, trials in shown.items()})
    plots.draw_det(det, {name: trials.scores for name, trials in shown.items()})
    plots.draw_cmc(cmc, {name: trials.cmc() for name, trials in shown.items()})
    note = _NOTE.format(eyes=len({record.identity for record in records}), **figures["segnet"]["scleranet"])
    return Section("recognition", TITLE, note, rows, figures, {"recognition_curves.png": figure})


def _score_matrices(study: Study, records: list[Record]) -> Iterator[tuple[str, str, np.ndarray]]:
    networks = {"scleranet": study.scleranet(1), "scleranet-no-gaze": study.scleranet(0)}
    for vessels in ROT_RECOGNITION:
        maps, own = Maps(study, "vessels", vessels), networks if vessels == "segnet" else dict([*networks.items()][:1])
        matrices = study.kept(f"scores-{maps.key}", partial(_on_maps, maps, own, records))
        yield from ((vessels, descriptor, matrix) for descriptor, matrix in matrices.items())
    preset = Preset.load(OURS)
    matrices = study.kept(f"scores-{preset.fingerprint}", partial(_of_pipeline, preset, records))
    yield from ((OURS, descriptor, matrix) for descriptor, matrix in matrices.items())


def _on_maps(maps: Maps, networks: dict[str, Preset], records: list[Record]) -> Arrays:
    models = {name: preset.networks["scleranet"].build() for name, preset in networks.items()}

    def describe(record: Record) -> dict[str, np.ndarray]:
        vessels = maps[record]
        reduced = resize(vessels[..., None], networks["scleranet"].settings.map_size)[None]
        vectors = {name: np.asarray(model(reduced)["descriptor"][0]) for name, model in models.items()}
        unit = {name: vector / (np.linalg.norm(vector) + 1e-12) for name, vector in vectors.items()}
        return unit | {name: descriptor.describe(vessels) for name, descriptor in DESCRIPTORS.items()}

    described = list(progress(ordered_map(describe, records), len(records), f"Describing {maps.key}"))
    scorers = dict.fromkeys(models, SCLERANET.scores) | {name: own.scores for name, own in DESCRIPTORS.items()}
    return {name: _all_pairs([each[name] for each in described], scorer) for name, scorer in scorers.items()}


def _of_pipeline(preset: Preset, records: list[Record]) -> Arrays:
    pipeline, matchers = Pipeline(preset), {"scleranet-shipped": SCLERANET, "geometric": GEOMETRIC}

    def describe(record: Record) -> tuple[bool, dict[str, Any]]:
        eye = pipeline.describe(record.path)
        return eye.quality.usable, {name: matcher.template(eye) for name, matcher in matchers.items()}

    usable, described = zip(*progress(ordered_map(describe, records), len(records), f"Describing {OURS}"), strict=True)
    return {
        name: np.where(
            np.outer(usable, usable), _all_pairs([each[name] for each in described], matcher.scores), -np.inf
        )
        for name, matcher in matchers.items()
    }


def _all_pairs(templates: list[Any], scores: Scorer) -> np.ndarray:
    matrix, rows = np.zeros((len(templates),) * 2, np.float32), range(1, len(templates))
    scored = ordered_map(lambda row: scores(templates[row], templates[:row]), rows)
    for row, values in zip(rows, progress(scored, len(rows), "Scoring pairs"), strict=True):
        matrix[row, :row] = values
    return matrix + matrix.T


def _trials(records: list[Record], matrix: np.ndarray, seed: int, templates: int) -> Trials:
    return paper_protocol(records, matrix.item, seed, templates)


def _figures(repeats: list[Trials]) -> dict[str, Any]:
    each = [trials.scores for trials in repeats]
    rates = {f"{far:g}": [scores.verification_rate(far) for scores in each] for far in (0.001, 0.01)}
    return {
        "verification_rate": {far: None if None in found else float(np.mean(found)) for far, found in rates.items()},  # type: ignore[arg-type]
        "eer": float(np.mean([scores.eer for scores in each])),
        "eer_std": float(np.std([scores.eer for scores in each])),
        "eer_interval": repeats[0].eer_interval(),
        "auc": float(np.mean([scores.auc for scores in each])),
        "rank1": float(np.mean([trials.cmc()[0] for trials in repeats])),
        "genuine": len(each[0].genuine),
        "impostor": len(each[0].impostor),
    }


def _row(vessels: str, descriptor: str, own: dict[str, Any]) -> dict[str, str]:
    paper, interval = ROT_RECOGNITION.get(vessels, {}).get(descriptor), own["eer_interval"]
    strict, lax = ("not measurable" if rate is None else f"{rate:.3f}" for rate in own["verification_rate"].values())
    return {
        "Vessels": NAMES[vessels],
        "Descriptor": NAMES[descriptor],
        "VER 0.1 %": strict,
        "VER 1 %": lax,
        "EER": f"{own['eer']:.3f} ± {own['eer_std']:.3f}",
        "Interval": "{:.3f}–{:.3f}".format(*interval) if interval else "too few subjects",
        "AUC": f"{own['auc']:.3f}",
        "Paper, SBVPI: VER / VER / EER / AUC": " / ".join(f"{x:.3f}" for x in paper) if paper else "not in it",
    }
