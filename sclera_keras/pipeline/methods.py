"""Putting another method in one stage of a preset: a classical one, a trained network, or a user's Keras model."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Union

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.pipeline.classical import SCLERA_METHODS, VESSEL_METHODS
from sclera_keras.pipeline.graph.own_models import GIVEN_SCALING, INPUT_CHANNELS, OwnModel
from sclera_keras.pipeline.keras_methods import SCALINGS, KerasMethod, first_line, input_shapes, noise_of
from sclera_keras.pipeline.presets import Preset, is_preset, shipped_presets
from sclera_keras.pipeline.settings import SIZE_SETTING, Settings
from sclera_keras.pipeline.shipped_networks import preset_holding, shipped_networks
from sclera_keras.pipeline.stored_network import Network

if TYPE_CHECKING:
    import keras

Method = Union[str, os.PathLike[str], KerasMethod, "keras.Model"]
CLASSICAL = {"sclera": tuple(SCLERA_METHODS), "vessels": tuple(VESSEL_METHODS), "scleranet": ()}
_FREE_SIZE = {"sclera": (384, 480), "vessels": (384, 480), "scleranet": (400, 400)}  # most networks can halve these
_MIN_LIKENESS = 0.25  # the cosine of two networks' kernels: near 1 after fine-tuning, and near 0 from another start
# The networks of Table 13.4, untrained and at full width.
SCLERA_NETWORKS = {
    "segnet": Network("segnet"),
    "unet": Network("unet"),
    "refinenet50": Network("refinenet", {"depth": 50}),
    "refinenet101": Network("refinenet", {"depth": 101}),
}


def with_method(preset: Preset, stage: str, method: Method) -> Preset:
    """Return a preset with one stage replaced, and with the settings that go with the new stage.

    `method` is the name of a classical method or a shipped network, a preset's name or folder, or whatever
    `keras_method_of` accepts.
    """
    if own := keras_method_of(method):
        return _with_model(preset, stage, own)
    assert isinstance(method, str | os.PathLike)
    if method in CLASSICAL[stage]:
        return with_classical(preset, stage, str(method))
    if is_preset(method) or method in shipped_networks(stage):
        other = preset_holding(stage, method)
        return _with_stage_of(preset, stage, other.networks[stage], other)
    if stage == "sclera" and method == "refinenet101":
        raise InputError(f"no weights ship for {method}: run `train sclera --method {method}`, and name its folder")
    names = ", ".join([*CLASSICAL[stage], *shipped_presets(), *shipped_networks(stage)])
    raise InputError(f"{method}: not a method for {stage}: expected {names}, a preset's folder or a .keras file")


def keras_method_of(method: Method) -> KerasMethod | None:
    """Accept a Keras model, its `.keras` file with any options, or a `KerasMethod`. Anything else gives None."""
    if isinstance(method, str | os.PathLike):
        return KerasMethod.parse(os.fspath(method))
    return method if isinstance(method, KerasMethod) else KerasMethod(method)


def with_classical(preset: Preset, stage: str, name: str, threshold: float | None = None, **settings: Any) -> Preset:
    """Return a preset with a classical method as one stage. `threshold` and `settings` override a vessel method's."""
    if stage == "sclera":
        return preset.with_stage(stage, Network(name), Settings())
    method = VESSEL_METHODS[name]
    cut = Settings(agt_window=0, agt_offset=method.threshold if threshold is None else threshold)
    return preset.with_stage(stage, Network(name, {**method.settings, **settings}), cut)


def _with_stage_of(preset: Preset, stage: str, network: Network, owner: Preset) -> Preset:
    """The sclera network decides what is an eye, so one that needs a judge in its `owner` needs it here too."""
    is_judged = preset.is_judged or (stage == "sclera" and owner.is_judged)
    return replace(preset.with_stage(stage, network, owner.settings), is_judged=is_judged)


def _with_model(preset: Preset, stage: str, method: KerasMethod) -> Preset:
    """Return a preset with a Keras model as one stage. One of our own networks keeps its settings."""
    model = method.opened()
    shape = method.input_shape(model, _FREE_SIZE[stage], INPUT_CHANNELS[stage])
    if not (method.input_size or method.scaling) and (known := _as_known_network(preset, stage, model)):
        return known
    try:
        network = OwnModel.of(stage, model, shape, method.scaling)
        if stage != "scleranet":
            _check_probabilities(network.model)
        settings: dict[str, Any] = {SIZE_SETTING[stage]: shape[:2]}
        return preset.with_stage(stage, network, Settings(**settings))
    except ValueError as error:
        raise InputError(f"{method.name}: {first_line(error)}") from None


def _as_known_network(preset: Preset, stage: str, model: "keras.Model") -> Preset | None:
    """A `.keras` file cannot hold settings, so our own networks are recognised by their shapes and outputs."""
    import keras

    from sclera_keras.models import storage

    arrays = {name: array for name, array in storage.get_arrays(model).items() if not name.startswith("identity.")}

    def has_shapes(owner: Preset) -> bool:
        stored = owner.networks[stage].arrays
        return bool(arrays) and all(name in stored and stored[name].shape == arrays[name].shape for name in arrays)

    def has_weights(owner: Preset) -> bool:
        return all(np.array_equal(owner.networks[stage].arrays[name], arrays[name]) for name in arrays)

    owners = list(filter(has_shapes, (preset, *map(Preset.load, shipped_presets()))))
    # Anyone's `models.unet(width=1 / 8)` has the shipped one's shapes, and may have been trained at any size.
    alone = filter(has_shapes, (preset_holding(stage, name) for name in shipped_networks(stage)))
    owners += [owner for owner in alone if _likeness(arrays, owner.networks[stage].arrays) > _MIN_LIKENESS]
    for owner in sorted(owners, key=has_weights, reverse=True):
        network = owner.networks[stage] if has_weights(owner) else replace(owner.networks[stage], arrays=arrays)
        ours = network.build()
        if input_shapes(ours) != input_shapes(model):
            continue
        theirs = model
        if stage == "scleranet":
            ours, theirs = (keras.Model(each.inputs[0], each.get_layer("descriptor").output) for each in (ours, model))
        shape = ours.input_shape[1:] if stage == "scleranet" else (96, 96, 3)
        noise = noise_of(shape) / SCALINGS[GIVEN_SCALING[stage]][1]
        expected, found = (keras.tree.flatten(each(noise, training=False)) for each in (ours, theirs))
        if [each.shape for each in found] == [expected[0].shape] and np.allclose(found[0], expected[0], atol=0.02):
            return preset if network is preset.networks[stage] else _with_stage_of(preset, stage, network, owner)
    return None


def _likeness(first: Mapping[str, np.ndarray], second: Mapping[str, np.ndarray]) -> float:
    """The cosine between all the kernels of two networks of the same shapes."""
    kernels = [name for name, array in first.items() if array.ndim > 1]
    ours, theirs = (np.concatenate([each[name] for name in kernels], None, dtype=float) for each in (first, second))
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs)))


def _check_probabilities(adapted: "keras.Model") -> None:
    trial = np.asarray(adapted(noise_of(adapted.input_shape[1:]), training=False))[..., 1]
    if not ((trial >= 0) & (trial <= 1.001)).all():
        raise ValueError("expected probabilities from 0 to 1: end the model in a sigmoid or a softmax")
