import os
import subprocess
import sys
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


def test_one_item_needs_no_thread():
    assert list(ordered_map(lambda _: threading.current_thread(), [0])) == [threading.current_thread()]


def test_closing_a_batch_part_way_waits_for_no_thread_and_starts_no_more_work():
    """The garbage collector closes one that its reader dropped, at a moment when any wait may be for ever."""
    begun, release, released = threading.Event(), threading.Event(), []

    def work(item):
        if item:
            begun.set()
            released.append(release.wait(20))

    before = set(threading.enumerate())
    batch = ordered_map(work, range(9), threads=1)
    next(batch)
    begun.wait(20)
    batch.close()
    release.set()
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()
    assert released == [True]


def test_an_error_in_the_work_is_raised_once_no_thread_is_left():
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda item: 1 / item, range(9), threads=3))
    assert set(threading.enumerate()) <= before


UNDER_A_QUOTA = """
import os, cv2, threadpoolctl
threadpoolctl.threadpool_limits(8)
os.sched_getaffinity = lambda pid: range(64)
cv2.getNumberOfCPUs = lambda: 1
import sclera_keras.io.parallel, faiss, scipy.linalg
print(sorted({library["num_threads"] for library in threadpoolctl.threadpool_info()}))
"""


def test_under_a_quota_blas_and_openmp_keep_to_it_whenever_they_are_loaded():
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    assert subprocess.check_output([sys.executable, "-c", UNDER_A_QUOTA], env=environment) == b"[1]\n"
