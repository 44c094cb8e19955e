"""How much is trained: as in the paper, or as little as a CPU needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sclera_keras.pipeline.methods import SCLERA_NETWORKS
from sclera_keras.pipeline.presets import Network
from sclera_keras.training.recipes import RECIPES, Recipe, recipe_named


@dataclass(frozen=True)
class Size:
    """A study's recipes, and limits on how many photographs each step takes. A limit of None takes them all.

    Attributes:
        summary: What the report says of it.
        sclera: A recipe for each network of Table 13.4.
        vessels: The recipe of the vessel SegNet.
        scleranet: The recipe of ScleraNET.
        tuning_photographs: How many a classical vessel method is tuned on.
        scored_photographs: How many Tables 13.4 and 13.5 take of the validation part, and of the test part.
        per_gaze: How many ScleraNET and Table 13.6 take of each eye at each gaze.
        augmented_copies: The vessel SegNet's setting of that name.
    """

    summary: str
    sclera: Mapping[str, Recipe]
    vessels: Recipe
    scleranet: Recipe
    tuning_photographs: int
    scored_photographs: int | None = None
    per_gaze: int | None = None
    augmented_copies: int = 0


def _with_each_sclera_network(recipe: Recipe, width: float) -> dict[str, Recipe]:
    recipes = {}
    for name, network in SCLERA_NETWORKS.items():
        narrow = replace(network, arguments={**network.arguments, "width": width})
        recipes[name] = replace(recipe, network=narrow)
    return recipes


def _scleranet(width: float, side: int, steps: int) -> Recipe:
    network = Network("scleranet", {"identities": None, "width": width})
    recipe = RECIPES["scleranet"]["cpu"]
    return replace(recipe, network=network, input_size=(side, side), steps=steps, cosine_decay=True)


_SMALL_SCLERA = replace(RECIPES["sclera"]["cpu"], input_size=(96, 128), steps=500, augmentation="sclera")
_TINY_SCLERA = replace(RECIPES["sclera"]["cpu"], input_size=(32, 48), steps=1, batch=2)
_FINETUNE_VESSELS = replace(RECIPES["vessels"]["finetune"], start="segnet", batch=2)

SIZES = {
    "paper": Size(
        summary="full-size networks from scratch, under the paper's recipes; this needs a GPU",
        sclera={name: recipe_named("sclera", "paper", name) for name in SCLERA_NETWORKS},
        vessels=RECIPES["vessels"]["paper"],
        scleranet=RECIPES["scleranet"]["paper"],
        tuning_photographs=24,
        augmented_copies=4,
    ),
    "small": Size(
        summary="networks at an eighth of the width from scratch; the vessel SegNet goes on from the shipped one",
        sclera=_with_each_sclera_network(_SMALL_SCLERA, width=1 / 8),
        vessels=replace(_FINETUNE_VESSELS, steps=60, validate_every=60),
        scleranet=_scleranet(width=1 / 8, side=200, steps=400),
        tuning_photographs=8,
        scored_photographs=100,
        per_gaze=2,
    ),
    "tiny": Size(
        summary="a few steps of everything, to show that it runs; its figures mean nothing",
        sclera=_with_each_sclera_network(_TINY_SCLERA, width=1 / 32),
        vessels=replace(_FINETUNE_VESSELS, steps=1, batch=1),
        scleranet=replace(_scleranet(width=1 / 32, side=48, steps=1), batch=2),
        tuning_photographs=1,
        scored_photographs=2,
        per_gaze=2,
    ),
}
