"""How much is trained: as in the paper, or as little as a CPU needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sclera_keras.pipeline.methods import SCLERA_NETWORKS
from sclera_keras.pipeline.presets import Network
from sclera_keras.training.recipes import RECIPES, Recipe, recipe_named


@dataclass(frozen=True)
class Size:
    """Recipes, and limits on how many photographs each step takes; None is all of them."""

    summary: str
    sclera: Mapping[str, Recipe]
    vessels: Recipe
    scleranet: Recipe
    tuning_photographs: int
    scored_photographs: int | None = None  # for Tables 13.4 and 13.5, of the validation and of the test part
    per_gaze: int | None = None  # photographs of each eye, for ScleraNET and Table 13.6
    augmented_copies: int = 0


def _narrow(width: float, **changes: Any) -> dict[str, Recipe]:
    return {
        name: replace(
            RECIPES["sclera"]["cpu"],
            network=replace(network, arguments={**network.arguments, "width": width}),
            **changes,
        )
        for name, network in SCLERA_NETWORKS.items()
    }


def _scleranet(width: float, side: int, steps: int) -> Recipe:
    network = Network("scleranet", {"identities": None, "width": width})
    return replace(
        RECIPES["scleranet"]["cpu"], network=network, input_size=(side, side), steps=steps, cosine_decay=True
    )


_VESSELS_GO_ON = replace(RECIPES["vessels"]["finetune"], start="segnet", batch=2)
SIZES = {
    "paper": Size(
        "full-size networks from scratch, under the paper's recipes; this needs a GPU",
        {name: recipe_named("sclera", "paper", name) for name in SCLERA_NETWORKS},
        RECIPES["vessels"]["paper"],
        RECIPES["scleranet"]["paper"],
        tuning_photographs=24,
        augmented_copies=4,
    ),
    "small": Size(
        "networks at an eighth of the width from scratch; the vessel SegNet goes on from the shipped one",
        _narrow(0.125, input_size=(96, 128), steps=500, augmentation="sclera"),
        replace(_VESSELS_GO_ON, steps=60, validate_every=60),
        _scleranet(0.125, 200, 400),
        tuning_photographs=8,
        scored_photographs=100,
        per_gaze=2,
    ),
    "tiny": Size(
        "a few steps of everything, to show that it runs; its figures mean nothing",
        _narrow(1 / 32, input_size=(32, 48), steps=1, batch=2),
        replace(_VESSELS_GO_ON, steps=1, batch=1),
        replace(_scleranet(1 / 32, 48, 1), batch=2),
        tuning_photographs=1,
        scored_photographs=2,
        per_gaze=2,
    ),
}
