import io
import math
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from PIL import ExifTags, Image
from scipy.io import savemat

from sclera_keras import Gallery, InputError, Recogniser, ServedPipeline, UnusablePhotograph, errors
from sclera_keras.eye import ADVICE
from sclera_keras.io import images
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.filters import shipped_banks
from sclera_keras.protection.keys import Key
from tests.samples import stored_eyes

BLACK = np.zeros((99, 99, 3), np.uint8)


@pytest.fixture
def opened(request):
    """An `open_pipeline` that shares the shipped pipelines, and lists what it was asked for."""

    def open_pipeline(name):
        open_pipeline.names.append(name)
        return request.getfixturevalue(name)

    open_pipeline.names = []
    return open_pipeline


@pytest.fixture
def door(tmp_path, photographs, robust):
    door = Recogniser(tmp_path / "people.db", pipeline=robust)
    for name in ("ann", "bob"):
        door.enroll(name, photographs / name / "0.jpg")
    return door


def every_form(path):
    content = path.read_bytes()
    pixels = np.asarray(Image.open(path))
    already_read = io.BytesIO(content)
    already_read.read()
    upload = tempfile.SpooledTemporaryFile()  # noqa: SIM115
    upload.write(content)
    on_its_side = io.BytesIO()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(pixels)).save(on_its_side, "PNG", exif=exif)
    return [
        str(path),
        content,
        bytearray(content),
        memoryview(content),
        already_read,
        upload,
        Image.open(path),
        Image.open(path).convert("RGBA"),
        Image.open(on_its_side),
        pixels,
        tf.constant(pixels),
        tf.io.read_file(str(path)),
    ]


def test_the_example_of_the_manual_needs_nothing_but_a_file_name(tmp_path, photographs):
    door = Recogniser(tmp_path / "people.db")
    enrolment = door.enroll("ann", photographs / "ann" / "0.jpg", photographs / "ann" / "1.jpg")
    assert (enrolment.enrolled, enrolment.photographs_held, enrolment.refused) == (2, 2, ())
    decision = door.verify("ann", (photographs / "ann" / "2.jpg").read_bytes())
    assert decision and decision.score > decision.threshold == 15 and decision.reason == decision.advice == ""
    assert not door.verify("ann", photographs / "bob" / "0.jpg")
    assert door.gallery.settings()["preset"] == "robust"


def test_every_form_of_a_photograph_gets_the_same_answer(door, photographs, robust):
    probe = photographs / "ann" / "1.jpg"
    expected = door.gallery.verify("ann", robust.describe(probe))
    for photograph in every_form(probe):
        decision = door.verify("ann", photograph)
        assert (decision.match, decision.score, decision.threshold) == expected, type(photograph)
    enrolment = door.enroll("cy", *every_form(photographs / "cy" / "0.jpg"))
    assert (enrolment.enrolled, enrolment.photographs_held) == (12, 1)


def test_a_served_pipeline_takes_them_too(server, photographs, tmp_path):
    door = Recogniser(tmp_path / "people.db", pipeline=ServedPipeline(server.url))
    door.enroll("ann", photographs / "ann" / "0.jpg")
    assert all(door.verify("ann", photograph) for photograph in every_form(photographs / "ann" / "1.jpg")[1::2])


def test_a_file_that_can_be_read_once_serves_both_traits(tmp_path, photographs, robust):
    class Stream:
        def __init__(self, path):
            self.read = io.BytesIO(path.read_bytes()).read

    door = Recogniser(tmp_path / "people.db", trait="both", pipeline=robust)
    door.enroll("ann", Stream(photographs / "ann" / "0.jpg"))
    assert door.verify("ann", Stream(photographs / "ann" / "1.jpg"))


def test_a_search_ranks_at_a_threshold_for_its_size(door, photographs):
    found = door.identify(photographs / "bob" / "1.jpg")
    assert [(candidate.id, candidate.match) for candidate in found] == [("bob", True), ("ann", False)]
    assert found.match and found.threshold == pytest.approx(15 + 3.5 * math.log10(2)) and not found.reason
    strict = door.identify(photographs / "bob" / "1.jpg", top=1, threshold=999)
    assert strict == [found[0]._replace(match=False)] and not strict.match


def test_a_refusal_is_no_match_at_any_threshold_and_says_why(door, photographs):
    decision = door.verify("ann", BLACK, threshold=-math.inf)
    assert not decision and math.isnan(decision.score) and decision.threshold == -math.inf
    assert door.verify("ann", BLACK).threshold == 15
    found = door.identify(BLACK)
    assert found == [] and not found.match
    with pytest.raises(UnusablePhotograph) as refusal:
        door.enroll("cy", BLACK)
    (left_out,) = door.enroll("bob", BLACK, photographs / "bob" / "1.jpg").refused
    for answer in (decision, found, refusal.value, left_out):
        assert (answer.reason, answer.advice) == ("too_dark", ADVICE["too_dark"])
    assert door.gallery.ids() == {"ann": 1, "bob": 2}


def test_an_unknown_id_or_an_unreadable_photograph_is_an_error_and_no_refusal(door, photographs, tmp_path):
    good = photographs / "ann" / "1.jpg"
    with pytest.raises(errors.UnknownId):
        door.verify("nobody", BLACK)
    with good.open() as text, good.open("rb") as closed:
        closed.close()
        for unreadable, cause in [
            (tmp_path / "missing.jpg", "No such file"),
            (b"", "empty"),
            (b"some text", "not an image"),
            (good.read_bytes()[:5000], "cut off"),
            (Image.open(io.BytesIO(good.read_bytes()[:5000])), "cut off"),
            (text, "'rb'"),
            (closed, "closed file"),
            (None, "not NoneType"),
            (np.zeros((9, 9, 3)), "uint8"),
            (tf.zeros((1, 9, 9, 3), tf.uint8), r"\(1, 9, 9, 3\)"),
        ]:
            with pytest.raises(errors.UnreadablePhotograph, match=cause):
                door.verify("ann", unreadable)
            with pytest.raises(errors.UnreadablePhotograph):
                door.identify(unreadable)
            with pytest.raises(errors.UnreadablePhotograph):
                door.enroll("cy", good, unreadable)
    assert "cy" not in door.gallery.ids()


def test_with_a_listener_a_batch_goes_on_past_a_bad_file(door, photographs, tmp_path):
    heard = []
    enrolment = door.enroll("cy", tmp_path / "missing.jpg", photographs / "cy", BLACK, on_error=heard.append)
    assert (enrolment.enrolled, enrolment.photographs_held) == (3, 3)
    assert [error.code for error in heard] == [each.reason for each in enrolment.refused] == ["unreadable", "too_dark"]
    assert door.enroll("di", BLACK, on_error=heard.append).photographs_held is None


def test_mistakes_are_named_before_a_pipeline_is_opened(door, opened, tmp_path):
    fresh = Recogniser(door.gallery.path, open_pipeline=opened)
    for code, mistake in [
        ("unknown_id", lambda: fresh.verify("nobody", BLACK)),
        ("invalid_id", lambda: fresh.verify(None, BLACK)),
        ("invalid_id", lambda: fresh.enroll("", BLACK)),
        ("invalid_input", lambda: fresh.enroll("cy")),
        ("invalid_input", lambda: fresh.identify(BLACK, top=0)),
        ("unreadable", lambda: fresh.verify("ann", b"text")),
        ("unreadable", lambda: fresh.enroll("cy", BLACK, b"text")),
        ("no_gallery", lambda: Recogniser(tmp_path / "missing.db", open_pipeline=opened).identify(BLACK)),
        (
            "trait_mismatch",
            lambda: Recogniser(door.gallery.path, trait="both", open_pipeline=opened).enroll("x", BLACK),
        ),
    ]:
        with pytest.raises(InputError) as caught:
            mistake()
        assert caught.value.code == code
    assert opened.names == []


@pytest.mark.parametrize("trait", ["sclera", "both"])
def test_a_gallery_that_notes_no_name_has_its_preset_found_by_fingerprint(tmp_path, photographs, segnet, opened, trait):
    path = tmp_path / "people.db"
    Recogniser(path, trait=trait, pipeline=segnet).enroll("ann", photographs / "ann" / "0.jpg")
    assert "preset" not in Gallery(path).settings()
    door = Recogniser(path, open_pipeline=opened)
    assert door.verify("ann", photographs / "ann" / "1.jpg") and door.identify(BLACK) == []
    assert opened.names == ["segnet"]
    with pytest.raises(errors.FingerprintMismatch):
        Recogniser(path, preset="robust", open_pipeline=opened).verify("ann", BLACK)


def test_a_users_preset_is_found_again_from_any_folder(tmp_path, monkeypatch):
    class Stop(Exception):
        pass

    def asked(preset):
        raise Stop(preset)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    with pytest.raises(Stop, match=f"^{tmp_path / 'mine'}$"):
        Recogniser("people.db", preset="mine", open_pipeline=asked).enroll("ann", BLACK)

    eye = replace(stored_eyes()[0], fingerprint="0123")
    Gallery("noted.db").enroll("ann", eye, source={"preset": "/presets/mine"})
    Gallery("unnoted.db").enroll("ann", eye)
    with pytest.raises(Stop, match=r"^/presets/mine$"):
        Recogniser("noted.db", open_pipeline=asked).verify("ann", BLACK)
    with pytest.raises(errors.FingerprintMismatch, match="name its own preset"):
        Recogniser("unnoted.db", open_pipeline=asked).verify("ann", BLACK)


def test_a_gallery_finds_its_own_filters_again_and_refuses_an_option_for_another_trait(tmp_path, photographs, robust):
    path, probe = tmp_path / "people.db", photographs / "ann" / "0.jpg"
    for bank in shipped_banks():
        savemat(tmp_path / f"ICAtextureFilters_{len(bank)}x{len(bank)}_11bit.mat", {"ICAtextureFilters": -bank})
    Recogniser(path, trait="periocular", filters=tmp_path).enroll("ann", probe)
    assert Gallery(path).settings()["fingerprint"] == Bsif(tmp_path).fingerprint != Bsif().fingerprint
    assert Recogniser(path).verify("ann", probe, threshold=-1e-6)
    with pytest.raises(InputError, match="is for the sclera trait"):
        Recogniser(path, pipeline=robust).verify("ann", probe, threshold=0)
    with pytest.raises(InputError, match="are for the periocular trait"):
        Recogniser(tmp_path / "new.db", filters=tmp_path).enroll("ann", probe)


def test_a_recogniser_follows_a_gallery_that_another_has_rekeyed(door, photographs, opened, tmp_path):
    probe = photographs / "ann" / "1.jpg"
    follower = Recogniser(door.gallery.path, open_pipeline=opened)
    assert follower.verify("ann", probe)
    few = shutil.copytree(photographs, tmp_path / "few", ignore=shutil.ignore_patterns("cy", "[12].jpg"))
    Recogniser(door.gallery.path, open_pipeline=opened).rekey(few, preset="segnet")
    assert follower.verify("ann", probe) and opened.names == ["robust", "segnet", "robust", "segnet"]


def test_threads_share_one_recogniser_and_one_pipeline(tmp_path, photographs, opened, robust):
    door = Recogniser(tmp_path / "people.db", open_pipeline=lambda name: opened.names.append(name) or robust)
    names = ["ann", "bob", "cy"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: door.enroll(name, photographs / name / "0.jpg"), names))
        found = pool.map(lambda name: door.identify(photographs / name / "1.jpg")[0].id, names)
        assert list(found) == names and opened.names == ["robust"]


def test_a_protected_gallery_takes_a_key_or_its_file(tmp_path, photographs):
    path, key_file, probe = tmp_path / "people.db", tmp_path / "first.key", photographs / "ann" / "0.jpg"
    for eye in range(3):  # more eyes to fit a key to
        for number in range(2):
            pixels = images.read_image(photographs / ["ann", "bob", "cy"][eye] / f"{number}.jpg")
            images.write_png(tmp_path / "eyes" / f"mirrored{eye}" / f"{number}.png", pixels[::4, ::-4])
    eyes = shutil.copytree(photographs, tmp_path / "eyes", dirs_exist_ok=True)
    Recogniser.create(path, protect="ksh", key=key_file, fit=eyes).enroll("ann", probe)
    assert Recogniser(path, key_file).verify("ann", probe) and Recogniser(path, Key.load(key_file)).verify("ann", probe)
    assert Recogniser(path, str(key_file)).verify("ann", BLACK).reason == "blank"

    new = tmp_path / "new.db"
    for code, mistake in [
        ("missing_key", lambda: Recogniser(path).verify("ann", probe)),
        ("invalid_input", lambda: Recogniser(path, b"secret")),
        ("invalid_input", lambda: Recogniser.create(new, protect="ksh")),
        ("invalid_input", lambda: Recogniser.create(new, fit=eyes)),
        ("invalid_input", lambda: Recogniser.create(new, protect="ksh", key=tmp_path / "missing.key")),
        ("invalid_input", lambda: Recogniser.create(new, protect="ksh", key=new, fit=eyes)),
        ("wrong_key", lambda: Recogniser.create(new, protect="keyed", key=key_file)),
        ("trait_mismatch", lambda: Recogniser.create(new, "sclera", protect="ksh", key=key_file)),
        ("trait_mismatch", lambda: Recogniser(new, key_file, trait="sclera").enroll("ann", probe)),
        ("gallery_exists", lambda: Recogniser.create(path, protect="ksh", key=tmp_path / "spare.key", fit=eyes)),
        ("invalid_input", lambda: Recogniser(path, key_file).rekey(eyes)),
        ("wrong_key", lambda: Recogniser(path, key_file).rekey(eyes, key=key_file)),
    ]:
        with pytest.raises(InputError) as caught:
            mistake()
        assert caught.value.code == code
    assert sorted(file.name for file in tmp_path.iterdir()) == ["eyes", "first.key", "people.db"]

    door = Recogniser(path)
    door.rekey(eyes, key=tmp_path / "second.key", old_key=key_file)
    assert door.verify("ann", probe) and list(door.gallery.ids()) == ["ann"]
    with pytest.raises(errors.WrongKey):
        Recogniser(path, key_file).verify("ann", probe)
