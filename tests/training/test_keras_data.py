"""`dataset`: whole photographs with their identities, and a user's own augmentation."""

from itertools import chain

import cv2
import keras
import numpy as np
import pytest

from sclera_keras import InputError, benchmark, dataset, models
from sclera_keras.datasets import read_dataset
from sclera_keras.datasets.synthetic.spectra import write_periocular_eye
from sclera_keras.io import images

SIZE = (12, 16)


@pytest.fixture(scope="module")
def eyes(tmp_path_factory):
    """Eight subjects in Cross-Eyed's layout, whose photographs are dark on the left. The green level names the eye."""
    folder = tmp_path_factory.mktemp("eyes")
    for subject, side, spectrum, number in np.ndindex(8, 2, 2, 2):
        picture = np.full((48, 64, 3), 100 + 2 * subject + side, np.uint8)
        picture[:, :24] = 0
        path = folder / "LR"[side] / f"{subject:03}" / ("VW", "NIR")[spectrum] / f"{number}.png"
        images.write_png(path, picture[..., 1] if spectrum else picture)
    return folder


def arrays_of(batches):
    return [np.stack(each) for each in zip(*batches.unbatch().as_numpy_iterator(), strict=True)]


@pytest.mark.parametrize(("task", "tested"), [("recognition", 4), ("periocular", 6)])
def test_each_photograph_comes_once_with_the_number_of_its_eye(eyes, task, tested):
    found = {}
    for part in ("training", "validation", "test"):
        batches = dataset(eyes, task, part, size=SIZE, augment=False)
        inputs, numbers = arrays_of(batches)
        assert (inputs.shape[1:], inputs.dtype) == ((*SIZE, 3), np.float32)
        found[part] = [batches.identities[number] for number in numbers]
        levels = inputs[:, 0, -1, 1].astype(int) - 100
        assert found[part] == [f"{level // 2:03}{'LR'[level % 2]}" for level in levels]
    assert sorted(chain(*found.values())) == sorted(record.identity for record in read_dataset(eyes))
    assert set(found["validation"]) == set(found["training"])
    assert len({eye[:3] for eye in found["test"]} - {eye[:3] for eye in found["training"]}) == tested


def test_by_default_training_photographs_change_in_each_epoch_and_are_never_mirrored(eyes):
    batches = dataset(eyes, "periocular", size=SIZE)
    first, second = arrays_of(batches)[0], arrays_of(batches)[0]
    assert len(np.unique(np.concatenate([first, second]), axis=0)) == 2 * len(first)
    assert (first[:, :, 0].max((1, 2)) < first[:, :, -1].min((1, 2))).all()


def test_a_model_learns_from_the_very_pixels_that_the_benchmark_gives_it(tmp_path):
    for index in range(8):
        write_periocular_eye(tmp_path / "eyes", index, seed=83, count=3, size=(120, 110))
    training = dataset(tmp_path / "eyes", "periocular", size=SIZE)
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Rescaling(1 / 64, -2), keras.layers.Flatten(), keras.layers.Dense(8, name="descriptor")]
    head = keras.layers.Dense(len(training.identities), "softmax")
    model = keras.Sequential([keras.Input((*SIZE, 3)), *layers, head])
    model.compile("adam", "sparse_categorical_crossentropy")
    losses = model.fit(training, epochs=40, shuffle=False, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2

    embedder = models.descriptor_model(model)
    report = benchmark("periocular", tmp_path / "eyes", {"mine": model}, tmp_path / "report", enroll=2)
    vectors = np.asarray(embedder(arrays_of(dataset(tmp_path / "eyes", "periocular", "test", size=SIZE))[0]))
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    table = report.findings.rows[0].scores
    scores = np.array([row[table.columns.index("score")] for row in table.rows()], float)
    assert len(scores) == 6 * 12
    assert np.abs(scores[:, None] - (vectors @ vectors.T).ravel()).min(1).max() < 1e-6


def test_a_users_function_moves_a_mask_with_its_photograph_and_follows_the_seed(sbvpi):
    def flipped_and_shaded(image, mask, rng):
        assert (image.dtype, mask.dtype) == (np.uint8, np.uint8)
        return cv2.flip(image, 0)[:8] * rng.uniform(0.5, 1), cv2.flip(mask, 0)[:8]

    def epochs(augment, seed=0):
        batches = dataset(sbvpi, "sclera", "validation", size=SIZE, augment=augment, seed=seed)
        return [arrays_of(batches) for _ in range(2)]

    (plain, masks), _ = epochs(False)
    (first, moved), (second, _) = epochs(flipped_and_shaded)
    gains = first.sum((1, 2, 3), keepdims=True) / plain[:, :3:-1].sum((1, 2, 3), keepdims=True)
    np.testing.assert_allclose(first, plain[:, :3:-1] * gains, rtol=1e-4)
    np.testing.assert_array_equal(moved, masks[:, :3:-1], strict=True)
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(epochs(flipped_and_shaded)[0][0], first)
    assert not np.array_equal(epochs(flipped_and_shaded, seed=1)[0][0], first)


def test_a_users_function_may_change_the_labels_of_a_map(sbvpi, tiny_preset):
    def brightest(image, labels, rng):
        return np.full(image.shape[:2], 255, np.uint8), {**labels, "gaze": -1}

    ((maps, labels),) = dataset(sbvpi, "scleranet", "validation", preset=tiny_preset, augment=brightest)
    assert (maps.shape[-1], np.unique(maps).tolist()) == (1, [1])
    assert (labels["identity"].numpy().tolist(), labels["gaze"].numpy().tolist()) == ([0, 1], [-1, -1])


@pytest.mark.parametrize(
    ("stage", "options", "message"),
    [
        ("iris", {}, "expected one of sclera, vessels, scleranet, recognition, periocular"),
        ("periocular", {"preset": "robust"}, "no preset has a network"),
        ("periocular", {"size": (0, 4)}, "rows and columns"),
        ("periocular", {"size": 96}, "rows and columns"),
        ("periocular", {"augment": "flips"}, "True, False or a function"),
        ("periocular", {"augment": keras.layers.RandomFlip()}, "in your model"),
        ("periocular", {"augment": lambda image, eye, rng: image}, r"must return \(image, target\)"),
        ("periocular", {"augment": lambda image, eye, rng: (image[..., 0], eye)}, r"\(rows, columns, 3\)"),
        ("sclera", {"augment": lambda image, mask, rng: (image[1:], mask)}, r"target of the shape \(11, 16\)"),
        ("sclera", {"augment": lambda image, mask, rng: (image, mask + 0.5)}, "whole class numbers"),
    ],
)
def test_a_wrong_argument_is_named_at_once(sbvpi, stage, options, message):
    with pytest.raises(InputError, match=message):
        dataset(sbvpi, stage, "validation", **{"size": SIZE, "augment": True} | options)
