"""The recipes of `fit.train`, each of one phase: the paper's exact settings, and ones sized for a CPU."""

import math
import os
from dataclasses import dataclass, replace
from typing import Literal

import keras

from sclera_keras.errors import InputError
from sclera_keras.pipeline.methods import CLASSICAL, SCLERA_NETWORKS
from sclera_keras.pipeline.presets import DEFAULT_PRESET, Network, check_stage
from sclera_keras.training.material import Material
from sclera_keras.training.objectives import LabelObjective
from sclera_keras.training.optimizers import PlainOptimizer
from sclera_keras.training.phases import Phase
from sclera_keras.training.pools import Pool

_CPU_WIDTH = 0.125  # of UNet and RefineNet under the recipe `cpu`
_MAX_RATE_FROM_IMAGENET = {"paper": 0.001, "cpu": 0.0001}  # by recipe, so that the first steps spare the encoder


@dataclass(frozen=True)
class Recipe:
    """How one stage is trained on a user's photographs: a network, and the settings of its one phase.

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
        validation_share: Of the subjects or, for ScleraNET, of each eye's photographs, where no split gives that part.
        validate_every: The steps between validations. Each saves a checkpoint.
        patience: How many validations without a gain stop the run.
        as_published: Also validate and calibrate as the paper does. Validation uses photographs of the training
            subjects or, for vessels, patches of the training photographs. The sclera's Δ is the one with the best F1
            on those. The vessel network learns inside the predicted sclera, and gets the paper's run-time crop.
        patches: With `as_published`, the most vessel patches to draw for training and validation together. None takes
            every patch that holds some sclera.
        clips_labels: Whether traced vessels that lie outside the sclera's mask count as background.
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
    as_published: bool = False
    patches: int | None = None
    clips_labels: bool = True

    @property
    def objective(self) -> LabelObjective:
        return LabelObjective(0, self.gaze_weight, self.weight_decay, freezes_batch_norm=self.network is None)

    def optimizer_for(self, steps: int) -> keras.optimizers.Optimizer:
        return self._optimizer.build(steps)

    def total_steps(self, examples: int) -> int:
        """`steps`, or else enough for `epochs` over this many examples."""
        return self.steps or (self.epochs or 1) * math.ceil(examples / self.batch)

    def phase(self, training: Material, validation: Material, steps: int, identities: int) -> Phase:
        """Its phase, on this material. `identities` is how many eyes ScleraNET learns, and 0 for another stage."""
        return Phase(
            replace(self.objective, identities=identities),
            (Pool(training),),
            (Pool(validation),),
            steps,
            self.batch,
            self._optimizer,
            self.validate_every,
            patience=self.patience,
            validates_first=self.network is None,
            in_epochs=True,
            folds=self.folds,
        )

    @property
    def _optimizer(self) -> PlainOptimizer:
        return PlainOptimizer(self.optimizer, self.learning_rate, self.cosine_decay)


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
        "paper": replace(_PAPER_SEGNET, augmentation="vessels", validation_share=0.2, patches=788, clips_labels=False),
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
    """Look up a recipe of `RECIPES`: by default `finetune`, or `cpu` where there is a `method`.

    `method` is another network of Table 13.4, to train in SegNet's place. `encoder` is a file of ImageNet weights for
    RefineNet.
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
