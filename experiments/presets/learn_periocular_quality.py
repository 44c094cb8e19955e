"""Learns the shipped periocular quality network from London's training subjects and rendered eyes."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
from keras import layers, ops

from experiments.presets.periocular_examples import NO_CAUSE, examples
from sclera_keras.io.files import write_arrays
from sclera_keras.protection.bsif import SIDE
from sclera_keras.protection.quality_network import CAUSES, LAYERS, OUTPUTS, input_planes

_BATCH = 64
_PEAK_RATE = 4e-3
# Of the two measures, near their limits. The loss attends to values within a few doublings of these.
_PIVOTS = np.array([0.07, 0.07], np.float32)
_STEEPNESS = 2.0
_LOST = 0.8  # a shared texture beyond which the eye may no longer be visible


def build() -> keras.Model:
    """Make the network that `protection.quality_network` runs, with batch normalisation."""
    planes = keras.Input((SIDE, SIDE, 2))
    maps = planes
    for index, (side, stride, channels) in enumerate(LAYERS):
        if index:
            maps = layers.ZeroPadding2D(1)(maps)
        maps = layers.Conv2D(channels, side, stride, use_bias=False, name=f"convolution{index}")(maps)
        maps = layers.BatchNormalization(momentum=0.95, name=f"normalisation{index}")(maps)
        maps = layers.ReLU()(maps)
    pooled = layers.Concatenate()([layers.GlobalAveragePooling2D()(maps), layers.GlobalMaxPooling2D()(maps)])
    return keras.Model(planes, layers.Dense(len(OUTPUTS), kernel_initializer="zeros", name="head")(pooled))


def folded(model: keras.Model) -> dict[str, np.ndarray]:
    """Give the weights as they are shipped: float16, with the normalisations and the pivots folded in."""
    arrays = {}
    for index in range(len(LAYERS)):
        (kernel,) = model.get_layer(f"convolution{index}").get_weights()
        normalisation = model.get_layer(f"normalisation{index}")
        gamma, beta, mean, variance = normalisation.get_weights()
        gain = gamma / np.sqrt(variance + normalisation.epsilon)
        arrays[f"kernel{index}"] = kernel * gain
        arrays[f"bias{index}"] = beta - mean * gain
    kernel, bias = model.get_layer("head").get_weights()
    kernel[:, 1:3] /= _STEEPNESS
    bias[1:3] = bias[1:3] / _STEEPNESS + np.log(_PIVOTS)
    return {name: array.astype(np.float16) for name, array in {**arrays, "kernel": kernel, "bias": bias}.items()}


def targets_of(labels: np.ndarray) -> np.ndarray:
    """Turn `Example`s, less their pictures, into a probability for each output and then a weight for each."""
    is_eye, shared_texture, _, cause = labels.T
    odds = (np.maximum(labels[:, 1:3], 0) / _PIVOTS) ** _STEEPNESS
    excesses = odds / (1 + odds)
    eye_weight = np.where(shared_texture > _LOST, 0.2, 1.5)
    cause_weight = 0.3 * excesses.max(1) * (cause != NO_CAUSE)
    probabilities = np.c_[is_eye, excesses, cause[:, None] == np.arange(len(CAUSES))]
    weights = np.c_[eye_weight, 1.5 * is_eye, is_eye, np.tile(cause_weight[:, None], len(CAUSES))]
    return np.c_[probabilities, weights].astype(np.float32)


def _loss(targets: keras.KerasTensor, logits: keras.KerasTensor) -> keras.KerasTensor:
    probabilities, weights = ops.split(targets, 2, axis=1)
    return ops.sum(weights * ops.binary_crossentropy(probabilities, logits, from_logits=True), axis=1)


def _batches(greys: np.ndarray, targets: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Endless, with each picture mirrored and rotated by quarters."""
    rng = np.random.default_rng(seed)
    while True:
        order = rng.permutation(len(greys))
        for rows in order[: len(order) // _BATCH * _BATCH].reshape(-1, _BATCH):
            planes = np.empty((_BATCH, SIDE, SIDE, 2), np.float32)
            for plane, row, (sideways, flipped, mirrored) in zip(
                planes, rows, rng.random((_BATCH, 3)) < (0.3, 0.3, 0.5), strict=True
            ):
                grey = greys[row].T if sideways else greys[row]
                plane[:] = input_planes(grey[:: -1 if flipped else 1, :: -1 if mirrored else 1].copy())
            yield planes, targets[rows]


def fit(model: keras.Model, greys: np.ndarray, labels: np.ndarray, steps: int, seed: int) -> None:
    """Train the network in place, on uint8 (examples, SIDE, SIDE) and the rest of each `Example`."""
    warm_up = steps // 30
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps - warm_up, warmup_target=_PEAK_RATE, warmup_steps=warm_up)
    model.compile(keras.optimizers.AdamW(rate, weight_decay=0.05), _loss)
    batches = _batches(greys, targets_of(labels), seed)
    model.fit(batches, epochs=10, steps_per_epoch=steps // 10, shuffle=False, verbose=2)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("weights/bsif/quality.npz"))
    parser.add_argument("--pairs", type=int, default=6000, help="of eyes; each gives ten examples")
    parser.add_argument("--steps", type=int, default=9000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)

    drawn = list(examples(options.pairs, options.seed))
    greys = np.stack([example.grey for example in drawn])
    labels = np.array([example[1:] for example in drawn], np.float32)
    keras.utils.set_random_seed(options.seed)
    model = build()
    fit(model, greys, labels, options.steps, options.seed)
    write_arrays(options.out, folded(model))


if __name__ == "__main__":
    main()
