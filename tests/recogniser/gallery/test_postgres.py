"""What only a server can do wrong. Every URL here is that of the tests' own."""

import traceback

import pytest

from sclera_keras import Gallery, InputError, Recogniser, errors
from sclera_keras.recogniser.gallery.stores import transaction
from tests.samples import texture


def test_every_command_takes_a_url_and_prints_no_password(run, postgres, photographs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url = postgres.new_database()
    key = ["--key", "first.key"]
    results = [
        run("gallery", "list", url, status=2),
        run("gallery", "create", url, "--trait", "sclera", "--protect", "keyed", *key, "--json"),
        run("enroll", url, "ann", photographs / "ann" / "0.jpg", *key),
        run("verify", url, "ann", photographs / "ann" / "1.jpg", *key),
        run("verify", url, "bob", photographs / "ann" / "1.jpg", *key, status=2),
        run("identify", url, photographs / "bob" / "1.jpg", *key, status=1),
        run("calibrate", url, photographs, "--far", 0.1, *key),
        run("gallery", "rekey", url, photographs, "--key", "second.key"),
        run("gallery", "upgrade", url),
        run("gallery", "copy", url, "copy.db"),
        run("gallery", "remove", url, "ann"),
    ]
    assert results[1].json["gallery"] == url.replace(f":{postgres.password}", "")
    assert not any(postgres.password in result.output for result in results)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy.db", "first.key", "second.key"]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda url, password: url.replace(password, "hunter2"), errors.GalleryUnavailable),
        (lambda url, password: url.replace(f":{password}", "") + "?password=hunter2", errors.GalleryUnavailable),
        (lambda url, password: url.replace(password, "hunter2%zz"), InputError),
        (lambda url, password: url.replace(password, "a@hunter2"), InputError),
        (lambda url, password: url.replace(password, "hunter2/a"), InputError),
        (lambda url, password: url.replace(password, "hunter2?a"), InputError),
        (lambda url, password: url.replace(password, "hunter2").replace("://", ":/"), InputError),
        (lambda url, password: url.replace(password, "hunter2").replace("://", "+psycopg://"), InputError),
    ],
)
def test_a_wrong_or_malformed_url_is_one_line_with_no_password(postgres, change, error, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error) as caught:
        Recogniser(change(postgres.new_database(), postgres.password)).gallery.enroll("ann", texture(0))
    assert "\n" not in str(caught.value) and not list(tmp_path.iterdir())
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_crash_in_mid_enrolment_is_one_line_loses_nothing_confirmed_and_the_next_call_reconnects(postgres):
    gallery = Gallery(postgres.new_database())
    gallery.enroll("ann", texture(0))
    try:
        with pytest.raises(errors.GalleryUnavailable) as lost, transaction(gallery.path, write=True) as store:
            store.add("bob", store.templates("ann"))
            postgres.crash()
        with pytest.raises(errors.GalleryUnavailable) as refused:
            gallery.ids()
    finally:
        postgres.start()
    assert "\n" not in str(lost.value) + str(refused.value) and postgres.password not in repr(gallery.path)
    assert gallery.ids() == {"ann": 1} and gallery.enroll("bob", texture(1)) == 1


def test_a_writer_gives_up_on_a_lock_and_a_reader_never_waits(postgres, monkeypatch):
    monkeypatch.setattr("sclera_keras.recogniser.gallery.stores.postgres.LOCK_TIMEOUT", 0.05)
    gallery = Gallery(postgres.new_database())
    gallery.enroll("ann", texture(0))
    with transaction(gallery.path, write=True) as store:
        store.clear()
        assert gallery.ids() == {"ann": 1}
        with pytest.raises(errors.GalleryUnavailable, match="lock"):
            gallery.enroll("bob", texture(1))
