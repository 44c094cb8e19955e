from itertools import pairwise
from random import Random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras.recogniser.liveness.paths import draw_targets, strays

paths = st.integers(0, 10**6).map(lambda seed: draw_targets(Random(seed)))
steps = st.floats(0.06, 0.5)


def gazes_along(path, across=0.1, up=0.1):
    """The iris goes to the picture's left for the person's right, and the picture's y runs down."""
    return np.array([complex(0.3 - across * x, 0.2 - up * y) for x, y in path])


def test_paths_seldom_repeat_and_the_dot_always_moves():
    drawn = [draw_targets() for _ in range(200)]
    assert len(set(drawn)) > 190
    assert all(first != second for path in drawn for first, second in pairwise(path))


@given(paths, steps, steps, st.integers(0, 99))
def test_any_reach_and_middle_fit_with_some_noise(path, across, up, seed):
    noise = np.random.default_rng(seed).uniform(-0.008, 0.008, (len(path), 2)) @ [1, 1j]
    assert strays(path, gazes_along(path, across, up) + noise) == ()


@given(paths)
def test_a_still_mirrored_or_barely_moving_iris_does_not_fit(path):
    for across, up in ((0, 0), (-0.1, 0.1), (0.1, -0.1), (0.1, 0), (0.03, 0.03)):
        assert strays(path, gazes_along(path, across, up)) is None


@given(paths, st.sets(st.integers(0, 5), min_size=1, max_size=3))
def test_up_to_two_lost_frames_are_asked_for_again(path, lost):
    gazes = gazes_along(path)
    gazes[list(lost)] = np.nan
    assert strays(path, gazes) == (tuple(sorted(lost)) if len(lost) < 3 else None)


def test_an_answer_to_one_path_fits_fewer_than_one_in_a_thousand_others():
    random = Random(0)
    assert sum(strays(draw_targets(random), gazes_along(draw_targets(random))) == () for _ in range(2000)) < 2
