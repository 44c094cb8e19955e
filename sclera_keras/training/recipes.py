"""The recipes, as data: the paper's exact settings, and ones sized for a CPU."""

import math
import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from sclera_keras.errors import InputError
from sclera_keras.pipeline.methods import CLASSICAL, SCLERA_NETWORKS
from sclera_keras.pipeline.presets import DEFAULT_PRESET, Network

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class Recipe:
    """How one stage is trained."""

    network: Network | None  # None goes on from the preset's own weights
    start: str  # the preset that supplies the other stages, unless the user names one
    optimizer: str  # "sgd" (momentum 0.9) or "adam" (0.9, 0.999)
    learning_rate: float
    batch: int
    augmentation: str  # a key of `augmentation.AUGMENTATIONS`
    steps: int | None = None
    epochs: int | None = None  # passes over the examples, where `steps` is None
    input_size: tuple[int, int] | None = None  # of the sclera network or ScleraNET; None keeps the preset's
    folds: int | None = None  # augmented copies of each example; None never repeats one
    weight_decay: float = 0.0  # as Caffe's: an L2 term in the gradient, not Keras' decoupled decay
    cosine_decay: bool = False
    gaze_weight: float = 1.0  # λ of eq. 13.4
    validation_share: float = 0.15
    validate_every: int = 100  # steps
    patience: int = 10  # validations without a gain before stopping

    def total_steps(self, examples: int) -> int:
        return self.steps or (self.epochs or 1) * math.ceil(examples / self.batch)

    def prepare(self, model: "keras.Model") -> None:
        """Give `model` the weight decay, and freeze what fine-tuning leaves alone."""
        import keras

        for layer in model.layers:
            if self.weight_decay and hasattr(layer, "kernel"):
                layer.kernel.regularizer = keras.regularizers.L2(self.weight_decay / 2)
            # A few pictures a batch would spoil statistics that were learned from very many.
            if self.network is None and isinstance(layer, keras.layers.BatchNormalization):
                layer.trainable = False

    def optimizer_for(self, steps: int) -> "keras.optimizers.Optimizer":
        from keras import optimizers

        rate = optimizers.schedules.CosineDecay(self.learning_rate, steps) if self.cosine_decay else self.learning_rate
        return optimizers.SGD(rate, momentum=0.9) if self.optimizer == "sgd" else optimizers.Adam(rate)

    def losses(self, outputs: Any, targets: Any) -> Any:
        """Each example's cross-entropy against class numbers; for ScleraNET's two heads, eq. 13.4."""
        from keras import ops

        if not isinstance(outputs, dict):
            return ops.mean(ops.sparse_categorical_crossentropy(ops.cast(targets, "int32"), outputs), (1, 2))
        identity, gaze = (
            ops.sparse_categorical_crossentropy(ops.maximum(targets[head], 0), outputs[head])
            for head in ("identity", "gaze")
        )
        # A photograph whose gaze is unknown (-1) teaches the identity head alone.
        return identity + self.gaze_weight * gaze * ops.cast(targets["gaze"] >= 0, gaze.dtype)


_PAPER_SEGNET = Recipe(
    Network("segnet"), "segnet", "sgd", 0.001, batch=4, augmentation="sclera", steps=26_000, folds=40,
    weight_decay=0.0005, validate_every=500,
)  # fmt: skip
_PAPER_SCLERANET = Recipe(
    Network("scleranet", {"identities": None}), "segnet", "adam", 0.001, batch=16, augmentation="maps", epochs=70,
    input_size=(400, 400), validation_share=0.3,
)  # fmt: skip
_CPU_SEGNET = Recipe(
    Network("segnet", {"width": 0.25}), "segnet", "adam", 0.003, batch=4, augmentation="sclera", steps=3000,
    cosine_decay=True,
)  # fmt: skip
_FINETUNE = Recipe(
    None, DEFAULT_PRESET, "adam", 0.0001, batch=4, augmentation="cameras", steps=500, cosine_decay=True,
    validate_every=50,
)  # fmt: skip

DEFAULT_RECIPE = "finetune"
RECIPES: dict[str, dict[str, Recipe]] = {
    "sclera": {
        "finetune": _FINETUNE,
        "paper": replace(_PAPER_SEGNET, input_size=(360, 480)),
        "cpu": replace(_CPU_SEGNET, input_size=(192, 256), augmentation="cameras"),
    },
    "vessels": {
        "finetune": replace(_FINETUNE, augmentation="vessels"),
        "paper": replace(_PAPER_SEGNET, augmentation="vessels", validation_share=0.2),
        "cpu": replace(_CPU_SEGNET, augmentation="vessels", steps=2000),
    },
    "scleranet": {
        "finetune": replace(_FINETUNE, augmentation="maps", batch=16, validation_share=0.3),
        "paper": _PAPER_SCLERANET,
        "cpu": replace(_PAPER_SCLERANET, network=Network("scleranet", {"identities": None, "width": 0.25}), epochs=40),
    },
}


def recipe_named(
    stage: str, name: str | None = None, method: str | None = None, encoder: str | os.PathLike[str] | None = None
) -> Recipe:
    """A recipe of `RECIPES`, for another network of Table 13.4 if `method` names one.

    The default is `finetune`, or `cpu` for a `method`. `encoder` is RefineNet's: see `models.refinenet`.
    """
    if stage not in RECIPES:
        raise InputError(f"unknown stage {stage!r}: expected one of {', '.join(RECIPES)}")
    name = name or ("cpu" if method else DEFAULT_RECIPE)
    if name not in RECIPES[stage]:
        raise InputError(f"no recipe {name!r} for {stage}: expected one of {', '.join(RECIPES[stage])}")
    recipe, networks = RECIPES[stage][name], {"sclera": [*SCLERA_NETWORKS], "vessels": ["segnet"]}.get(stage, [stage])
    if method is not None and method not in networks:
        raise InputError(f"no method {method!r} for {stage}: expected {', '.join([*networks, *CLASSICAL[stage]])}")
    if encoder and not (method or "").startswith("refinenet"):
        raise InputError("an ImageNet encoder is for the methods refinenet50 and refinenet101")
    if method is not None and recipe.network is None:
        raise InputError("finetune goes on from a preset's own network: for a new one, use the recipe cpu or paper")
    if stage != "sclera" or method in (None, "segnet"):
        return recipe
    network = SCLERA_NETWORKS[str(method)]
    if encoder:
        return replace(
            recipe,
            network=network.with_weights_of(network.build(encoder=encoder)),
            learning_rate=min(recipe.learning_rate, 0.001 if name == "paper" else 0.0001),
        )
    if name == "cpu":
        network = replace(network, arguments={**network.arguments, "width": 0.125})
    return replace(recipe, network=network)
