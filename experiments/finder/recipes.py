"""How the shipped finder's two networks were trained."""

from typing import Literal

from experiments.finder.examples import FinderMaterial
from experiments.finder.objectives import InspectionObjective, ScanObjective
from sclera_keras.pipeline.presets import Network
from sclera_keras.training.optimizers import AdamW
from sclera_keras.training.phases import Phase, StageRecipe
from sclera_keras.training.pools import Pool

_HELD_OUT = 9_900_000  # the first scene for validation
_NEW = 100_000  # the first scene of the second phase
_Name = Literal["scanner", "inspector"]


def _pools(network: _Name) -> tuple[Pool, ...]:
    return (
        Pool(FinderMaterial(network, "london_face"), 1168, weight=0.52),  # eight of each photograph
        Pool(FinderMaterial(network, "rendered_eye"), 3000, weight=0.3),
        Pool(FinderMaterial(network, "no_eye"), 1500, weight=0.18),
    )


def _pools_with_macros(network: _Name) -> tuple[Pool, ...]:
    return (
        Pool(FinderMaterial(network, "london_face", first=_NEW), 584, weight=0.45),
        Pool(FinderMaterial(network, "macro"), 320, weight=0.1),
        Pool(FinderMaterial(network, "rendered_eye", first=_NEW), 2000, weight=0.3),
        Pool(FinderMaterial(network, "no_eye", first=_NEW), 800, weight=0.15),
    )


def _held_out(network: _Name) -> tuple[Pool, ...]:
    return (
        Pool(FinderMaterial(network, "london_face", "validation", _HELD_OUT), 54, weight=0.52),
        Pool(FinderMaterial(network, "rendered_eye", "validation", _HELD_OUT), 120, weight=0.3),
        Pool(FinderMaterial(network, "no_eye", "validation", _HELD_OUT), 60, weight=0.18),
    )


RECIPES = {
    "scanner": StageRecipe(
        Network("eye_scanner"),
        (
            Phase(
                ScanObjective(),
                _pools("scanner"),
                _held_out("scanner"),
                steps=14_000,
                batch=32,
                optimizer=AdamW(0.005),
                validate_every=1000,
                validation_batches=40,
            ),
            Phase(
                ScanObjective(),
                _pools_with_macros("scanner"),
                _held_out("scanner"),
                steps=2000,
                batch=32,
                optimizer=AdamW(0.001, warm_up_steps=100),
                validate_every=2000,  # no macro is held out, so an earlier step must not win
                validation_batches=40,
            ),
        ),
    ),
    "inspector": StageRecipe(
        Network("eye_inspector"),
        (
            Phase(
                InspectionObjective(),
                _pools("inspector"),
                _held_out("inspector"),
                steps=14_000,
                batch=64,
                optimizer=AdamW(0.003, weight_decay=0.05),
                validate_every=1000,
                validation_batches=30,
            ),
            Phase(
                InspectionObjective(),
                _pools_with_macros("inspector"),
                _held_out("inspector"),
                steps=5000,
                batch=64,
                optimizer=AdamW(0.0012, warm_up_steps=100, weight_decay=0.05),
                validate_every=5000,
                validation_batches=30,
            ),
        ),
        needs=("scanner",),
    ),
}
