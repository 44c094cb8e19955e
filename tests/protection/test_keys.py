"""Keys, whose hashes are always of the full length."""

import json
import stat
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from sclera_keras.errors import DamagedFile, FingerprintMismatch, InputError, NewerFormat, UnusablePhotograph
from sclera_keras.io.files import read_arrays, write_arrays
from sclera_keras.metrics.thresholds import fit_threshold
from sclera_keras.protection import keys
from sclera_keras.protection.bsif import Bsif, Periocular
from sclera_keras.protection.keyed import KeyedHasher
from sclera_keras.protection.keys import Key
from sclera_keras.protection.ksh import KernelHasher

STORED = Path(__file__).parents[1] / "stored"
KSH_KEY = STORED / "format1" / "ksh.key"
RELEASED_FINGERPRINTS = {"ksh": "73f7062a1fe12254", "keyed": "a63188f23f08af33"}
SECRET = bytes(range(32))


def labelled(eyes, each=2):
    rng = np.random.default_rng(0)
    textures = rng.random((eyes, 96), np.float32)
    return [
        (f"{eye:02}", Periocular(textures[eye] + 0.2 * rng.random(96, np.float32), "filters"))
        for eye in range(eyes)
        for _ in range(each)
    ]


def with_header(folder, **changes):
    """A copy of a released key."""
    arrays = read_arrays(KSH_KEY)
    header = json.loads(str(arrays["header"])) | changes
    write_arrays(folder / "changed.key", arrays | {"header": np.array(json.dumps(header))})
    return folder / "changed.key"


def test_a_key_of_an_earlier_format_opens_when_a_later_one_is_the_newest(monkeypatch):
    monkeypatch.setattr(keys, "FORMAT", 2)
    assert Key.load(KSH_KEY).fingerprint == RELEASED_FINGERPRINTS["ksh"]


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"format": 3}, NewerFormat),
        ({"format": 0}, DamagedFile),
        ({"format": "1"}, DamagedFile),
        ({"scheme": "rot13"}, DamagedFile),
        ({"parameters": {"colour": 1}}, DamagedFile),
        ({"threshold": [0.9]}, DamagedFile),
    ],
    ids=str,
)
def test_a_header_that_this_release_never_wrote_is_refused(tmp_path, changes, error):
    with pytest.raises(error, match=r"changed\.key"):
        Key.load(with_header(tmp_path, **changes))


def test_a_cut_pickled_or_foreign_file_is_damaged_and_a_missing_one_is_not(tmp_path):
    (tmp_path / "cut").write_bytes(KSH_KEY.read_bytes()[:-200])
    np.savez(tmp_path / "pickled.npz", header=np.array([print]))
    np.savez(tmp_path / "weights.npz", kernel=np.ones(3))
    for name in ("cut", "pickled.npz", "weights.npz"):
        with pytest.raises(DamagedFile, match="not a key"):
            Key.load(tmp_path / name)
    with pytest.raises(InputError, match="no such key") as missing:
        Key.load(tmp_path / "none")
    assert not isinstance(missing.value, DamagedFile)


def test_a_key_is_not_fitted_to_unfit_samples():
    *others, (name, last) = labelled(6)
    with pytest.raises(InputError, match="unknown scheme 'rot13'"):
        Key.fit("rot13", labelled(6))
    with pytest.raises(InputError, match="at least 6 eyes: got 5"):
        Key.fit("keyed", labelled(5))
    with pytest.raises(FingerprintMismatch):
        Key.fit("keyed", [*others, (name, replace(last, fingerprint="other filters"))])
    with pytest.raises(UnusablePhotograph):
        Key.fit("keyed", [*others, (name, replace(last, blank=True))])


def test_a_key_protects_no_unfit_sample():
    key = Key.fit("keyed", labelled(6))
    _, sample = labelled(1)[0]
    with pytest.raises(FingerprintMismatch, match="BSIF filters"):
        key.protect(replace(sample, fingerprint="other filters"))
    with pytest.raises(UnusablePhotograph):
        key.protect(replace(sample, blank=True))


def test_the_threshold_is_fitted_to_pairs_of_eyes_that_a_trial_hash_has_not_seen(monkeypatch):
    monkeypatch.setattr("sclera_keras.protection.hasher.new_secret", lambda: SECRET)
    samples = labelled(12)
    features = np.stack([sample.features for _, sample in samples])
    eyes = np.array([int(name) for name, _ in samples])
    impostor = []
    for unseen in ([0, 3, 6, 9], [1, 4, 7, 10], [2, 5, 8, 11]):
        seen = ~np.isin(eyes, unseen)
        bits = np.unpackbits(KeyedHasher().fit(features[seen], eyes[seen]).transform(features), axis=1)
        pairs = combinations(np.flatnonzero(~seen), 2)
        impostor += [np.mean(bits[one] == bits[other]) for one, other in pairs if eyes[one] != eyes[other]]
    expected = fit_threshold(np.array(impostor), 0.0001 / 3).within(top=1)
    assert Key.fit("keyed", samples).threshold == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("scheme", "bits"), [("keyed", 4096), ("ksh", 256)])
def test_a_saved_key_is_private_gives_the_same_templates_and_is_never_overwritten(tmp_path, scheme, bits):
    samples = labelled(6)
    key = Key.fit(scheme, samples)
    path = tmp_path / "site.key"
    key.save(path)
    loaded = Key.load(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]
    assert (loaded.fingerprint, loaded.threshold) == (key.fingerprint, key.threshold)
    for _, sample in samples:
        np.testing.assert_array_equal(loaded.protect(sample), key.protect(sample))
        assert loaded.protect(sample).shape == (bits // 8,)
    with pytest.raises(InputError, match="never overwritten"):
        key.save(path)
    if scheme == "ksh":  # so few eyes would ask for more than any score reaches
        assert key.threshold == pytest.approx((0.9, 0.02))


@pytest.mark.parametrize(("scheme", "hasher"), [("ksh", KernelHasher()), ("keyed", KeyedHasher())], ids=str)
def test_a_released_key_has_todays_parameters_and_gives_the_released_template(scheme, hasher):
    key = Key.load(STORED / "format1" / f"{scheme}.key")
    assert key.fingerprint == RELEASED_FINGERPRINTS[scheme]
    assert key.hasher.public_params() == hasher.public_params()
    with np.load(STORED / "readings1" / f"{scheme}.npz") as released:
        before = released["ann_0.summary"]
    template = key.protect(Bsif()(STORED / "readings1" / "ann_0.jpg"))
    assert np.unpackbits(template ^ before).mean() <= 0.004  # another processor's rounding
