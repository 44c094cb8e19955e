"""The recipes, as data: the paper's exact settings, and ones sized for a CPU."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sclera_keras.errors import InputError
from sclera_keras.presets import DEFAULT_PRESET, Network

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

    def compile(self, model: "keras.Model", steps: int) -> None:
        """Give `model` the loss and optimizer of a run of `steps`. Labels are class numbers."""
        import keras

        for layer in model.layers:
            if self.weight_decay and hasattr(layer, "kernel"):
                layer.kernel.regularizer = keras.regularizers.L2(self.weight_decay / 2)
            # A few pictures a batch would spoil statistics that were learned from very many.
            if self.network is None and isinstance(layer, keras.layers.BatchNormalization):
                layer.trainable = False
        rate = (
            keras.optimizers.schedules.CosineDecay(self.learning_rate, steps)
            if self.cosine_decay
            else self.learning_rate
        )
        optimizer = keras.optimizers.SGD(rate, momentum=0.9) if self.optimizer == "sgd" else keras.optimizers.Adam(rate)
        loss = "sparse_categorical_crossentropy"
        if isinstance(model.output, dict):  # eq. 13.4
            weights = {"identity": 1.0, "gaze": self.gaze_weight}
            model.compile(optimizer, dict.fromkeys(weights, loss), loss_weights=weights)
        else:
            model.compile(optimizer, loss)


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
        "unet": replace(_PAPER_SEGNET, network=Network("unet"), input_size=(360, 480)),
        "unet-cpu": replace(
            _CPU_SEGNET, network=Network("unet", {"width": 0.125}), input_size=(192, 256), augmentation="cameras"
        ),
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


def recipe_named(stage: str, name: str) -> Recipe:
    """A recipe of `RECIPES`."""
    if stage not in RECIPES:
        raise InputError(f"unknown stage {stage!r}: expected one of {', '.join(RECIPES)}")
    if name not in RECIPES[stage]:
        raise InputError(f"no recipe {name!r} for {stage}: expected one of {', '.join(RECIPES[stage])}")
    return RECIPES[stage][name]
