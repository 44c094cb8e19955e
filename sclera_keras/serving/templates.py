"""A served model's template, as the text that a client stores: `vessel-code-1:FINGERPRINT:CONTENT:CHECKSUM`.

It is text, since the REST API sends any output whose name does not end in `_bytes` as UTF-8. docs/formats.md has the
fields. Clients store these, so a change needs a new `VERSION`.
"""

from collections.abc import Sequence

import tensorflow as tf

from sclera_keras.matching.code import CODE_LENGTH

VERSION = "vessel-code-1"
_FIELDS = r"^([\w-]+:\w+):([\w-]*):\d+$"
_CHECKSUMS = 10**12
_LARGEST = 127  # the most that int8 holds
_PLACE = 6  # numbers
_BYTES = CODE_LENGTH + _PLACE * 4  # the code as int8, and the place as float32
_BLANK = "A" * (_BYTES // 3 * 4)  # zeros, in base64


def to_text(code: tf.Tensor, place: tf.Tensor, fingerprint: str) -> tf.Tensor:
    """The template of one eye's vessel `code` and `scoring.place_of`, which the preset of this `fingerprint` read."""
    levels = tf.cast(tf.round(_LARGEST * tf.math.divide_no_nan(code, tf.reduce_max(tf.abs(code)))), tf.int8)
    numbers = tf.concat([tf.reshape(tf.bitcast(each, tf.uint8), [-1]) for each in (levels, place)], axis=0)
    content = tf.strings.reduce_join(tf.gather([bytes([byte]) for byte in range(256)], tf.cast(numbers, tf.int32)))
    return _with_checksum(f"{VERSION}:{fingerprint}", tf.io.encode_base64(content))


def from_text(templates: tf.Tensor, fingerprints: Sequence[str]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """A batch's codes (n, `CODE_LENGTH`) and places (n, 6), and for each the reason to refuse it, or an empty string.

    Only templates of these `fingerprints` are read. The others give zeros, and never fail the batch.
    """
    templates = tf.strings.strip(templates)
    label, encoded = (tf.strings.regex_replace(templates, _FIELDS, group) for group in (r"\1", r"\2"))
    is_whole = templates == _with_checksum(label, encoded)
    is_ours = tf.reduce_any(label[:, None] == [f"{VERSION}:{each}" for each in fingerprints], axis=1)
    is_readable = is_whole & is_ours & (tf.strings.length(encoded) == len(_BLANK))
    reasons = tf.where(is_readable, "", tf.where(is_whole & ~is_ours, "fingerprint_mismatch", "damaged_template"))
    content = tf.io.decode_raw(
        tf.io.decode_base64(tf.where(is_readable, encoded, _BLANK)), tf.int8, fixed_length=_BYTES
    )
    places = tf.bitcast(tf.reshape(content[:, CODE_LENGTH:], [-1, _PLACE, 4]), tf.float32)
    return tf.cast(content[:, :CODE_LENGTH], tf.float32), places, reasons


def _with_checksum(label: tf.Tensor | str, encoded: tf.Tensor) -> tf.Tensor:
    body = tf.strings.join([label, encoded], ":")
    return tf.strings.join([body, tf.strings.as_string(tf.strings.to_hash_bucket_fast(body, _CHECKSUMS))], ":")
