"""The guard of the periocular trait. These faults share no code with those that its network was trained on."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage
from skimage import data

from sclera_keras import Gallery, InputError, Recogniser, UnusablePhotograph
from sclera_keras.datasets.synthetic.spectra import write_periocular_eye
from sclera_keras.io import images
from sclera_keras.protection import quality
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.keys import Key
from sclera_keras.protection.quality import TextureQuality
from sclera_keras.protection.spectrum import regularity
from sclera_keras.traits.fused import BOTH_1, Both
from tests.samples import STORED, stored_eyes, texture

ANN, BOB = (STORED / "readings1" / f"{name}_0.jpg" for name in ("ann", "bob"))
SOUND = TextureQuality(eye=1, shared_texture=0, convergence=0, cause="noisy", brightness=128, burnt=0)
POOR = replace(SOUND, shared_texture=1)


def shaken(picture):
    return ndimage.uniform_filter1d(picture, picture.shape[1] // 10, axis=1)


def dim_and_noisy(picture):
    rng = np.random.default_rng(picture.sum())
    small = np.asarray(Image.fromarray(picture).resize((200, 150)))
    return np.clip(rng.normal(0.12 * small, 6), 0, 255).astype(np.uint8)


def framed(picture):
    return np.asarray(ImageOps.expand(Image.fromarray(picture), picture.shape[1] // 10, "white"))


def ruled(picture):
    image = Image.fromarray(picture)
    for x in range(0, image.width, image.width // 16):
        ImageDraw.Draw(image).line([(x, 0), (x, image.height)], (40, 40, 40), image.width // 120)
    return np.asarray(image)


def faintly_striped(picture):
    waves = 4 * np.sin(np.indices(picture.shape[:2]).sum(0) * 90 / picture.shape[1])
    return np.clip(picture + waves[..., None], 0, 255).astype(np.uint8)


def doubled(picture):
    return picture // 2 + np.roll(picture, picture.shape[1] // 30, (0, 1)) // 2


FAULTS = {
    shaken: "blurred",
    dim_and_noisy: "too_dark",
    framed: "overlaid",
    ruled: "overlaid",
    faintly_striped: "overlaid",
    doubled: "blurred",
}
every_fault = pytest.mark.parametrize("fault", FAULTS)


@pytest.fixture(scope="module")
def cross_eyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cross_eyed")
    for index in range(7):
        write_periocular_eye(folder, index, seed=91, count=2, size=(180, 160))
    return folder


@every_fault
def test_a_fault_is_refused_by_name_and_its_features_are_left_alone(fault):
    picture = images.read_image(ANN)
    bsif = Bsif()
    bsif(picture).require_usable()
    sample = bsif(fault(picture))
    with pytest.raises(UnusablePhotograph) as refusal:
        sample.require_usable()
    assert refusal.value.reason == FAULTS[fault]
    grey = Image.fromarray(fault(picture)).convert("L").resize((128, 128), Image.Resampling.BICUBIC)
    np.testing.assert_array_equal(sample.features, bsif.histograms(np.asarray(grey)))


@pytest.mark.parametrize("scene", ["gravel", "coins", "rocket", "text"])
def test_a_picture_of_no_eye_is_refused(scene):
    assert Bsif()(getattr(data, scene)()).fault == "no_eye"


def test_an_echo_has_the_height_that_its_cepstrum_should_and_noise_has_no_peak():
    """log |1 + a·e^(iω)|² is 2a·cos ω and smaller terms, so the cepstrum has a at the echo's place."""
    noise = np.random.default_rng(0).normal(128, 25, (128, 128))
    plain, echoed = (regularity(np.uint8(noise + a * (np.roll(noise, 5, 1) - 128))) for a in (0, 0.4))
    assert plain.echo < 0.1 and plain.peak < 16
    assert echoed.echo == pytest.approx(0.4, abs=0.08)
    assert regularity(np.zeros((128, 128), np.uint8)) == pytest.approx((0, 0), abs=1e-6)


def test_the_burnt_share_counts_the_white_pixels():
    grey = np.full((128, 128), 240, np.uint8)
    grey[:32] = 255
    assert quality.measure(grey).burnt == 0.25


def test_infrared_and_blanked_eye_openings_are_usable(cross_eyed):
    assert [sample.fault for sample in map(Bsif(), cross_eyed.rglob("*.png"))] == [""] * 28


@pytest.mark.parametrize("scheme", ["keyed", "ksh"])
def test_a_released_gallery_refuses_the_stranger_whom_a_shared_frame_let_in(tmp_path, scheme):
    key = Key.load(STORED / "format1" / f"{scheme}.key")
    gallery = Gallery(shutil.copy(STORED / "format1" / f"{scheme}.db", tmp_path), key)
    ann, bob = (Bsif()(framed(images.read_image(path))) for path in (ANN, BOB))
    gallery.enroll("framed", replace(ann, quality=None))  # as the first release did
    assert gallery.verify("framed", replace(bob, quality=None)).match

    for call in (key.protect, gallery.identify, lambda sample: gallery.verify("framed", sample)):
        with pytest.raises(UnusablePhotograph):
            call(bob)
    with pytest.raises(UnusablePhotograph):
        gallery.enroll("bob", bob)
    decision = Recogniser(gallery.path, key=key).verify("framed", framed(images.read_image(BOB)))
    assert (decision.match, decision.reason) == (False, "overlaid")


def test_a_plain_gallery_refuses_a_poor_probe(tmp_path):
    gallery = Gallery(tmp_path / "plain.db")
    gallery.enroll("ann", replace(texture(0), quality=SOUND))
    with pytest.raises(UnusablePhotograph, match="noise"):
        gallery.verify("ann", replace(texture(0), quality=POOR), threshold=-1)


def test_the_fused_trait_takes_poor_skin_but_no_blank_picture():
    eye = stored_eyes()[0]
    template = BOTH_1.encode(Both(eye, replace(texture(0), quality=POOR)).require_usable())
    assert template == BOTH_1.encode(Both(eye, texture(0)))
    with pytest.raises(UnusablePhotograph, match="blank"):
        Both(eye, replace(texture(0), blank=True)).require_usable()


def test_a_key_is_fitted_without_the_poor_samples():
    sound = [(str(eye), texture(eye, number)) for eye in range(6) for number in range(2)]
    poor = ("6", replace(texture(6), quality=POOR))
    mean = np.mean([np.sqrt(sample.features) for _, sample in sound], 0)
    np.testing.assert_allclose(Key.fit("keyed", [poor, *sound]).hasher.mean_, mean, rtol=1e-5)
    with pytest.raises(InputError, match="6 eyes: got 5"):
        Key.fit("keyed", [poor, *sound[2:]])


def test_commands_name_a_poor_picture_in_a_folder_and_go_on(run, cross_eyed, tmp_path):
    folder = shutil.copytree(cross_eyed, tmp_path / "eyes", ignore=shutil.ignore_patterns("NIR"))
    eye = folder / "L" / "001" / "VW"
    images.write_png(eye / "3.png", framed(images.read_image(eye / "1.png")))
    gallery, old, new = (tmp_path / name for name in ("eyes.db", "old.key", "new.key"))
    results = [
        run("gallery", "create", gallery, "--protect", "keyed", "--key", old, "--fit", folder),
        run("enroll", gallery, "001L", eye, "--key", old, status=3),
        run("gallery", "rekey", gallery, folder, "--old-key", old, "--key", new),
        run("evaluate", "protection", folder, "--enroll", 1, "--refusals"),
    ]
    for result in results:
        assert result.stderr.count("unusable: ") == result.stderr.count("3.png") == 1
    assert Gallery(gallery).ids() == {"001L": 2}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"brightness": 10}, ""),
        ({"eye": quality.MIN_EYE - 0.01, "shared_texture": 1}, "no_eye"),
        ({"shared_texture": quality.MAX_SHARED_TEXTURE}, ""),
        ({"shared_texture": 1.01 * quality.MAX_SHARED_TEXTURE, "cause": "blurred"}, "blurred"),
        ({"convergence": 1.01 * quality.MAX_CONVERGENCE}, "noisy"),
        ({"burnt": 1.01 * quality.MAX_BURNT}, "burnt_out"),
        ({"convergence": 1, "brightness": 10}, "too_dark"),
    ],
    ids=str,
)
def test_any_one_measure_refuses_and_darkness_only_names_the_cause(changes, reason):
    assert replace(SOUND, **changes).reason == reason


def test_the_guard_loads_no_tensorflow():
    program = (
        "import sys; from sclera_keras.protection.bsif import Bsif; "
        "assert Bsif()(sys.argv[1]).quality.eye > 0.5; assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, ANN], check=True)
