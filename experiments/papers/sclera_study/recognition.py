"""Table 13.6: recognition with each descriptor, on each method's vessel maps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypedDict, TypeVar

import numpy as np

from experiments.papers.sclera_study.report import NAMES, NOT_PUBLISHED, Section, interval_cell
from experiments.papers.sclera_study.study import SHIPPED, Arrays, Maps, Study
from sclera_keras import Pipeline
from sclera_keras.cli.console import progress
from sclera_keras.datasets import Record
from sclera_keras.evaluation.protocol import paper_protocol
from sclera_keras.evaluation.published import ROT_RECOGNITION
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.keypoints import DESCRIPTORS
from sclera_keras.matching.matchers import GEOMETRIC, SCLERANET, Matchers
from sclera_keras.metrics import Scores, Trials
from sclera_keras.metrics.trials import Interval
from sclera_keras.pipeline.presets import Preset
from sclera_keras.reports import plots
from sclera_keras.segmentation.image_ops import resize

REPEATS = 5  # of the protocol
TITLE = "Table 13.6: recognition"
_NOTE = (
    "The paper's protocol on {eyes} test eyes: {genuine} genuine and {impostor} impostor attempts in each of five "
    "repeats. VER is the verification rate at that false-accept rate. The EER has its spread over repeats, and the "
    "first repeat's 95 % interval from resampling subjects. A photograph that `fast` refuses counts as a miss."
)
_FALSE_MATCH_RATES = (0.001, 0.01)  # the table's two columns
_PLOTTED_VESSELS = ("segnet", SHIPPED)
_EPSILON = 1e-12  # so that a descriptor of zeros can be normalised

Template = TypeVar("Template")


class RecognitionFigures(TypedDict):
    """One descriptor on one method's maps, as `report.json` holds it. Rates are means over the repeats, in 0-1.

    Attributes:
        verification_rate: By false match rate, such as "0.001". None where too few impostor attempts measure it.
        eer: The equal error rate.
        eer_std: Its standard deviation over the repeats.
        eer_interval: Its 95 % interval in the first repeat. None with fewer than three subjects.
        auc: The area under the ROC curve.
        rank1: The share of probes whose own eye scores best.
        genuine: The number of genuine attempts in one repeat.
        impostor: The number of impostor attempts in one repeat.
    """

    verification_rate: dict[str, float | None]
    eer: float
    eer_std: float
    eer_interval: Interval | None
    auc: float
    rank1: float
    genuine: int
    impostor: int


def table(study: Study, templates: int = 1) -> Section:
    """Run the paper's protocol for every row of its table, and for the shipped preset.

    Args:
        study: It trains and tunes whatever it has not yet.
        templates: How many are drawn for each eye.

    Returns:
        The table, with ROC, DET and CMC curves.

    Raises:
        InputError: There are too few test photographs, or a method cannot be trained.
        MissingExtra: SURF needs the `baselines` extra.
    """
    records = study.for_recognition(study.split.test)
    seeds = range(study.seed, study.seed + REPEATS)
    figures: dict[str, dict[str, RecognitionFigures]] = {}
    rows = []
    plotted = {}
    for vessels, matrices in _score_matrices(study, records):
        figures[vessels] = {}
        for descriptor, matrix in matrices.items():
            repeats = [paper_protocol(records, matrix.item, seed, templates) for seed in seeds]
            figures[vessels][descriptor] = _figures(repeats)
            rows.append(_row(vessels, descriptor, figures[vessels][descriptor]))
            if vessels in _PLOTTED_VESSELS:
                plotted[f"{NAMES[vessels]}, {NAMES[descriptor]}"] = repeats[0]

    curves_plot, (roc, det, cmc) = plots.panels(3, TITLE)
    scores = {label: trials.scores for label, trials in plotted.items()}
    plots.draw_roc(roc, scores)
    plots.draw_det(det, scores)
    plots.draw_cmc(cmc, {label: trials.cmc() for label, trials in plotted.items()})
    eyes = {record.identity for record in records}
    note = _NOTE.format(eyes=len(eyes), **figures["segnet"]["scleranet"])
    return Section("recognition", TITLE, note, rows, figures, {"recognition_curves.png": curves_plot})


def _score_matrices(study: Study, records: list[Record]) -> Iterator[tuple[str, Arrays]]:
    """Each vessel method, with a matrix (records, records) of scores for each descriptor."""
    with_gaze = study.scleranet(gaze_weight=1)
    without_gaze = study.scleranet(gaze_weight=0)
    for vessels in ROT_RECOGNITION:
        maps = Maps(study, "vessels", vessels)
        scleranets = {"scleranet": with_gaze}
        if vessels == "segnet":
            scleranets["scleranet-no-gaze"] = without_gaze
        yield vessels, study.cached(f"scores-{maps.cache_name}", partial(_score_maps, maps, scleranets, records))
    preset = Preset.load(SHIPPED)
    yield SHIPPED, study.cached(f"scores-{preset.fingerprint}", partial(_score_photographs, preset, records))


def _score_maps(maps: Maps, scleranets: Mapping[str, Preset], records: list[Record]) -> Arrays:
    """With each ScleraNET, and each of the paper's keypoint descriptors."""
    models = {name: preset.networks["scleranet"].build() for name, preset in scleranets.items()}
    map_size = scleranets["scleranet"].settings.map_size

    def describe(record: Record) -> Arrays:
        vessels = maps[record]
        batch = resize(vessels[..., None], map_size)[None]
        templates = {}
        for name, model in models.items():
            vector = np.asarray(model(batch)["descriptor"][0])
            templates[name] = vector / (np.linalg.norm(vector) + _EPSILON)
        for name, descriptor in DESCRIPTORS.items():
            templates[name] = descriptor.describe(vessels)
        return templates

    described = list(progress(ordered_map(describe, records), len(records), f"Describing {maps.cache_name}"))
    matrices = {}
    for name in [*models, *DESCRIPTORS]:
        scores = SCLERANET.scores if name in models else DESCRIPTORS[name].scores
        matrices[name] = _score_all_pairs([templates[name] for templates in described], scores)
    return matrices


def _score_photographs(preset: Preset, records: list[Record]) -> Arrays:
    """With a whole pipeline, and its own two matchers. A pair with a refused photograph scores −∞."""
    pipeline = Pipeline(preset)
    matchers: Matchers = {"scleranet-shipped": SCLERANET, "geometric": GEOMETRIC}

    def describe(record: Record) -> tuple[bool, dict[str, object]]:
        eye = pipeline.describe(record.path)
        return eye.quality.usable, {name: matcher.template(eye) for name, matcher in matchers.items()}

    results = progress(ordered_map(describe, records), len(records), f"Describing {SHIPPED}")
    usable, described = zip(*results, strict=True)
    both_usable = np.outer(usable, usable)
    matrices = {}
    for name, matcher in matchers.items():
        matrix = _score_all_pairs([templates[name] for templates in described], matcher.scores)
        matrices[name] = np.where(both_usable, matrix, -np.inf)
    return matrices


def _score_all_pairs(
    templates: Sequence[Template], scores: Callable[[Template, Sequence[Template]], np.ndarray]
) -> np.ndarray:
    """float32 (templates, templates). Each pair is scored once, and the diagonal is 0."""

    def score_against_earlier(row: int) -> np.ndarray:
        return scores(templates[row], templates[:row])

    matrix = np.zeros((len(templates), len(templates)), np.float32)
    rows = range(1, len(templates))
    scored = progress(ordered_map(score_against_earlier, rows), len(rows), "Scoring pairs")
    for row, values in zip(rows, scored, strict=True):
        matrix[row, :row] = values
    return matrix + matrix.T


def _figures(repeats: Sequence[Trials]) -> RecognitionFigures:
    scores = [trials.scores for trials in repeats]
    eers = [repeat.eer for repeat in scores]
    return RecognitionFigures(
        verification_rate={f"{fmr:g}": _mean_verification_rate(scores, fmr) for fmr in _FALSE_MATCH_RATES},
        eer=float(np.mean(eers)),
        eer_std=float(np.std(eers)),
        eer_interval=repeats[0].eer_interval(),
        auc=float(np.mean([repeat.auc for repeat in scores])),
        rank1=float(np.mean([trials.cmc()[0] for trials in repeats])),
        genuine=len(scores[0].genuine),
        impostor=len(scores[0].impostor),
    )


def _mean_verification_rate(repeats: Sequence[Scores], fmr: float) -> float | None:
    rates = []
    for scores in repeats:
        rate = scores.verification_rate(fmr)
        if rate is None:
            return None
        rates.append(rate)
    return float(np.mean(rates))


def _row(vessels: str, descriptor: str, figures: RecognitionFigures) -> dict[str, str]:
    published = ROT_RECOGNITION.get(vessels, {}).get(descriptor)
    published_cell = " / ".join(f"{rate:.3f}" for rate in published) if published else NOT_PUBLISHED
    return {
        "Vessels": NAMES[vessels],
        "Descriptor": NAMES[descriptor],
        "VER 0.1 %": _rate_cell(figures["verification_rate"]["0.001"]),
        "VER 1 %": _rate_cell(figures["verification_rate"]["0.01"]),
        "EER": f"{figures['eer']:.3f} ± {figures['eer_std']:.3f}",
        "Interval": interval_cell(figures["eer_interval"]),
        "AUC": f"{figures['auc']:.3f}",
        "Paper, SBVPI: VER / VER / EER / AUC": published_cell,
    }


def _rate_cell(rate: float | None) -> str:
    return "not measurable" if rate is None else f"{rate:.3f}"
