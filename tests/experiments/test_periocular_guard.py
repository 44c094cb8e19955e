"""The training of the periocular quality network, and its benchmark."""

import json

import numpy as np
import pytest
from skimage import data

from experiments.benchmarks import periocular_cases, periocular_strangers
from experiments.presets import learn_periocular_quality as learning
from experiments.presets.periocular_examples import examples
from sclera_keras.protection import quality_network


def test_the_numpy_network_gives_what_keras_does(monkeypatch):
    rng = np.random.default_rng(0)
    model = learning.build()
    for weight in model.weights:
        is_positive = weight.name in ("gamma", "moving_variance")
        weight.assign(rng.uniform(0.5, 1.5, weight.shape) if is_positive else rng.normal(0, 0.07, weight.shape))
    monkeypatch.setattr(quality_network, "_shipped_weights", lambda: learning.folded(model))
    grey = data.camera()[100:228, 200:328]
    expected = np.array(model(quality_network.input_planes(grey)[None]))[0]
    expected[1:3] = expected[1:3] / 2 + np.log(0.07)
    assert list(quality_network.predict(grey).values()) == pytest.approx(expected, abs=0.01)


def test_examples_are_labelled_by_what_their_fault_does(real_data):
    drawn = list(examples(pairs=8, seed=0))
    assert len(drawn) == 80 and sum(not example.is_eye for example in drawn) == 16
    shared = [example.shared_texture for example in drawn if example.cause >= 0]
    assert len(shared) == 48 and min(shared) < 0.03 and max(shared) > 0.5


def test_shake_dim_noise_a_frame_and_no_eye_accept_no_real_stranger(real_data, monkeypatch):
    wanted = {"unchanged": 0, "shake of {} px": 21, "dimmed to {}, with noise": 0.15, "white frame of {} px": 25}
    cases = [case._replace(levels=(wanted[case.name],)) for case in periocular_cases.cases() if case.name in wanted]
    monkeypatch.setattr(periocular_cases, "cases", lambda: cases)
    monkeypatch.setattr(periocular_strangers, "_RENDERED_EYES", 1)
    figures = json.loads(json.dumps(periocular_strangers.measure("validation")))

    unchanged, *others = figures["cases"]
    assert unchanged["owners"] == unchanged["owners_unchecked"]
    assert min(unchanged["owners"][scheme] for scheme in ("chi2", "keyed")) >= 14
    assert unchanged["owners"]["ksh"] >= 5  # it knows only the people that its key was fitted to
    assert len(others) == 6
    for row in others:
        assert row["strangers_unchecked"]["ksh"] > row["pairs"] / 10  # so it is the check that keeps them out
        assert row["strangers"] == {"chi2": 0, "ksh": 0, "keyed": 0}
    assert "| white frame of 25 px | 0 of 18 | 288 | 0 / 0 / 0 |" in periocular_strangers.markdown(figures)
