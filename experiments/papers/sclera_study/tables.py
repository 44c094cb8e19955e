"""The rows of each table, as systems for `benchmark`. A shipped preset follows the paper's."""

from experiments.papers.sclera_study.study import Study
from sclera_keras.benchmarking import System
from sclera_keras.evaluation.published import NAMES, ROT_RECOGNITION, ROT_SCLERA, ROT_VESSELS
from sclera_keras.pipeline.presets import DEFAULT_PRESET, Preset

_SHIPPED = System(DEFAULT_PRESET)
_IN_THIS_STUDY = "trained or tuned in this study"


def sclera(study: Study) -> list[System]:
    """Table 13.4, with SegNet first, since differences are taken against the first."""
    networks = sorted(ROT_SCLERA.keys() & study.size.sclera, key=lambda method: (method != "segnet", len(method)))
    return [*(System(study.sclera(each), NAMES[each]) for each in networks), System("uss", NAMES["uss"]), _SHIPPED]


def vessels(study: Study) -> list[System]:
    """Table 13.5."""
    return [*(System(study.vessels(method), NAMES[method]) for method in ROT_VESSELS), _SHIPPED]


def recognition(study: Study) -> list[System]:
    """Table 13.6, and ScleraNET without its gaze head. ScleraNET meets the other methods' maps untrained."""

    def with_scleranet(preset: Preset, gaze_weight: float) -> Preset:
        trained = study.scleranet(gaze_weight)
        return preset.with_stage("scleranet", trained.networks["scleranet"], trained.settings)

    rows = []
    for method, descriptors in ROT_RECOGNITION.items():
        preset = with_scleranet(study.vessels(method), gaze_weight=1)
        rows += [System(preset, f"{NAMES[method]}, {NAMES[each]}", each, _IN_THIS_STUDY) for each in descriptors]
    without_gaze = with_scleranet(study.vessels("segnet"), gaze_weight=0)
    rows.insert(
        len(ROT_RECOGNITION["segnet"]), System(without_gaze, "SegNet, ScleraNET, λ = 0", "scleranet", _IN_THIS_STUDY)
    )
    return rows + [System(DEFAULT_PRESET, f"{DEFAULT_PRESET}, {each}", each) for each in ("scleranet", "geometric")]
