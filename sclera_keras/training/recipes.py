"""The recipes of `fit.train`, as data: the paper's exact settings, and ones sized for a CPU.

Importing this loads no Keras, so the command line can check a recipe's name first.
"""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from sclera_keras.errors import InputError
from sclera_keras.pipeline.methods import CLASSICAL, SCLERA_NETWORKS
from sclera_keras.pipeline.presets import DEFAULT_PRESET, Network, check_stage

if TYPE_CHECKING:
    import keras

    from sclera_keras.models.layers import Tensor

_SGD_MOMENTUM = 0.9  # the paper's
_CPU_WIDTH = 0.125  # of UNet and RefineNet under the recipe `cpu`
_MAX_RATE_FROM_IMAGENET = {"paper": 0.001, "cpu": 0.0001}  # by recipe, so that the first steps spare the encoder


# A checkpoint is found by its recipe's `repr`: a new or renamed field would strand every interrupted run.
@dataclass(frozen=True)
class Recipe:
    """How one stage is trained on a user's photographs. It is a `trainer.StepRecipe`.

    Attributes:
        network: What to train. None fine-tunes the preset's own network.
        start: The preset that supplies the other stages, unless the user names one.
        optimizer: SGD with a momentum of 0.9, or Adam with betas of 0.9 and 0.999.
        learning_rate: At the first step.
        batch: The examples in a step, over all replicas.
        augmentation: A key of `augmentation.AUGMENTATIONS`.
        steps: The number of updates.
        epochs: The passes over the examples, where `steps` is None.
        input_size: The rows and columns of a new sclera network's or ScleraNET's input. None is the paper's.
        folds: The augmented copies of each example. None never repeats one.
        weight_decay: As Caffe's: an L2 term in the gradient, not Keras' decoupled decay.
        cosine_decay: Whether the learning rate falls to 0 along a cosine.
        gaze_weight: λ of eq. 13.4.
        validation_share: Of the subjects or, for ScleraNET, of each eye's photographs.
        validate_every: The steps between validations. Each saves a checkpoint.
        patience: How many validations without a gain stop the run.
        as_published: Follow the paper around the steps too. Validation is on photographs of the training subjects, and
            for vessels on patches of the training photographs. The sclera's Δ is the one with the best F1 there. The
            vessel network learns inside the predicted sclera, and gets the paper's run-time crop.
    """

    network: Network | None
    start: str
    optimizer: Literal["sgd", "adam"]
    learning_rate: float
    batch: int
    augmentation: str
    steps: int | None = None
    epochs: int | None = None
    input_size: tuple[int, int] | None = None
    folds: int | None = None
    weight_decay: float = 0.0
    cosine_decay: bool = False
    gaze_weight: float = 1.0
    validation_share: float = 0.15
    validate_every: int = 100
    patience: int = 10
    as_published: bool = field(default=False, repr=False)

    def total_steps(self, examples: int) -> int:
        """Count the steps of a run.

        Args:
            examples: How many it learns from.

        Returns:
            `steps`, or else enough for `epochs`.
        """
        return self.steps or (self.epochs or 1) * math.ceil(examples / self.batch)

    def prepare(self, model: "keras.Model") -> None:
        """Give a model the weight decay, and freeze what fine-tuning leaves alone.

        Args:
            model: It is changed in place.
        """
        import keras

        for layer in _layers_within(model):
            if self.weight_decay and hasattr(layer, "kernel"):
                layer.kernel.regularizer = keras.regularizers.L2(self.weight_decay / 2)
            # A few pictures a batch would spoil statistics that were learned from very many.
            if self.network is None and isinstance(layer, keras.layers.BatchNormalization):
                layer.trainable = False

    def optimizer_for(self, steps: int) -> "keras.optimizers.Optimizer":
        """Make the optimizer.

        Args:
            steps: The length of the run, for `cosine_decay`.

        Returns:
            A new Keras optimizer.
        """
        from keras import optimizers

        rate = optimizers.schedules.CosineDecay(self.learning_rate, steps) if self.cosine_decay else self.learning_rate
        if self.optimizer == "sgd":
            return optimizers.SGD(rate, momentum=_SGD_MOMENTUM)
        return optimizers.Adam(rate)

    def inputs_and_targets(self, batch: tuple) -> tuple["Tensor", "Tensor"]:
        """Unpack a batch, which imgaug has augmented already.

        Args:
            batch: From `inputs.Stream`.

        Returns:
            The model's input, and the targets for `losses`.
        """
        inputs, targets = batch
        return inputs, targets

    def losses(self, outputs: "Tensor | dict[str, Tensor]", targets: "Tensor | dict[str, Tensor]") -> "Tensor":
        """Score a batch.

        Args:
            outputs: Class probabilities (batch, rows, columns, classes), or ScleraNET's heads `identity` and `gaze`.
            targets: Class numbers (batch, rows, columns), or (batch,) for each head. A gaze of -1 is unknown.

        Returns:
            Each example's cross-entropy; for ScleraNET, eq. 13.4.
        """
        from sclera_keras.training.losses import identity_and_gaze_loss, pixel_cross_entropy

        if isinstance(outputs, dict):
            return identity_and_gaze_loss(outputs, targets, self.gaze_weight)
        return pixel_cross_entropy(outputs, targets)


def _layers_within(model: "keras.Model") -> Iterator["keras.Layer"]:
    for layer in model.layers:
        yield from _layers_within(layer) if hasattr(layer, "layers") else [layer]


_PAPER_SEGNET = Recipe(
    network=Network("segnet"),
    start="segnet",
    optimizer="sgd",
    learning_rate=0.001,
    batch=4,
    augmentation="sclera",
    steps=26_000,
    folds=40,
    weight_decay=0.0005,
    validate_every=500,
    as_published=True,
)
_PAPER_SCLERANET = Recipe(
    network=Network("scleranet", {"identities": None}),
    start="segnet",
    optimizer="adam",
    learning_rate=0.001,
    batch=16,
    augmentation="maps",
    epochs=70,
    input_size=(400, 400),
    validation_share=0.3,
)
_CPU_SEGNET = Recipe(
    network=Network("segnet", {"width": 0.25}),
    start="segnet",
    optimizer="adam",
    learning_rate=0.003,
    batch=4,
    augmentation="sclera",
    steps=3000,
    cosine_decay=True,
)
_FINETUNE = Recipe(
    network=None,
    start=DEFAULT_PRESET,
    optimizer="adam",
    learning_rate=0.0001,
    batch=4,
    augmentation="cameras",
    steps=500,
    cosine_decay=True,
    validate_every=50,
)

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
    """Look up a recipe of `RECIPES`.

    Args:
        stage: `sclera`, `vessels` or `scleranet`.
        name: `finetune`, `cpu` or `paper`. The default is `finetune`, or `cpu` where there is a `method`.
        method: Another network of Table 13.4 to train in SegNet's place.
        encoder: A file of ImageNet weights for RefineNet: see `models.refinenet`.

    Returns:
        The recipe, with that network.

    Raises:
        InputError: A name is unknown, the choices do not go together, or the encoder's file cannot be used.
    """
    check_stage(stage)
    name = name or ("cpu" if method else DEFAULT_RECIPE)
    if name not in RECIPES[stage]:
        raise InputError(f"no recipe {name!r} for {stage}: expected one of {', '.join(RECIPES[stage])}")
    recipe = RECIPES[stage][name]

    methods = {"sclera": [*SCLERA_NETWORKS], "vessels": ["segnet"], "scleranet": ["scleranet"]}[stage]
    if method is not None and method not in methods:
        raise InputError(
            f"no method {method!r} for {stage}: expected {', '.join([*methods, *CLASSICAL[stage]])} or a .keras file"
        )
    if encoder and not (method or "").startswith("refinenet"):
        raise InputError("an ImageNet encoder is for the methods refinenet50 and refinenet101")
    if method is not None and recipe.network is None:
        raise InputError("finetune goes on from a preset's own network: for a new one, use the recipe cpu or paper")
    if stage != "sclera" or method is None or method == "segnet":
        return recipe

    network = SCLERA_NETWORKS[method]
    if encoder:
        network = network.with_weights_of(network.build(encoder=encoder))
        return replace(recipe, network=network, learning_rate=min(recipe.learning_rate, _MAX_RATE_FROM_IMAGENET[name]))
    if name == "cpu":
        network = replace(network, arguments={**network.arguments, "width": _CPU_WIDTH})
    return replace(recipe, network=network)
