import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras.io.parallel import ordered_map, product_on_one_core


@given(st.lists(st.floats(0, 1.5), max_size=20))
def test_a_batch_keeps_its_order_and_holds_no_more_than_fits_or_else_one(shares):
    held, lock = set(), threading.Lock()

    def work(index):
        with lock:
            held.add(index)
            assert len(held) == 1 or sum(shares[each] for each in held) <= 1 + 1e-9
        return index

    results = []
    for index in ordered_map(work, range(len(shares)), threads=4, share_of=shares.__getitem__):
        with lock:
            held.remove(index)
        results.append(index)
    assert results == list(range(len(shares)))


def test_small_items_are_worked_on_at_once():
    meeting = threading.Barrier(3, timeout=30)
    assert sorted(ordered_map(lambda _: meeting.wait(), range(3), threads=3, share_of=lambda _: 0.3)) == [0, 1, 2]


@pytest.mark.parametrize("shape", [(700, 87, 480), (3, 500, 900), (1, 1, 1), (0, 5, 4)])
def test_a_product_in_pieces_is_the_product(shape):
    rows, inner, columns = shape
    left, right = np.random.default_rng(0).random((rows, inner)), np.random.default_rng(1).random((inner, columns))
    np.testing.assert_allclose(product_on_one_core(left, right, np.empty((rows, columns))), left @ right)
