"""Weighted pools, and the files that material is kept in."""

import os
import warnings
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

from sclera_keras import InputError
from sclera_keras.io.files import read_arrays
from sclera_keras.training.material import Workspace
from sclera_keras.training.pools import EpochStream, Pool, PoolStream


class Numbered(NamedTuple):
    number: np.ndarray
    draw: np.ndarray


@dataclass(frozen=True)
class Numbers:
    """Material whose examples say which they are."""

    first: int
    count: int = 100
    shape: tuple = ()

    def prepare(self, count, workspace):
        return self

    def __len__(self):
        return self.count

    def read(self, index, rng):
        return Numbered(np.full(self.shape, self.first + index), np.float32(rng.random()))


def drawn(stream, steps, shards=1, shard=0, batch=40):
    """(batches, examples, 2): each example's number, and what it drew."""
    batches = stream.batches(steps, shards, shard, batch).as_numpy_iterator()
    return np.array([np.stack(batch.examples, -1) for batch in batches])


def test_pools_are_drawn_by_their_weights_as_those_move_and_no_batch_repeats_an_example(tmp_path):
    pools = [Pool(Numbers(0), weight=3), Pool(Numbers(100), weight=1, final_weight=9), Pool(Numbers(200), weight=0)]
    numbers = drawn(PoolStream(pools, Workspace(tmp_path), 40, 201, seed=0), range(201))[..., 0]
    second_weights = np.linspace(1, 9, 201)
    shares = second_weights / (second_weights + 3)
    for part in (slice(0, 20), slice(90, 110), slice(181, 201)):
        assert (numbers[part] >= 100).mean() == pytest.approx(shares[part].mean(), abs=0.05)
    assert set(numbers.ravel()) == set(range(200))
    assert all(len(set(batch)) == 40 for batch in numbers)


def test_a_batch_depends_on_the_seed_and_step_alone_however_it_is_shared(tmp_path):
    stream_of = partial(PoolStream, [Pool(Numbers(0)), Pool(Numbers(100, count=3))], Workspace(tmp_path), 40, 6)
    whole = drawn(stream_of(0), range(6))
    assert len(np.unique(whole[..., 1])) == 6 * 40
    assert np.array_equal(drawn(stream_of(0), range(4, 6)), whole[4:])
    assert not np.array_equal(drawn(stream_of(1), range(6)), whole)

    # Two workers, of two replicas each.
    workers = [drawn(stream_of(0), range(4, 6), 2, shard, 10).reshape(2, 20, 2) for shard in range(2)]
    assert np.array_equal(np.concatenate(workers, 1), whole[4:])
    seeds = [batch.seed for shard in range(2) for batch in stream_of(0).batches(range(6), 2, shard, 10)]
    assert len(np.unique(seeds, axis=0)) == 6 * 4


def test_an_epoch_takes_each_example_once_and_its_folds_come_round_again(tmp_path):
    stream = EpochStream([Pool(Numbers(0, count=7)), Pool(Numbers(7, count=3))], Workspace(tmp_path), 4, 0, folds=2)
    epochs = drawn(stream, range(10), batch=4).reshape(4, 10, 2)
    assert len({tuple(epoch[:, 0]) for epoch in epochs}) == 4
    first, second, third, _ = (sorted(epoch.tolist()) for epoch in epochs)
    assert [number for number, _ in first] == list(range(10))
    assert first == third
    assert first != second
    assert np.array_equal(drawn(stream, range(5, 10), batch=4).reshape(2, 10, 2), epochs[2:])


@pytest.mark.parametrize(("count", "shards", "batch"), [(10, 1, 4), (9, 2, 2), (1, 2, 2), (7, 2, 1)])
def test_workers_validate_on_every_example_once_between_them(tmp_path, count, shards, batch):
    stream = EpochStream([Pool(Numbers(0, count))], Workspace(tmp_path), 4, 0)
    batches = [each for shard in range(shards) for each in stream.all_batches(shards, shard, batch)]
    assert sorted(np.concatenate([each.examples.number for each in batches])) == list(range(count))


@pytest.mark.parametrize(
    ("second", "message"), [(Numbers(0, count=0), "has no examples"), (Numbers(0, shape=(2,)), "shapes differ")]
)
def test_a_pool_that_cannot_fill_a_batch_is_named(tmp_path, second, message):
    with pytest.raises(InputError, match=message):
        PoolStream([Pool(Numbers(0)), Pool(second)], Workspace(tmp_path), 4, 1, 0)


@pytest.mark.parametrize("change", [{"count": 0}, {"weight": -1}, {"final_weight": float("nan")}])
def test_a_pool_refuses_impossible_numbers(change):
    with pytest.raises(InputError, match="a pool's"):
        Pool(Numbers(0), **change)


def test_material_is_made_once_and_again_when_its_code_changes(tmp_path):
    made = []

    def make(gain, number):
        made.append(number)
        return {"value": np.array(gain * number)}

    def values(numbers, gain):
        made.clear()
        files = Workspace(tmp_path).files("values", numbers, partial(make, gain))
        return [int(read_arrays(file)["value"]) for file in files]

    assert values(range(1, 4), gain=10) == [10, 20, 30]
    assert values(range(1, 5), gain=10) == [10, 20, 30, 40]
    assert made == [1, 4]
    assert values(range(1, 4), gain=7) == [7, 14, 21]


def test_much_material_is_made_in_other_processes_and_kept_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr("sclera_keras.training.material.cores", lambda: 2)
    files = Workspace(tmp_path).files("made", range(12), lambda number: {"made": np.array([number, os.getpid()])})
    numbers, processes = np.array([read_arrays(file)["made"] for file in files]).T
    assert numbers.tolist() == list(range(12))
    assert os.getpid() not in processes


def test_an_interruption_stops_the_making_of_material_at_once(tmp_path):
    makers = []

    def interrupt(items, total, doing):
        makers.append(items)
        next(items)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), warnings.catch_warnings(action="ignore"):  # joblib's, of cancelled tasks
        Workspace(tmp_path, progress=interrupt).files("made", range(4), lambda number: {"made": np.array(number)})
    assert list(makers[0]) == []
