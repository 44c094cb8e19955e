"""How much is trained: as in the paper, or as little as a CPU needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sclera_keras.pipeline.methods import SCLERA_NETWORKS
from sclera_keras.pipeline.presets import Network
from sclera_keras.training.recipes import RECIPES, Recipe, recipe_named

_REFINENET_RATE = 0.0005  # its decoder has no batch normalisation, and at this width dies under the others' rate


@dataclass(frozen=True)
class Size:
    """A study's recipes, and limits on how many photographs each step takes. A limit of None takes them all.

    Attributes:
        summary: What the reports say of it.
        sclera: A recipe for each network of Table 13.4.
        vessels: The recipe of the vessel SegNet.
        scleranet: The recipe of ScleraNET.
        tuning_photographs: How many a classical vessel method is tuned on.
        traced_photographs: How many the vessel SegNet learns from.
        scored_photographs: How many Tables 13.4 and 13.5 take of the validation part, and of the test part.
        per_gaze: How many Table 13.6 takes of each test eye at each gaze.
        ships_scleranet: Table 13.6's ScleraNET is the `segnet` preset's, which sees the window around the iris. The one
            that is trained here, on the whole map as in the paper, then has a row of its own.
        augmented_copies: The vessel SegNet's setting of that name.
    """

    summary: str
    sclera: Mapping[str, Recipe]
    vessels: Recipe
    scleranet: Recipe
    tuning_photographs: int
    traced_photographs: int | None = None
    scored_photographs: int | None = None
    per_gaze: int | None = None
    ships_scleranet: bool = False
    augmented_copies: int = 0


def _sclera(width: float, input_size: tuple[int, int], steps: int, batch: int = 4) -> dict[str, Recipe]:
    recipe = replace(RECIPES["sclera"]["cpu"], input_size=input_size, steps=steps, batch=batch, validate_every=250)
    recipe = replace(recipe, augmentation="sclera", as_published=True)
    return {
        name: replace(
            recipe,
            network=replace(network, arguments={**network.arguments, "width": width}),
            learning_rate=_REFINENET_RATE if network.architecture == "refinenet" else recipe.learning_rate,
        )
        for name, network in SCLERA_NETWORKS.items()
    }


def _vessels(steps: int, batch: int) -> Recipe:
    recipe = replace(RECIPES["vessels"]["finetune"], start="segnet", validation_share=0.2, as_published=True)
    return replace(recipe, steps=steps, batch=batch, validate_every=steps)


def _scleranet(width: float, side: int, steps: int, batch: int = 16) -> Recipe:
    network = Network("scleranet", {"identities": None, "width": width, "batch_norm": True})
    recipe = replace(RECIPES["scleranet"]["cpu"], network=network, input_size=(side, side), cosine_decay=True)
    return replace(recipe, steps=steps, batch=batch, validate_every=250)


SIZES = {
    "paper": Size(
        summary="full-size networks under the paper's recipes; this needs a GPU",
        sclera={name: recipe_named("sclera", "paper", name) for name in SCLERA_NETWORKS},
        vessels=RECIPES["vessels"]["paper"],
        scleranet=RECIPES["scleranet"]["paper"],
        tuning_photographs=24,
        augmented_copies=4,
    ),
    "small": Size(
        summary="narrow networks from scratch, but for a fine-tuned vessel SegNet and one shipped ScleraNET",
        sclera=_sclera(width=1 / 4, input_size=(96, 128), steps=2500),
        vessels=_vessels(steps=150, batch=2),
        scleranet=_scleranet(width=1 / 4, side=200, steps=3000),
        tuning_photographs=8,
        traced_photographs=98,
        scored_photographs=150,
        per_gaze=2,
        ships_scleranet=True,
    ),
    "tiny": Size(
        summary="a few steps of everything, to show that it runs; its figures mean nothing",
        sclera=_sclera(width=1 / 32, input_size=(32, 48), steps=1, batch=2),
        vessels=_vessels(steps=1, batch=1),
        scleranet=_scleranet(width=1 / 32, side=48, steps=1, batch=2),
        tuning_photographs=1,
        traced_photographs=2,
        scored_photographs=2,
        per_gaze=2,
    ),
}
