"""The rows of each table, as systems for `benchmark`. A shipped preset follows the paper's."""

from experiments.papers.sclera_tables.study import Study
from sclera_keras.benchmarking import System
from sclera_keras.benchmarking.figures.published import NAMES, ROT_RECOGNITION, ROT_SCLERA, ROT_VESSELS
from sclera_keras.pipeline.presets import DEFAULT_PRESET, Preset

_SHIPPED = System(DEFAULT_PRESET)
_IN_THIS_STUDY = "trained or tuned in this study"
_SHIPPED_SCLERANET = f"the maps are {_IN_THIS_STUDY}; ScleraNET is as shipped, and sees the window around the iris"


def sclera(study: Study) -> list[System]:
    """Table 13.4, with SegNet first, since differences are taken against the first."""
    networks = sorted(ROT_SCLERA.keys() & study.size.sclera, key=lambda method: (method != "segnet", len(method)))
    return [*(System(study.sclera(each), NAMES[each]) for each in networks), System("uss", NAMES["uss"]), _SHIPPED]


def vessels(study: Study) -> list[System]:
    """Table 13.5."""
    return [*(System(study.vessels(method), NAMES[method]) for method in ROT_VESSELS), _SHIPPED]


def recognition(study: Study) -> list[System]:
    """Table 13.6, and ScleraNET without its gaze head. ScleraNET meets the other methods' maps untrained."""
    is_shipped = study.size.ships_scleranet

    def with_trained_scleranet(method: str, gaze_weight: float) -> Preset:
        trained = study.scleranet(gaze_weight)
        return study.vessels(method).with_stage("scleranet", trained.networks["scleranet"], trained.settings)

    rows = []
    for method, descriptors in ROT_RECOGNITION.items():
        preset = study.vessels(method) if is_shipped else with_trained_scleranet(method, gaze_weight=1)
        for each in descriptors:
            note = _SHIPPED_SCLERANET if is_shipped and each == "scleranet" else _IN_THIS_STUDY
            rows.append(System(preset, f"{NAMES[method]}, {NAMES[each]}", each, note))
        for gaze_weight in ((1, 0) if is_shipped else (0,)) if method == "segnet" else ():
            name = f"SegNet, ScleraNET from scratch, λ = {gaze_weight}"
            rows.append(System(with_trained_scleranet(method, gaze_weight), name, "scleranet", _IN_THIS_STUDY))
    return rows + [System(DEFAULT_PRESET, f"{DEFAULT_PRESET}, {each}", each) for each in ("scleranet", "geometric")]
