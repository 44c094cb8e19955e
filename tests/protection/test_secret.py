import pytest

from sclera_keras import InputError
from sclera_keras.protection import secret

SECRET = bytes(range(32))
# printf purpose | openssl mac -digest sha256 -macopt hexkey:0001...1f -binary HMAC | openssl dgst -shake256
OPENSSL = "40207dca6b5e214952bb55a283d6b30e"


def test_the_stream_is_what_openssl_gives():
    assert secret.stream(SECRET, "purpose", 16).hex() == OPENSSL


@pytest.mark.parametrize("count", [1, 8, 9, 121, 128])
def test_signs_are_the_streams_bits(count):
    bits = f"{int(OPENSSL, 16):0128b}"[:count]
    assert secret.signs(SECRET, "purpose", count).tolist() == [2 * int(bit) - 1 for bit in bits]


def test_a_permutation_sorts_the_streams_words():
    stream = secret.stream(SECRET, "purpose", 8 * 50)
    expected = sorted(range(50), key=lambda number: stream[8 * number : 8 * number + 8])
    assert secret.permutation(SECRET, "purpose", 50).tolist() == expected


def test_each_new_secret_is_another_256_bits():
    assert len(secret.new_secret()) == 32
    assert secret.new_secret() != secret.new_secret()


@pytest.mark.parametrize("unfit", [b"", bytes(31), bytes(33), "x" * 32])
def test_a_secret_is_32_bytes(unfit):
    with pytest.raises(InputError, match="32 bytes"):
        secret.stream(unfit, "purpose", 1)
