import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from sclera_keras import Gallery
from sclera_keras.errors import DamagedFile, InputError, NoGallery
from sclera_keras.recogniser.gallery.tokens import NamedTokens
from tests.samples import STORED, sql


@pytest.fixture
def tokens(tmp_path):
    return NamedTokens(Gallery.create(tmp_path / "eyes.db"))


def test_another_process_sees_a_token_come_and_go(new_location):
    location = new_location()
    ours, theirs = NamedTokens(Gallery.create(location)), NamedTokens(Gallery(location))
    door, graphs = ours.add("front door", "kiosk"), ours.add("graphs", "monitor")
    assert theirs.find(door)[:2] == ("front door", "kiosk")
    assert [each.name for each in theirs.list()] == ["front door", "graphs"]
    assert datetime.now(UTC) - datetime.fromisoformat(theirs.find(door).created_at) < timedelta(minutes=5)
    ours.revoke("front door")
    assert theirs.find(door) is None
    assert theirs.find(graphs).role == "monitor"
    ours.add("front door", "kiosk")
    assert theirs.find(door) is None


def test_the_file_holds_a_hash_which_lets_nobody_in(tokens, tmp_path):
    token = tokens.add("door", "admin")
    digest = hashlib.sha256(token.encode()).hexdigest()
    stored = (tmp_path / "eyes.db").read_bytes()
    assert digest.encode() in stored
    assert token[-20:].encode() not in stored
    assert [tokens.find(each) for each in (digest, "", "door", token[:-1], token + " ", "\ud800é")] == [None] * 6


def test_no_token_is_lost_among_writers(new_location):
    location = new_location()
    Gallery.create(location)
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda name: NamedTokens(Gallery(location)).add(name, "verify"), "abcdefgh"))
    assert [NamedTokens(Gallery(location)).find(each).name for each in made] == list("abcdefgh")


@pytest.mark.parametrize(
    ("name", "role"),
    [("", "admin"), (" ", "admin"), ("a\nb", "admin"), ("x" * 65, "admin"), ("Jose\u0301 ", "admin"), ("b", "root")],
)
def test_an_unfit_name_or_role_changes_nothing(tokens, name, role):
    tokens.add("José", "verify")
    with pytest.raises(InputError):
        tokens.add(name, role)
    assert [each[:2] for each in tokens.list()] == [("José", "verify")]


def test_revoking_by_the_token_itself_is_refused_and_does_not_print_it(tokens):
    token = tokens.add("door", "kiosk")
    with pytest.raises(InputError, match="no token has that name") as raised:
        tokens.revoke(token)
    assert token not in str(raised.value)


def test_a_mistyped_gallery_is_not_made(tmp_path):
    with pytest.raises(NoGallery):
        NamedTokens(Gallery(tmp_path / "typo.db")).add("door", "kiosk")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("value", ["3", "[]", '{"a": 1}', '{"a": {"name": "a", "role": "root", "created_at": ""}}'])
def test_malformed_tokens_are_damage(tokens, tmp_path, value):
    sql(tmp_path / "eyes.db", "INSERT INTO settings VALUES ('tokens', ?)", value)
    with pytest.raises(DamagedFile, match="tokens"):
        tokens.find("a")


def test_a_gallery_of_the_first_format_takes_tokens_and_keeps_them_when_upgraded(tmp_path):
    gallery = Gallery(shutil.copy(min((STORED / "format1").glob("*.db")), tmp_path / "old.db"))
    token = NamedTokens(gallery).add("door", "kiosk")
    assert gallery.upgrade() == 1
    assert NamedTokens(gallery).find(token).name == "door"
